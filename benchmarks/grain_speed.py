"""The grains' speed against LAMMPS, with two threads, and by the bed's size. A miss of a limit fails."""

import argparse
import functools
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks import lammps_peer
from benchmarks.lammps_peer import Run, Settings
from benchmarks.process import in_fresh_process, peak_bytes, resident_bytes
from benchmarks.worlds import say_verdict
from sim_core.description import data
from sim_core.grains.packing import Packing
from sim_core.grains.system import GrainSystem

GRAVITY = 9.81
MATERIAL = data.Grains(
    radius=0.005,
    spread=0.1,
    youngs_modulus=1e7,
    friction=0.5,
    rolling_friction=0.0,
    size=(0.339, 0.339),
    depth=0.22,
    sleep=False,
    threads=1,
)
LATTICE = (30, 30, 34)
SUBSTEPS, TRIAL_SUBSTEPS = 300, 80  # of a timed run, and of one that tries a setting of LAMMPS
CHOICES = {"skin": (0.005, 0.02, 0.1), "sorting": (1.0, 2.2, 4.4), "every": (20, 80), "newton": ("off", "on")}
TILINGS = ((1, 1), (3, 1), (5, 2), (11, 3))


def settled_bed(file: Path) -> Packing:
    """Settled without friction, so that it rests with no tangential history, which a LAMMPS data file cannot hold."""
    if not file.exists():
        print("Settling the bed, which is kept for the next run.", flush=True)
        random, pitch = np.random.default_rng(0), MATERIAL.size[0] / LATTICE[0]
        places = (np.indices(LATTICE).reshape(3, -1).T + 0.5) * pitch - [*np.divide(MATERIAL.size, 2), MATERIAL.depth]
        radii = MATERIAL.radius * (1.0 + MATERIAL.spread * random.uniform(-1.0, 1.0, len(places)))
        bed = Packing(places, radii, 0.3 * random.normal(size=places.shape))
        for substeps in (4000, 1000, 1000, 500, 500, 250, 250, 125, 125, 125):
            system = GrainSystem(replace(MATERIAL, friction=0.0), bed)
            system.advance(substeps)
            bed = Packing(system.present().positions, radii)
        np.save(file, np.column_stack([bed.positions, bed.radii]))
    rows = np.load(file)
    return Packing(rows[:, :3], rows[:, 3])


def _timed(system: GrainSystem, substeps: int, clock: Callable[[], float] = time.process_time) -> float:
    start = clock()
    system.advance(substeps)
    return (clock() - start) / (substeps * len(system.bed))


def ours(material: data.Grains, bed: Packing, substeps: int = SUBSTEPS) -> Run:
    """As in LAMMPS's loop, the first listing is left out."""
    system = GrainSystem(material, bed, (0.0, 0.0, -GRAVITY))
    system.list_again()
    cost = _timed(system, substeps)
    moved = np.linalg.norm(system.present().positions - bed.positions) / len(bed) ** 0.5
    carried = -system.wall_impulses[:, 2].sum() / (system.time * GRAVITY * system.masses.sum())
    return Run(cost, moved, carried, system.grains.listings - 1)


def best_settings(material: data.Grains, file: Path, best: Settings, choices: dict[str, tuple]) -> Settings:
    """LAMMPS's, trying one at a time."""

    @functools.cache
    def cost(settings: Settings) -> float:
        return lammps_peer.run(material, GRAVITY, file, settings, TRIAL_SUBSTEPS).cost

    for name, values in choices.items():
        best = min((best._replace(**{name: value}) for value in values), key=cost)
    return best


def lammps(bed: Packing, rounds: int) -> list[bool]:
    if not shutil.which("lmp"):
        print("LAMMPS: skipped, since there is no `lmp` (Debian's package `lammps` has it)")
        return []
    rolling = replace(MATERIAL, rolling_friction=0.2)
    with tempfile.TemporaryDirectory() as folder:
        lammps_peer.write_data(MATERIAL, bed, file := Path(folder) / "bed.data")
        best = best_settings(MATERIAL, file, Settings(), CHOICES)
        print(f"  LAMMPS's best: {best}")
        granular = best._replace(style="granular")
        runners = {
            "Grouser": lambda: ours(MATERIAL, bed),
            "gran/hertz/history": lambda: lammps_peer.run(MATERIAL, GRAVITY, file, best, SUBSTEPS),
            "granular": lambda: lammps_peer.run(MATERIAL, GRAVITY, file, granular, SUBSTEPS),
            "Grouser, rolling": lambda: ours(rolling, bed),
            "granular, rolling": lambda: lammps_peer.run(rolling, GRAVITY, file, granular, SUBSTEPS),
        }
        turns = [[runner() for runner in runners.values()] for _ in range(rounds)]
    runs = {name: min(own) for name, own in zip(runners, zip(*turns, strict=True), strict=True)}
    print(f"  {'':20}{'ns':>7}{'moved, mm':>11}{'carried':>9}{'listings':>10}")
    for name, run in runs.items():
        print(f"  {name:20}{1e9 * run.cost:7.1f}{1e3 * run.moved:11.4f}{run.carried:9.4f}{run.listings:10}")
    print(f"  With rolling friction: {runs['granular, rolling'].cost / runs['Grouser, rolling'].cost:.2f}x")
    ratio = min(runs["gran/hertz/history"].cost, runs["granular"].cost) / runs["Grouser"].cost
    moved = max(run.moved for run in runs.values()) / MATERIAL.radius
    error = max(abs(run.carried - 1.0) for run in runs.values())
    return [
        say_verdict("In both, the grains move by under 1% of a radius (RMS)", f"{moved:.2%}", moved < 0.01),
        say_verdict("Both beds carry their weight within 1%", f"{error:.3%}", error < 0.01),
        say_verdict("At least 4x LAMMPS on one core", f"{ratio:.2f}x", ratio >= 4.0),
    ]


