"""Compiles many stages at once, in a process for each core.

The workers are fresh interpreters that import only the engine, so a script needs no guard and may have threads. They
hand their results back, so the cache may be read-only. Whatever they fail at is left to the caller.
"""

import fcntl
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import Connection, Pipe, wait
from pathlib import Path
from typing import NamedTuple

from sim_core.host.cores import usual_threads
from sim_core.host.memory import memory_at_hand
from sim_core.jit.cache import entry_name, kernels_folder, read_code, write_code

JOBS_EACH = 6  # at least
WORKER_BYTES = 700 << 20
PATIENCE = 30.0  # s for another process's next entry. It may have been suspended.
POLL = 0.1  # s
PROGRAM = "import sys; sys.path[:] = sys.argv[2:]; from sim_core.jit.worker import serve; serve(int(sys.argv[1]))"


class Job(NamedTuple):
    module: str
    symbol: str
    digest: str
    size: int  # bytes of bytecode, which its time goes with

    @property
    def package(self) -> str:
        return self.module.rpartition(".")[0]

    @property
    def entry(self) -> str:
        return entry_name(self.symbol, self.digest)


def compile_in_workers(jobs: list[Job]) -> dict[Job, bytes]:
    """The packed code of those that succeed, which is also put in the cache."""
    with _turn(jobs):
        made = {job: packed for job in jobs if (packed := read_code(job.entry))}
        pending = [job for job in jobs if job not in made]
        with ExitStack() as stack:
            idle: list[Connection] = []
            with suppress(OSError):
                idle.extend(stack.enter_context(_worker()) for _ in range(_worker_count(len(pending))))
            return made | dict(_share_out(pending, idle))


def _worker_count(jobs: int) -> int:
    if getattr(sys, "frozen", False) or not Path(sys.executable or "").name.startswith("python"):
        return 0  # the program that embeds Python would be started again
    return int(min(usual_threads(), jobs // JOBS_EACH, max(memory_at_hand() / WORKER_BYTES, 1.0)))


def _share_out(pending: list[Job], workers: list[Connection]) -> Iterator[tuple[Job, bytes]]:
    """The largest go first. A worker keeps to one package while it can, since its stages have kernels in common."""
    busy: dict[Connection, Job] = {}

    def give(worker: Connection, package: str) -> None:
        if pending:
            taken = {job.package for job in busy.values()}
            job = max(pending, key=lambda job: (job.package == package, job.package not in taken, job.size))
            with suppress(OSError):
                worker.send((job.module, job.symbol, job.entry))
                pending.remove(job)
                busy[worker] = job

    for worker in workers:
        give(worker, "")
    while busy:
        ready = wait(list(busy))
        for worker in [each for each in busy if each in ready]:
            job = busy.pop(worker)
            try:
                packed = worker.recv_bytes()
            except (EOFError, OSError):
                continue
            give(worker, job.package)
            if packed:
                write_code(job.entry, packed)
                yield job, packed


@contextmanager
def _worker() -> Iterator[Connection]:
    """It ends when its input closes, however this process ends. Its own session hides the terminal's Ctrl-C from it."""
    ours, theirs = Pipe()
    with ours:
        with theirs:
            process = subprocess.Popen(
                [sys.executable, "-c", PROGRAM, str(theirs.fileno()), *map(str, sys.path)],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
                start_new_session=True,
            )
        with process:
            try:
                yield ours
            finally:
                process.kill()


@contextmanager
def _turn(jobs: list[Job]) -> Iterator[None]:
    """Processes that start together take turns, so each stage is compiled once and the cores are not overrun."""
    with ExitStack() as stack:
        with suppress(OSError):  # a cache that cannot be written or locked is not shared either
            (folder := kernels_folder()).mkdir(parents=True, exist_ok=True)
            stack.callback(os.close, lock := os.open(folder, os.O_RDONLY))
            last_change, deadline = None, 0.0
            while not _take(lock) and not all((folder / job.entry).exists() for job in jobs):
                if (change := folder.stat().st_mtime_ns) != last_change:
                    last_change, deadline = change, time.monotonic() + PATIENCE
                elif time.monotonic() > deadline:
                    break
                time.sleep(POLL)
        yield


def _take(lock: int) -> bool:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
