"""The control groups that hold this process, as a container's do."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def folders_of(controller: str, root: Path) -> Iterator[Path]:
    """The process's own and those that enclose it, in either version of the hierarchy. Some may not be mounted."""
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                mount, inner = root / "sys/fs/cgroup" / (controllers and controller), Path(group.lstrip("/"))
                yield from (mount / folder for folder in (inner, *inner.parents))
