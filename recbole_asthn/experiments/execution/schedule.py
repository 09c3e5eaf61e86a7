"""Getting every run finished once, while other processes may be working on the same folder."""

import logging
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from itertools import count

from filelock import Timeout

from recbole_asthn.experiments.store import FAILURE, LOG, Run

logger = logging.getLogger(__name__)

Executor = Callable[[list[Run], Callable[[Run], None]], None]
"""Executes runs, and calls back as each one ends."""

POLL_SECONDS = 1.0


def unfinished(runs: Iterable[Run]) -> list[Run]:
    distinct = {run.folder: run for run in runs}.values()
    waiting = [run for run in distinct if run.result() is None]
    logger.info(f"{len(distinct)} runs, of which {len(distinct) - len(waiting)} are finished already.")
    return waiting


def work_through(runs: list[Run], execute: Executor, batch_size: int = 1) -> None:
    """Try each run once. One that another process holds is passed over, and waited for at the end."""
    waiting, said_waiting, numbers = list(runs), False, count(1)

    def ended(run: Run) -> None:
        progress = f"[{next(numbers)}/{len(runs)}]"
        if run.result():
            logger.info(f"{progress} Finished {run.folder.name}")
        else:
            logger.error(f"{progress} FAILED: {run.failure()} See {run.folder / LOG}")

    while waiting:
        with ExitStack() as locks:
            if batch := _claim(waiting, batch_size, locks):
                execute(batch, ended)
        if waiting and not batch:
            if not said_waiting:
                logger.info(f"Waiting for {len(waiting)} runs that another process holds.")
            said_waiting = True
            time.sleep(POLL_SECONDS)


def _claim(waiting: list[Run], limit: int, locks: ExitStack) -> list[Run]:
    """Take up to `limit` free runs out of `waiting`, and drop those that someone else has finished."""
    batch: list[Run] = []
    for run in list(waiting):
        if len(batch) == limit:
            break
        with ExitStack() as held:
            try:
                held.enter_context(run.lock())
            except Timeout:
                continue
            waiting.remove(run)
            if run.result() is None:
                (run.folder / FAILURE).unlink(missing_ok=True)
                locks.push(held.pop_all())
                batch.append(run)
    return batch
