"""Sobol indices against a closed form, and one table from local cores and from a cluster that loses a worker."""

import argparse
import math
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import yaml

from benchmarks.worlds import say_verdict
from sim_tools.studies.command import Options, run_study
from sim_tools.studies.folder import JOURNAL, TABLE
from sim_tools.studies.statistics import Indices, sobol_indices
from sim_tools.studies.study import find_study

LOOPBACK = "127.0.0.1"
PATIENCE = 600.0  # s


def shipped(name: str, folder: Path, **changes: object) -> str:
    """A copy of a shipped study, with some keys replaced."""
    keys = yaml.safe_load((file := find_study(name)).read_text())
    (copy := folder / file.name).write_text(
        yaml.safe_dump(keys | {"world": str(file.parent / keys["world"])} | changes, sort_keys=False)
    )
    return str(copy)


def exact_indices() -> tuple[np.ndarray, np.ndarray]:
    """First order and total, of speed^2 / (2 friction gravity), by speed, friction, gravity and mass.

    For a product of independent factors, each with c = variance / mean^2, the output's c is prod(1 + c) - 1. A factor
    causes its own c of that alone, and c prod(1 + the others' c) in all.
    """

    def moment(power: int, low: float, high: float) -> float:
        integral = math.log(high / low) if power == -1 else (high ** (power + 1) - low ** (power + 1)) / (power + 1)
        return integral / (high - low)

    factors = [(2, 1.0, 2.0), (-1, 0.3, 0.9), (-1, 6.0, 12.0), (0, 1.0, 5.0)]
    spreads = np.array([moment(2 * power, *ends) / moment(power, *ends) ** 2 - 1 for power, *ends in factors])
    product = np.prod(1 + spreads)
    return spreads / (product - 1), spreads / (1 + spreads) * product / (product - 1)


def sliding_block(folder: Path, samples: int) -> tuple[Indices, float]:
    """The indices of simulated slides, and the worst relative error of any slide's length."""
    results = run_study(shipped("sliding_block", folder, samples=samples), Options(folder / "block"))
    speed, friction, gravity = map(results.parameter, range(3))
    error = np.abs(results.output(0) / (speed**2 / (2 * friction * -gravity)) - 1).max()
    return sobol_indices(results.output(0), results.header), float(error)


@contextmanager
def cluster(folder: Path) -> Iterator[tuple[str, list[subprocess.Popen[bytes]]]]:
    """A scheduler and two worker processes, with no dashboard, and no nanny to bring a dead one back."""
    from distributed import Client, LocalCluster

    here = {"host": LOOPBACK, "scheduler_port": 0, "dashboard_address": f"{LOOPBACK}:0"}
    with ExitStack() as stack:
        local = stack.enter_context(LocalCluster(n_workers=0, scheduler_kwargs={"dashboard": False}, **here))
        command = [sys.executable, "-m", "distributed.cli.dask_worker", local.scheduler_address, "--host", LOOPBACK]
        command += ["--nthreads", "1", "--no-nanny", "--no-dashboard", "--dashboard-address", f"{LOOPBACK}:0"]
        command += ["--local-directory", str(folder), "--memory-limit", "0"]
        workers = []
        for _ in range(2):
            workers.append(
                worker := subprocess.Popen(command, cwd=Path(__file__).parents[1], stderr=subprocess.DEVNULL)
            )
            stack.callback(worker.wait)
            stack.callback(worker.kill)
        with Client(local, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=PATIENCE)
        yield local.scheduler_address, workers


def rover_study(folder: Path, runs: int, seconds: float) -> str:
    """Short drives on sand. A few of the cohesions drawn are negative, so that the table holds failures too."""
    parameters = {
        "terrain.slope_deg": [0, 15],
        "terrain.soil.cohesion": {"normal": [800, 500]},
        "robots.rover.mass": [20, 35],
        "scenario.events[0].twist[1]": [-0.5, 0.5],
    }
    scenario = {"duration": seconds, "events": [{"twist": [0.5, 0]}]}
    outputs = ["x", "y", "yaw", "mean_slip", "max_sinkage", "energy"]
    return shipped("stuck", folder, samples=runs, parameters=parameters, scenario=scenario, outputs=outputs)


def table_with_a_kill(study: str, folder: Path, kill_after: int) -> tuple[bytes, int]:
    """The table from a cluster, and the runs that were stored when one of its two workers was killed."""
    output, stored, deadline = folder / "cluster", 0, time.monotonic() + PATIENCE
    with ThreadPoolExecutor(1) as thread, cluster(folder) as (address, workers):
        running = thread.submit(run_study, study, Options(output, scheduler=address))
        while stored < kill_after and not running.done() and time.monotonic() < deadline:
            time.sleep(0.02)
            stored = (output / JOURNAL).read_bytes().count(b"\n") if (output / JOURNAL).exists() else 0
        workers[0].kill()
        running.result(PATIENCE)
    return (output / TABLE).read_bytes(), stored


def _check_indices(folder: Path, samples: int) -> list[bool]:
    (found, error), names = sliding_block(folder, samples), ("speed", "friction", "gravity", "mass")
    verdicts = [say_verdict("Every slide within 2% of speed^2 / (2 friction gravity)", f"{error:.2%}", error < 0.02)]
    for kind, estimates, exact in zip(
        ("first order", "total"), (found.first, found.total), exact_indices(), strict=True
    ):
        for name, (value, low, high), truth in zip(names, estimates, exact, strict=True):
            is_near = abs(value - truth) < 0.02 and low - 1e-3 <= truth <= high + 1e-3
            figure = f"{value:.3f} ({low:.3f} to {high:.3f}) against {truth:.3f}"
            verdicts.append(say_verdict(f"{name}, {kind}, within 0.02 and its interval", figure, is_near))
    return verdicts


def _check_cluster(folder: Path, runs: int) -> list[bool]:
    failures = run_study(study := rover_study(folder, runs, 0.4), Options(folder / "local")).failures
    table, stored = table_with_a_kill(study, folder, runs // 2)
    is_same = table == (folder / "local" / TABLE).read_bytes() and stored < runs
    figure = f"{runs:,} runs, {len(failures)} failed, {len(table):,} bytes; a worker was killed after {stored}"
    return [say_verdict("The same table locally and on Dask", figure, is_same)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=1024, help="for the indices; 0 leaves them out")
    parser.add_argument("--runs", type=int, default=1000, help="for the cluster; 0 leaves it out")
    arguments, began = parser.parse_args(), time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        verdicts = _check_indices(Path(folder), arguments.samples) if arguments.samples else []
        verdicts += _check_cluster(Path(folder), arguments.runs) if arguments.runs else []
    used = sum(sum(resource.getrusage(whose)[:2]) for whose in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    print(f"{time.monotonic() - began:.0f} s of the wall clock, and {used:.0f} s of CPU besides the cluster's runs")
    raise SystemExit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()
