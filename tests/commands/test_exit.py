import subprocess
import sys

import pytest

PROGRAM = """
import gc, torch, triton
from recbole_asthn.cli import main
main(["demo", "visits.csv"])
gc.freeze()  # as the server does
"""


def test_a_command_ends_without_tritons_report_of_leaks(tmp_path):
    pytest.importorskip("triton")
    done = subprocess.run([sys.executable, "-c", PROGRAM], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "leaked" not in done.stderr
