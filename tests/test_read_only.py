"""An install that cannot be written to, with no home folder to fall back on, as in many containers."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import recbole_asthn

PROGRAM = """
import os, sys
from pathlib import Path

import recbole_asthn
from recbole_asthn.checkins.demo import demo_city

for folder in (Path(recbole_asthn.__file__).parent, Path.home(), Path.cwd()):
    assert not os.access(folder, os.W_OK), folder
output, *models = sys.argv[1:]
visits, pois = demo_city(users=12)
for model in models:
    trained = recbole_asthn.fit(visits.merge(pois), model, epochs=1, use_gpu=False)
    print(model, len(trained.recommend(visits["user_id"].iloc[0], k=3)))
trained.map(visits["user_id"].iloc[0], f"{output}/map.png")
"""


def bound_by_permissions():
    """The start of a command. Root passes over permissions unless it gives that capability up."""
    if not hasattr(os, "geteuid"):
        pytest.skip("a folder's mode does not stop writing on Windows")
    if os.geteuid() != 0:
        return []
    if not shutil.which("setpriv"):
        pytest.skip("root needs setpriv to be bound by permissions")
    return ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]


def test_compiled_models_train_recommend_and_map(tmp_path):
    locked, scratch = tmp_path / "locked", tmp_path / "scratch"
    package = Path(recbole_asthn.__file__).parent
    shutil.copytree(package, locked / package.name, ignore=shutil.ignore_patterns("__pycache__"))
    scratch.mkdir()
    models = ["Haunt", "ASTHN", "STT"]
    command = [*bound_by_permissions(), sys.executable, "-c", PROGRAM, tmp_path, *models]
    env = {name: text for name, text in os.environ.items() if not name.startswith(("XDG_", "NUMBA_", "MPL", "DGL"))}
    env |= {"HOME": str(locked), "PYTHONPATH": str(locked), "TMPDIR": str(scratch)}
    folders = [locked, *(path for path in locked.rglob("*") if path.is_dir())]
    try:
        for folder in folders:
            folder.chmod(0o555)
        done = subprocess.run(command, cwd=locked, env=env, capture_output=True, text=True, check=False)
    finally:
        for folder in folders:
            folder.chmod(0o755)
    assert (done.returncode, done.stdout.splitlines()) == (0, [f"{model} 3" for model in models]), done.stderr
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")
    assert not list(scratch.rglob("*.nb[ic]"))
