"""The broad phase: a list of the pairs of shapes that are near, made anew only when a shape has moved far."""

from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage
from sim_core.jit.structs import Table
from sim_core.maths.vectors import Vec3
from sim_core.rigid.collision.hierarchy import build_hierarchy, item_at, next_overlap
from sim_core.rigid.model.model import NONE, Model
from sim_core.rigid.model.shapes import Shape, Solid
from sim_core.rigid.model.workspace import OK, PAIRS_FULL, Broad

PADDING_STEPS = 40.0  # a box is padded by this many steps of its solid's motion
PADDING_SHARE = 0.2  # and by this share of the solid's least size


@inline
def _may_collide(model: Model, a: Shape, b: Shape) -> bool:
    if a.body == b.body or (a.tree == NONE and b.tree == NONE):
        return False
    if a.owner != b.owner:
        return True
    if not a.self_collision or a.neighbour == b.body or b.neighbour == a.body:  # links overlap where they are joined
        return False
    key = max(a.mount, b.mount) * len(model.mounts) + min(a.mount, b.mount)
    for index in range(len(model.exclusions)):  # noqa: SIM110
        if model.exclusions[index] == key:
            return False
    return True


@inline
def _has_strayed(solids: Table[Solid], broad: Broad) -> bool:
    for index in range(len(solids)):
        box = broad.hierarchy.boxes[index]
        below, above = solids[index].low - box.low, box.high - solids[index].high
        if min(below.x, below.y, below.z, above.x, above.y, above.z) < 0.0:
            return True
    return False


@stage
def update_pairs(model: Model, solids: Table[Solid], broad: Broad) -> int:
    if not (broad.stale or _has_strayed(solids, broad)):
        return OK
    hierarchy, pairs = broad.hierarchy, broad.pairs
    for index in range(len(solids)):
        solid, (x, y, z) = solids[index], solids[index].shape.half_size
        padding = Vec3(1.0, 1.0, 1.0) * (PADDING_STEPS * solid.margin + PADDING_SHARE * 2.0 * min(x, y, z))
        hierarchy.boxes[index].low, hierarchy.boxes[index].high = solid.low - padding, solid.high + padding
    build_hierarchy(hierarchy)
    broad.pair_count, broad.stale = 0, True
    for first in range(len(solids)):
        box, start = hierarchy.boxes[first], broad.pair_count
        leaf = next_overlap(hierarchy, 0, box.low, box.high)
        while leaf < len(hierarchy.nodes):
            second = item_at(hierarchy, leaf)
            if second < first and _may_collide(model, model.shapes[first], model.shapes[second]):
                if broad.pair_count == len(pairs):
                    return PAIRS_FULL
                place = broad.pair_count  # kept in order, so that results do not depend on when the list was made
                while place > start and pairs[place - 1].second > second:
                    pairs[place] = pairs[place - 1]
                    place -= 1
                pairs[place].first, pairs[place].second = first, second
                broad.pair_count += 1
            leaf = next_overlap(hierarchy, leaf + 1, box.low, box.high)
    broad.stale = False
    return OK
