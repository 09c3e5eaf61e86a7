"""DGL, imported so that it works beside a current torch."""

import os
import sys
from types import ModuleType

# Without a backend, DGL prints a notice and writes to the home folder.
os.environ.setdefault("DGLBACKEND", "pytorch")
# DGL 2 loads GraphBolt, which is built for old versions of torch and is not used here.
if sys.version_info >= (3, 12):
    sys.modules.setdefault("dgl.graphbolt", ModuleType("dgl.graphbolt"))

import dgl

__all__ = ["dgl"]
