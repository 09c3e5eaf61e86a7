import numpy as np
import pandas as pd
import pytest

from recbole_asthn.recommending.columns import as_frame


def columns(rows):
    return {
        "user_id": np.array(["ann", "007"], object)[:rows],
        "rank": np.array([1, 2])[:rows],
        "score": np.array([0.5, np.nan], np.float32)[:rows],
    }


@pytest.mark.parametrize("rows", [0, 1, 2])
def test_a_frame_is_what_pandas_would_build(rows):
    expected = pd.DataFrame(columns(2))[:rows]
    pd.testing.assert_frame_equal(as_frame(columns(rows)), expected, check_index_type=True)


def test_editing_one_frame_leaves_the_next_alone():
    edited = as_frame(columns(2))
    edited.columns.name = "mine"
    edited.loc[0, ["user_id", "rank"]] = ["bob", 9]
    edited["note"] = 1
    assert edited.loc[0].tolist() == ["bob", 9, 0.5, 1]
    pd.testing.assert_frame_equal(as_frame(columns(2)), pd.DataFrame(columns(2)))
