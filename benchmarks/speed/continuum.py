"""Continuum soil on one thread. Newton takes minutes to compile and tune, so `continuum_speed` runs that peer."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.continuum_speed import RADII, RUN_UP, at_size, collapse, cylinder, drive, rover_world
from benchmarks.speed.table import Row, race
from sim_core import Simulation

CELLS, LAP = (0.04, 0.03), 0.2  # m, s


def rows(_robots: Path | None) -> Iterator[Row]:
    sim = Simulation(cylinder())
    seconds = min(collapse(sim).seconds for _ in range(3))
    yield Row(f"a sand cylinder's collapse, of {len(sim.terrain.particle_positions):,} particles", seconds)
    for radius in RADII[:3:2]:
        size = at_size(radius)
        yield Row(f"a particle's substep, of {size.particles:,} that flow", size.cost)
    for cell in CELLS:
        sim = Simulation(rover_world(cell, threads=1))
        drive(sim, RUN_UP)
        (seconds,) = race(lambda sim=sim: drive(sim, LAP), rounds=3)
        yield Row(f"a second of a rover's drive, in cells of {1e3 * cell:g} mm", seconds / LAP)
