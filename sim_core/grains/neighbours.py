"""Lists what each sphere may touch, from a grid of upright columns in which the spheres are sorted by height."""

from sim_core.grains.data import WALLS, Grains, Grid, Obstacle, ObstacleContact, Pair
from sim_core.grains.distances import distance_from, distance_from_wall
from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage
from sim_core.jit.structs import Table
from sim_core.maths.lanes import WIDTH, singles_of
from sim_core.maths.vectors import ZERO, Mat3, Vec3, absolute, clamp, into, square
from sim_core.rigid.collision.broad import item_at, next_overlap
from sim_core.rigid.model.model import NONE
from sim_core.rigid.model.shapes import MESH

NEARLY_TOUCHING = 0.05  # of the skin


@inline
def _pair_columns(grains: Grains, grid: Grid, column: int, other: int, wrap: float) -> None:
    slots, skin, low, end = grains.slots, grains.skin, grid.starts[other], grid.starts[other + 1]
    for first in range(grid.starts[column], grid.starts[column + 1]):
        one = slots[first]
        origin, window = one.origin - Vec3(0.0, wrap, 0.0), one.radius + grid.largest + skin
        while low < end and slots[low].origin.z < origin.z - window:
            low += 1
        for second in range(first + 1 if other == column else low, end):
            another = slots[second]
            separation, reach = origin - another.origin, one.radius + another.radius
            if separation.z < -window:
                break
            if square(separation) >= (reach + skin) ** 2 or one.inverse_mass + another.inverse_mass == 0.0:
                continue
            if len(grains.pattern) > 1 and one.sphere // len(grains.pattern) == another.sphere // len(grains.pattern):
                continue
            if square(separation) < (reach + NEARLY_TOUCHING * skin) ** 2:
                pair = grid.touching[min(grid.touching_count, len(grid.touching) - 1)]
                grid.touching_count += 1
            else:
                pair = grid.apart[min(grid.apart_count, len(grid.apart) - 1)]
                grid.apart_count += 1
            pair.first, pair.second, pair.separation, pair.reach = first, second, separation, reach


@stage
def _pack(grains: Grains, pairs: Table[Pair], count: int, place: int) -> int:
    """Write pairs into batches from a place on, and return the next free place."""
    for index in range(count):
        pair = pairs[index]
        one, another = grains.slots[pair.first], grains.slots[pair.second]
        pair.first_curvature, pair.second_curvature = 1.0 / one.radius, 1.0 / another.radius
        pair.radius, pair.mass = (
            one.radius * another.radius / pair.reach,
            1.0 / (one.inverse_mass + another.inverse_mass),
        )
        pair.spring, pair.roll, pair.circle = ZERO, ZERO, 0.0
    for index in range(count, count + -count % WIDTH):
        pairs[index] = pairs[count - 1]
        pairs[index].reach = 0.0
    for index in range(0, count, WIDTH):
        batch, four = grains.batches[place], singles_of(pairs, index)
        batch.first, batch.second, batch.separation, batch.reach = four.first, four.second, four.separation, four.reach
        batch.radius, batch.mass, batch.circle = four.radius, four.mass, four.circle
        batch.spring, batch.roll = four.spring, four.roll
        batch.first_curvature, batch.second_curvature = four.first_curvature, four.second_curvature
        place += 1
    return place


@stage
def list_pairs(grains: Grains, grid: Grid) -> bool:
    """With no history. Returns whether there was room."""
    columns, room, place, fits = grid.columns, grains.room, 0, True
    for slab in range(grains.slab_count):
        grid.touching_count = grid.apart_count = 0
        for row in range(columns):
            column = slab * columns + row
            if grid.starts[column] == grid.starts[column + 1]:
                continue
            for ahead, aside in ((0, 0), (0, 1), (1, -1), (1, 0), (1, 1)):
                laps = (row + aside) // columns
                if laps == 0 or grid.period > 0.0:
                    _pair_columns(grains, grid, column, column + (ahead - laps) * columns + aside, laps * grid.period)
        end = place + (grid.touching_count + WIDTH - 1) // WIDTH + (grid.apart_count + WIDTH - 1) // WIDTH
        most = max(grid.touching_count, grid.apart_count) + WIDTH
        room.pairs, room.batches = max(room.pairs, most), max(room.batches, end)
        fits &= most <= len(grid.touching) and end <= len(grains.batches)
        if fits:
            grains.slabs[slab].first_apart = _pack(grains, grid.touching, grid.touching_count, place)
            _pack(grains, grid.apart, grid.apart_count, grains.slabs[slab].first_apart)
        grains.slabs[slab + 1].first_batch = place = end
    return fits


