"""Finds the contacts between shapes."""

from sim_core.collision.distance import separation
from sim_core.collision.manifold import add_manifold, emit_contacts
from sim_core.maths.kernel import inline
from sim_core.maths.linking import stage
from sim_core.maths.structs import Table
from sim_core.maths.vectors import norm
from sim_core.model.model import WORLD, Model
from sim_core.model.shapes import Solid
from sim_core.model.workspace import CONTACTS_FULL, OK, Workspace


@inline
def _sort_by_least_x(solids: Table[Solid], order: Table[int]) -> None:
    """An insertion sort, since the order hardly changes. Ties go by index, so the result has no history in it."""
    for place in range(1, len(order)):
        shape = order[place]
        while place > 0 and (solids[order[place - 1]].low.x, order[place - 1]) > (solids[shape].low.x, shape):
            order[place] = order[place - 1]
            place -= 1
        order[place] = shape


@inline
def _may_collide(model: Model, a: Solid, b: Solid) -> bool:
    first, second = a.shape, b.shape
    if first.body == second.body or (first.owner == second.owner and not first.self_collision):
        return False
    if a.low.y > b.high.y or b.low.y > a.high.y or a.low.z > b.high.z or b.low.z > a.high.z:
        return False
    # Links that share a joint usually overlap there. A fixed base's links belong to the world, but keep their owner.
    jointed = model.bodies[first.body].parent == second.body or model.bodies[second.body].parent == first.body
    return not (jointed and first.owner == second.owner)


@stage
def collide_shapes(model: Model, work: Workspace) -> int:
    """Sweep along x for boxes that overlap, then find each such pair's contacts."""
    solids, order, narrow = work.solids, work.sweep, work.narrow
    _sort_by_least_x(solids, order)
    for place in range(len(order)):
        for later in range(place + 1, len(order)):
            if solids[order[later]].low.x > solids[order[place]].high.x:
                break
            first, second = max(order[place], order[later]), min(order[place], order[later])
            if solids[first].shape.body == WORLD:
                first, second = second, first
            a, b = solids[first], solids[second]
            if not _may_collide(model, a, b):
                continue
            margin = a.margin + b.margin
            nearest = separation(a, b, margin, narrow)
            if nearest.distance <= margin:
                narrow.candidate_count = 0
                add_manifold(a, b, nearest, margin, narrow)
                if emit_contacts(narrow, first, second, norm(a.shape.half_size), work.contacts) != OK:
                    return CONTACTS_FULL
    return OK
