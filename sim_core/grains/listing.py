"""Moves grains between the bed's arrays and the tables that are stepped, and lists their neighbours."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sim_core.description import data
from sim_core.description.data import Floats
from sim_core.grains.data import WALLS, Clump, Grains, Slab
from sim_core.grains.memories import recall_brushes
from sim_core.grains.neighbours import Grid, link_slabs, list_brushes, list_wall_brushes
from sim_core.grains.packing import Packing, masses_of, rotated, spheres_of
from sim_core.jit.stages import stage
from sim_core.jit.structs import Struct, Table
from sim_core.maths.lanes import quad_of, singles, vector_of
from sim_core.maths.vectors import Vec3

SLOTS_PER_THREAD = 1500  # with fewer, threads spend longer waiting for each other than working
MOST_THREADS = 64
HEIGHT_BITS = 24


def with_room(table: Table[Any], length: int, used: int = 0) -> Table[Any]:
    """The table itself, or a longer one with its first elements. The system lends memory only as it is written."""
    if length <= len(table):
        return table
    longer = Table(table.element, length + length // 2)
    longer.array[:used] = table.array[:used]
    return longer


class _Spheres(Struct):
    """Columns with a row for each sphere."""

    numbers: Table[int]
    centres: Table[Vec3]
    velocities: Table[Vec3]
    spins: Table[Vec3]
    radii: Table[float]
    inverse_mass: Table[float]


@stage
def _fill_slots(grains: Grains, order: Table[int], given: _Spheres) -> None:
    for index in range(len(order)):
        row, slot, sphere = order[index], grains.slots[index], grains.spheres[index]
        slot.sphere, slot.origin = given.numbers[row], given.centres[row]
        slot.radius, slot.inverse_mass = given.radii[row], given.inverse_mass[row]
        sphere.velocity, sphere.spin = quad_of(given.velocities[row]), quad_of(given.spins[row] * slot.radius)
        sphere.shift = sphere.force = sphere.torque = singles(0.0)
        sphere.inverse_mass = singles(slot.inverse_mass)


@stage
def _empty_slots(grains: Grains, positions: Table[Vec3], velocities: Table[Vec3], spins: Table[Vec3]) -> None:
    for index in range(grains.slabs[grains.slab_count].first_slot):
        slot, sphere = grains.slots[index], grains.spheres[index]
        if slot.inverse_mass > 0.0:
            positions[slot.sphere] = slot.origin + vector_of(sphere.shift)
            velocities[slot.sphere] = vector_of(sphere.velocity)
            spins[slot.sphere] = vector_of(sphere.spin) * (1.0 / slot.radius)


def rows_of(bed: Packing, numbers: NDArray[np.int64]) -> Any:
    """An index for some grains, in order, that copies nothing if they are all."""
    return slice(None) if len(numbers) == len(bed) else numbers


def _sort(grains: Grains, grid: Grid, centres: Floats) -> NDArray[np.int64]:
    """Lay the grid over the spheres, and return their order in it."""
    low, high = (centres.min(axis=0), centres.max(axis=0)) if len(centres) else np.zeros((2, 3))
    width = 2.0 * grid.largest + grains.skin
    grid.west, grid.slab_width = low[0], width
    if grid.period > 0.0:
        grid.columns, grid.south = int(grid.period / width), -0.5 * grid.period
        grid.column_width = grid.period / grid.columns
    else:
        grid.columns, grid.south, grid.column_width = int((high[1] - low[1]) / width) + 1, low[1], width
    grains.slab_count = max(int((high[0] - low[0]) / width) + 3, MOST_THREADS) | 1  # the outer two stay empty
    columns = ((centres[:, 0] - grid.west) / width + 1.0).astype(np.int64) * grid.columns
    columns += np.minimum(((centres[:, 1] - grid.south) / grid.column_width).astype(np.int64), grid.columns - 1)
    heights = ((centres[:, 2] - low[2]) * (((1 << HEIGHT_BITS) - 1) / (high[2] - low[2] + width))).astype(np.int64)
    grid.starts = Table(int, (grains.slab_count + 1) * grid.columns + 1)
    np.cumsum(np.bincount(columns, minlength=len(grid.starts) - 1), out=grid.starts.array[1:])
    grains.slabs = Table(Slab, grains.slab_count + 1)
    grains.slabs.array["first_slot"] = grid.starts.array[: -1 : grid.columns]
    return np.argsort(columns << HEIGHT_BITS | heights, kind="stable")


def load(
    grains: Grains, grid: Grid, material: data.Grains, bed: Packing, near: NDArray[np.int64], awake: NDArray[np.bool_]
) -> None:
    """Fill the slots with some of a bed's grains."""
    clump, rows = material.clump, rows_of(bed, near)
    centres, radii, velocities, spins = bed.positions[rows], bed.radii[rows], bed.velocities[rows], bed.spins[rows]
    masses, numbers, sphere_radii = masses_of(material, radii), near, radii
    inverse_mass, each = awake / masses, material.spheres_each
    if clump is not None:
        centres, sphere_radii = spheres_of(clump, centres, radii, bed.orientations[rows])
        spins, inverse_mass = np.repeat(spins, each, axis=0), np.repeat(inverse_mass, each)
        arms = centres - np.repeat(bed.positions[rows], each, axis=0)
        velocities = np.repeat(velocities, each, axis=0) + np.cross(spins, arms)
        numbers = (near[:, None] * each + np.arange(each)).ravel()
    placed = centres
    if grid.period > 0.0:
        placed = centres - np.outer(np.floor(centres[:, 1] / grid.period + 0.5), (0.0, grid.period, 0.0))
    order = _sort(grains, grid, placed)
    grains.slots, grains.spheres = with_room(grains.slots, len(order)), with_room(grains.spheres, len(order))
    given = _Spheres(numbers=Table.over(int, numbers), centres=Table.over(Vec3, placed))
    given.velocities, given.spins = Table.over(Vec3, velocities), Table.over(Vec3, spins)
    given.radii, given.inverse_mass = Table.over(float, sphere_radii), Table.over(float, inverse_mass)
    _fill_slots(grains, Table.over(int, order), given)
    if clump is not None:
        slots = np.empty_like(order)
        slots[order] = np.arange(len(order))
        grains.members = Table.of(int, slots.reshape(-1, each)[awake].ravel())
        grains.clumps, live = Table(Clump, int(awake.sum())), near[awake]
        table, turns = grains.clumps.array, bed.orientations[live]
        table["position"], table["orientation"], table["velocity"] = bed.positions[live], turns, bed.velocities[live]
        table["mass"], table["size"] = masses[awake], radii[awake]
        own = rotated(turns * (-1, -1, -1, 1), bed.spins[live]) * clump.moments
        table["momentum"] = rotated(turns, own) * (masses * radii**2)[awake, None]
        grains.laps = Table.of(float, (centres[:, 1] - placed[:, 1])[order])


