"""Writing so that a crash leaves the old content or the new, never a part."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def staged(destination: Path) -> Iterator[Path]:
    """Yield a path at which to make a file or folder; it replaces `destination` only if the block succeeds."""
    destination.parent.mkdir(parents=True, exist_ok=True)
    staging = destination.with_name(f".{uuid.uuid4().hex[:12]}.partial")
    staging.mkdir()
    fresh, replaced = staging / destination.name, staging / f"{destination.name}.replaced"
    try:
        yield fresh
        if fresh.is_dir() and destination.is_dir():
            os.replace(destination, replaced)
        os.replace(fresh, destination)
    finally:
        if replaced.exists() and not destination.exists():
            os.replace(replaced, destination)
        shutil.rmtree(staging)
