"""DGL, imported so that it works beside a current torch."""

import os
import shlex
import sys
import sysconfig
from importlib.util import find_spec
from types import ModuleType

from recbole_asthn.errors import UserError

if not find_spec("dgl"):
    # That build falls back on ctypes, which any Python has.
    wheel, packages = "dgl==2.2.1" if sys.platform == "win32" else "dgl==2.1.0", sysconfig.get_path("platlib")
    raise UserError(
        "ASTHN and the graph baselines need DGL, which is not installed. Its last build is for Python 3.12, so pip "
        "leaves it out on later ones. It runs there too, if you add it:\n"
        f"    pip install --no-deps --python-version 3.12 --target {shlex.quote(packages)} {wheel}"
    )

# Without a backend, DGL prints a notice and writes to the home folder.
os.environ.setdefault("DGLBACKEND", "pytorch")
# DGL loads GraphBolt, which is built for old versions of torch and is not used here.
if "dgl" not in sys.modules:
    sys.modules["dgl.graphbolt"] = ModuleType("dgl.graphbolt")

import dgl

__all__ = ["dgl"]
