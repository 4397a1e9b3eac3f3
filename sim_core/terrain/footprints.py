"""Makes one footprint of the patches of shapes that touch, so that the soil feels a body however it is cut up.

Each shape is sampled by itself. Where several of a compound reach one cell, the lowest takes the part that it covers,
the next what is left, and so on. Patches that then adjoin are linked into a footprint, which has one width, one
damper and one heap of spoil. A shape that stands alone is a footprint of one patch.
"""

import math

from sim_core.jit.kernel import inline, kernel
from sim_core.jit.stages import stage
from sim_core.jit.structs import Table
from sim_core.maths.vectors import ZERO, Vec3, clamp, dot, maximum, minimum, square
from sim_core.rigid.collision.solids import support
from sim_core.rigid.model.model import NONE
from sim_core.rigid.model.shapes import CYLINDER, SPHERE, Solid
from sim_core.terrain.columns import FLOOR_COSINE, WHOLE_CELL, count_bits, lie_of
from sim_core.terrain.data import Patch, Ruts, SoilData, SoilStep, Touch
from sim_core.terrain.patch import centre_of_volume, widen_grip
from sim_core.terrain.ruts import rut_left_by

FLUSH = 1e-7  # m; floors as near as this are level with each other
EVEN = 0.98  # the least of their area that touches of nearly one depth keep when they are levelled
ADJOINING = 1.5  # cells, between the touches of two patches
LEAST_CONVEX_FILL = 0.5 * math.sqrt(3.0)  # a triangle's area over that of the rectangle with the same second moments


@inline
def _lies_under(step: SoilStep, one: int, other: int) -> bool:
    """Of two touches of a cell. If they are level, the larger patch's does, so one inside it is hidden whole."""
    lower = step.touches.items[one].sinkage - step.touches.items[other].sinkage
    larger = step.patches[step.claims[one].patch].area > step.patches[step.claims[other].patch].area * (1.0 + FLUSH)
    return lower > FLUSH or (lower >= -FLUSH and larger)


@kernel
def _sort_by_cell(step: SoilStep, first_patch: int) -> None:
    """Chain each cell's touches, lowest first, by way of a hash table."""
    items, claims, heads, size = step.touches.items, step.claims, step.heads, 1
    while size < 2 * (step.touches.count - step.patches[first_patch].first):
        size *= 2
    for place in range(size):
        heads[place] = NONE
    for number in range(first_patch, step.patch_count):
        for index in range(step.patches[number].first, step.patches[number].end):
            place = items[index].cell * 0x9E3779B1 >> 16 & size - 1
            while heads[place] != NONE and items[heads[place]].cell != items[index].cell:
                place = place + 1 & size - 1
            claim, before, after = claims[index], NONE, heads[place]
            claim.patch = number
            while after != NONE and not _lies_under(step, index, after):
                before, after = after, claims[after].next
            claim.next, claim.is_lowest = after, before == NONE
            if before != NONE:
                claims[before].next = index
                continue
            heads[place] = index
            if after != NONE:
                claims[after].is_lowest = False


@inline
def _is_repeated(step: SoilStep, head: int, index: int) -> bool:
    """Whether a touch has its middle just where a lower one of its cell has."""
    items, claims, other = step.touches.items, step.claims, head
    place = step.patches[claims[index].patch].position + items[index].point
    while other != index:
        if square(step.patches[claims[other].patch].position + items[other].point - place) < FLUSH**2:
            return True
        other = claims[other].next
    return False


@kernel
def _hide_covered(step: SoilStep, head: int, room: float) -> None:
    """Take from each of a cell's touches the area that lower ones cover."""
    index, taken = head, 0
    while index != NONE:
        touch = step.touches.items[index]
        # One that completes the cell takes just the room that is left, which is finer than the points can tell.
        if touch.cover & taken != 0 and (taken == WHOLE_CELL or touch.cover | taken != WHOLE_CELL):
            touch.area *= count_bits(touch.cover & ~taken) / count_bits(touch.cover)
        elif touch.cover == 0 and _is_repeated(step, head, index):  # a sliver, which lies between the points
            touch.area = 0.0
        touch.area = min(touch.area, room)
        room, taken, index = max(room - touch.area, 0.0), taken | touch.cover, step.claims[index].next


