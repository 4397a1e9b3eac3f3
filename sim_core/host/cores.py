"""How many cores this process may use."""

import math
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

from sim_core.host.cgroups import folders_of

USUAL_THREADS = 8  # the most that a medium or a sensor takes unless it is told otherwise


@cache
def _quota(root: Path) -> float:
    """The cores' worth of time that its control groups allow, as after `docker run --cpus`."""
    cores = [math.inf]
    for folder in folders_of("cpu", root):
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):  # versions 2 and 1
            with suppress(OSError, ValueError):  # no limit is written "max", or -1
                quota, period = map(int, " ".join((folder / name).read_text() for name in names).split())
                cores.append(quota / period if quota > 0 else math.inf)
    return min(cores)


def usable_cores(root: Path = Path("/")) -> int:
    """The least of its affinity mask, its quota in whole cores, and `GROUSER_THREADS`."""
    given = os.environ.get("GROUSER_THREADS", "").strip()
    if given and not (given.isdecimal() and int(given) > 0):
        raise ValueError(f"GROUSER_THREADS is {given!r}: make it a whole number from 1 up, or unset it")
    return max(int(min(len(os.sched_getaffinity(0)), _quota(root), int(given) if given else math.inf)), 1)


def usual_threads() -> int:
    return min(usable_cores(), USUAL_THREADS)
