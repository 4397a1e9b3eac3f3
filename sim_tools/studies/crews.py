"""Where runs are done. A crew takes jobs, and gives a future for each."""

import os
import pickle
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Protocol

from sim_core.host.memory import memory_at_hand

from .errors import StudyError
from .jobs import Answer, Job
from .processes import Processes

WORKER_BYTES = 300e6  # with a small world


class Crew(Protocol):
    def room(self) -> int:
        """How many jobs keep it busy."""

    def submit(self, job: Job) -> Future[Answer]: ...

    def answer(self, done: Future[Answer]) -> Answer: ...

    def close(self) -> None: ...


class LocalCrew:
    def __init__(self, workers: int | None, runs: int, time_limit: float | None) -> None:
        most = max(int(min(memory_at_hand() / WORKER_BYTES, 1e6)), 1)
        if workers and min(workers, runs) > most:
            raise StudyError(f"--workers: there is memory for {most}, at {WORKER_BYTES / 1e6:g} MB each; not {workers}")
        self._count = min(workers or len(os.sched_getaffinity(0)), most, runs)
        self._threads, self._processes, self._time_limit = ThreadPoolExecutor(self._count), Processes(), time_limit

    def room(self) -> int:
        return 2 * self._count

    def submit(self, job: Job) -> Future[Answer]:
        return self._threads.submit(self._processes.perform, pickle.dumps(job), self._time_limit)

    def answer(self, done: Future[Answer]) -> Answer:
        return done.result()

    def close(self) -> None:
        self._processes.close()
        self._threads.shutdown(cancel_futures=True)
