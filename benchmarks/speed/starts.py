"""How long it takes to start: the first time, with an empty cache, and later."""

import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.process import GROUSER, installed_environment, run_python
from benchmarks.speed.table import Interface, Row

FIRST, LATER = 30.0, 1.5  # s of wall time, on two cores
ROUNDS = 3
STEP = "from sim_core import Simulation; Simulation.from_file({!r}).step(); import os; os._exit(0)"
MUJOCO_STEP = """
import mujoco, os
model = mujoco.MjModel.from_xml_string('<mujoco><worldbody><body><joint/><geom size="1"/></body></worldbody></mujoco>')
mujoco.mj_step(model, mujoco.MjData(model))
os._exit(0)
"""
STARTS: dict[Interface, tuple[str, list[str]]] = {
    "command line": ("`grouser run dunes` for 10 ms", [*GROUSER, "run", "dunes", "--duration", "0.01"]),
    "Python": ("`dunes` to its first step", ["-c", STEP.format("dunes")]),
}


def rows(_robots: Path | None) -> Iterator[Row]:
    with installed_environment() as environment:

        def later(*arguments: str) -> float:
            run_python(arguments, environment)
            return statistics.median(run_python(arguments, environment).seconds for _ in range(ROUNDS))

        for interface, (work, arguments) in STARTS.items():
            yield Row(f"{work}, a later start", later(*arguments), limit=LATER, interface=interface)
            yield Row("its peak memory", run_python(arguments, environment).peak_bytes, interface=interface, unit="B")
        yield Row("`pendulum` to its first step", later("-c", STEP.format("pendulum")), later("-c", MUJOCO_STEP))
        for interface, (work, arguments) in STARTS.items():
            with tempfile.TemporaryDirectory() as cache:
                first = run_python(arguments, environment | {"XDG_CACHE_HOME": cache})
            yield Row(f"{work}, the first start", first.seconds, limit=FIRST, interface=interface)
            yield Row("its CPU time, in all processes", first.cpu_seconds, interface=interface)
            yield Row("the peak memory of the largest", first.peak_bytes, interface=interface, unit="B")
