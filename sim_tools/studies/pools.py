"""Worker pools, which take jobs and give a future for each, and the dispatch of a study's runs to one."""

import logging
import pickle
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Protocol

from sim_core.description import DescriptionError
from sim_core.host.cores import usable_cores
from sim_core.host.memory import memory_at_hand

from .jobs import Answer, Job, Outcome, StudyError, refused
from .processes import Processes
from .study import Study

WORKER_BYTES = 300e6  # with a small world


class WorkerPool(Protocol):
    def capacity(self) -> int:
        """How many jobs keep it busy."""

    def submit(self, job: Job) -> Future[Answer]: ...

    def answer(self, done: Future[Answer]) -> Answer: ...

    def close(self) -> None: ...


class LocalPool:
    def __init__(self, workers: int | None, runs: int, time_limit: float | None) -> None:
        most = max(int(min(memory_at_hand() / WORKER_BYTES, 1e6)), 1)
        if workers and min(workers, runs) > most:
            raise StudyError(f"--workers: there is memory for {most}, at {WORKER_BYTES / 1e6:g} MB each; not {workers}")
        self._count = min(workers or usable_cores(), most, runs)
        self._threads, self._processes, self._time_limit = ThreadPoolExecutor(self._count), Processes(), time_limit

    def capacity(self) -> int:
        return 2 * self._count

    def submit(self, job: Job) -> Future[Answer]:
        return self._threads.submit(self._processes.perform, pickle.dumps(job), self._time_limit)

    def answer(self, done: Future[Answer]) -> Answer:
        return done.result()

    def close(self) -> None:
        self._processes.close()
        self._threads.shutdown(cancel_futures=True)


def outcomes(study: Study, numbers: Iterable[int], pool: WorkerPool) -> Iterator[tuple[int, Outcome]]:
    waiting, sends_worlds = deque(numbers), False
    in_flight: dict[Future[Answer], int] = {}
    while waiting or in_flight:
        capacity = pool.capacity()
        while waiting and len(in_flight) < capacity:
            number = waiting.popleft()
            try:
                job = study.job_with_world(number) if sends_worlds else study.job(number)
            except StudyError:
                raise
            except DescriptionError as error:
                yield number, refused(error, study.variants.file)
            else:
                in_flight[pool.submit(job)] = number
        for future in wait(in_flight, timeout=1.0, return_when=FIRST_COMPLETED).done:
            number, answer = in_flight.pop(future), pool.answer(future)
            if isinstance(answer, Outcome):
                yield number, answer
                continue
            study.require_unchanged()
            waiting.appendleft(number)
            if not sends_worlds:
                sends_worlds = True
                logging.getLogger("grouser").warning(
                    "A worker lacks the world's files, so worlds are made here and sent."
                )
