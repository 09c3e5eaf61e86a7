import argparse
import dataclasses
import subprocess
import sys
from pathlib import Path

import pytest

from recbole_asthn.checkins.importing.options import Options
from recbole_asthn.cli import main
from recbole_asthn.commands.import_ import add_reading_arguments, reading_options

VISITS = """wer;poi;time;lat;lon
1;a;03/04/2012 23:00;40,7;-74
1;a;05/04/2012 14:00;40,7;-74
2;b;05/04/2012 15:00;40,8;-74
2;b;never;40,8;-74
"""
COMMAND = ["import", "visits.csv", "--name", "city", "--user_column", "wer"]
FLAGS = ["--day_first", "--timezone", "America/New_York", "--skip_bad_rows"]


@pytest.fixture(autouse=True)
def _in_a_folder_with_visits(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("visits.csv").write_text(VISITS)


def test_it_writes_the_dataset_and_prints_what_it_found(capsys):
    assert main(COMMAND + FLAGS) == 0
    output = capsys.readouterr()
    assert output.out.splitlines() == [
        f"dataset   {Path('dataset/city')}",
        "rows      3",
        "users     2",
        "POIs      2",
        "dates     2012-04-03 to 2012-04-05",
        "revisits  33.3%",
        "skipped   1",
    ]
    assert "line 5: time is 'never'" in output.err
    assert Path("dataset/city/city.inter").read_text().splitlines()[:2] == [
        "user_id:token\tvenue_id:token\ttimestamp:float\ttimezone_offset:float",
        "1\ta\t1333508400\t-240",
    ]


@pytest.mark.parametrize(("given", "wanted"), [(0, "--day_first"), (1, "--timezone"), (3, "--skip_bad_rows")])
def test_each_error_names_the_next_flag_and_writes_nothing(capsys, given, wanted):
    assert main(COMMAND + FLAGS[:given]) == 2
    output = capsys.readouterr()
    assert (output.out, output.err.count("\n")) == ("", 1)
    assert wanted in output.err
    assert not Path("dataset").exists()


def test_every_option_is_a_flag_and_is_documented():
    parser = argparse.ArgumentParser()
    add_reading_arguments(parser)
    names = {field.name for field in dataclasses.fields(Options)}
    assert set(vars(parser.parse_args([]))) == names
    manual = (Path(__file__).parents[2] / "docs" / "data.md").read_text(encoding="utf-8")
    assert [name for name in names if f"--{name}" not in manual] == []
    given = parser.parse_args(["--separator", "tab", "--name_column", ""])
    assert reading_options(given) == {"separator": "\t", "name_column": ""}


def test_it_loads_neither_torch_nor_recbole():
    script = f"""
import sys
import recbole_asthn.cli, recbole_asthn.commands.import_
assert "pandas" not in sys.modules
assert recbole_asthn.cli.main({COMMAND + FLAGS}) == 0
assert not {{"torch", "recbole"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
