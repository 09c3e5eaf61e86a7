import os
import shutil
from functools import cache
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import recbole_asthn
from recbole_asthn import UserError
from recbole_asthn.checkins.atomic import write_atomic
from recbole_asthn.checkins.demo import MONDAY, demo_city
from recbole_asthn.checkins.protocols import split_checkins
from recbole_asthn.checkins.table import CATEGORY, OFFSET, POI, TIME, USER, Checkins
from recbole_asthn.cli import main
from recbole_asthn.plugin.weights import SavedWeights
from recbole_asthn.recommender import Recommender
from recbole_asthn.storage.saved_model import read_model
from recbole_asthn.storage.updates import Updates
from tests.recommending.town import at, counts, notes, town, visits_of

VISITS, POIS = demo_city(users=6, days=12)
POIS = POIS[POIS[POI].isin(VISITS[POI])]
PLACES, USERS = [*POIS[POI][::9], "a-new", "z-new"], ["u1", "u2", "u3", "a", "z"]
STEPS = st.lists(
    st.tuples(st.just("checkin"), st.sampled_from(USERS), st.sampled_from(PLACES), st.integers(0, 400))
    | st.tuples(st.just("place"), st.sampled_from(PLACES), st.integers(0, 9), st.sampled_from(["Cafe", "Aquarium"]))
    | st.tuples(st.just("close"), st.sampled_from(PLACES))
    | st.tuples(st.just("forget"), st.sampled_from(USERS))
    | st.tuples(st.just("ask")),
    max_size=10,
)


@cache
def weights(model):
    return recbole_asthn.fit(VISITS.merge(POIS), model, epochs=1).weights


@pytest.mark.parametrize("model", ["Haunt", "UserMarkov"])
@settings(max_examples=25)
@given(steps=STEPS)
def test_any_updates_give_the_answers_of_the_final_data_with_the_same_weights(model, steps):
    live, closed = Recommender(weights(model), Updates(None)), set()
    visits, pois = VISITS, POIS.assign(listed=0).set_index(POI)
    for kind, *what in steps:
        if kind == "checkin" and what[1] in pois.index:
            row = {USER: what[0], POI: what[1], TIME: MONDAY + 3600.0 * what[2], OFFSET: 60.0}
            live.update([row])
            visits = pd.concat([visits, pd.DataFrame([row])]).drop_duplicates()
        elif kind == "place":
            place = {"latitude": 48.85, "longitude": 2.3 + what[1] / 100, CATEGORY: what[2]}
            live.update(places=[{POI: what[0], **place}])
            pois.loc[what[0]] = place | {"listed": 1}
            closed.discard(what[0])
        elif kind == "close" and what[0] in pois.index:
            live.update(close=what[0])
            closed.add(what[0])
        elif kind == "forget":
            live.update(forget=what[0])
            visits = visits[visits[USER] != what[0]]
        elif kind == "ask":
            live.recommend("u6")
    final = split_checkins(Checkins.from_frames(visits, pois.reset_index())[0], "last")
    built = Recommender(SavedWeights(weights(model).settings, final, weights(model).tensors), Updates(None))
    for request in ({"k": 20}, {"only": "new", "at": MONDAY + 200 * 3600}):
        expected = built.recommend(exclude=sorted(closed) or None, **request)
        narrowed = {"exclude": ["none"]} if closed else {}  # any filter widens Haunt's shortlist
        pd.testing.assert_frame_equal(live.recommend(**narrowed, **request), expected)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    recbole_asthn.import_checkins(town(), "town")
    recbole_asthn.train("UserFrequency", "town", output_dir="run")
    return Path("run")


