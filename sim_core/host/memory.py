"""How much memory this process may still take, and addresses that take none until they are written."""

import math
import mmap
import resource
from contextlib import suppress
from pathlib import Path

from sim_core.host.cgroups import folders_of

NO_RESERVE = getattr(mmap, "MAP_NORESERVE", 0x4000)  # Python 3.13 is the first to name it


def reserve(size: int) -> mmap.mmap:
    """Zeros, which the system lends a small page at a time. numpy would ask for huge pages, of 2 MB each."""
    memory = mmap.mmap(-1, max(size, 1), mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | NO_RESERVE)
    with suppress(OSError, AttributeError):  # it has no huge pages
        memory.madvise(mmap.MADV_NOHUGEPAGE)
    return memory


def memory_in_use(root: Path = Path("/")) -> tuple[int, int]:
    """Bytes, of this process: its addresses, and those that are resident."""
    with suppress(OSError):
        addresses, resident, *_ = (root / "proc/self/statm").read_text().split()
        return int(addresses) * mmap.PAGESIZE, int(resident) * mmap.PAGESIZE
    return 0, 0


def memory_at_hand(root: Path = Path("/")) -> float:
    """Bytes: what Linux says is available, or what a control group or `ulimit -v` leaves, if that is less."""
    (addresses, resident), most_addresses = memory_in_use(root), resource.getrlimit(resource.RLIMIT_AS)[0]
    amounts = [math.inf if most_addresses == resource.RLIM_INFINITY else most_addresses - addresses]
    with suppress(OSError):
        for line in (root / "proc/meminfo").read_text().splitlines():
            if line.startswith("MemAvailable:"):
                amounts.append(1024 * int(line.split()[1]))
    for folder in folders_of("memory", root):
        for name in ("memory.max", "memory.limit_in_bytes"):  # versions 2 and 1
            with suppress(OSError, ValueError):  # no limit is written "max"
                amounts.append(int((folder / name).read_text()) - resident)
    return min(amounts)