@inline
def _add_contact(contacts: Table[ObstacleContact], count: int, slot: int, obstacle: int, triangle: int) -> int:
    if count < len(contacts):
        contacts[count].slot, contacts[count].obstacle, contacts[count].triangle = slot, obstacle, triangle
    return count + 1


@stage
def list_wall_contacts(grains: Grains, grid: Grid) -> int:
    """Returns how many there are. If that is more than there is room for, the rest are not written."""
    count = 0
    for slab in range(grains.slab_count):
        for index in range(grains.slabs[slab].first_slot, grains.slabs[slab + 1].first_slot):
            slot = grains.slots[index]
            for number in range(0 if slot.inverse_mass == 0.0 else (WALLS - 2 if grid.period > 0.0 else WALLS)):
                wall = grains.obstacles[number]
                if distance_from_wall(wall, slot.origin, grains.spills)[0] < slot.radius + 0.5 * grains.skin:
                    count = _add_contact(grains.wall_contacts, count, index, number, 0)
        grains.slabs[slab + 1].first_wall_contact = count
    return count


@inline
def extent_of(obstacle: Obstacle) -> Vec3:
    """Half of its bounding box."""
    axes = obstacle.rotation
    return Mat3(absolute(axes.x), absolute(axes.y), absolute(axes.z)) @ obstacle.half_size


@stage
def _next_near(obstacle: Obstacle, point: Vec3, reach: float, leaf: int) -> tuple[int, int]:
    """The next part of an obstacle within reach of a point, or NONE; and from where to look for another."""
    if obstacle.kind != MESH:
        return 0 if leaf == 0 and distance_from(obstacle, 0, point, reach, True)[0] < reach else NONE, 1
    hierarchy, centre = (
        obstacle.shape.hierarchy,
        into(obstacle.rotation, point - obstacle.position) + obstacle.shape.position,
    )
    low, high = centre - Vec3(reach, reach, reach), centre + Vec3(reach, reach, reach)
    leaf = next_overlap(hierarchy, leaf, low, high)
    while leaf < len(hierarchy.nodes):
        if distance_from(obstacle, item_at(hierarchy, leaf), point, reach, True)[0] < reach:
            return item_at(hierarchy, leaf), leaf + 1
        leaf = next_overlap(hierarchy, leaf + 1, low, high)
    return NONE, leaf


@inline
def _list_slot(grains: Grains, number: int, index: int, margin: float, count: int) -> int:
    obstacle, slot = grains.obstacles[number], grains.slots[index]
    triangle, leaf = _next_near(obstacle, slot.origin, slot.radius + margin, 0)
    while triangle != NONE:
        count = _add_contact(grains.contacts, count, index, number, triangle)
        triangle, leaf = _next_near(obstacle, slot.origin, slot.radius + margin, leaf)
    return count


@stage
def list_obstacle_contacts(grains: Grains, grid: Grid) -> int:
    """As `list_wall_contacts`, for the other obstacles."""
    count, slabs, columns = 0, float(grains.slab_count), float(grid.columns)
    for number in range(WALLS, len(grains.obstacles)):
        obstacle = grains.obstacles[number]
        margin = (1.5 if obstacle.moves else 0.5) * grains.skin
        reach = extent_of(obstacle) + Vec3(1.0, 1.0, 1.0) * (grid.largest + margin)
        low, high = obstacle.position - reach, obstacle.position + reach
        west, east = (low.x - grid.west) / grid.slab_width + 1.0, (high.x - grid.west) / grid.slab_width + 2.0
        south, north = (low.y - grid.south) / grid.column_width, (high.y - grid.south) / grid.column_width + 1.0
        for slab in range(int(clamp(west, 0.0, slabs)), int(clamp(east, 0.0, slabs))):
            first = grid.starts[slab * grid.columns + int(clamp(south, 0.0, columns))]
            for index in range(first, grid.starts[slab * grid.columns + int(clamp(north, 0.0, columns))]):
                if low.z < grains.slots[index].origin.z < high.z and grains.slots[index].inverse_mass > 0.0:
                    count = _list_slot(grains, number, index, margin, count)
    return count


@stage
def mark_buried(obstacles: Table[Obstacle], centres: Table[Vec3], radii: Table[float], buried: Table[bool]) -> None:
    """Find the spheres that obstacles overlap."""
    for number in range(len(obstacles)):
        obstacle, extent = obstacles[number], extent_of(obstacles[number])
        for index in range(len(centres)):
            centre, radius = centres[index], radii[index]
            beyond = absolute(centre - obstacle.position) - extent
            if max(beyond.x, beyond.y, beyond.z) < radius:
                buried[index] |= _next_near(obstacle, centre, radius, 0)[0] != NONE
