import runpy
import shlex
import sys
import sysconfig
from importlib.metadata import version
from pathlib import Path

import pytest

import recbole_asthn
from recbole_asthn.errors import UserError


def test_without_dgl_the_error_says_how_to_add_it(monkeypatch):
    monkeypatch.setattr(sysconfig, "get_path", lambda _: "/my env/lib")
    monkeypatch.setitem(sys.modules, "dgl", None)
    with pytest.raises(UserError, match=r"ASTHN .* need DGL.* last build is for Python 3\.12") as refusal:
        runpy.run_path(Path(recbole_asthn.__file__).parent / "hypergraphs/backend.py")
    command = shlex.split(str(refusal.value).splitlines()[-1])
    assert command[-3:] == ["--target", "/my env/lib", f"dgl=={version('dgl')}"]
