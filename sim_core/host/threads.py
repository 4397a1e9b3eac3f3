"""Threads that share out work: a batch's worlds, and rays, which give way to the physics."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cache, partial
from itertools import pairwise

from sim_core.host.cores import usual_threads

LEAST_RAYS = 4096  # in a share; fewer would not repay waking a thread
SHARES = 4  # for each thread, since some rays cost more than others
NICENESS = 10


class Pool:
    """It starts its threads again in a forked child, which has none of them."""

    def __init__(self, threads: int, name: str, on_start: Callable[[], None]) -> None:
        self._settings, self._process = (threads, name, on_start), 0

    def run(self, tasks: Iterable[Callable[[], object]], own: Callable[[], object] | None = None) -> None:
        """`own` is for the calling thread. Even after Ctrl-C, this ends only once no task is running."""
        futures: list[Future[object]] = []
        try:
            for task in tasks:
                if self._process != os.getpid():
                    self._executor, self._process = ThreadPoolExecutor(*self._settings), os.getpid()
                futures.append(self._executor.submit(task))
            if own is not None:
                own()
            for future in futures:
                future.result()
        except BaseException:
            while running := [future for future in futures if not (future.cancel() or future.done())]:
                with suppress(KeyboardInterrupt):
                    wait(running)
            raise


def _give_way() -> None:
    """Lower the calling thread's priority. Only for one that stays in kernels: it would hold up the interpreter."""
    thread = threading.get_native_id()
    os.setpriority(os.PRIO_PROCESS, thread, max(os.getpriority(os.PRIO_PROCESS, thread), NICENESS))


@cache
def _pool(threads: int) -> Pool:
    return Pool(threads, "grouser-rays", _give_way)


def spread(work: Callable[[int, int], None], count: int, rays_each: int = 1, threads: int | None = None) -> None:
    """Call `work(first, end)` on shares of `range(count)`. No result may depend on how that is split."""
    threads = threads or usual_threads()
    shares = min(SHARES * threads, count * rays_each // LEAST_RAYS, count)
    if threads == 1 or shares <= 1:
        return work(0, count)
    ends = [count * share // shares for share in range(shares + 1)]
    _pool(threads).run(partial(work, *share) for share in pairwise(ends))
