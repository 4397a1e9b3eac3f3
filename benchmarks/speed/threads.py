"""Default threads against one, by the wall clock on two cores: idle, and beside one and two busy processes."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from unittest.mock import patch

from benchmarks import continuum_speed
from benchmarks.process import in_fresh_process
from benchmarks.sensors import camera_trials
from benchmarks.speed.table import Row
from sim_core import Simulation
from sim_core.batch import Batch
from sim_core.host.cores import usable_cores

Job = Callable[[], object]

ROUNDS, LAP = 3, 0.25  # s, on an idle core
MOST_SLOWING = 1.2
SPINNING = "import os\nparent = os.getppid()\nprint(flush=True)\nwhile os.getppid() == parent: sum(range(10_000))"


def _driving(sim: Simulation, steps: int) -> Job:
    (rover,) = sim.robots.values()
    sim.step(steps)

    def drive() -> None:
        rover.command_twist(0.3, 0.0)
        sim.step(5)

    return drive


def grains() -> Job:
    return _driving(Simulation.from_file("grains"), 100)


def continuum_soil() -> Job:
    return _driving(Simulation(continuum_speed.rover_world(0.02)), 100)


def batch() -> Job:
    return partial(Batch.from_file("quadruped", 64, usable_cores()).step, 10)


def lidar() -> Job:
    sim = camera_trials.rutted(
        {},
        {
            "name": "scan",
            "type": "lidar",
            "rate": 100,
            "channels": 16,
            "vertical_fov_deg": [-25, 5],
            "samples": 1800,
            "position": [0, 0, 1],
        },
    )
    return lambda: (sim.step(10), sim.robots["robot"].sensors["scan"].read().ranges)


def camera() -> Job:
    sim = camera_trials.rutted({"rate": 100, "width": 640, "height": 480})
    return lambda: (sim.step(10), camera_trials.picture(sim).image)


JOBS = {
    "a rover on grains, 5 steps": grains,
    "a rover on continuum soil, 5 steps": continuum_soil,
    "64 quadrupeds in a batch, 10 steps": batch,
    "a lidar's scan of 28,800 rays": lidar,
    "a colour image of 640 x 480": camera,
}


@contextmanager
def busy_processes(count: int) -> Iterator[None]:
    with ExitStack() as stack:
        for _ in range(count):
            process = stack.enter_context(subprocess.Popen([sys.executable, "-Sc", SPINNING], stdout=subprocess.PIPE))
            stack.callback(process.kill)
            process.stdout.readline()
        yield


def _with_threads(threads: str, job: Job, count: int = 1) -> tuple[object, float]:
    """The job's last result, and its mean wall time."""
    with patch.dict(os.environ, GROUSER_THREADS=threads):
        start = time.perf_counter()
        for _ in range(count):
            result = job()
        return result, (time.perf_counter() - start) / count


def compare(name: str, build: Callable[[], Job]) -> Iterator[Row]:
    """The two take turns at the same work. Every lap counts, since a rare stall is just what is looked for."""
    jobs = {threads: _with_threads(threads, build)[0] for threads in ("", "1")}
    for _ in range(2):
        _, once = (_with_threads(*each, 2)[1] for each in jobs.items())
    for busy, beside in enumerate(("idle", "beside one busy process", "beside two")):
        with busy_processes(busy):
            laps = [[_with_threads(*each, 1 + int(LAP / once))[1] for each in jobs.items()] for _ in range(ROUNDS)]
        default, one = (sum(own) / ROUNDS for own in zip(*laps, strict=True))
        yield Row(f"{name}: {beside}", default, one, "one thread", goal=1.0 / MOST_SLOWING if busy else 1.0)


def _compared(name: str) -> list[Row]:
    return list(compare(name, JOBS[name]))


def rows(_robots: Path | None) -> Iterator[Row]:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    for name in JOBS:  # each in its own process, where no helper still stands down from the last one's busy spell
        yield from in_fresh_process(_compared, name)