def test_the_command_adds_moves_renames_and_closes_and_twice_counts_once(run, capsys):
    Path("new.csv").write_text(
        f"user,poi,time,lat,lon\n7,pub,{at(200)},0,1.1\nx,zoo,{at(201)},,\nx,kiosk,{at(202)},,\n"
    )
    Path("places.csv").write_text("poi,name,lat,lon,category\nkiosk,Kiosk,0,1.2,Shop\nwork,HQ,0,1.3,\n")
    for _ in range(2):
        assert main(["update", "run", "--checkins=new.csv", "--places=places.csv", "--close=deli"]) == 0
    assert [int(line.split()[-1]) for line in capsys.readouterr().out.splitlines()] == [3, 2, 1, 1, 0, 3, 0, 2, 1, 0]
    model = recbole_asthn.load(shutil.copytree(run / "model", "copy"))
    assert counts(model.recommend("x", k=5)) == {"zoo": 1, "kiosk": 1}
    assert model.recommend("7", k=7)[[POI, "score", "longitude", CATEGORY, "venue_name"]].to_numpy().tolist() == [
        ["work", 3, 1.3, "Office", "HQ"],
        ["pub", 1, 1.1, "", ""],
        ["kiosk", 0, 1.2, "Shop", "Kiosk"],
    ]
    model.update(places=pd.DataFrame({POI: ["deli"], "name": ["Reopened"]}))
    assert model.recommend("7", candidates="deli", k=1)[["venue_name", CATEGORY]].to_numpy().tolist() == [
        ["Reopened", "Food"]
    ]


@pytest.mark.parametrize(
    ("update", "message"),
    [
        ({"checkins": visits_of("7", [("zoo", 200), ("moon", 201)])}, "Unknown POI 'moon'"),
        ({"checkins": visits_of("7", [("zoo", 200)]), "close": "moon"}, "Unknown POI 'moon'"),
        ({"checkins": [{USER: "7", POI: "zoo", TIME: "2024-03-01 10:00"}]}, "needs a zone"),
        ({"checkins": [{USER: "7", POI: "zoo", TIME: 4e9}]}, "in the future"),
        ({"checkins": [{USER: "7", POI: "zoo"}]}, "timestamp"),
        ({"places": [{POI: "moon", "venue_name": "Moon"}]}, "needs its coordinates"),
        ({"places": [{POI: "zoo", "latitude": 1}]}, "both a latitude and a longitude"),
        ({"forget": ["7", "caf\udce9"]}, "--forget holds .* not valid Unicode"),
        ({}, "Nothing to do"),
    ],
)
def test_a_mistake_changes_nothing(run, update, message):
    with pytest.raises(UserError, match=message):
        recbole_asthn.update(run, **update)
    assert not (run / "model/updates.sqlite").exists()


@pytest.mark.parametrize("model", ["STGN", "BPR", "GETNext"])
def test_other_models_say_that_they_cannot_rank_a_new_place_until_they_are_retrained(model, tmp_path):
    recbole_asthn.fit(town(), model, epochs=1, item_inter_num_interval="[2,inf)", output_dir=tmp_path)
    places = [{POI: "aaa", "latitude": 0.1, "longitude": 1}, {POI: "cafe", CATEGORY: "Arcade"}]
    with notes() as said:
        recbole_asthn.update(tmp_path, visits_of("0", [("cafe", 199), ("aaa", 200)]), places=places)
        before = recbole_asthn.load(tmp_path).recommend("0", k=5, min_visitors=0).set_index(POI)
    assert [f"{model} cannot rank new places (1) until" in note for note in said] == [True, True]
    assert (sorted(before.index), before.loc["cafe", [CATEGORY, "visits"]].tolist()) == (
        sorted(set(town()[POI])),
        ["Arcade", 1],
    )
    recbole_asthn.update(tmp_path, retrain=True)
    after = recbole_asthn.load(tmp_path)
    assert after.recommend("0", k=6, min_visitors=0).set_index(POI)["visits"][["aaa", "cafe"]].tolist() == [1, 1]
    assert len(after.weights.fitted_split.training) == len(town()) + 2


def test_a_plain_train_keeps_the_updates_and_brings_nobody_back(run):
    recbole_asthn.update(run, visits_of("7", [("zoo", 200)]), forget="007", close="deli")
    assert recbole_asthn.train("UserMarkov", "town", output_dir=run)["test"]["targets"] == 2
    frame = recbole_asthn.load(run).recommend(k=5, only="visited")
    assert frame[[USER, POI]].to_numpy().tolist() == [["7", "work"], ["7", "zoo"], ["NA", "home"], ["NA", "zoo"]]
    with pytest.raises(UserError, match="holds updates to town"):
        recbole_asthn.train("Pop", "demo", output_dir=run)