@inline
def _common_depth(step: SoilStep, head: int, middle: Vec3) -> float:
    """The greatest sinkage of a cell's touches, each taken along its own slope to a point in the world."""
    index, deepest, depth = head, 0.0, 0.0
    while index != NONE:
        touch, patch = step.touches.items[index], step.patches[step.claims[index].patch]
        if touch.area > 0.0 and not patch.is_lug:
            slope = touch.normal * (1.0 / touch.normal.z) - patch.up * (1.0 / patch.up.z)
            deepest = max(deepest, touch.sinkage)
            depth = max(depth, touch.sinkage + dot(slope, middle - patch.position - touch.point))
        index = step.claims[index].next
    return clamp(depth, 0.5 * deepest, deepest)


@kernel
def _level_touches(ruts: Ruts, step: SoilStep, head: int) -> None:
    """Give a cell's touches one depth, and the areas at which they keep their volumes. Lugs stay as they are."""
    items, claims, index, area, volume, moment = step.touches.items, step.claims, head, 0.0, 0.0, ZERO
    of_rims = True
    while index != NONE:
        touch, patch = items[index], step.patches[claims[index].patch]
        if not patch.is_lug:
            of_rims &= patch.is_rim or touch.area == 0.0
            area, volume = area + touch.area, volume + touch.area * touch.sinkage
            moment += (patch.position + touch.point) * (touch.area * touch.sinkage)
        index = claims[index].next
    if volume == 0.0:
        return
    depth = _common_depth(step, head, moment * (1.0 / volume))
    index, rut = head, rut_left_by(items[head].deepest)
    while index != NONE:
        touch, patch = items[index], step.patches[claims[index].patch]
        if not patch.is_lug:
            touch.share = touch.area * touch.sinkage / volume
            touch.area, touch.sinkage = touch.share * volume / depth, depth
            touch.entry = 0.0 if touch.entry == 0.0 else depth - rut
            if of_rims and volume > EVEN * area * depth:  # a step that comes down on a cell does not cut it
                widen_grip(ruts, touch, volume / depth)
        index = claims[index].next


@kernel
def _drop_hidden(items: Table[Touch], patch: Patch, solid: Solid, cell: float) -> None:
    """Keep the touches that have any area left and reach the soil, and measure them again."""
    count, area, volume, moment = patch.first, 0.0, 0.0, ZERO
    low, high = Vec3(math.inf, math.inf, math.inf), Vec3(-math.inf, -math.inf, -math.inf)
    for index in range(patch.first, patch.end):
        touch = items[index]
        volume, moment = volume + touch.area * touch.sinkage, moment + touch.point * (touch.area * touch.sinkage)
        if touch.area > 1e-9 * cell * cell and touch.sinkage > rut_left_by(touch.deepest):
            area, low, high = area + touch.area, minimum(low, touch.point), maximum(high, touch.point)
            if count < index:
                items[count] = touch
            count += 1
    patch.end, patch.area, patch.volume, patch.low, patch.high = count, area, volume, low, high
    if volume > 0.0:
        patch.middle = centre_of_volume(solid, moment * (1.0 / volume))


@inline
def _adjoin(one: Patch, other: Patch, cell: float) -> bool:
    offset = other.position - one.position
    gap = maximum(other.low + offset - one.high, one.low - other.high - offset)
    return max(gap.x, gap.y) < ADJOINING * cell


@kernel
def _grow_footprint(medium: SoilData, leader: int, cell: float) -> None:
    """Link to a patch all that adjoin it, one through another, and the neighbours of these that press no floor."""
    step, member, last = medium.step, leader, leader
    patches, patches[leader].leader = step.patches, leader
    while member != NONE:
        patch = patches[member]
        neighbours = medium.parts[patch.shape].neighbours
        for index in range(len(neighbours)):
            number = step.patch_of[neighbours[index]]
            if number == NONE or patches[number].leader != NONE:
                continue
            if patches[number].end == patches[number].first or _adjoin(patch, patches[number], cell):
                patches[number].leader, patches[last].next, last = leader, number, number
        member = patch.next


@kernel
def _bound_footprint(patches: Table[Patch], leader: Patch, solids: Table[Solid]) -> None:
    """Widen the leader's size to take in the other shapes that press the soil."""
    own, low, high, member = solids[leader.shape], -leader.half_size, leader.half_size, leader.next
    x, y, z = own.rotation
    while member != NONE:
        patch = patches[member]
        if patch.end > patch.first:
            solid, start = solids[patch.shape], own.position
            least = Vec3(
                dot(support(solid, -x) - start, x),
                dot(support(solid, -y) - start, y),
                dot(support(solid, -z) - start, z),
            )
            most = Vec3(
                dot(support(solid, x) - start, x), dot(support(solid, y) - start, y), dot(support(solid, z) - start, z)
            )
            low, high = minimum(low, least), maximum(high, most)
        member = patch.next
    leader.half_size = (high - low) * 0.5


