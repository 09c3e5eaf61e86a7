"""Fetching the public datasets and converting them to atomic files."""

import logging
import shlex
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import requests
from tqdm import tqdm

from recbole_asthn.checkins.atomic import write_atomic
from recbole_asthn.checkins.importing import Imported, local_offsets, read_checkins
from recbole_asthn.checkins.importing.dataset import check_replaceable
from recbole_asthn.checkins.importing.options import CHECKS
from recbole_asthn.checkins.table import DAY, HOUR, LATITUDE, LISTED, LONGITUDE, OFFSET, POI, TIME
from recbole_asthn.errors import UserError, unknown
from recbole_asthn.limits import MAX_FILE_BYTES, check_limit

logger = logging.getLogger(__name__)

CONNECT_SECONDS, SILENCE_SECONDS = 3, 20
# These sets are known by their sizes, so no doubt about their values stops them. Gowalla has impossible coordinates.
_AS_PUBLISHED: dict[str, object] = {"skip_bad_rows": True, "trust": CHECKS}
_TSMC = "https://www-public.imtbs-tsp.eu/~zhang_da/pub/dataset_tsmc2014.zip"
_RECBOLE = "https://recbole.s3-accelerate.amazonaws.com/ProcessedDatasets"


@dataclass(frozen=True)
class PublicDataset:
    original_url: str
    member: str | None
    """The file to read, where the original is a zip archive."""
    recbole_url: str
    """RecBole's `not_merged` atomic files."""
    recbole_name: str
    has_item_file: bool
    rows: int
    first_time: str
    """The earliest check-in, by which the times of RecBole's copy are set right."""


DOWNLOADS = {
    "foursquare_nyc": PublicDataset(
        original_url=_TSMC,
        member="dataset_TSMC2014_NYC.txt",
        recbole_url=f"{_RECBOLE}/Foursquare/not_merged/foursquare_NYC.zip",
        recbole_name="foursquare_NYC",
        has_item_file=True,
        rows=227_428,
        first_time="2012-04-03T18:00:09Z",
    ),
    "foursquare_tky": PublicDataset(
        original_url=_TSMC,
        member="dataset_TSMC2014_TKY.txt",
        recbole_url=f"{_RECBOLE}/Foursquare/not_merged/foursquare_TKY.zip",
        recbole_name="foursquare_TKY",
        has_item_file=True,
        rows=573_703,
        first_time="2012-04-03T18:17:18Z",
    ),
    "gowalla": PublicDataset(
        original_url="https://snap.stanford.edu/data/loc-gowalla_totalCheckins.txt.gz",
        member=None,
        recbole_url=f"{_RECBOLE}/Gowalla/not_merged/gowalla.zip",
        recbole_name="gowalla",
        has_item_file=False,
        rows=6_442_892,
        first_time="2009-02-04T05:17:38Z",
    ),
}


def download(name: str, data_path: Path) -> None:
    """Make `data_path/name` from the first address that gives the whole dataset, or leave nothing."""
    if name not in DOWNLOADS:
        raise unknown("public dataset", name, DOWNLOADS)
    dataset, folder = DOWNLOADS[name], Path(data_path) / name
    check_replaceable(folder, overwrite=False)
    readers: dict[str, Callable[[Path, PublicDataset], Imported]] = {
        dataset.original_url: _read_original,
        dataset.recbole_url: _read_recbole_copy,
    }
    failures = []
    for url, read in readers.items():
        logger.info(f"Downloading {name} from {url}")
        try:
            with tempfile.TemporaryDirectory(prefix="recbole-asthn-") as scratch:
                imported = read(_fetch(url, Path(scratch)), dataset)
        except (requests.RequestException, UserError) as error:
            failures.append(f"  {url}: {_cause(error)}")
        else:
            write_atomic(folder, imported.visits, imported.pois)
            return
    by_hand = ["recbole-asthn", "import", _file_name(dataset.original_url), "--name", name]
    by_hand += [
        "--data_path",
        str(data_path),
        *(["--member", dataset.member] if dataset.member else ["--skip_bad_rows"]),
    ]
    heading = f"{name} is not in {data_path} and could not be downloaded."
    advice = f"Get the first file some other way, then run:\n  {shlex.join(by_hand)}"
    raise UserError("\n".join([heading, *failures, advice]))


def _fetch(url: str, scratch: Path) -> Path:
    path = scratch / _file_name(url)
    with requests.get(url, stream=True, timeout=(CONNECT_SECONDS, SILENCE_SECONDS)) as response:
        response.raise_for_status()
        length = response.headers.get("Content-Length", "")
        size = int(length) if length.isdecimal() else 0
        check_limit(size, MAX_FILE_BYTES, f"bytes in {path.name}")
        with path.open("wb") as file, tqdm(desc=path.name, total=size or None, unit="B", unit_scale=True) as progress:
            for chunk in response.iter_content(2**16):
                check_limit(file.tell() + len(chunk), MAX_FILE_BYTES, f"or more bytes in {path.name}")
                progress.update(file.write(chunk))
    return path


def _read_original(path: Path, dataset: PublicDataset) -> Imported:
    return _complete(read_checkins(path, known_pois=None, member=dataset.member, **_AS_PUBLISHED), dataset)


def _read_recbole_copy(path: Path, dataset: PublicDataset) -> Imported:
    inter, item = (f"{dataset.recbole_name}.{suffix}" for suffix in ("inter", "item"))
    options = {"places": path, "places_member": item} if dataset.has_item_file else {"timezone": "UTC"}
    imported = read_checkins(path, known_pois=None, member=inter, **options, **_AS_PUBLISHED)
    if LISTED in imported.pois:
        del imported.pois[LISTED]  # no operator has listed these
    visits = _complete(imported, dataset).visits
    # RecBole's converter read the UTC times as those of its own machine's zone.
    shift = pd.Timestamp(dataset.first_time).timestamp() - visits[TIME].min()
    if abs(shift) > DAY or shift % (HOUR // 4):
        raise UserError(f"its first check-in is not at {dataset.first_time} in any time zone.")
    visits[TIME] += shift
    if not dataset.has_item_file:
        where = imported.pois.set_index(POI).loc[visits[POI]]
        visits[OFFSET] = local_offsets(visits[TIME], where[LATITUDE], where[LONGITUDE])
    return imported


def _complete(imported: Imported, dataset: PublicDataset) -> Imported:
    rows = len(imported.visits) + imported.skipped
    if rows != dataset.rows:
        raise UserError(f"it has {rows:,} rows, and the dataset has {dataset.rows:,}.")
    if imported.skipped > dataset.rows / 100:
        raise UserError(f"{imported.skipped:,} of its rows cannot be read.")
    return imported


def _cause(error: Exception) -> str:
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"the server answered {error.response.status_code} {error.response.reason}."
    if isinstance(error, requests.exceptions.SSLError):
        return f"the connection is not secure: {error}"
    if isinstance(error, requests.exceptions.ChunkedEncodingError):
        return "the download broke off."
    if isinstance(error, requests.ConnectionError | requests.Timeout):
        return "no connection, or no answer in time."
    return str(error)


def _file_name(url: str) -> str:
    return url.rpartition("/")[2]
