"""Both commands on one real local Ray."""

import ipaddress
import json
import socket

import pandas as pd
import psutil
import pytest

import recbole_asthn
from recbole_asthn.checkins.atomic import write_atomic
from recbole_asthn.checkins.demo import demo_city
from recbole_asthn.cli import main
from recbole_asthn.errors import UserError
from recbole_asthn.experiments.execution import remote
from recbole_asthn.experiments.execution.cluster import Cluster
from recbole_asthn.settings import read_yaml

ray = pytest.importorskip("ray")


@pytest.fixture
def city(tmp_path):
    write_atomic(tmp_path / "data/city", *demo_city(users=30))
    return tmp_path / "data"


def test_a_dead_address_is_refused():
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        cluster = Cluster(f"127.0.0.1:{unlistening.getsockname()[1]}")
        with pytest.raises(UserError, match="Cannot reach Ray"), cluster.connected():
            pass


def test_a_worker_of_another_version_refuses():
    assert b"not 0.0.0" in remote._run_on_worker({}, None, True, "0.0.0")["failure.txt"]


class TestOnLocalRay:
    @pytest.fixture(scope="class", autouse=True)
    @staticmethod
    def local_ray():
        with Cluster("local").connected():
            yield
        assert not ray.is_initialized()

    def test_it_listens_only_on_loopback(self):
        processes = psutil.Process().children(recursive=True)
        sockets = [s for s in psutil.net_connections() if s.pid in {process.pid for process in processes}]
        listening = {s.laddr.ip.removeprefix("::ffff:") for s in sockets if s.status == psutil.CONN_LISTEN}
        assert listening
        assert all(ipaddress.ip_address(address).is_loopback for address in listening)
        assert ray.util.get_node_ip_address() == "127.0.0.1"

    def test_more_cpus_than_there_are_is_refused(self):
        with pytest.raises(UserError, match="No Ray node has"), Cluster("local", cpus_per_run=9999).connected():
            pass

    def test_benchmark_brings_whole_runs_back(self, tmp_path, city):
        experiment = {"datasets": ["city"], "models": ["UserMarkov"]}
        results = recbole_asthn.benchmark(experiment, tmp_path, ray_address="local", data_path=city)
        here = recbole_asthn.train("UserMarkov", "city", data_path=city, output_dir=tmp_path / "here")
        assert results["mrr"].tolist() == [here["test"]["mrr"]]
        [folder] = tmp_path.glob("runs/*")
        assert (folder / "ranks.csv").read_text() == (tmp_path / "here/ranks.csv").read_text()
        assert json.loads((folder / "result.json").read_text())["config"]["output_dir"] == str(folder)
        assert json.loads((folder / "model/model.json").read_text())["settings"]["data_path"] != str(city)

    def test_tune_picks_on_validation_and_writes_a_property_file(self, tmp_path, city, capsys):
        (tmp_path / "e.yaml").write_text(
            "datasets: [city]\n"
            "models: {UserMarkov: {settings: {transition_weight: 0}, space: {transition_weight: [0, 2]}}}"
        )
        arguments = ["tune", str(tmp_path / "e.yaml"), f"--output_dir={tmp_path}", f"--data_path={city}"]
        assert main(arguments) == 0
        assert "Trial 2 wins" in capsys.readouterr().out
        winner = tmp_path / "UserMarkov-city-last.yaml"
        assert read_yaml(winner) == {"model": "UserMarkov", "dataset": "city", "transition_weight": 2}
        assert [json.loads(path.read_text())["test"] for path in tmp_path.glob("runs/*/result.json")] == [None, None]

        scores = pd.read_csv(winner.with_suffix(".csv"))["valid_score"]
        again = recbole_asthn.train(config_files=[winner], data_path=city, output_dir=tmp_path / "again")
        assert scores[0] < scores[1] == pytest.approx(again["valid"]["ndcg@10"])

        assert main(arguments) == 0
        assert "2 runs, of which 2 are finished already" in capsys.readouterr().err