@stage
def unite_patches(medium: SoilData, solids: Table[Solid], first_patch: int, cell: float) -> None:
    """Make footprints of the patches from one on, which are those of a compound. The largest in each leads it."""
    step, patches = medium.step, medium.step.patches
    items, claims = step.touches.items, step.claims
    _sort_by_cell(step, first_patch)
    for number in range(first_patch, step.patch_count):
        is_rim = patches[number].is_rim
        for index in range(patches[number].first, patches[number].end):
            if claims[index].is_lowest and claims[index].next != NONE:
                _hide_covered(step, index, cell * cell)
                _level_touches(medium.ruts, step, index)
            elif claims[index].is_lowest and is_rim:
                widen_grip(medium.ruts, items[index], items[index].area)
    for number in range(first_patch, step.patch_count):
        _drop_hidden(items, patches[number], solids[patches[number].shape], cell)
        patches[number].leader = NONE
    while True:
        leader, largest = NONE, -1.0
        for number in range(first_patch, step.patch_count):
            if patches[number].leader == NONE and patches[number].area > largest * (1.0 + FLUSH):
                leader, largest = number, patches[number].area
        if leader == NONE:
            return
        _grow_footprint(medium, leader, cell)
        _bound_footprint(patches, patches[leader], solids)


@kernel
def footprint_spread(step: SoilStep, leader: Patch, cell: float) -> tuple[float, float, float]:
    """The area [m^2] that a footprint presses, and the sides [m] of the rectangle that has its second moments."""
    area = mean_x = mean_y = xx = xy = yy = 0.0
    member = leader.leader
    while member != NONE:
        patch = step.patches[member]
        offset, member = patch.position - leader.position, patch.next
        for index in range(patch.first, patch.end):
            touch = step.touches.items[index]
            x, y = offset.x + touch.point.x, offset.y + touch.point.y
            weight = touch.area * (1.0 if touch.sinkage > rut_left_by(touch.deepest) else 1e-9)
            area, mean_x, mean_y = area + weight, mean_x + weight * x, mean_y + weight * y
            xx, xy, yy = xx + weight * x * x, xy + weight * x * y, yy + weight * y * y
    mean_x, mean_y = mean_x / area, mean_y / area
    xx, xy, yy = xx / area - mean_x**2, xy / area - mean_x * mean_y, yy / area - mean_y**2
    mean, difference = 0.5 * (xx + yy), math.sqrt(0.25 * (xx - yy) ** 2 + xy * xy)
    return (
        area,
        math.sqrt(12.0 * max(mean - difference, 0.0) + cell * cell),
        math.sqrt(12.0 * max(mean + difference, 1e-18)),
    )


@inline
def footprint_extent(step: SoilStep, leader: Patch, way: Vec3) -> tuple[float, float]:
    """The least and the greatest place of its touches along a direction, from its leader's centre [m]."""
    items, member, first, last = step.touches.items, leader.leader, math.inf, -math.inf
    while member != NONE:
        patch = step.patches[member]
        offset, member = patch.position - leader.position, patch.next
        for index in range(patch.first, patch.end):
            place = dot(offset + items[index].point, way)
            first, last = min(first, place), max(last, place)
    return first, last


@inline
def footprint_width(step: SoilStep, leader: Patch, solid: Solid, area: float, cell: float) -> float:
    """Bekker's b, for a footprint of this area: a rectangle's smaller side, or a round patch's radius."""
    half, kind, axes = leader.half_size, solid.shape.kind, solid.rotation
    if leader.is_rim:
        return min(max(area / (2.0 * half.z), cell), 2.0 * half.z)
    area, width, length = footprint_spread(step, leader, cell)
    if leader.next != NONE:  # a ring or a frame is narrower than its spread
        width = max(width * min(area / (LEAST_CONVEX_FILL * width * length), 1.0), cell)
    if kind == SPHERE or (kind <= CYLINDER and lie_of(solid).level < FLOOR_COSINE):
        return min(width / math.sqrt(3.0), half.x, half.y)
    # The cells blur a patch's edges, but it is never wider than the solid.
    for axis, reach in ((axes.x, half.x), (axes.y, half.y), (axes.z, half.z)):
        if abs(axis.z) < FLOOR_COSINE:
            width = min(width, 2.0 * reach)
    return width
