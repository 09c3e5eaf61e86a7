from pathlib import Path
from typing import ClassVar

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from recbole_asthn.models.stt.intervals import IntervalEncoding
from recbole_asthn.settings import resolve
from recbole_asthn.testing import ModelContract, frames_of, scores_of, untrained, village

SMALL = {"embedding_size": 6, "hidden_size": 5, "window_size": 4, "context_size": 5, "dropout_prob": 0, "S0": 2.0}


class TestSTT(ModelContract):
    model, demo_ndcg = "STT", (0.55, 0.85)
    learning: ClassVar = {"epochs": 5, "train_batch_size": 256}


def test_bins_follow_the_decay_factor():
    seconds = torch.tensor([0, 100, 1000, 1e9])
    assert IntervalEncoding(100, 4, 1000, decay=True).bin(seconds).tolist() == [0, 9, 63, 99]
    assert IntervalEncoding(100, 4, 2000, decay=False).bin(seconds + 1).tolist() == [0, 5, 50, 99]


@given(st.integers(1, 200), st.floats(0.01, 1e5), st.booleans())
def test_each_bin_starts_at_its_edge(bins, scale, decay):
    encoding = IntervalEncoding(bins, 4, scale, decay)
    edges = torch.from_numpy(encoding.edges())
    assert encoding.bin(edges * (1 - 1e-9)).tolist() == list(range(bins - 1))
    assert encoding.bin(edges * (1 + 1e-9)).tolist() == list(range(1, bins))


def test_codes_are_sinusoidal():
    expected = [np.sin(3), np.cos(3), np.sin(0.03), np.cos(0.03)]
    assert IntervalEncoding(10, 4, 1, decay=True).codes[3].tolist() == pytest.approx(expected, abs=1e-6)


def literal_scores(model, checkins, target):
    """One prefix, with the POIs x steps x d tensor."""
    block = (target - 1) // 4 * 4
    rows = np.arange(max(0, block - 5), target)
    tensor = lambda values: torch.tensor(values).float()  # noqa: E731
    hours = torch.tensor(checkins.week_hour[rows].astype(int) + 1)
    x = model.user.weight[1] + model.poi.weight[checkins.poi[rows]] + model.hour_of_week(hours)
    intervals = torch.cat([model.tie(tensor(checkins.gap[rows])), model.sie(tensor(checkins.hop[rows]))], 1)
    intervals[0] = 0
    hidden, intervals, rows = model.lstm(torch.cat([x, intervals], 1))[0][-6:], intervals[-6:], rows[-6:]
    matching, pois = model.matching, np.arange(1, len(checkins.pois))
    trajectory = matching.from_hidden(model.attention(hidden).softmax(0) * hidden)
    trajectory += matching.from_intervals(intervals) / len(rows)
    distances = model.sie(tensor(checkins.pois.km(pois[:, None], checkins.poi[rows])))
    candidates = torch.cat([model.poi.weight[1:, None].expand(-1, len(rows), -1), distances], 2)
    return (candidates * trajectory).sum(2) @ matching.step_weight[: len(rows)].flip(0)


@torch.no_grad()
def test_windowed_fast_matching_equals_the_literal_form_one_prefix_at_a_time():
    model, dataset = untrained("STT", village(), **SMALL)
    model.matching.step_weight.uniform_(0.5, 2)
    checkins, targets = dataset.split.checkins, np.arange(1, 20)
    expected = torch.stack([literal_scores(model, checkins, target) for target in targets]).numpy()
    ranked = scores_of(model, dataset, targets)
    model.train()
    trained = model.score(dataset.batch(checkins, targets))[:, 1:].numpy()
    for scores in (ranked, trained):
        # Points are float32, so a distance within a metre of a bin's edge may land on its other side.
        assert np.isclose(scores, expected, atol=1e-4).mean() > 0.97
    np.testing.assert_allclose(ranked, trained, atol=1e-4)


