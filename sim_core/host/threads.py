"""Spreads rays over threads that give way to the physics."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache

MOST_THREADS = 8
LEAST_RAYS = 4096  # in a share; fewer would not repay waking a thread
SHARES = 4  # for each thread, since some rays cost more than others
NICENESS = 10


def _give_way() -> None:
    """Lower the calling thread's priority. Only for one that stays in kernels: it would hold up the interpreter."""
    thread = threading.get_native_id()
    os.setpriority(os.PRIO_PROCESS, thread, max(os.getpriority(os.PRIO_PROCESS, thread), NICENESS))


@cache
def _pool(threads: int, _process: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, "grouser-rays", _give_way)


def spread(work: Callable[[int, int], None], count: int, rays_each: int = 1, threads: int | None = None) -> None:
    """Call `work(first, end)` on shares of `range(count)`. No result may depend on how that is split."""
    threads = threads or min(len(os.sched_getaffinity(0)), MOST_THREADS)
    shares = min(SHARES * threads, count * rays_each // LEAST_RAYS, count)
    if threads == 1 or shares <= 1:
        return work(0, count)
    ends = [count * share // shares for share in range(shares + 1)]
    list(_pool(threads, os.getpid()).map(work, ends[:-1], ends[1:]))
