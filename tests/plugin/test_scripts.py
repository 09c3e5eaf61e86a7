"""Scripts as RecBole's users write them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from recbole.config import Config
from recbole.data import create_dataset, data_preparation
from recbole.trainer import Trainer
from recbole.utils import get_model, init_seed
from recbole.utils.case_study import full_sort_topk
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import recbole_asthn
from recbole_asthn import UserError
from recbole_asthn.checkins.atomic import write_atomic
from recbole_asthn.checkins.demo import demo_city


@pytest.fixture(autouse=True)
def _in_a_folder_with_a_city(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_atomic(Path("dataset/city"), *demo_city(users=10, days=20))


def config_of(**settings):
    return Config(model="STGN", dataset="city", config_dict={"epochs": 2} | settings)


def parts(config):
    train, valid, test = data_preparation(config, create_dataset(config))
    init_seed(config["seed"], config["reproducibility"])
    return Trainer(config, get_model("STGN")(config, train._dataset).to(config["device"])), train, valid, test


def scalars(folder, tag):
    [run] = Path(folder).iterdir()
    return [event.value for event in EventAccumulator(str(run)).Reload().Scalars(tag)]


def test_a_saved_model_file_serves_evaluate_and_load_data_and_model():
    from recbole.quick_start import load_data_and_model

    trainer, train, valid, test = parts(config_of())
    best, _ = trainer.fit(train, valid)
    figures, fresh = trainer.evaluate(test), parts(config_of())[0]
    assert figures["mrr"] == recbole_asthn.train("STGN", "city", epochs=2)["test"]["mrr"] != fresh.evaluate(test)["mrr"]
    assert fresh.evaluate(test, model_file=trainer.saved_model_file) == figures
    assert max(scalars("log_tensorboard", "Vaild_score")) == pytest.approx(best)

    config, model, dataset, _, _, test = load_data_and_model(trainer.saved_model_file)
    assert Trainer(config, model).evaluate(test) == figures
    top = full_sort_topk([dataset.token2id("user_id", "u3")], model, test, 3, config["device"])[1]
    shown = recbole_asthn.load(trainer.saved_model_file).map("u3", k=3, min_visitors=0).recommendations
    assert dataset.id2token("venue_id", top.cpu())[0].tolist() == shown["venue_id"].tolist()

    other, _, _, test = parts(config_of(protocol="time"))
    with pytest.raises(UserError, match="another split"):
        other.evaluate(test, model_file=trainer.saved_model_file)


def test_load_data_and_model_works_when_it_was_imported_first():
    recbole_asthn.train("Pop", "city", output_dir="run")
    code = "from recbole.quick_start import load_data_and_model as f; import recbole_asthn; print(f('run')[2].user_num)"
    assert subprocess.run([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True).stdout == "11\n"


def test_a_key_set_on_a_config_takes_effect_or_is_refused():
    config = config_of()
    config["protocol"], config["hidden_size"] = "time", "8"
    trainer, train, valid, test = parts(config)
    assert (len(test.dataset), trainer.model.lstm.size) == (len(parts(config_of(protocol="time"))[3].dataset), 8)
    for key, value, message in [("protocl", "last", "Did you mean"), ("protocol", "last", "Set it earlier")]:
        with pytest.raises(UserError, match=message):
            config[key] = value
    config["epochs"] = 1
    with pytest.raises(UserError, match="Make the trainer after the change"):
        trainer.fit(train, valid)
    (trainer := Trainer(config, trainer.model)).fit(train, valid, saved=False)
    assert len(trainer.epoch_seconds) == 1


def test_a_run_logs_to_tensorboard_in_its_folder():
    result = recbole_asthn.train("STGN", "city", epochs=2, output_dir="run")
    assert len(scalars("run/log_tensorboard", "Loss/Train")) == 2
    assert max(scalars("run/log_tensorboard", "Vaild_score")) == pytest.approx(result["valid"]["ndcg@10"])


def test_log_wandb_offline(tmp_path):
    pytest.importorskip("wandb")
    code = """
import json, recbole_asthn, wandb
def show_then_finish(run, *cause, finish=wandb.Run.__exit__):
    print(json.dumps({**run.summary, **run.config}, default=str))
    return finish(run, *cause)
wandb.Run.__exit__ = show_then_finish
recbole_asthn.train("STGN", "city", epochs=2, log_wandb=True, output_dir="run")
"""
    environment = os.environ | {"WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false", "HOME": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stderr
    logged, result = json.loads(done.stdout), json.loads(Path("run/result.json").read_text())
    assert (logged["eval/mrr"], logged["train_step"], logged["hidden_size"]) == (result["test"]["mrr"], 1, 96)
    assert len(list(Path("run/wandb").glob("offline-run-*/*.wandb"))) == 1


def test_recboles_other_metrics_against_their_definitions():
    metrics = ["GAUC", "AveragePopularity", "TailPercentage"]
    test = recbole_asthn.train("Pop", "city", metrics=metrics, tail_ratio=1e9, output_dir="run")["test"]
    ranks = [int(line.split(",")[3]) for line in Path("run/ranks.csv").read_text().splitlines()[1:]]
    assert test["gauc"] == pytest.approx(sum((250 - rank) / 249 for rank in ranks) / len(ranks))
    assert test["averagepopularity@1"] == recbole_asthn.load("run").dataset.city.crowd.popularity.max()
    assert test["tailpercentage@1"] == 1
