"""Runs on an existing Dask cluster. Each thread of a Dask worker minds one of our worker processes."""

import logging
import pickle
import pkgutil
import time
import uuid
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from typing import Any

from sim_tools.common.extras import needing

from .jobs import FAILED, Answer, Job, Outcome, StudyError, engine_digest
from .processes import Processes

CONNECT_SECONDS = 10
RECOUNT_SECONDS = 2.0  # workers come and go
JOBS_A_THREAD = 4  # enough to hide the scheduler's round trip

_processes: dict[str, Processes] = {}  # on a Dask worker, by study


def perform_here(study: str, engine: str, job: bytes, time_limit: float | None) -> Answer:
    if engine != engine_digest():
        raise StudyError("a worker has another version of Grouser. Install this one there, and start the worker again")
    return _processes.setdefault(study, Processes()).perform(job, time_limit)


def close_here(study: str) -> None:
    if processes := _processes.pop(study, None):
        processes.close()


def _remote(function: str) -> Callable[..., Any]:
    """A closure is pickled whole, so the scheduler, which unpickles every task, needs no Grouser."""
    name = f"{__name__}:{function}"

    def grouser_study(*arguments: Any) -> Any:
        return pkgutil.resolve_name(name)(*arguments)

    return grouser_study


class ClusterPool:
    def __init__(self, address: str, time_limit: float | None) -> None:
        with needing("studies"):
            from distributed import Client
            from distributed.comm import resolve_address
        self._address, self._time_limit, self._study = address, time_limit, uuid.uuid4().hex
        for name in ("distributed.client", "tornado.application"):  # they would add tracebacks to our own message
            logging.getLogger(name).setLevel(logging.CRITICAL)
        try:
            resolve_address(address)  # a client that is given nonsense takes 20 s to close
            self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise StudyError(f"--scheduler {address}: cannot be reached: {error}") from None
        self._executor = self._client.get_executor(pure=False)
        self._threads, self._counted = -1, -RECOUNT_SECONDS

    def _lost(self) -> StudyError:
        return StudyError(f"--scheduler {self._address}: the connection was lost")

    def capacity(self) -> int:
        if time.monotonic() > self._counted + RECOUNT_SECONDS:
            try:
                threads = sum(self._client.nthreads().values())
            except (OSError, AttributeError, CancelledError):  # a client that has closed has no `scheduler`
                raise self._lost() from None
            if self._threads and not threads:
                logging.getLogger("grouser").warning(f"{self._address} has no workers. Waiting for one.")
            self._threads, self._counted = threads, time.monotonic()
        return JOBS_A_THREAD * max(self._threads, 1)

    def submit(self, job: Job) -> Future[Answer]:
        if self._client.status != "running":
            raise self._lost()
        arguments = self._study, engine_digest(), pickle.dumps(job), self._time_limit
        future: Future[Answer] = self._executor.submit(_remote("perform_here"), *arguments)
        return future

    def answer(self, done: Future[Answer]) -> Answer:
        from distributed import KilledWorker

        try:
            return done.result()
        except KilledWorker:
            return Outcome(FAILED, "worker died: the scheduler gave it up, having lost several workers that held it")
        except CancelledError:
            raise self._lost() from None
        except ImportError as error:
            raise StudyError(f"--scheduler {self._address}: install this Grouser on every worker: {error}") from None

    def close(self) -> None:
        with suppress(OSError, CancelledError):
            if self._client.status == "running":
                self._executor.shutdown(wait=False)
                self._client.run(_remote("close_here"), self._study, on_error="ignore")
        self._client.close()
