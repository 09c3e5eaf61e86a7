import csv
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recbole_asthn.checkins.atomic import read_atomic
from recbole_asthn.checkins.importing import import_checkins
from recbole_asthn.errors import UserError

NAMES = ['"Joe\'s" Café', "tab\there", "two\nlines"]
SOURCE = pd.DataFrame(
    {"user": ["007", "7", "7"], "poi": list("abc"), "time": 1333476009, "lat": 40.7, "lon": -74.0, "name": NAMES}
)
STOCK_RECBOLE = """
import recbole_asthn  # without it RecBole does not start on numpy 2; BPR's config and dataset stay stock
from recbole.config import Config
from recbole.data import create_dataset
settings = {"data_path": ".", "ITEM_ID_FIELD": "venue_id", "load_col": {"inter": "*", "item": "*"}}
dataset = create_dataset(Config("BPR", "city", config_dict=settings))
print(ascii([dataset.inter_num, *(dataset.field2id_token[name][1:].tolist() for name in ("user_id", "venue_name"))]))
"""


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_stock_recbole_reads_the_files(tmp_path):
    import_checkins(SOURCE, "city", tmp_path)
    result = subprocess.run([sys.executable, "-c", STOCK_RECBOLE], cwd=tmp_path, capture_output=True, text=True)
    assert result.stdout.splitlines()[-1:] == [ascii([3, ["007", "7"], NAMES])], result.stderr


@given(
    st.lists(st.text("ab7 ,;|\t\n\"'\\#é東", min_size=1).map(str.strip).filter(bool), min_size=1, unique=True),
    st.sampled_from(",;\t|"),
)
def test_any_text_survives_from_csv_to_atomic_files(texts, separator):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "visits.csv")
        with path.open("w", newline="", encoding="utf-8") as file:
            rows = [[text, text, 1333476009 + at, 40.7, -74, text] for at, text in enumerate(texts)]
            csv.writer(file, delimiter=separator).writerows([list(SOURCE), *rows])
        visits, pois = read_atomic(import_checkins(path, "city", folder).folder)
    assert visits.user_id.tolist() == visits.venue_id.tolist() == texts
    assert pois.venue_name.tolist() == sorted(texts)


def test_a_dataset_is_replaced_only_when_asked_and_only_by_a_good_one(tmp_path):
    import_checkins(SOURCE, "city", tmp_path)
    before = contents(tmp_path)
    with pytest.raises(UserError, match=r"already exists.*--overwrite"):
        import_checkins(SOURCE[:1], "city", tmp_path)
    with pytest.raises(UserError, match="not a latitude"):
        import_checkins(SOURCE.assign(lat=99), "city", tmp_path, overwrite=True)
    assert contents(tmp_path) == before
    import_checkins(SOURCE[:1], "city", tmp_path, overwrite=True)
    assert read_atomic(tmp_path / "city")[0].user_id.tolist() == ["007"]


@pytest.mark.parametrize("other", ["city", "city/notes.txt", "city/city.user", "city/city.inter/photo.jpg"])
def test_overwrite_spares_what_is_not_a_dataset(tmp_path, other):
    (tmp_path / other).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / other).write_text("mine")
    with pytest.raises(UserError, match="another --name"):
        import_checkins(SOURCE, "city", tmp_path, overwrite=True)
    assert contents(tmp_path) == {tmp_path / other: b"mine"}


def test_overwrite_spares_the_source(tmp_path):
    (tmp_path / "city").mkdir()
    SOURCE.to_csv(tmp_path / "city" / "city.inter")
    with pytest.raises(UserError, match="is inside"):
        import_checkins(tmp_path / "city" / "city.inter", "city", tmp_path, overwrite=True)


@pytest.mark.parametrize("name", ["", ".", "..", "../city", "a/b", "a\\b", ".hidden", "a\n", "x" * 300])
def test_a_name_cannot_leave_the_data_path(tmp_path, name):
    with pytest.raises(UserError, match="cannot name a dataset"):
        import_checkins(SOURCE, name, tmp_path / "data", overwrite=True)
    assert not any(tmp_path.iterdir())