def threads(bed: Packing, rounds: int) -> list[bool]:
    systems = [GrainSystem(replace(MATERIAL, threads=count), bed) for count in (1, 2)]
    turns = [[_timed(system, SUBSTEPS, time.perf_counter) for system in systems] for _ in range(rounds)]
    one, two = np.min(turns, axis=0)
    beds = [system.present() for system in systems]
    ends = [np.hstack([end.positions, end.velocities, end.spins]).tobytes() for end in beds]
    figure = f"{one / two:.2f}x, from {1e9 * one:.1f} to {1e9 * two:.1f} ns of wall time"
    return [
        say_verdict("Two threads give 1.7x", figure, one / two >= 1.7),
        say_verdict("And the same bytes", "the same" if ends[0] == ends[1] else "different", ends[0] == ends[1]),
    ]


def tiled(bed: Packing, counts: tuple[int, int]) -> tuple[data.Grains, Packing]:
    """A grain's mirror image pushes on it just as the wall did, so the larger bed is at rest too."""
    size, tiles = np.array([*MATERIAL.size, 0.0]), np.indices((*counts, 1)).reshape(3, -1).T
    middles = (tiles + 0.5 - 0.5 * np.array([*counts, 1])) * size
    positions = middles[:, None] + (1 - 2 * (tiles % 2))[:, None] * bed.positions
    return replace(MATERIAL, size=tuple(size[:2] * counts)), Packing(positions, np.tile(bed.radii, len(tiles)))


def _at_size(bed: Packing, counts: tuple[int, int], rounds: int) -> tuple[int, float, float, float]:
    """The grains, and for each: seconds a substep, seconds a listing, and bytes. It needs a process of its own."""
    GrainSystem(MATERIAL, Packing(bed.positions[:1], bed.radii[:1])).advance(1)
    before = resident_bytes()
    system = GrainSystem(*tiled(bed, counts))
    count, costs, listings = len(system.bed), [], []
    for _ in range(rounds):
        costs.append(_timed(system, max(60, SUBSTEPS // (counts[0] * counts[1]))))
        start = time.process_time()
        system.list_again()
        listings.append((time.process_time() - start) / count)
    return count, min(costs), statistics.median(listings), (peak_bytes() - before) / count


def sizes(bed: Packing, rounds: int) -> list[bool]:
    print(f"  {'grains':>9}{'ns a substep':>14}{'ns a listing':>14}{'bytes':>8}")
    costs, memories = [], []
    for counts in TILINGS:
        count, cost, listing, memory = in_fresh_process(_at_size, bed, counts, rounds)
        print(f"  {count:9,}{1e9 * cost:14.1f}{1e9 * listing:14.0f}{memory:8.0f}", flush=True)
        costs.append(cost)
        memories.append(memory)
    spread = max(costs) / min(costs) - 1.0
    return [
        say_verdict("Time per grain is flat within 30%", f"{spread:.1%}", spread <= 0.3),
        say_verdict("Under 1,000 bytes a grain", f"{max(memories):.0f} at most", max(memories) < 1000.0),
    ]


def main() -> None:
    cases = {case.__name__: case for case in (lammps, threads, sizes)}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.grain_speed", description=__doc__)
    parser.add_argument("--only", choices=cases, action="append", help="run this; may be repeated")
    parser.add_argument("--rounds", type=int, default=3, choices=range(1, 21), metavar="N", help="the best counts")
    parser.add_argument("--out", type=Path, default="build/benchmarks", metavar="DIR", help="default: %(default)s")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    bed = settled_bed(options.out / "speed_bed.npy")
    contacts = GrainSystem(MATERIAL, bed)
    contacts.advance(1)
    each = len(contacts.packing().contacts) / len(bed)
    print(f"{len(bed):,} grains with {each:.2f} contacts each, at {1e6 * MATERIAL.longest_substep:.1f} us a substep")
    verdicts = [verdict for name in options.only or cases for verdict in cases[name](bed, options.rounds)]
    raise SystemExit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()
