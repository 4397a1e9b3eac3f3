"""How much memory this process may still take."""

import math
from contextlib import suppress
from pathlib import Path


def memory_at_hand(root: Path = Path("/")) -> float:
    """Bytes: what Linux says is available, or the limit of a control group round this process if that is less."""
    amounts = [math.inf]
    with suppress(OSError):
        for line in (root / "proc/meminfo").read_text().splitlines():
            if line.startswith("MemAvailable:"):
                amounts.append(1024 * int(line.split()[1]))
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if controllers and "memory" not in controllers.split(","):
                continue
            mount, name = ("memory", "memory.limit_in_bytes") if controllers else ("", "memory.max")  # versions 1, 2
            for folder in (inner := Path(group.lstrip("/")), *inner.parents):
                with suppress(OSError, ValueError):  # no limit is written "max"
                    amounts.append(int((root / "sys/fs/cgroup" / mount / folder / name).read_text()))
    return min(amounts)
