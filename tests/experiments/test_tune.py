"""Search spaces. `test_ray.py` runs a search."""

import re
from pathlib import Path

import pytest

import recbole_asthn
from recbole_asthn.errors import UserError
from recbole_asthn.experiments.specification import read_experiment
from recbole_asthn.experiments.tune import _trials
from tests.experiments.invented import rows_of

pytest.importorskip("ray.tune")


def experiment(space, **top):
    return {"datasets": ["demo"], "models": {"FPMC": {"space": space}}} | top


def points(source):
    plan, [row] = read_experiment(source), rows_of(source)
    return [trial.point for trial in _trials(row, plan.models[row.name].space, plan.trials)]


def test_a_grid_is_tried_whole_after_the_models_own_settings():
    assert points(experiment({"embedding_size": [8, 64, 16]})) == [{"embedding_size": size} for size in (64, 8, 16)]


def test_draws_are_distinct_in_range_and_only_added_to():
    space = {"learning_rate": {"loguniform": [1e-4, 1e-2]}, "epochs": {"randint": [1, 2]}, "learner": ["sgd", "adam"]}
    few, many = points(experiment(space, trials=4)), points(experiment(space, trials=20))
    assert many[:4] == few
    assert len({str(point) for point in many}) == 20
    assert {point["epochs"] for point in many[1:]} == {1, 2}
    assert all(1e-4 <= point["learning_rate"] <= 1e-2 for point in many)


@pytest.mark.parametrize(
    ("space", "message"),
    [
        ({}, "nothing to tune"),
        ({"epochs": 3}, "must be a list of values or a range"),
        ({"epochs": {"normal": [1, 2]}}, "Unknown distribution"),
        ({"epochs": {"randint": [1, 3]}}, "needs `trials`"),
        ({"learning_rate": {"loguniform": [0, 1]}}, "must be in (0,inf)"),
        ({"learning_rate": {"uniform": [0, 1]}}, "learning_rate must be in (0,10]"),
        ({"learning_rat": [0.1]}, "Did you mean 'learning_rate'"),
        ({"seed": [1, 2]}, "use `seeds`"),
        ({"valid_metric": ["MRR"]}, "could not be compared"),
    ],
)
def test_a_wrong_space_is_refused(tmp_path, space, message):
    with pytest.raises(UserError, match=re.escape(message)):
        recbole_asthn.tune(experiment(space), tmp_path)


SPACES = sorted(Path(__file__).parents[2].glob("properties/tuning/*.yaml"))


@pytest.mark.parametrize("path", SPACES, ids=lambda path: path.stem)
def test_every_model_is_tuned_with_the_same_effort(path):
    assert len(points(path)) == 8
