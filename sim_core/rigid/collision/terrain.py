"""Which shapes meet the ground by contacts: all on rigid ground, those on cliffs in soil, and none over a pit."""

from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage
from sim_core.rigid.collision.ground import collide_ground
from sim_core.rigid.collision.relief import in_pit, may_touch
from sim_core.rigid.dynamics.kinematics import is_asleep
from sim_core.rigid.model.ground import CLIFF_SLOPE, RIGID, Ground
from sim_core.rigid.model.model import NONE, Model
from sim_core.rigid.model.shapes import GROUND, Contacts, Solid
from sim_core.rigid.model.state import State
from sim_core.rigid.model.workspace import OK, Workspace

KERB_EDGE = 1e-4  # m


@inline
def _open_pit(ground: Ground, contacts: Contacts, first: int) -> None:
    """Drop the contacts, from one on, that lie over a bed of grains."""
    count = first
    for index in range(first, contacts.count):
        if not in_pit(ground, contacts.items[index].point.x, contacts.items[index].point.y):
            contacts.items[count] = contacts.items[index]
            count += 1
    for index in range(first, count):
        contacts.items[index].siblings = count - first
    contacts.count = count


@stage
def drop_contacts_outside_pit(model: Model, contacts: Contacts) -> None:
    """Drop the contacts with a pit's lining that lie outside it, where the ground itself answers."""
    low, high, count = model.ground.pit_low, model.ground.pit_high, 0
    for index in range(contacts.count):
        contact = contacts.items[index]
        lined = contact.second != GROUND and (
            model.shapes[contact.first].lines_pit or model.shapes[contact.second].lines_pit
        )
        x, y, reach = contact.point.x, contact.point.y, abs(contact.distance) + KERB_EDGE
        if not lined or (low.x - reach < x < high.x + reach and low.y - reach < y < high.y + reach):
            contacts.items[count] = contact
            count += 1
    contacts.count = count


@inline
def is_near_ground(model: Model, state: State, solid: Solid, above: float) -> bool:
    """Whether a shape is awake, and may come within a distance above the ground outside its pit."""
    ground, tree = model.ground, solid.shape.tree
    if tree == NONE or is_asleep(state, tree) or not may_touch(ground.relief, solid, above):
        return False
    return not (
        ground.has_pit and in_pit(ground, solid.low.x, solid.low.y) and in_pit(ground, solid.high.x, solid.high.y)
    )


@stage
def collide_terrain(model: Model, state: State, work: Workspace) -> int:
    ground = model.ground
    for shape in range(len(model.shapes) if ground.kind == RIGID or ground.relief.has_cliffs else 0):
        if is_near_ground(model, state, work.solids[shape], 0.0):
            first = work.contacts.count
            status = collide_ground(ground.relief, shape, 0.0 if ground.kind == RIGID else CLIFF_SLOPE, work)
            if status != OK:
                return status
            if ground.has_pit:
                _open_pit(ground, work.contacts, first)
    return OK