@settings(max_examples=25)
@given(
    st.lists(st.sampled_from([0, 500]).flatmap(lambda town: st.floats(town, town + 12)), min_size=6, max_size=6),
    st.sampled_from([{}, {"S0": 0.02}, {"S0": 100}, {"distance_bins": 1}, {"distance_bins": 2}]),
)
def test_ranking_skips_only_the_pois_that_are_out_of_reach(km, changed):
    walks = {"ann": "ababababab", "bob": "cdcdc", "cat": "efeffe"}
    rows = [(user, poi, hour) for user, walk in walks.items() for hour, poi in enumerate(walk)]
    model, dataset = untrained("STT", frames_of(rows, dict(zip("abcdef", km, strict=True))), **SMALL | changed)
    batch = dataset[np.arange(len(dataset))]
    with torch.no_grad():
        torch.testing.assert_close(model.eval().score(batch), model.train().score(batch), atol=1e-4, rtol=0)


@torch.no_grad()
def test_candidates_score_as_they_do_among_all_pois():
    model, dataset = untrained("STT", village(), r=8, **SMALL)
    batch = dataset[np.arange(30)]
    candidates = torch.cat([batch.own, model.negatives(batch)], 1)
    torch.testing.assert_close(model.score(batch, candidates), model.score(batch).gather(1, candidates[batch.window]))


def test_nearby_negatives_are_neighbours_of_the_windows_pois_and_never_among_them():
    model, dataset = untrained("STT", village(), r=1, nearby_negatives=2000, **SMALL)
    own = dataset.checkins.poi[:9]
    drawn = set(model.negatives(dataset[np.array([7])])[0, 1:].tolist())
    assert drawn == set(dataset.city.pois.nearest(16)[own[:8]].ravel()) - set(own) | {0}


@torch.no_grad()
def test_the_losses_against_their_definitions():
    model, dataset = untrained("STT", village(), r=10, recency_power=0, **SMALL)
    batch = dataset[np.array([7])]
    scores, truth = model.score(batch)[0], batch["venue_id"][0]
    drawn = model.negatives(batch)
    model.negatives = lambda batch: drawn
    negatives, own = drawn[drawn > 0], batch.own[0]
    assert drawn.shape == (1, 10)
    assert set(own.tolist()) == set(dataset.checkins.poi[:9])
    assert not set(own.tolist()) & set(negatives.tolist())
    balanced = -torch.cat([scores[truth, None], scores[negatives]]).log_softmax(0)[0]
    among_own = (scores[own] * np.exp(-2)).logsumexp(0) - scores[truth] * np.exp(-2)
    torch.testing.assert_close(model.calculate_loss(batch), balanced + among_own)
    model, dataset = untrained("STT", village(), loss="softmax", recency_power=0, **SMALL)
    torch.testing.assert_close(model.calculate_loss(dataset[np.array([7])]), -scores[1:].log_softmax(0)[truth - 1])


@pytest.mark.parametrize("part", ["tdf", "sdf", "tie", "sie", "am", "stm"])
def test_each_ablation_changes_the_scores_and_trains(part):
    full, dataset = untrained("STT", village(), **SMALL)
    ablated, _ = untrained("STT", village(), **SMALL, **{f"use_{part}": False})
    ablated.load_state_dict(full.state_dict(), strict=False)
    ablated.calculate_loss(dataset[np.arange(30)]).backward()
    assert all(parameter.grad.abs().sum() > 0 for parameter in ablated.parameters())
    assert not np.allclose(scores_of(ablated, dataset, [15]), scores_of(full, dataset, [15]), rtol=0, atol=1e-5)


@pytest.mark.parametrize(
    ("city", "hidden", "t0"), [("nyc", 50, 1e5), ("tokyo", 60, 3.5e5), ("singapore", 90, 3e5), ("gowalla", 80, 2.5e5)]
)
def test_the_papers_settings(city, hidden, t0):
    settings = resolve({"dataset": "demo"}, [Path(__file__).parents[2] / "properties" / "stt" / f"{city}.yaml"])
    assert (settings.hidden_size, settings.T0, settings.learning_rate) == (hidden, t0, 0.0003)
    assert settings.user_inter_num_interval == settings.item_inter_num_interval == "[5,inf)"
