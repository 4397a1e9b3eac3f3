"""A grain's substep beside LAMMPS's, on one thread, in beds at rest and in motion, with the listing of neighbours."""

import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks import lammps_peer
from benchmarks.grain_speed import GRAVITY, MATERIAL, best_settings, ours, settled_bed, tiled
from benchmarks.lammps_peer import Settings
from benchmarks.speed.table import Row
from sim_core.description import data
from sim_core.grains.beds import make_bed
from sim_core.grains.packing import Packing
from sim_core.grains.system import GrainSystem

KEPT = Path("build/benchmarks/speed_bed.npy")
GOAL, ROUNDS = 4.0, 3
AGREEMENT = 0.1  # the share by which the grains of the two programs may differ in how far they move
RESTING, MOVING = Settings(), Settings(every=5)
SKINS = {"skin": (0.2, 0.4, 0.8)}  # for a bed that moves
FINE = replace(MATERIAL, radius=0.002, spread=0.25, youngs_modulus=5e7, friction=0.7, size=(0.09, 0.06), depth=0.04)
COARSE = replace(MATERIAL, radius=0.015, spread=0.2, rolling_friction=0.3, size=(0.9, 0.5), depth=0.3)


def collapsing(material: data.Grains, bed: Packing, seconds: float) -> tuple[data.Grains, Packing]:
    """Some time after its two ends were taken away."""
    material = replace(material, size=(3.0 * material.size[0], material.size[1]))
    system = GrainSystem(material, bed)
    system.advance(round(seconds / system.timestep))
    return material, system.present()


def compare(work: str, material: data.Grains, bed: Packing, substeps: int, settings: Settings) -> Row:
    """Both start with no history of their contacts. Only LAMMPS's `granular` has rolling friction."""
    settings = settings._replace(style="granular") if material.rolling_friction else settings
    with tempfile.TemporaryDirectory() as folder:
        lammps_peer.write_data(material, bed, file := Path(folder) / "bed.data")
        if moves := bed.velocities.any():
            settings = best_settings(material, file, settings, SKINS)
        turns = [
            (ours(material, bed, substeps), lammps_peer.run(material, GRAVITY, file, settings, substeps))
            for _ in range(ROUNDS)
        ]
    own, peer = map(min, zip(*turns, strict=True))
    if abs(own.moved - peer.moved) > (AGREEMENT * peer.moved if moves else 0.01 * material.radius):
        raise SystemExit(f"The programs did different things: grains moved {own.moved:.3g} and {peer.moved:.3g} m.")
    return Row(f"a grain's substep, of {len(bed):,} {work}", own.cost, peer.cost, "LAMMPS", goal=GOAL)


def rows(_robots: Path | None) -> Iterator[Row]:
    if not shutil.which("lmp"):
        return print("Grains: skipped, since there is no `lmp` (Debian's package `lammps` has it)")
    KEPT.parent.mkdir(parents=True, exist_ok=True)
    bed = settled_bed(KEPT)
    yield compare("at rest", MATERIAL, bed, 200, RESTING)
    yield compare("at rest", *tiled(bed, (3, 2)), 40, RESTING)
    for material, kind, seconds in ((FINE, "fine", 0.04), (COARSE, "coarse, with rolling friction,", 0.15)):
        bed = make_bed(material, GRAVITY)
        yield compare(f"{kind} at rest", material, Packing(bed.positions, bed.radii), 400, RESTING)
        yield compare(f"{kind} in a collapse", *collapsing(material, bed, seconds), 400, MOVING)
