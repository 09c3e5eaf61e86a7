"""The bytes of a file, out of its gzip or zip wrapping and within the size limit."""

import gzip
import io
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from typing import IO

from recbole_asthn.errors import UserError, unknown
from recbole_asthn.limits import MAX_FILE_BYTES, check_limit

CHUNK_BYTES = 2**24


def unpack(path: Path, member: str | None = None) -> bytes:
    """The content of `path`. `member` picks one file of a zip archive that has several."""
    if path.is_dir():
        raise UserError(f"{path} is a folder. Name the file of check-ins in it.")
    if not path.exists():
        raise UserError(f"There is no file {path}.")
    check_limit(path.stat().st_size, MAX_FILE_BYTES, f"bytes in {path}")
    with path.open("rb") as file:
        content = _read_limited(file, path)
    try:
        if content.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                chosen = archive.getinfo(_choose(archive.namelist(), member, path))
                check_limit(chosen.file_size, MAX_FILE_BYTES, f"bytes in {path} once unpacked")
                content = archive.read(chosen)
        elif member is not None:
            raise UserError(f"--member picks a file in a zip archive, and {path} is not one.")
        if content.startswith(b"\x1f\x8b"):
            with gzip.GzipFile(fileobj=io.BytesIO(content)) as stream:
                content = _read_limited(stream, path)
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError) as error:
        raise UserError(f"{path} cannot be unpacked; it may be damaged, cut short or encrypted: {error}") from error
    return content


def _read_limited(stream: IO[bytes] | gzip.GzipFile, path: Path) -> bytes:
    content = io.BytesIO()
    while chunk := stream.read(CHUNK_BYTES):
        check_limit(content.tell() + len(chunk), MAX_FILE_BYTES, f"or more bytes in {path} once unpacked")
        content.write(chunk)
    return content.getvalue()


def _choose(names: list[str], member: str | None, path: Path) -> str:
    if "[Content_Types].xml" in names or "mimetype" in names:
        raise UserError(f"{path} is a spreadsheet or an office document. Save it as CSV.")
    files = [name for name in names if not name.endswith("/") and not PurePosixPath(name).name.startswith(".")]
    if member is None:
        matches = [name for name in files if "readme" not in name.lower()]
    else:
        matches = [member] if member in files else [name for name in files if PurePosixPath(name).name == member]
        if not matches:
            raise unknown(f"file in {path}:", member, files)
    if not matches:
        raise UserError(f"{path} has no data file in it.")
    if len(matches) > 1:
        raise UserError(f"{path} holds {len(matches)} files: {', '.join(matches[:10])}. Pick one with --member.")
    return matches[0]
