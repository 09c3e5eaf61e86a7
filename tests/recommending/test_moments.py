from datetime import date, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import recbole_asthn
from recbole_asthn.recommending.moments import Moment, read_moment

NOON = 1_712_145_600  # 2024-04-03 12:00 UTC
PLACES = {"York": (40.75, -73.99), "Tokyo": (35.68, 139.76), "Delhi": (28.61, 77.21)}


@pytest.mark.parametrize(
    ("at", "options", "seconds", "is_local"),
    [
        ("2024-04-03T12:00Z", {}, NOON, False),
        ("2024-04-03 08:00-04:00", {"timezone": "Asia/Tokyo"}, NOON, False),
        (NOON, {}, NOON, False),
        (str(1000 * NOON), {}, NOON, False),
        (pd.Timestamp(NOON, unit="s", tz="Asia/Tokyo"), {}, NOON, False),
        ("2024-04-03 08:00", {"timezone": "America/New_York"}, NOON, False),
        ("2024-04-03 12:00", {"times_in": "utc"}, NOON, False),
        ("2024-04-03 12:00", {}, NOON, True),
        ("03/04/2024 12:00", {"day_first": True}, NOON, True),
        (datetime(2024, 4, 3, 12), {}, NOON, True),
        (np.datetime64("2024-04-03T12:00"), {}, NOON, True),
        (date(2024, 4, 3), {}, NOON - 12 * 3600, True),
    ],
)
def test_a_moment_is_read_as_the_import_reads_a_time(at, options, seconds, is_local):
    assert read_moment(at, options) == Moment(seconds, is_local, options.get("timezone"))


def world(**options):
    """One user in each city, with check-ins at 00:00, 06:00, 12:00 and 18:00 UTC on a day in winter."""
    rows = [(name, name, f"2024-01-10 {hour}:00Z", *PLACES[name]) for name in PLACES for hour in (0, 6, 12, 18)]
    frame = pd.DataFrame(rows, columns=["user", "poi", "time", "lat", "lon"])
    return recbole_asthn.fit(frame, "UserFrequency", use_query_time=True, **options)


@pytest.fixture(scope="module")
def model():
    return world()


def test_a_moment_without_a_zone_is_on_each_users_own_clock(model):
    frame = model.recommend(k=1, at="2024-01-10 12:00")
    assert frame[["user_id", "score", "query_time"]].to_numpy().tolist() == [
        ["Delhi", 2, "2024-01-10T12:00:00+05:30"],
        ["Tokyo", 1, "2024-01-10T12:00:00+09:00"],
        ["York", 3, "2024-01-10T12:00:00-05:00"],
    ]


def test_local_time_follows_daylight_saving(model):
    for at in ("2024-07-05 20:00", "2024-07-06T00:00Z"):
        assert model.recommend("York", k=1, at=at)["query_time"][0] == "2024-07-05T20:00:00-04:00"


@given(st.integers(1_705_000_000, 1_800_000_000))
def test_the_query_time_is_the_clock_at_the_current_poi(model, seconds):
    expected = datetime.fromtimestamp(seconds, ZoneInfo("America/New_York")).isoformat()
    assert model.recommend("York", k=1, at=seconds)["query_time"][0] == expected


def test_data_imported_with_another_clock_keeps_it():
    model, request = world(timezone="Europe/Paris"), {"k": 1, "at": "2024-07-05T12:00Z"}
    assert model.recommend("York", **request)["query_time"][0] == "2024-07-05T13:00:00+01:00"
    assert model.recommend("York", timezone="Europe/Paris", **request)["query_time"][0] == "2024-07-05T14:00:00+02:00"


def test_a_moment_typed_in_another_encoding_is_named():
    with pytest.raises(recbole_asthn.UserError, match=r"--at holds '3 f\\udce9vrier', which is not valid Unicode"):
        read_moment("3 f\udce9vrier", {})
