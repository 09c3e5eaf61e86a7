import uuid

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recbole_asthn.checkins.importing import read_checkins
from recbole_asthn.errors import UserError

MOMENT = 1333476009
KNOWN = pd.DataFrame({"venue_id": ["1"], "latitude": [35.7], "longitude": [139.6], "venue_category_name": ["Park"]})


def frame(**columns):
    return pd.DataFrame({"user": "u", "poi": "p", "time": MOMENT, "lat": 40.7, "lon": -74.0, **columns})


@pytest.mark.parametrize(
    ("ids", "expected"),
    [
        ([7, 2**62 + 1], ["7", "4611686018427387905"]),
        ([7.0, 1e12], ["7", "1000000000000"]),
        ([7, "007"], ["7", "007"]),
        (pd.Categorical([7, 8]), ["7", "8"]),
        (pd.array(["NA", " b "], "string"), ["NA", "b"]),
        ([uuid.UUID(int=1), uuid.UUID(int=2)], [str(uuid.UUID(int=1)), str(uuid.UUID(int=2))]),
    ],
)
def test_ids_of_any_type_become_text(ids, expected):
    assert read_checkins(frame(poi=ids)).visits.venue_id.tolist() == expected


def test_a_dataframe_may_have_any_index_and_is_not_modified():
    source = frame(poi=["a", "b"], time=pd.to_datetime([MOMENT, MOMENT + 1], unit="s", utc=True))
    for indexed in (source.set_axis([5, 5]), source.set_index(["user", "time"])):
        before = indexed.copy()
        visits = read_checkins(indexed).visits
        assert visits.values.tolist() == [["u", "a", MOMENT, -240], ["u", "b", MOMENT + 1, -240]]
        pd.testing.assert_frame_equal(indexed, before)


def test_a_bad_row_of_a_dataframe_is_named_by_position_and_index():
    with pytest.raises(UserError, match=r"row 1 \(index y\): user is empty"):
        read_checkins(frame(user=[1, None]).set_axis(["x", "y"]))
    with pytest.raises(UserError, match="has no check-ins"):
        read_checkins(frame(user=[]))


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"time": pd.to_timedelta([1], unit="h")}, "'time' holds duration"),
        ({"name": [["a", "b"]]}, "'name' holds list"),
        ({"name": pd.Series(["\ud800"], dtype=object)}, "not valid Unicode"),
    ],
)
def test_a_column_of_the_wrong_kind_is_refused(columns, message):
    with pytest.raises(UserError, match=message):
        read_checkins(frame(**columns))


def test_known_pois_need_no_coordinates():
    imported = read_checkins(frame(poi=[1, 2]).drop(columns=["lat", "lon"]), known_pois=KNOWN)
    assert imported.visits.values.tolist() == [["u", "1", MOMENT, 540], ["u", "2", MOMENT, 0]]
    assert imported.pois.equals(KNOWN)


def test_known_pois_keep_their_own_coordinates():
    source = frame(poi=[1, 2, 3], lat=[40.7, 40.7, None], lon=[-74, -74, None])
    pois = read_checkins(source, known_pois=KNOWN, trust="places").pois
    assert pois.values.tolist() == [["1", 35.7, 139.6, "Park"], ["2", 40.7, -74, ""]]


def test_a_poi_takes_its_most_frequent_description_and_the_middle_of_ties():
    source = frame(poi=list("aaabbb"), lat=[1, 9, 9, 3, 1, 2], name=["", "", "A", "x", "y", "y"])
    assert read_checkins(source, trust="places").pois.values.tolist() == [["a", 9, -74, "A"], ["b", 2, -74, "y"]]


def test_equal_times_keep_their_order_and_duplicates_stay():
    source = frame(poi=list("zbaa"), time=[MOMENT, MOMENT + 1, MOMENT + 1, MOMENT + 1])
    imported = read_checkins(source)
    assert imported.visits.venue_id.tolist() == list("zbaa")
    assert imported.revisits == 1


@given(st.lists(st.tuples(st.sampled_from("uvw"), st.sampled_from("abc"), st.integers(1, 3), st.integers(1, 3))))
def test_newest_first_gives_the_same_dataset_as_oldest_first(rows):
    source = pd.DataFrame([("u", "a", 0, 1), ("u", "b", 4, 1), *rows], columns=["user", "poi", "time", "lat"])
    source = source.assign(time=source.time + MOMENT, lon=source.lat, name=source.user).sort_values("time")
    options = {"trust": "places,times", "name_column": "name"}
    expected = read_checkins(source, **options)
    for other in (source[::-1], source[::-1].sort_values("user", kind="stable")):
        imported = read_checkins(other, **options)
        assert imported.visits.equals(expected.visits)
        assert imported.pois.equals(expected.pois)