def test_saving_keeps_the_updates_of_a_model_that_has_no_folder(tmp_path):
    model = recbole_asthn.fit(town(), "UserFrequency")
    model.update(visits_of("x", [("zoo", 200)]), forget="NA")
    model.save(tmp_path)
    pd.testing.assert_frame_equal(recbole_asthn.load(tmp_path).recommend(k=5), model.recommend(k=5))
    assert read_model(tmp_path / "model").split.checkins.user_ids.tolist() == ["", "007", "7", "", "brief"]
    recbole_asthn.update(tmp_path, visits_of("y", [("zoo", 201)]))
    model.save(tmp_path)
    assert recbole_asthn.load(tmp_path).recommend(["x", "y"], k=1)["visits"].tolist() == [1, 1]


@pytest.mark.parametrize("person", ["Unique-Person", "=Unique,Person"])
def test_no_file_under_the_run_holds_someone_who_is_forgotten(tmp_path, person):
    theirs = VISITS[USER] == "u2"
    visits = VISITS.assign(user_id=VISITS[USER].mask(theirs, person), timestamp=VISITS[TIME] + theirs * 0.4375)
    write_atomic(tmp_path / "city", visits, POIS)
    for model in ("Pop", "FPMC", "STGN"):
        recbole_asthn.train(model, "city", data_path=tmp_path, epochs=1, output_dir=(run := tmp_path / "run"))
    live, times = recbole_asthn.load(run), [MONDAY + 1e6 + 0.4375 + 7200 * step for step in range(300)]
    for time in times:
        live.update([{USER: user, POI: PLACES[0], TIME: time + (user != person)} for user in (person, "u1")])
    live.map(person, run / "case-long.png").figure().savefig(run / "case-long.pdf")  # as a benchmark does
    others = live.recommend("u3", only="visited")

    def traces():
        marks = [b"Unique", *(f"{time}".encode() for time in visits[TIME][theirs])]
        marks += [
            pd.array([time]).to_numpy(order).tobytes()
            for time in [*times, *visits[TIME][theirs]]
            for order in ("<f8", ">f8")
        ]
        contents = {path: path.read_bytes() for path in run.rglob("*") if path.is_file()}
        return {path.name for path, content in contents.items() if any(mark in content for mark in marks)}

    assert {"checkins.safetensors", "ranks.csv", "updates.sqlite-wal"} <= traces()
    assert recbole_asthn.update(run, forget=person).forgotten_users == 1
    assert (traces(), list(run.glob("*.png"))) == (set(), [])
    assert list(run.glob("case-*")) == []
    assert [len(pd.read_csv(path)) for path in run.rglob("ranks.csv")] == [5, 5, 5]
    assert len(recbole_asthn.load(run / "previous/2").recommend("u3", k=1)) == 1
    pd.testing.assert_frame_equal(recbole_asthn.load(run).recommend("u3", only="visited"), others)
    live.save(run)  # it still has them in memory
    assert traces() == set()
    with pytest.raises(UserError, match="Unknown user"):
        recbole_asthn.load(run).recommend(person)


def test_a_format_1_run_takes_updates_and_forgets(tmp_path):
    run = shutil.copytree(Path(__file__).parents[1] / "plugin/format_1/Haunt", tmp_path / "run")
    poi = recbole_asthn.load(run).recommend("u1", k=1)[POI].item()
    recbole_asthn.update(run, [{USER: "x", POI: poi, TIME: "2024-03-01T10:00:00+01:00"}], forget="u1")
    assert set(recbole_asthn.load(run).recommend(k=1)[USER]) == {"u2", "u3", "u4", "x"}


def test_updates_are_read_where_nothing_can_be_written(run, monkeypatch):
    recbole_asthn.update(run, visits_of("x", [("zoo", 200)]))
    before = sorted(run.rglob("*"))
    monkeypatch.setattr(os, "access", lambda *_: False)
    model = recbole_asthn.load(run)
    assert (model.recommend("x", k=1)[POI].item(), sorted(run.rglob("*"))) == ("zoo", before)


def test_a_damaged_file_of_updates_is_named(run):
    (run / "model/updates.sqlite").write_bytes(b"not a database" * 99)
    with pytest.raises(UserError, match=r"updates\.sqlite is damaged"):
        recbole_asthn.load(run)


def test_forgetting_someone_unknown_says_so(run):
    with notes() as said:
        assert recbole_asthn.update(run, forget=["07", "7"]).forgotten_users == 1
    assert said == ["The run holds no check-in of '07', whom it was told to forget."]
