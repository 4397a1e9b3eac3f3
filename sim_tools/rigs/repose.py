"""The repose rig: a gate rises slowly from a column of grains, and the flank of the heap that is left is measured."""

import math
from dataclasses import dataclass, replace
from statistics import mean, stdev

import numpy as np

from sim_core.description import data
from sim_core.description.data import Floats
from sim_tools.common.console import progress
from sim_tools.measurements import Sheet
from sim_tools.reports.plots import Panel, Series
from sim_tools.rigs.bed import Bed, RigError
from sim_tools.rigs.gantry import GrainGantry, Tool, placed
from sim_tools.rigs.results import Study
from sim_tools.rigs.schema import ReposeRigKeys
from sim_tools.rigs.steady import grains_of
from sim_tools.rigs.trough import Need, Room, Trough, slow_speed

# In the grains' diameters:
SUITED = Room(40.0, 8.0, 22.0)
LEAST = Room(24.0, 5.0, 14.0)
BASE = 2.0  # a layer that is left all over the floor, so that the heap stands on grains
GATE = 0.5  # its thickness

COLUMN = 0.45  # its length over its height
FLANK = (0.2, 0.8)  # of the heap's height: its toe and its tip are rounded
STILL = 0.05  # of sqrt(g d): the speed below which a grain is at rest
MOVING = 0.005  # the share of the grains that may be faster in a heap at rest
LONGEST_REST = 10.0  # times that of a fall from the column's top


@dataclass(frozen=True)
class ReposeResult:
    seed: int
    angle_deg: float
    height: float  # m, of the heap above its base
    grains: int
    status: str  # "steady", or "unsteady" if the heap was still moving


@dataclass(frozen=True, eq=False)
class Heap:
    result: ReposeResult
    distances: Floats  # m, from the wall that it leans on
    heights: Floats  # m, above its base


def outline(centres: Floats, radii: Floats, size: tuple[float, float], floor: float) -> tuple[Floats, Floats]:
    """Distances from the end at least x, and there the height of the highest sphere, as a mean across the bed."""
    counts = np.maximum(np.array(size) / (3.0 * radii.mean()), 1.0).astype(int)
    places = np.clip(((centres[:, :2] / size + 0.5) * counts).astype(int), 0, counts - 1)
    tops = np.full(counts, floor)
    np.maximum.at(tops, tuple(places.T), centres[:, 2] + radii)
    return (np.arange(counts[0]) + 0.5) * size[0] / counts[0], tops.mean(axis=1)


def flank_angle(distances: Floats, heights: Floats) -> float:
    """In degrees. It fits the heap's length at each height, which also works for a cliff."""
    along = np.linspace(distances[0], distances[-1], 2000)
    profile, levels = np.interp(along, distances, heights), heights.min() + np.ptp(heights) * np.linspace(*FLANK, 25)
    lengths = np.ptp(distances) * (profile > levels[:, None]).mean(axis=1)
    return math.degrees(math.atan2(1.0, -np.polyfit(levels, lengths, 1)[0]))


def _column(bed: Bed) -> tuple[Trough, float, float]:
    """A trough with smooth sides, emptied beyond the gate; the gate's place [m]; and the column's height [m]."""
    assert bed.grains is not None
    grain = 2.0 * bed.grains.radius
    full = Trough.of(bed, Need(*(Room(*np.multiply(room, grain)) for room in (SUITED, LEAST))))
    (length, _), height = full.material.size, full.material.depth - BASE * grain
    gate = min(COLUMN * height, 0.25 * length) - 0.5 * length
    x, _, z = full.packing.positions.T
    emptied = (x > gate - 0.5 * GATE * grain - bed.grains.reach) & (z > -height - 0.5 * grain)
    packing = full.packing.without(emptied, bed.grains.spheres_each)
    packing.settled = False
    return replace(full, material=replace(full.material, wall_friction=0.0), packing=packing), gate, height


def run_repose(bed: Bed) -> Heap:
    """One heap, from the bed that the grains' seed gives."""
    if bed.grains is None:
        known = (
            f" A soil's heaps stand at its own angle, here {math.degrees(bed.soil.repose_angle):.3g}°."
            if bed.soil
            else ""
        )
        raise RigError(f"terrain.model: the repose rig pours grains, so it needs `dem`.{known}")
    trough, place, height = _column(bed)
    material, grain, speed = trough.material, trough.diameter, slow_speed(bed)
    shape = data.Geometry("box", placed(), size=(GATE * grain, material.size[1] + 2.0 * grain, 2.0 * height))
    gate = Tool(shape, height, height, clearance=2.0 * material.reach - height, friction=0.0)
    weight = material.density * bed.gravity * material.size[1] * height**2
    gantry = GrainGantry(bed, trough, gate, weight, start=place)
    system, fall = grains_of(gantry), math.sqrt(2.0 * height / bed.gravity)
    with progress(f"Heap from seed {material.seed}") as report:
        gantry.drive(down=-speed)
        gap = math.inf
        while gap > 0.0:
            gantry.wait(grain / speed)
            centres, radii = system.spheres()
            gap = (centres[:, 2] + radii)[np.abs(centres[:, 0] - place) < 2.0 * grain].max() + gantry.read().sinkage
            report(0.9 * (1.0 - gap / height))
        status = "unsteady"
        for _ in range(round(2.0 * LONGEST_REST)):
            gantry.wait(0.5 * fall)
            speeds = np.linalg.norm(system.present().velocities, axis=1)
            if np.mean(speeds > STILL * math.sqrt(bed.gravity * grain)) < MOVING:
                status = "steady"
                break
    distances, heights = outline(*system.spheres(), material.size, -material.depth)
    heights += height
    result = ReposeResult(
        material.seed, flank_angle(distances, heights), float(np.ptp(heights)), len(trough.packing), status
    )
    return Heap(result, distances, heights)


def repose_study(keys: ReposeRigKeys, bed: Bed, sheet: Sheet | None) -> Study:
    heaps = [run_repose(bed.poured_again(repeat)) for repeat in range(keys.repeats)]
    panel, angles = Panel("distance from the wall (mm)", "height (mm)"), [heap.result.angle_deg for heap in heaps]
    for heap in heaps:
        label = f"seed {heap.result.seed}: {heap.result.angle_deg:.1f}°"
        panel.lines.append(Series(label, 1e3 * heap.distances, 1e3 * heap.heights))
    error = f", with a standard error of {stdev(angles) / math.sqrt(len(angles)):.1f}°" if len(angles) > 1 else ""
    return Study([heap.result for heap in heaps], [panel], summary=f"Angle of repose: {mean(angles):.1f}°{error}")
