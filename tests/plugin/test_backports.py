import sys

import pytest
import torch
from recbole.config import Config
from recbole.data import create_dataset
from recbole.model.sequential_recommender import repeatnet
from torch.nn.functional import one_hot
from torch.overrides import TorchFunctionMode

from recbole_asthn import train
from recbole_asthn.checkins.demo import demo_city
from recbole_asthn.testing import untrained

ITEMS = torch.tensor([[3, 5, 3, 0, 0, 0], [1, 2, 4, 6, 7, 7]])


class Sizes(TorchFunctionMode):
    largest = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        self.largest = max(self.largest, result.numel() if isinstance(result, torch.Tensor) else 0)
        return result


@pytest.fixture
def network():
    return untrained("RepeatNet", demo_city(users=6), MAX_ITEM_LIST_LENGTH=6, embedding_size=4, hidden_size=4)[0].eval()


def test_repeatnet_holds_one_number_for_each_row_and_poi(network):
    with Sizes() as sizes:
        network(ITEMS, (ITEMS > 0).sum(1))
    assert sizes.largest == len(ITEMS) * network.n_items


def test_repeatnet_scores_and_learns_as_with_the_one_hot_tensor(network, monkeypatch):
    def scores_and_gradient():
        scores = network(ITEMS, (ITEMS > 0).sum(1))
        return scores, torch.autograd.grad(scores[:, [3, 9]].log().sum(), network.item_matrix.weight)

    ours = scores_and_gradient()
    monkeypatch.setattr(repeatnet, "build_map", lambda items, _, max_index: one_hot(items, max_index).float())
    torch.testing.assert_close(ours, scores_and_gradient())


def test_ngcf_drops_messages_in_training_only():
    network, _ = untrained("NGCF", demo_city(users=6), message_dropout=0.5)
    assert not torch.equal(network.train()()[0], network()[0])
    assert torch.equal(network.eval()()[0], network()[0])


def test_a_stock_dataset_fills_its_empty_cells(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["program"])
    (folder := tmp_path / "shop").mkdir()
    (folder / "shop.inter").write_text("user_id:token\titem_id:token\nu\ta\nu\tb\nv\tc\n")
    (folder / "shop.item").write_text(
        "item_id:token\tkind:token\tprice:float\ttags:token_seq\na\tx\t1\tp q\nb\t\t\t\nc\ty\t5\tq\n"
    )
    settings = {"data_path": str(tmp_path), "load_col": {"inter": "*", "item": "*"}}
    items = create_dataset(Config("BPR", "shop", config_dict=settings)).item_feat
    assert items["kind"].tolist() == [0, 1, 0, 2]
    assert items["price"].tolist() == [3, 1, 3, 5]
    assert [tags.tolist() for tags in items["tags"]] == [[], [1, 2], [], [2]]


@pytest.mark.filterwarnings("ignore:.*report")
def test_recboles_objective_function_reports_to_ray(tmp_path, monkeypatch):
    from recbole.quick_start import objective_function

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["program"])
    result = objective_function({"model": "UserMarkov", "dataset": "demo", "show_progress": False}, saved=False)
    assert result["test_result"]["mrr"] == pytest.approx(train("UserMarkov", "demo")["test"]["mrr"])
