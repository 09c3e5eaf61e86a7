"""Joining a Ray, and what a run asks of it."""

import logging
import os
import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from typing import Any
from urllib.parse import urlsplit

from pydantic import Field, model_validator

from recbole_asthn.errors import UserError
from recbole_asthn.settings.validation import Checked

logger = logging.getLogger(__name__)

LOCAL = "local"
BATCH_SIZE = 256  # runs claimed at once; each holds a file open
QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AIR_NEW_OUTPUT": "0",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
}
# A run's own log comes back in its folder.
LOGGING = {"logging_level": logging.ERROR, "log_to_driver": False}


class Cluster(Checked):
    """Where Ray is, and what each run may take of it."""

    ray_address: str | None = Field(LOCAL, description="`local`, `auto` or `HOST:PORT`. None: one by one, without Ray")
    cpus_per_run: int = Field(1, ge=1, description="Default: 1")
    gpus_per_run: float | None = Field(None, ge=0, le=1, description="From 0 to 1. Default: 1 if the cluster has a GPU")
    max_parallel: int | None = Field(None, ge=1, description="Default: as many runs as fit")

    @classmethod
    def of(cls, *values: object) -> "Cluster":
        """From values in the order of the fields."""
        return cls.read(dict(zip(cls.model_fields, values, strict=False)))

    @model_validator(mode="after")
    def _need_ray(self) -> "Cluster":
        if self.ray_address is None and (self.cpus_per_run, self.gpus_per_run, self.max_parallel) != (1, None, None):
            raise UserError("cpus_per_run, gpus_per_run and max_parallel need Ray: add --ray_address=local.")
        return self

    @contextmanager
    def connected(self) -> Iterator[dict[str, float]]:
        """Yields the resources of one run. A Ray that this process has started already is used and left running."""
        ray = import_ray()
        with ExitStack() as stack:
            stack.enter_context(_environment(QUIET))
            stack.enter_context(redirect_stdout(sys.stderr))
            if not ray.is_initialized():
                stack.callback(ray.shutdown)
                _join(ray, str(self.ray_address))
            yield self._resources(ray)

    def _resources(self, ray: Any) -> dict[str, float]:
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        has_gpu = any(node.get("GPU") for node in nodes)
        wanted = {"CPU": self.cpus_per_run, "GPU": int(has_gpu) if self.gpus_per_run is None else self.gpus_per_run}
        if not any(all(node.get(kind, 0) >= amount for kind, amount in wanted.items()) for node in nodes):
            message = f"No Ray node has the {wanted['CPU']} CPUs and {wanted['GPU']:g} GPUs that a run asks for."
            if self.ray_address == LOCAL:
                raise UserError(message)
            logger.warning(f"{message} Waiting for the cluster to add one.")
        return wanted


def import_ray() -> Any:
    try:
        import ray.tune
    except ImportError as error:
        advice = "pip install '.[tune]' in a clone, under Python 3.14 or earlier"
        raise UserError(f"This needs Ray Tune: {advice}. ({error})") from error
    return ray


@contextmanager
def _environment(variables: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(before)


def _join(ray: Any, address: str) -> None:
    try:
        if address != "auto":  # Ray itself would retry a dead address for many minutes
            parts = urlsplit(address if "://" in address else f"//{address}")
            if not (parts.hostname and parts.port):
                raise ValueError("write local, auto, HOST:PORT or ray://HOST:PORT")
            socket.create_connection((parts.hostname, parts.port), timeout=10).close()
        ray.init(address, **LOGGING)
    except (OSError, ValueError) as error:
        raise UserError(f"Cannot reach Ray at {address!r}: {error}") from error
