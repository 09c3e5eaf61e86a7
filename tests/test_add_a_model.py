"""docs/add-a-model.md, followed in a folder outside the checkout."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import recbole_asthn
from recbole_asthn import UserError
from recbole_asthn.cli import main
from recbole_asthn.settings import resolve
from recbole_asthn.settings.sources import installed_models
from recbole_asthn.testing import ModelContract, village

PAGE = (Path(__file__).parents[1] / "docs" / "add-a-model.md").read_text(encoding="utf-8")
FILES = dict(re.findall(r"^`(\w+\.py)`:\n\n```python\n(.*?)```", PAGE, re.M | re.S))
COMMANDS = [shlex.split(line) for block in re.findall(r"```sh\n(.*?)```", PAGE, re.S) for line in block.splitlines()]
CHECKINS = village()[0].merge(village()[1])


@pytest.fixture(autouse=True)
def _in_a_folder_with_the_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    for name, code in FILES.items():
        Path(name).write_text(code)
    yield
    installed_models.cache_clear()
    sys.modules.pop("my_model", None)


def test_every_command_on_the_page(capsys):
    for program, *arguments in COMMANDS:
        if program == "pytest":
            environment = os.environ | {"PYTHONPATH": str(Path(recbole_asthn.__file__).parents[1])}
            done = subprocess.run([sys.executable, "-m", "pytest", *arguments], capture_output=True, env=environment)
            assert f" {sum(name.startswith('test') for name in vars(ModelContract))} passed" in done.stdout.decode()
        else:
            assert main(arguments) == 0
    assert len(re.findall(r"^u1 +\d", capsys.readouterr().out, re.M)) == 3
    results = {path.parent.name: json.loads(path.read_text()) for path in Path("runs").glob("*/result.json")}
    assert {name: result["model"] for name, result in results.items()} == {
        "tiny": "TinyGRU",
        "SharpSTT-demo": "SharpSTT",
        "LastItem-demo": "LastItem",
    }
    assert (results["SharpSTT-demo"]["config"]["sharpness"], results["LastItem-demo"]["parameters"]) == (3, 251 * 16)


def install(name, value):
    Path("mine-1.dist-info").mkdir()
    Path("mine-1.dist-info/METADATA").write_text("Metadata-Version: 2.1\nName: mine\nVersion: 1\n")
    Path("mine-1.dist-info/entry_points.txt").write_text(f"[recbole_asthn.models]\n{name} = {value}\n")
    sys.path.append(os.getcwd())
    installed_models.cache_clear()


def test_a_file_a_module_an_entry_point_and_a_class_are_one_model():
    install("Tiny", "my_model:TinyGRU")
    from my_model import TinyGRU

    ways = ["my_model.py:TinyGRU", "my_model:TinyGRU", "Tiny", TinyGRU]
    models = [recbole_asthn.fit(CHECKINS, way, epochs=1, output_dir=str(number)) for number, way in enumerate(ways)]
    loaded = [recbole_asthn.load("0", model=TinyGRU), *map(recbole_asthn.load, "123")]
    for model in models + loaded:
        pd.testing.assert_frame_equal(model.recommend("u1"), models[0].recommend("u1"))


@pytest.mark.parametrize("way", ["my_model.py:TinyGRU", "my_model:TinyGRU"])
def test_loading_imports_nothing_that_the_folder_names(way):
    recbole_asthn.fit(CHECKINS, way, epochs=1, output_dir="run")
    sys.modules.pop("my_model", None)
    Path("my_model.py").write_text("open('ran', 'w').close()")
    with pytest.raises(UserError, match="name it again: --model"):
        recbole_asthn.load("run")
    assert not Path("ran").exists()
    for other in ("STT", "variants.py:SharpSTT"):
        with pytest.raises(UserError, match=f"The saved model is '{way}', not"):
            recbole_asthn.load("run", model=other)


def test_an_edited_file_is_read_again():
    before = resolve({"model": "my_model.py:TinyGRU", "dataset": "demo"})
    Path("my_model.py").write_text(FILES["my_model.py"].replace("= 20", "= 21"))
    assert (before.epochs, resolve({"model": "my_model.py:TinyGRU", "dataset": "demo"}).epochs) == (20, 21)


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        ("my_model.py:TinyGRU", {"embeding_size": 8}, "Did you mean 'embedding_size'"),
        ("my_model.py:TinyGRU", {"embedding_size": 999}, r"must be in \[1,512\]"),
        ("my_model.py:TinyGRU", {"epochs": -1}, "epochs must be in"),
        ("my_model.py:TinyGRV", {}, "Did you mean 'TinyGRU'"),
        ("my_model.py:City", {}, "is not a model"),
        ("my_model.py", {}, "Name the class too"),
        ("absent.py:A", {}, "There is no file absent.py"),
        ("absent.module:A", {}, "Cannot import absent.module"),
        ("variants.py:LastItem", {"embeding_size": 8}, "Did you mean 'embedding_size'"),
        ("variants.py:LastItem", {"loss_type": "CE"}, "It reads embedding_size, which nothing sets"),
        ("variants.py:LastItem", {"embedding_size": 8}, "input_type"),
    ],
)
def test_a_mistake_names_its_cause(model, settings, message):
    with pytest.raises(UserError, match=message):
        recbole_asthn.fit(CHECKINS, model, **settings)


def test_a_subclass_of_a_stock_model_has_its_settings_and_never_its_name():
    from recbole.model.general_recommender import bpr

    class BPR(bpr.BPR):
        pass

    mine, stock = (recbole_asthn.fit(CHECKINS, model, epochs=1, embedding_size=4).result for model in (BPR, bpr.BPR))
    assert (mine["model"], stock["model"], mine["test"]) == ("BPR_custom", "BPR", stock["test"])


def test_a_subclass_of_asthn_runs_through_recboles_entry_point():
    from recbole.quick_start import run_recbole

    from recbole_asthn.models.asthn.model import ASTHN

    class Plain(ASTHN):
        class Settings(ASTHN.Settings):
            use_time_geo: bool = False
            use_hour_geo: bool = False

    theirs = run_recbole(Plain, "demo", config_dict={"epochs": 1})["test_result"]
    assert (
        theirs["mrr"] == recbole_asthn.train("ASTHN", "demo", epochs=1, use_time_geo=0, use_hour_geo=0)["test"]["mrr"]
    )


def test_a_model_that_reads_recboles_config_and_indexes_its_batch():
    code = FILES["my_model.py"].replace("batch.poi", 'batch["poi"]').replace("batch.last", 'batch["last"]')
    code = re.sub(r"    class Settings.*?(?=    def build)", "", code, flags=re.S)
    code = code.replace(
        "build(self, city: City) -> None:", "__init__(self, config, data):\n        super().__init__(config, data)"
    )
    Path("plain.py").write_text(code.replace("self.settings.embedding_size", 'config["embedding_size"]'))
    settings = {"epochs": 1, "embedding_size": "8", "train_batch_size": 512, "learning_rate": 0.01}
    plain, typed = (recbole_asthn.fit(CHECKINS, f"{file}.py:TinyGRU", **settings) for file in ("plain", "my_model"))
    assert plain.result["test"] == typed.result["test"]
