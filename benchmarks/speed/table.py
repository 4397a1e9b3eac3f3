"""The rows of the table: how they are timed, and how they are printed."""

import importlib
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple

Interface = Literal["Python", "Gymnasium", "command line", "ROS 2"]
HEADINGS = ["Work", "Through", "Grouser", "Peer", "Speed", "Goal"]
PREFIXES = {"G": 1e9, "M": 1e6, "k": 1e3, "": 1.0, "m": 1e-3, "µ": 1e-6, "n": 1e-9}


class Row(NamedTuple):
    """Less is better: figures are costs, in seconds or in bytes."""

    work: str
    ours: float
    peer: float | None = None
    peer_name: str = "MuJoCo"
    goal: float | None = None  # the least speed over the peer's
    limit: float | None = None  # the most cost
    interface: Interface = "Python"
    unit: Literal["s", "B"] = "s"

    @property
    def speed(self) -> float | None:
        return None if self.peer is None else self.peer / self.ours

    @property
    def margin(self) -> float | None:
        """Under 1 if it misses its goal or its limit."""
        margins = [self.limit / self.ours] if self.limit else []
        margins += [self.speed / self.goal] if self.speed and self.goal else []
        return min(margins, default=None)

    def cells(self) -> list[str]:
        wanted = [f"{self.goal:.3g}x"] if self.goal else []
        wanted += [self._amount(self.limit)] if self.limit else []
        return [
            self.work,
            self.interface,
            self._amount(self.ours),
            f"{self._amount(self.peer)}, {self.peer_name}" if self.peer else "",
            f"{self.speed:.3g}x" if self.speed else "",
            ", ".join(wanted) + (": **missed**" if (self.margin or 1.0) < 1.0 else ""),
        ]

    def _amount(self, value: float) -> str:
        rounded = float(f"{value:.3g}")
        prefix = next((name for name, size in PREFIXES.items() if rounded >= size), "n")
        return f"{rounded / PREFIXES[prefix]:.3g} {prefix}{self.unit}"


def race(
    *jobs: Callable[[], object], rounds: int = 5, seconds: float = 0.02, clock: Callable[[], float] = time.thread_time
) -> list[float]:
    """Seconds for one call of each job: the median of rounds, in each of which it is repeated for about `seconds`.

    The jobs take turns, so that a busy spell on the machine falls on all of them. A first call warms each up.
    """

    def timed(job: Callable[[], object], count: int) -> float:
        start = clock()
        for _ in range(count):
            job()
        return (clock() - start) / count

    for job in jobs:
        job()
    counts = [max(round(seconds / max(timed(job, 1), 1e-7)), 1) for job in jobs]
    laps = [[timed(job, count) for job, count in zip(jobs, counts, strict=True)] for _ in range(rounds)]
    return [statistics.median(own) for own in zip(*laps, strict=True)]


def print_line(cells: list[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_heading(title: str) -> None:
    print(f"\n### {title}\n")
    print_line(HEADINGS)
    print("|---" * len(HEADINGS) + "|")


def measure(area: str, robots: Path | None) -> list[Row]:
    print_heading(area.replace("_", " ").capitalize())
    rows = []
    for row in importlib.import_module(f"{__package__}.{area}").rows(robots):
        print_line(row.cells())
        rows.append(row)
    return rows
