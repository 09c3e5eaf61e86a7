"""`recbole-asthn import`: turn a file of check-ins into a dataset."""

import argparse
from typing import Any

_READING_FLAGS: dict[str, dict[str, Any]] = {
    "timezone": {"metavar": "ZONE", "help": "zone of local time, and of times that have none: Asia/Tokyo, UTC+9"},
    "times_in": {"choices": ["utc", "local"], "help": "read times with no zone as UTC, or as the clock at each POI"},
    "time_unit": {"choices": ["s", "ms", "us", "ns", "excel"], "help": "what numeric times count (default: by size)"},
    "day_first": {"action": "store_true", "help": "03/04/2012 is 3 April"},
    "month_first": {"action": "store_true", "help": "03/04/2012 is March 4"},
    "skip_bad_rows": {"action": "store_true", "help": "leave out the rows that cannot be read, and count them"},
    "encoding": {"help": "of a text file, such as cp1252 or utf-16 (default: utf-8)"},
    "separator": {
        "metavar": "CHARACTER",
        "type": lambda text: "\t" if text in ("tab", r"\t") else text,
        "help": "between cells (default: tab, comma, semicolon or |, whichever fits)",
    },
    "member": {"metavar": "FILE", "help": "the file to read in a zip archive of several"},
    **{
        f"{role}_column": {"metavar": "NAME", "help": f"the column of {content}"}
        for role, content in {
            "user": "user ids",
            "poi": "POI ids",
            "time": "times",
            "date": "dates, where the time column has only the clock",
            "latitude": "latitudes",
            "longitude": "longitudes",
            "category": "POI categories",
            "name": "POI names",
            "offset": "offsets from UTC, or zone names",
        }.items()
    },
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="CSV, TSV, Parquet, TSMC2014 or SNAP; plain, gzipped or zipped")
    parser.add_argument("--name", required=True, help="the name to train on, as in --dataset=NAME")
    parser.add_argument("--data_path", default="dataset", metavar="DIR", help="where datasets live (default: dataset)")
    parser.add_argument("--overwrite", action="store_true", help="replace a dataset of that name")
    add_reading_arguments(parser)


def add_reading_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the flags that say how to read a file of check-ins."""
    group = parser.add_argument_group("reading a file of check-ins")
    for name, settings in _READING_FLAGS.items():
        group.add_argument(f"--{name}", **settings)


def reading_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The flags of `add_reading_arguments` that were given, as keywords for `read_checkins`."""
    return {name: value for name in _READING_FLAGS if (value := getattr(arguments, name)) not in (None, False)}


def run(arguments: argparse.Namespace) -> None:
    from recbole_asthn.checkins.importing import import_checkins

    options = reading_options(arguments)
    print(import_checkins(arguments.file, arguments.name, arguments.data_path, arguments.overwrite, **options))