def unload(grains: Grains, grid: Grid, material: data.Grains, awake: NDArray[np.int64], bed: Packing) -> None:
    """Bring up to date the grains of a bed that `load` was told are awake."""
    if material.clump is None:
        _empty_slots(grains, *(Table.over(Vec3, part) for part in (bed.positions, bed.velocities, bed.spins)))
    else:
        table = grains.clumps.array
        turns, inertia = table["orientation"], (table["mass"] * table["size"] ** 2)[:, None] * material.clump.moments
        bed.positions[awake], bed.velocities[awake], bed.orientations[awake] = (
            table["position"],
            table["velocity"],
            turns,
        )
        bed.spins[awake] = rotated(turns, rotated(turns * (-1, -1, -1, 1), table["momentum"]) / inertia)
    if grid.period > 0.0:
        bed.positions[awake, 1] -= grid.period * np.floor(bed.positions[awake, 1] / grid.period + 0.5)


def list_neighbours(grains: Grains, grid: Grid, threads: int) -> None:
    count = int(grains.slabs.array["first_slot"][-1])
    grains.batches, slab = with_room(grains.batches, count + 16), 0
    while (slab := link_slabs(grains, grid, slab)) < grains.slab_count:
        links, used = int(max(grid.touching_count, grid.apart_count)) + 8, int(grains.slabs.array["first_batch"][slab])
        grid.touching, grid.apart = with_room(grid.touching, links), with_room(grid.apart, links)
        grains.batches = with_room(grains.batches, used + links, used)
    while (found := list_wall_brushes(grains, grid)) > len(grains.wall_brushes):
        grains.wall_brushes = with_room(grains.wall_brushes, found)
    recall_brushes(grains, grains.wall_brushes, found)
    while (found := list_brushes(grains, grid)) > len(grains.brushes):
        grains.brushes = with_room(grains.brushes, found)
    recall_brushes(grains, grains.brushes, found)
    grains.brush_count, grains.wall_impulses = found, Table(Vec3, (grains.slab_count + 1) * WALLS)
    _share_out(grains, min(threads, MOST_THREADS, math.ceil((count + 1) / SLOTS_PER_THREAD)))


def _share_out(grains: Grains, threads: int) -> None:
    """Give the threads runs of slabs that cost about the same."""
    slabs = grains.slabs.array[: grains.slab_count : 2]
    cost = 2 * slabs["first_batch"] + slabs["first_brush"] + 0.25 * slabs["first_slot"]
    shares = np.abs(cost[:, None] - cost[-1] * np.arange(threads) / threads).argmin(axis=0)
    grains.crew.size, grains.crew.first_slabs = threads, Table.of(int, [*(2 * shares), grains.slab_count - 1])
