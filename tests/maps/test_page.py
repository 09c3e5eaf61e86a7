"""The page as a local file in headless Chromium. A server on loopback stands in for the CDN and for the tiles."""

import json
import os
import queue
import re
import shutil
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import recbole_asthn
from recbole_asthn.maps.page import CDN, STREETS
from tests.recommending.town import MARKUP, counting, town

SCRIPTS = Path(__file__).resolve().parents[2] / ".browser_cache" / "node_modules"
PACKAGES = ["leaflet", "leaflet.markercluster", "maplibre-gl", "@maplibre/maplibre-gl-leaflet"]
FLAGS = [
    *("--headless", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--no-proxy-server", "--window-size=1200,800"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
]
WEBGL = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"]
# A vector tile whose layer "water" has one square, which fills it.
TILE = bytes.fromhex("1a20 7802 0a057761746572 288020 1212 1803 220e 090000 1a804000008040ff3f00 0f")


class StandIn(SimpleHTTPRequestHandler):
    """Like OpenFreeMap and the CDN, it answers every origin."""

    def do_GET(self):
        if self.path == "/style" or self.path.startswith("/tiles/"):
            self.server.asked.add((self.path.split("/")[1], self.headers["Referer"]))
            source = {"type": "vector", "tiles": [f"http://{self.headers['Host']}/tiles/{{z}}/{{x}}/{{y}}"]}
            layer = {"id": "lake", "type": "fill", "source": "all", "source-layer": "water"}
            style = {"version": 8, "sources": {"all": source}, "layers": [layer]}
            self.answer(json.dumps(style).encode() if self.path == "/style" else TILE)
        else:
            super().do_GET()

    def do_POST(self):
        report = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.answer(b"")
        self.server.reports.put(report | {"asked": set(self.server.asked)})

    def answer(self, body):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body)

    def end_headers(self):
        self.send_header("Access-Control-Allow-Origin", "*")
        super().end_headers()


@pytest.fixture
def look_at(tmp_path):
    """Opens a case's page and returns the report of probe.js, with what the tile server was `asked` and by whom."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on the PATH")
    site = tmp_path / "site"
    for name in PACKAGES:
        if not (SCRIPTS / name).is_dir():
            pytest.skip("the page's scripts are absent; `make browser` fetches them")
        copy = site / f"{name}@{json.loads((SCRIPTS / name / 'package.json').read_bytes())['version']}"
        shutil.copytree(SCRIPTS / name, copy, ignore=shutil.ignore_patterns("src", "*.map", "*-dev.mjs"))
    shutil.copy(Path(__file__).with_name("probe.js"), site)

    def look(case, tiles=False, graphics=("--disable-gpu", "--disable-3d-apis")):
        case.save(page := tmp_path / "case.html", tiles)
        here = f"http://127.0.0.1:{server.server_port}/"
        text = page.read_text("utf-8").replace(CDN, here).replace(STREETS, f"{here}style")
        page.write_text(text.replace("<head>", f'<head><script src="{here}probe.js"></script>'), "utf-8")
        command = [chromium, *FLAGS, *graphics, f"--user-data-dir={tmp_path / 'profile'}", page.as_uri()]
        with subprocess.Popen(command) as browser:
            try:
                return server.reports.get(timeout=120)
            finally:
                browser.terminate()

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(StandIn, directory=site)) as server:
        server.asked, server.reports = set(), queue.Queue()
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield look
        server.shutdown()


def test_the_street_map_is_drawn_without_a_referer_and_is_credited(look_at):
    seen = look_at(counting().map("007", k=5), tiles=True, graphics=WEBGL)
    assert (seen["errors"], seen["drawn"]) == ([], ["lake"])
    assert seen["asked"] == {("style", None), ("tiles", None)}
    assert seen["credit"].endswith("OpenFreeMap © OpenMapTiles Data from OpenStreetMap")
    assert seen["onTop"] == ["current", "truth"]


@pytest.mark.parametrize("tiles", [False, True])
def test_the_page_clusters_by_zoom_and_keeps_the_truth_on_top_without_webgl(look_at, tiles):
    seen = look_at(counting().map("007", k=5), tiles)
    assert (seen["errors"], seen["asked"]) == ([], set())
    assert (seen["labels"], seen["lines"], seen["onTop"]) == (["1, 2, 4", "3", "5"], 1, ["current", "truth"])
    assert set(seen["zoomedIn"]) >= {"1", "2", "4"}
    assert seen["tooltips"] == ["Current POI: Home (home)", "True next POI, rank 3: Office (work)"]
    assert "Rank3 of 5 MeanDist@102.93 km MeanDensity@100.7 POIs/km²" in seen["panel"]


def test_names_stay_text(look_at):
    frame = town({"home": MARKUP}).replace({"user_id": {"007": MARKUP}, "venue_category_name": {"Food": MARKUP}})
    seen = look_at(recbole_asthn.fit(frame, "UserFrequency", min_visitors=0).map(MARKUP, k=5))
    assert (seen["errors"], seen["images"]) == ([], 0)
    assert seen["title"] == f"User {MARKUP}: UserFrequency on checkins"
    assert seen["tooltips"][0] == f"Current POI: {MARKUP} (Home)"
    assert f"who has 2 check-ins in the category {MARKUP}, 350 m away" in seen["panel"]


def test_the_page_asks_only_for_leaflet_and_if_wanted_for_tiles():
    def addresses(tiles):
        return re.findall(r"https://[^\"' ]+", counting().map("007", k=5).page(tiles).get_root().render())

    assert sorted(address.rpartition("/")[2] for address in addresses(False)) == [
        "leaflet.css",
        "leaflet.js",
        "leaflet.markercluster-global.js",
    ]
    assert "https://tiles.openfreemap.org/styles/positron" in addresses(True)
