"""Finds the hollows that can hold soil, in buckets, drums and skips, and lays a grid of voxels over each.

A voxel knows which of its 26 neighbours can be reached without crossing a shape, so plates may be as thin as they like.
"""

from collections.abc import Iterator
from itertools import groupby, product
from typing import Annotated, Final

import numpy as np
from numpy.typing import NDArray

from sim_core.description.data import Floats
from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage
from sim_core.jit.structs import Short, Struct, Table
from sim_core.maths.vectors import Vec3, absolute, into, scaled
from sim_core.rigid.model.declared import Names
from sim_core.rigid.model.model import NONE
from sim_core.rigid.model.shapes import BOX, HULL, Shape
from sim_core.terrain.columns import count_bits
from sim_core.terrain.segments import stretch_in

# A voxel's flags. The first 27 are for the ways to the block of voxels about it, and are set where the way is open.
WAYS: Final = 27
INSIDE: Final = 1 << 13  # it lies between two parts of the tool. This bit would be the way to itself.
BORDER: Final = 1 << WAYS

VOXELS = 2500  # in the box round a tool
DRUM_VOXELS = 12_000  # its scoops are narrow
OFF_AXLE = 0.15  # of its diameter: the most by which the middle of a drum or a wheel may be
HEAP_ROOM = 0.25  # of a tool's breadth, all round it
SKIN = 0.05  # voxels, by which shapes are thickened to close their seams
# A hollow takes up this share of its tool's box, counting voxels from which so many of the ways end at the tool.
LEAST_SHARE = 0.08
ENCLOSED = 14
DRUM_ENCLOSED = 22  # the gaps between a wheel's spokes or grousers are more open


class Hollow(Struct):
    """In its body's frame."""

    shape: Annotated[int, Names("shapes")]  # the first of the tool, which bears the load
    owner: Annotated[int, Names("owners")]  # as that shape's
    shapes: Table[Shape]  # of its whole compound
    numbers: Table[int]  # of those
    is_drum: bool  # whose scoops carry each chip away from the next
    size: Vec3  # m, of the box round the tool
    origin: Vec3  # m, the centre of the first voxel
    spacing: Vec3  # m
    columns: int  # along x
    rows: int
    layers: int
    first_voxel: int  # among those of all hollows
    flags: Table[Short]  # (layers, rows, columns)


