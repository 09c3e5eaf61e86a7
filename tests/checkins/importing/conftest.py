import logging

import pytest

from recbole_asthn.checkins.importing import read_checkins


@pytest.fixture
def read(tmp_path):
    """Save text or bytes as a file and read it."""

    def save_and_read(content, **options):
        path = tmp_path / "visits.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_checkins(path, **options)

    return save_and_read


@pytest.fixture
def warnings_logged(caplog, monkeypatch):
    """The package's log, whatever the command line has done to its logger."""
    logger = logging.getLogger("recbole_asthn")
    monkeypatch.setattr(logger, "handlers", [])
    monkeypatch.setattr(logger, "propagate", True)
    return caplog
