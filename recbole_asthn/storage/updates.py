"""What a run has been told since its training, in SQLite beside its weights."""

from __future__ import annotations

import hashlib
import os
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from recbole_asthn.checkins.table import Floats, Texts
from recbole_asthn.errors import UserError
from recbole_asthn.storage.layout import UPDATES

VERSION, PATIENCE_SECONDS = 1, 60
_SCHEMA = f"""
    PRAGMA journal_mode = WAL;
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS checkins (
        number INTEGER PRIMARY KEY AUTOINCREMENT, user TEXT, poi TEXT, time REAL, offset REAL, UNIQUE (user, poi, time)
    );
    CREATE TABLE IF NOT EXISTS places (
        poi TEXT PRIMARY KEY, latitude REAL, longitude REAL, category TEXT, name TEXT, listed INTEGER, closed INTEGER
    );
    CREATE TABLE IF NOT EXISTS forgotten (hash TEXT PRIMARY KEY, time REAL);
    CREATE TABLE IF NOT EXISTS state AS SELECT 0 AS revision;
    PRAGMA user_version = {VERSION};
    COMMIT;
"""
_KEEP_PLACE = """INSERT INTO places VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET """ + ", ".join(
    f"{name} = coalesce(excluded.{name}, {name})"
    for name in ("latitude", "longitude", "category", "name", "listed", "closed")
)


class Visit(NamedTuple):
    user: str
    poi: str
    time: float
    offset: float


class Place(NamedTuple):
    """None leaves a value as it is."""

    poi: str
    latitude: float | None = None
    longitude: float | None = None
    category: str | None = None
    name: str | None = None
    listed: bool | None = None
    closed: bool | None = None


def hashed(user: str) -> str:
    return hashlib.sha256(f"recbole-asthn forgot {user}".encode()).hexdigest()


class Forgotten(dict[str, float]):
    """When each person was forgotten, by a hash of their id. Their earlier check-ins must not return with a dataset."""

    def until(self, users: Texts) -> Floats:
        """For each user, the time up to which their check-ins are forgotten."""
        if not self:
            return np.full(len(users), -np.inf)
        return np.array([self.get(hashed(user), -np.inf) for user in users])

    def since(self, other: Forgotten) -> Forgotten:
        return Forgotten({key: time for key, time in self.items() if time > other.get(key, -np.inf)})


class Updates:
    """The file is made by the first change. With no `path`, they are kept in memory. Any thread may call."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self._connection: sqlite3.Connection | None = None
        self._lock = threading.RLock()

    def add(self, visits: Sequence[Visit], places: Sequence[Place], forgotten: Forgotten) -> None:
        """One transaction, which is on disk on return."""
        with self._opened(create=True) as database, database:
            if forgotten:
                database.executemany("INSERT OR REPLACE INTO forgotten VALUES (?, ?)", forgotten.items())
                users = np.array([user for [user] in database.execute("SELECT DISTINCT user FROM checkins")], object)
                gone = [pair for pair in zip(users, forgotten.until(users), strict=True) if pair[1] > -np.inf]
                database.executemany("DELETE FROM checkins WHERE user = ? AND time <= ?", gone)
            database.executemany(_KEEP_PLACE, places)
            database.executemany("INSERT OR IGNORE INTO checkins VALUES (NULL, ?, ?, ?, ?)", visits)
            if places or forgotten:
                database.execute("UPDATE state SET revision = revision + 1")

    def take_over(self, other: Updates) -> None:
        """Add another model's updates. Whom either has forgotten stays so."""
        ours, theirs, (visits, _) = self.forgotten(), other.forgotten(), other.visits()
        until = ours.since(theirs).until(np.array([visit.user for visit in visits], object))
        kept = [visit for visit, time in zip(visits, until, strict=True) if visit.time > time]
        self.add(kept, other.places(), theirs.since(ours))
        self.erase_deleted()

    def erase_deleted(self) -> None:
        """Deleted rows linger in the write-ahead log, and in pages that were split or freed."""
        with self._opened(create=True) as database:
            database.execute("VACUUM")
            if database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise OSError(f"Another program holds {self.path} open for reading. Close it, and forget again.")

    def revision(self) -> int:
        """It rises with every change but a new check-in."""
        return next(iter(self._select("SELECT revision FROM state")), (0,))[0]

    def visits(self, after: int = 0) -> tuple[list[Visit], int]:
        """Those that came after the number `after`, and the last one's number."""
        rows = self._select("SELECT * FROM checkins WHERE number > ? ORDER BY number", after)
        return [Visit(*row[1:]) for row in rows], rows[-1][0] if rows else after

    def places(self) -> list[Place]:
        return [Place(*row) for row in self._select("SELECT * FROM places ORDER BY poi")]

    def forgotten(self) -> Forgotten:
        return Forgotten(self._select("SELECT * FROM forgotten"))

    def exist(self) -> bool:
        return self._connection is not None or bool(self.path and self.path.exists())

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection = None

    def __del__(self) -> None:
        self.close()

    def _select(self, query: str, *values: object) -> list[tuple]:
        if not self.exist():
            return []
        with self._opened(create=False) as database:
            is_made = database.execute("PRAGMA user_version").fetchone()[0]
            return database.execute(query, values).fetchall() if is_made else []

    @contextmanager
    def _opened(self, create: bool) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock:
                self._connection = database = self._connection or self._connect()
                if create and not database.execute("PRAGMA user_version").fetchone()[0]:
                    database.executescript(_SCHEMA)
                yield database
        except sqlite3.OperationalError as error:
            raise OSError(f"Cannot use {self.path}: {error}.") from error
        except sqlite3.DatabaseError as error:
            raise UserError(f"{self.path} is damaged ({error}). Copy the folder again.") from error

    def _connect(self) -> sqlite3.Connection:
        address = self.path.resolve().as_uri() if self.path else ":memory:"
        if self.path and not os.access(self.path.parent, os.W_OK) and not Path(f"{self.path}-wal").exists():
            address += "?immutable=1"  # or SQLite would need to make its log, even to read
        database = sqlite3.connect(address, timeout=PATIENCE_SECONDS, uri=True, check_same_thread=False)
        if database.execute("PRAGMA user_version").fetchone()[0] > VERSION:
            database.close()
            raise UserError(f"{self.path} was written by a later release. Upgrade the package.")
        database.executescript("PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY;")
        return database


def forgotten_in(model: Path) -> Forgotten:
    with closing(Updates(model / UPDATES)) as updates:
        return updates.forgotten()
