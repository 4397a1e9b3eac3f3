"""Threads that help their caller with a batch's worlds, or with rays, for as long as that saves time."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cache
from itertools import pairwise

from sim_core.host.cores import usable_cores, usual_threads

MOST_CREDIT = 20_000_000  # ns of time saved, against which later delays are set
MOST_DEBT = 1_000_000  # ns; a task's shares may be uneven, so some waiting means nothing
PENALTY = 40  # beyond that, a thread works alone for this many times what its helpers have lost it
LONGEST_PENALTY = 1_000_000_000  # ns of work
WAKING = 20_000  # ns, about what it costs Python to wake a helper

LEAST_RAYS = 2048  # in a share; fewer would not repay a call
SHARES = 8  # for each thread, since some rays cost more than others
NICENESS = 10


def balance(credit: int) -> tuple[int, int]:
    """Given the time [ns] that helpers have saved or lost: what is carried forward, and how long to work alone.

    On a busy machine a helper is stopped in mid-share, or takes its caller's core. Trying again costs as much, so it is
    done seldom enough to add a few percent at most.
    """
    return (0, min(-PENALTY * credit, LONGEST_PENALTY)) if credit < -MOST_DEBT else (min(credit, MOST_CREDIT), 0)


class Pool:
    """It starts its threads again in a forked child, which has none of them.

    One that `takes_spare_cores` counts the time for which its caller was kept off a core against its helpers.
    """

    def __init__(
        self, threads: int, name: str, on_start: Callable[[], None], *, takes_spare_cores: bool = False
    ) -> None:
        self._settings, self._process, self._takes_spare_cores = (threads, name, on_start), 0, takes_spare_cores
        self._credit = self._alone_for = 0  # ns

    def run(self, tasks: Iterable[Callable[[], object]], own: Callable[[], object] | None = None) -> None:
        """`own` is for the calling thread, and drops the tasks that have not begun when it ends.

        Even after Ctrl-C, this ends only once no task is running.
        """
        futures: list[Future[object]] = []
        try:
            for task in tasks:
                if self._process != os.getpid():
                    self._executor, self._process = ThreadPoolExecutor(*self._settings), os.getpid()
                futures.append(self._executor.submit(task))
            if own is not None:
                own()
            for future in [future for future in futures if own is None or not future.cancel()]:
                future.result()
        except BaseException:
            while running := [future for future in futures if not (future.cancel() or future.done())]:
                with suppress(KeyboardInterrupt):
                    wait(running)
            raise

    def share(self, work: Callable[[], object], helpers: int, alone: Callable[[], object] | None = None) -> None:
        """Call `work`, which takes pieces of a job until none is left, here and on the helpers that begin in time.

        While they do not repay their cost, only `alone` or else `work` is called.
        """
        start, used, helped, ends = time.monotonic_ns(), time.thread_time_ns(), list[int](), list[int]()
        if helpers == 0 or self._alone_for > 0:
            (alone or work)()
            self._alone_for -= time.monotonic_ns() - start
            return

        def assist() -> None:
            before = time.thread_time_ns()
            work()
            helped.append(time.thread_time_ns() - before)

        def lead() -> None:
            work()
            ends.append(start + time.thread_time_ns() - used if self._takes_spare_cores else time.monotonic_ns())

        self.run([assist] * helpers, lead)
        saved = sum(helped) - helpers * WAKING - (time.monotonic_ns() - ends[0])
        self._credit, self._alone_for = balance(self._credit + saved)


def _give_way() -> None:
    """Lower the calling thread's priority. Only for one that stays in kernels: it would hold up the interpreter."""
    thread = threading.get_native_id()
    os.setpriority(os.PRIO_PROCESS, thread, max(os.getpriority(os.PRIO_PROCESS, thread), NICENESS))


@cache
def _pool(helpers: int) -> Pool:
    return Pool(helpers, "grouser-rays", _give_way, takes_spare_cores=True)


@cache
def _turns(_process: int, cores: int) -> threading.Semaphore:
    """Callers have the physics' priority, so they leave it a core. A forked child makes its own."""
    return threading.Semaphore(max(cores - 1, 1))


def spread(work: Callable[[int, int], None], count: int, rays_each: int = 1, threads: int | None = None) -> None:
    """Call `work(first, end)` on shares of `range(count)`. No result may depend on how that is split."""
    shares = min(count * rays_each // LEAST_RAYS, count)
    threads = 1 if shares <= 1 else threads or usual_threads()
    if threads == 1:
        return work(0, count)
    shares = min(shares, SHARES * threads)
    waiting = deque(pairwise(count * share // shares for share in range(shares + 1)))

    def take_shares() -> None:
        while True:
            try:
                share = waiting.popleft()
            except IndexError:
                return
            work(*share)

    with _turns(os.getpid(), usable_cores()):
        _pool(threads - 1).share(take_shares, min(threads, shares) - 1, lambda: work(0, count))
