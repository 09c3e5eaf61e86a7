"""RecBole's own entry points, with the plugin imported."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from recbole.config import Config
from recbole.data import create_dataset
from recbole.data.dataset import SequentialDataset
from recbole.model.abstract_recommender import SequentialRecommender
from recbole.trainer import Trainer
from recbole.utils import get_model, get_trainer

from recbole_asthn import UserError, catalog, train
from recbole_asthn.checkins.demo import demo_city
from recbole_asthn.plugin.config import CheckinConfig
from recbole_asthn.testing import fitted, scores_of


@pytest.mark.parametrize("model", catalog.OUR_MODELS)
def test_recbole_finds_our_models_with_their_defaults(model):
    config = Config(model=model, dataset="demo")
    assert issubclass(get_model(model), SequentialRecommender)
    assert issubclass(get_trainer(config["MODEL_TYPE"], model), Trainer)
    assert (config["protocol"], config["ITEM_ID_FIELD"]) == ("last", "venue_id")


def test_create_dataset_gives_a_sequential_dataset():
    dataset = create_dataset(Config(model="ASTHN", dataset="demo"))
    assert isinstance(dataset, SequentialDataset)
    assert (dataset.user_num, dataset.item_num) == (151, 251)
    assert dataset.id2token("venue_id", dataset.token2id("venue_id", "home-0")) == "home-0"


@pytest.mark.parametrize("model", ["ASTHN", "STT", "Haunt", "UserMarkov"])
def test_recboles_run_recbole_gives_our_figures(model, tmp_path, monkeypatch):
    from recbole.quick_start import run_recbole

    monkeypatch.chdir(tmp_path)
    theirs = run_recbole(model=model, dataset="demo", config_dict={"epochs": 1, "show_progress": False})
    assert theirs["test_result"]["mrr"] == pytest.approx(train(model, "demo", epochs=1)["test"]["mrr"])
    assert not list(tmp_path.rglob("*.pth"))


@pytest.mark.parametrize("imports", ["recbole_asthn, recbole.utils", "recbole.utils, recbole_asthn"])
def test_registration_works_in_either_order_and_leaves_home_alone(imports, tmp_path):
    code = f"import {imports}; print(recbole.utils.get_model('ASTHN').__name__)"
    environment = {key: value for key, value in os.environ.items() if key != "DGLBACKEND"} | {"HOME": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=environment)
    assert done.stdout == "ASTHN\n"
    assert not (tmp_path / ".dgl").exists()


def test_config_ignores_argv_and_leaves_the_environment_alone(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["program", "--epochs=77"])
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3")
    assert CheckinConfig("GRU4Rec", "demo")["epochs"] == 300
    assert os.environ["CUDA_VISIBLE_DEVICES"] == "3"


def test_training_runs_without_the_anomaly_detection_that_recbole_turns_on(monkeypatch):
    network, seen = get_model("FPMC"), set()
    loss = network.calculate_loss
    monkeypatch.setattr(network, "calculate_loss", lambda *args: seen.add(torch.is_anomaly_enabled()) or loss(*args))
    with torch.autograd.set_detect_anomaly(True):
        fitted("FPMC", demo_city(users=3), epochs=1)
    assert seen == {False}


def test_config_refuses_a_misspelt_key():
    with pytest.raises(UserError, match="Did you mean 'epochs'"):
        Config(model="ASTHN", dataset="demo", config_dict={"epoch": 3})


@pytest.mark.parametrize(("use_gpu", "device"), [(True, "cuda:0"), (False, "cpu")])
def test_use_gpu_is_honoured(monkeypatch, use_gpu, device):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    assert str(CheckinConfig("ASTHN", "demo", None, {"use_gpu": use_gpu})["device"]) == device


def test_config_needs_none_of_the_names_that_numpy_2_removed(monkeypatch):
    monkeypatch.delattr(np, "float_", raising=False)
    assert Config(model="ASTHN", dataset="demo")["temperature"] == 0.5


def test_stock_configs_stay_stock(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["program"])
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert type(Config(model="BPR", dataset="ml-100k")) is Config


@pytest.mark.parametrize("model", catalog.recbole_models())
def test_every_recbole_model_on_offer_trains_and_scores_targets_independently(model):
    trainer = fitted(model, demo_city(users=24, days=8), epochs=1, train_batch_size=32 if model == "DGCF" else 200)
    targets = trainer.dataset.split.targets(2)[:3]
    together = scores_of(trainer.model, trainer.dataset, targets)
    assert np.ptp(together) > 0
    np.testing.assert_allclose(
        scores_of(trainer.model, trainer.dataset, targets[1:2])[0], together[1], atol=1e-4, rtol=1e-3
    )
