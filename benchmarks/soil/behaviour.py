"""What needs no measurements: grousers' effect, a parked rover, the soil's mass, footprints and a step's cost."""

import math

import numpy as np

from benchmarks.measurements import Bench
from benchmarks.soil.stuck import GROUSERED, HUSKY_WHEEL
from benchmarks.worlds import build_world, say_skipped, say_verdict
from sim_core import Simulation
from sim_core.description import data
from sim_core.description.soil import library_soil
from sim_tools.rigs.bed import Bed
from sim_tools.rigs.gantry import Gantry, Tool, placed
from sim_tools.rigs.wheel import run_wheel

ROVER = {"description": "package://grouser/urdf/rocker_bogie.urdf.xacro", "position": [0, 0]}
WORLD_CELL = data.Terrain.cell
PRINT_PRESSURE = 150e3  # Pa
MOST_STEP_COST = 2.0  # of MuJoCo's rigid steps


def grousers(_: Bench) -> list[bool]:
    """On the Husky's wheel under 120 N, at a slip of 0.7."""
    verdicts = []
    for name in ("dry_sand", "pavlov_sand", "grc1", "lunar", "mars", "sandy_loam", "clay", "snow"):
        before, after = (run_wheel(Bed(library_soil(name)), wheel, 120.0, 0.7) for wheel in (HUSKY_WHEEL, GROUSERED))
        figure = (
            f"pull over load {before.drawbar_pull / 120.0:.2f} to {after.drawbar_pull / 120.0:.2f}, "
            f"sinkage {1e3 * before.sinkage:.1f} to {1e3 * after.sinkage:.1f} mm"
        )
        more = after.drawbar_pull > before.drawbar_pull and after.sinkage > before.sinkage
        verdicts.append(say_verdict(f"Grousers add pull and sinkage on {name}", figure, more))
    return verdicts


def parked(_: Bench) -> list[bool]:
    """The shipped rover drives, brakes, is given 5 s to settle, and is watched for 60 s with sleeping off."""
    verdicts = []
    for soil, slope in (("dry_sand", 0), ("dry_sand", 10), ("clay", 10), ("snow", 5)):
        terrain = {"soil": soil, "size": [20, 20], "slope_deg": slope}
        sim = Simulation(build_world(robot=ROVER, terrain=terrain, physics={"sleep": False}))
        rover = sim.robots["robot"]
        rover.command_twist(0.3, 0.0, timeout=3.0)
        sim.step(8000)
        start = rover.link_pose("base_link").position
        sim.step(60_000)
        moved = rover.link_pose("base_link").position - start
        claim = f"A rover parked on {soil} at {slope} degrees moves under 0.1 mm in 60 s"
        figure = f"{1e3 * math.hypot(*moved[:2]):.2g} mm along, {1e3 * abs(moved[2]):.2g} mm in height"
        verdicts.append(say_verdict(claim, figure, math.hypot(*moved) < 1e-4))
    return verdicts


def mass(_: Bench) -> list[bool]:
    """The shipped rover drives an arc, turns on the spot and backs away. None of these soils is compressible."""
    verdicts = []
    for soil, slope in (("dry_sand", 0), ("dry_sand", 15), ("lunar", 0), ("clay", 0)):
        sim = Simulation(build_world(robot=ROVER, terrain={"soil": soil, "size": [10, 10], "slope_deg": slope}))
        for twist in ((0.4, 0.2), (0.0, -0.6), (-0.4, 0.0), (0.0, 0.0)):
            sim.robots["robot"].command_twist(*twist)
            sim.step(5000)
        side = 0.5 * WORLD_CELL
        x, y = np.meshgrid(*2 * [np.arange(-5.0 + 0.5 * side, 5.0, side)])
        volumes = side**2 * (sim.terrain.height(x, y) - sim.terrain.undisturbed_height(x, y))
        dug = -volumes[volumes < 0.0].sum()
        claim = f"Heaps hold what was dug from {soil} at {slope} degrees, within 1%"
        figure = f"{100.0 * volumes.sum() / dug:+.2g}% of {1e3 * dug:.1f} litres"
        verdicts.append(say_verdict(claim, figure, abs(volumes.sum()) < 0.01 * dug))
    return verdicts


def _print_share(diameter: float, x: float, y: float) -> float:
    """The volume of the print that a flat foot leaves in clay, over that which it displaced."""
    area = 0.25 * math.pi * diameter**2
    foot = Tool(data.Geometry("cylinder", placed(x, y), radius=0.5 * diameter, length=0.1), 0.05, 0.06)
    gantry = Gantry(Bed(library_soil("clay")), foot, PRINT_PRESSURE * area, travel=0.0, cell=WORLD_CELL, timestep=1e-3)
    gantry.set_down()
    displaced = area * gantry.read().sinkage
    gantry.drive(down=-0.1)
    gantry.wait(2.0)
    side = 0.25 * WORLD_CELL
    heights = gantry.simulation.terrain.height(*np.meshgrid(*2 * [np.arange(-0.1 + 0.5 * side, 0.1, side)]))
    return float(side**2 * np.maximum(-heights, 0.0).sum() / displaced)


def prints(_: Bench) -> list[bool]:
    """Each foot is set down at several places within a cell."""
    verdicts, places = [], WORLD_CELL * np.array([[0.0, 0.0], [0.5, 0.5], [0.5, 0.0], [0.2, 0.35]])
    for diameter in (0.01, 0.02, 0.03, 0.045):
        shares = [_print_share(diameter, *place) for place in places]
        claim = f"A foot {1e3 * diameter:g} mm across, on {1e3 * WORLD_CELL:g} mm cells, leaves over half of its print"
        verdicts.append(say_verdict(claim, f"{min(shares):.0%} to {max(shares):.0%} by volume", min(shares) > 0.5))
    return verdicts


def speed(bench: Bench) -> list[bool]:
    if not bench.robots:
        say_skipped("speed")
        return []
    from benchmarks.speed.steps import on_sand

    ours, theirs = on_sand(bench.robots, 1 if bench.coarse else 5)
    cost = ours / theirs
    claim = f"A Husky's step on sand costs at most {MOST_STEP_COST:g} of MuJoCo's on rigid ground"
    return [say_verdict(claim, f"{cost:.2f}", cost <= MOST_STEP_COST)]


CASES = (grousers, parked, mass, prints, speed)
MEASURED = ()
FILES: dict[str, str] = {}
