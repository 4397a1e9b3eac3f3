"""The cost of an SDF world whose ground is a mesh: `python -m benchmarks.mesh_ground`. Times are the CPU's."""

import multiprocessing
import resource
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import trimesh

from benchmarks.terrain import ROVER, seconds
from sim_core import Simulation
from sim_core.description.data import Floats

SIZES = ((40, 21), (200, 225), (500, 709))  # m, and corners along a side
SHAPE = "<geometry><mesh><uri>ground.stl</uri></mesh></geometry>"
WORLD = (
    '<sdf version="1.9"><world name="w"><model name="site"><static>true</static><link name="l">'
    f'<collision name="c">{SHAPE}</collision><visual name="v">{SHAPE}</visual></link></model></world></sdf>'
)


def hills(side: float, count: int) -> Floats:
    x, y = np.meshgrid(*2 * [np.linspace(-side / 2, side / 2, count)])
    points = np.stack([x, y, 3 * np.sin(x / 17) * np.cos(y / 23) + 0.2 * np.sin(x / 2.9) * np.sin(y / 3.3)], axis=-1)
    a, b, c, d = points[:-1, :-1], points[:-1, 1:], points[1:, 1:], points[1:, :-1]
    return np.stack([a, b, d, b, c, d], axis=2).reshape(-1, 3, 3)


def write_mesh(folder: Path, side: float, count: int) -> None:
    trimesh.Trimesh(**trimesh.triangles.to_kwargs(hills(side, count)), process=False).export(folder / "ground.stl")


def measure(folder: Path, keys: str) -> str:
    (folder / "world.sdf").write_text(WORLD)
    (file := folder / "world.yaml").write_text(f"sdf: world.sdf\nrobots: [{ROVER}]\n{keys}")
    start = time.process_time()
    sim = Simulation.from_file(file)
    load = time.process_time() - start
    sim.robots["r"].command_twist(0.5, 0.0)
    sim.step(500)
    steps = statistics.median(seconds(lambda: sim.step(100)) for _ in range(15))
    return f"{load:.1f} | {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} | {1e4 * steps:.0f}"


if __name__ == "__main__":
    print("| Side, m | Triangles | Ground | Load, s | Peak, MB | Step, µs |\n|---|---|---|---|---|---|")
    context = multiprocessing.get_context("spawn")
    with context.Pool(1, maxtasksperchild=1) as pool, tempfile.TemporaryDirectory() as folder:
        for side, count in SIZES:
            pool.apply(write_mesh, (Path(folder), side, count))
            for name, keys in (("rigid", ""), ("sand", "terrain: {soil: dry_sand}")):
                if side == SIZES[0][0]:
                    pool.apply(measure, (Path(folder), keys))  # compiles, if need be
                print(f"| {side} | {2 * (count - 1) ** 2:,} | {name} | {pool.apply(measure, (Path(folder), keys))} |")