@inline
def step_of(way: int) -> Vec3:
    """In voxels."""
    return Vec3(way % 3 - 1.0, way // 3 % 3 - 1.0, way // 9 - 1.0)


@inline
def stride_of(hollow: Hollow, way: int) -> int:
    return ((way // 9 - 1) * hollow.rows + way // 3 % 3 - 1) * hollow.columns + way % 3 - 1


@inline
def voxel_centre(hollow: Hollow, voxel: int) -> Vec3:
    row = voxel // hollow.columns
    place = Vec3(float(voxel % hollow.columns), float(row % hollow.rows), float(row // hollow.rows))
    return hollow.origin + scaled(place, hollow.spacing)


@inline
def voxel_at(hollow: Hollow, point: Vec3) -> int:
    """NONE in the border and beyond it."""
    offset, spacing = point - hollow.origin, hollow.spacing
    x, y, z = offset.x / spacing.x + 0.5, offset.y / spacing.y + 0.5, offset.z / spacing.z + 0.5
    if not (1.0 <= x < hollow.columns - 1 and 1.0 <= y < hollow.rows - 1 and 1.0 <= z < hollow.layers - 1):
        return NONE
    return (int(z) * hollow.rows + int(y)) * hollow.columns + int(x)


@stage
def first_hit(hollow: Hollow, start: Vec3, run: Vec3) -> float:
    """The share of a segment that comes before any shape."""
    clear = 1.0
    for index in range(len(hollow.shapes)):
        shape = hollow.shapes[index]
        first, last = stretch_in(shape, into(shape.rotation, start - shape.position), into(shape.rotation, run), 0.0)
        clear = min(clear, first) if first < last else clear
    return clear


@stage
def _close_ways(hollow: Hollow) -> None:
    flags, spacing = hollow.flags, hollow.spacing
    skin, reach = SKIN * max(spacing), 2.0 * max(spacing)
    for voxel in range(len(flags)):
        centre = voxel_centre(hollow, voxel)
        for index in range(0 if flags[voxel] & BORDER else len(hollow.shapes)):
            shape = hollow.shapes[index]
            start = into(shape.rotation, centre - shape.position)
            for way in range(WAYS if max(absolute(start) - shape.half_size) < reach else 0):
                first, last = stretch_in(shape, start, into(shape.rotation, scaled(step_of(way), spacing)), skin)
                if first < last:
                    flags[voxel] &= ~(1 << way)
                    flags[voxel + stride_of(hollow, way)] &= ~(1 << WAYS - 1 - way)


@stage
def _mark_inside(hollow: Hollow, hits: Table[Short], enclosed: int) -> int:
    """Returns the number of voxels from which so many ways end at a shape. `hits` gets a bit for each such way."""
    flags, count = hollow.flags, 0
    for way in range(WAYS):
        stride = stride_of(hollow, way)
        for turn in range(len(flags) if stride != 0 else 0):
            voxel = turn if stride < 0 else len(flags) - 1 - turn
            if not flags[voxel] & BORDER:
                hits[voxel] |= (~flags[voxel] | hits[voxel + stride]) & 1 << way
    for voxel in range(len(flags)):
        is_free, is_between = flags[voxel] & (BORDER - 1) & ~INSIDE != 0, False
        for way in range(WAYS // 2):
            is_between |= (hits[voxel] >> way) & (hits[voxel] >> WAYS - 1 - way) & 1 != 0
        flags[voxel] = flags[voxel] & ~INSIDE | (INSIDE if is_free and is_between else 0)
        count += is_free and count_bits(hits[voxel]) >= enclosed
    return count


def _corners_of(shape: Shape) -> Floats:
    """Of a round one, those of its box. In its body's frame."""
    own = (
        shape.corners.array
        if shape.kind in (BOX, HULL)
        else np.array(list(product((-1, 1), repeat=3))) * shape.half_size
    )
    return own @ np.array(shape.rotation) + shape.position


def _hollow_of(shapes: list[Shape], tool: list[int], compound: NDArray[np.int64], *, spins: bool) -> Hollow | None:
    if len(tool) < 2:
        return None
    own = [shapes[index] for index in tool]
    corners = np.vstack([_corners_of(shape) for shape in own])
    low, size = corners.min(axis=0), np.ptp(corners, axis=0)
    is_drum = spins and np.hypot(*(low + 0.5 * size)[:2]) < OFF_AXLE * size[:2].max()
    side = np.cbrt(size.prod() / (DRUM_VOXELS if is_drum else VOXELS))
    if not size.min() > 2.0 * side:  # flat
        return None
    counts = np.ceil(size / side).astype(int)
    spacing, margin = size / counts, 2 + (0 if is_drum else round(HEAP_ROOM * np.median(size) / side))
    columns, rows, layers = (counts + 2 * margin).tolist()
    flags = np.full((layers, rows, columns), BORDER)
    flags[1:-1, 1:-1, 1:-1] = BORDER - 1
    hollow = Hollow(
        shape=tool[0],
        owner=own[0].owner,
        shapes=Table.of(Shape, own),
        numbers=Table.of(int, compound),
        is_drum=is_drum,
        size=size,
        origin=low + (0.5 - margin) * spacing,
        spacing=spacing,
        columns=columns,
        rows=rows,
        layers=layers,
        flags=Table.of(Short, flags.ravel()),
    )
    _close_ways(hollow)
    enclosed = _mark_inside(hollow, Table(Short, flags.size), DRUM_ENCLOSED if is_drum else ENCLOSED)
    if enclosed < LEAST_SHARE * counts.prod():
        return None
    if len(compound) > len(tool):
        hollow.shapes = Table.of(Shape, [shapes[index] for index in compound])
        inside = hollow.flags.array & INSIDE
        _close_ways(hollow)
        hollow.flags.array[:] &= ~INSIDE | inside
    return hollow


def find_hollows(shapes: list[Shape], compounds: list[NDArray[np.int64]], wheels: set[int]) -> Iterator[Hollow]:
    """One for each link that is hollow by itself, or else for its compound. `wheels` can turn without end."""
    for compound in compounds:
        if any(shapes[index].belt != NONE or shapes[index].has_tyre or shapes[index].grousers for index in compound):
            continue
        spins = shapes[compound[0]].body in wheels
        links = [list(link) for _, link in groupby(compound.tolist(), lambda index: int(shapes[index].mount))]
        found = [hollow for link in links if (hollow := _hollow_of(shapes, link, compound, spins=spins))]
        if not found and len(links) > 1 and (whole := _hollow_of(shapes, compound.tolist(), compound, spins=spins)):
            found = [whole]
        yield from found
