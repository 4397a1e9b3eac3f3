"""Worker processes, each lent to one thread at a time, on this machine or beneath a Dask worker.

A process to each run in flight tells exactly which run a death belongs to, which `ProcessPoolExecutor` cannot. They are
started by `subprocess`, since a Dask worker is a daemon, and `multiprocessing` lets those have no children.
"""

import os
import signal
import subprocess
import sys
import threading
from multiprocessing import Pipe
from pathlib import Path

from .jobs import FAILED, Answer, Outcome, StudyError

TRIES = 2  # of a run whose worker dies, and of a worker's start
START = (
    "import sys; sys.path[:] = sys.argv[3:]; from sim_tools.studies.worker import serve; "
    "serve(int(sys.argv[1]), int(sys.argv[2]))"
)
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class _Process:
    def __init__(self) -> None:
        self.connection, far = Pipe()
        path = [*sys.path, str(Path(__file__).parents[2])]
        with far:
            self.child = subprocess.Popen(
                [sys.executable, "-c", START, str(far.fileno()), str(os.getpid()), *path],
                stdin=subprocess.DEVNULL,
                pass_fds=[far.fileno()],
                env=os.environ | ONE_THREAD,
                start_new_session=True,  # Ctrl-C is for the study, which then ends its workers
            )

    def end(self) -> str:
        """Says how it ended."""
        self.child.kill()
        status = self.child.wait()
        return f"signal {-status}, {signal.strsignal(-status)}" if status < 0 else f"exit status {status}"


class Processes:
    def __init__(self) -> None:
        self._idle: list[_Process] = []
        self._all: set[_Process] = set()
        self._lock, self._first_start = threading.Lock(), threading.Lock()
        self._is_closed = self._is_warm = False

    def perform(self, job: bytes, time_limit: float | None) -> Answer:
        for _ in range(TRIES):
            process = self._take()
            try:
                process.connection.send_bytes(job)
                if not process.connection.poll(time_limit):
                    self._drop(process)
                    return Outcome(FAILED, f"timed out: it took more than {time_limit:g} s of the wall clock")
                answer: Answer = process.connection.recv()
            except (EOFError, OSError):
                ending = self._drop(process)
            else:
                with self._lock:
                    self._idle.append(process)
                return answer
        self._require_open()
        return Outcome(FAILED, f"worker died: on each of {TRIES} tries, the last by {ending}")

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            processes = list(self._all)
        for process in processes:
            process.end()

    def _require_open(self) -> None:
        if self._is_closed:
            raise StudyError("the study's workers were ended")

    def _take(self) -> _Process:
        with self._lock:
            while self._idle:
                if (process := self._idle.pop()).child.poll() is None:
                    return process
                self._all.discard(process)
        with self._first_start:  # the first may have to compile the physics, and the rest then find it cached
            if not self._is_warm:
                process, self._is_warm = self._start(), True
                return process
        return self._start()

    def _start(self) -> _Process:
        for _ in range(TRIES):
            with self._lock:
                self._require_open()
                self._all.add(process := _Process())
            try:
                process.connection.recv()
                return process
            except (EOFError, OSError):
                ending = self._drop(process)
        raise StudyError(f"a worker process ended as it started, by {ending}. If memory is short, use fewer workers")

    def _drop(self, process: _Process) -> str:
        with self._lock:
            self._all.discard(process)
        process.connection.close()
        return process.end()
