"""The one seam between bodies and the ground: every kind of terrain answers with contacts or with loads."""

from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage
from sim_core.maths.spatial import NO_IMPEDANCE, moved_force
from sim_core.rigid.collision.ground import collide_ground
from sim_core.rigid.collision.relief import in_pit, may_touch
from sim_core.rigid.dynamics.inertia import add_impedance
from sim_core.rigid.dynamics.kinematics import is_asleep
from sim_core.rigid.forces.applied import record_wrench
from sim_core.rigid.model.ground import BEKKER, CLIFF_SLOPE, NO_GROUND, RIGID, Ground
from sim_core.rigid.model.model import NONE, Model
from sim_core.rigid.model.shapes import GROUND, Contacts
from sim_core.rigid.model.state import State
from sim_core.rigid.model.workspace import OK, TILES_FULL, Workspace
from sim_core.terrain.soil import press_soil

KERB_EDGE = 1e-4  # m
SPARE_TILES = 64  # for the heaps that follow a step, when it is too late to make room


@stage
def _bear_grains(model: Model, work: Workspace) -> None:
    for index in range(len(work.grain_loads)):
        shape, load, centre = model.shapes[index], work.grain_loads[index], work.solids[index].position
        record_wrench(model, work, work.soil_wrenches, shape.mount, load.force, centre)
        if shape.tree != NONE:
            work.loads[shape.body].force += moved_force(
                load.force, centre - work.kinematics.bodies[shape.body].reference
            )
        if shape.tree != NONE and shape.belt != NONE:
            sprocket = work.loads[model.dofs[shape.belt].body]
            add_impedance(sprocket, NO_IMPEDANCE)
            sprocket.extra.belt_force += load.belt_force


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


@stage
def meet_ground(model: Model, state: State, work: Workspace) -> int:
    ground = model.ground
    if ground.kind == NO_GROUND:
        return OK
    if model.has_grains:
        _bear_grains(model, work)
    ruts = state.ruts
    if ruts.tile_count + SPARE_TILES > len(ruts.tiles) < len(ruts.directory):
        return TILES_FULL
    for shape in range(len(model.shapes)):
        tree = model.shapes[shape].tree
        if tree == NONE or is_asleep(state, tree) or not may_touch(ground.relief, work.solids[shape], ruts.highest):
            continue
        low, high, first = work.solids[shape].low, work.solids[shape].high, work.contacts.count
        if model.has_grains and in_pit(ground, low.x, low.y) and in_pit(ground, high.x, high.y):
            continue
        status = press_soil(model, state, shape, work) if ground.kind >= BEKKER else OK
        if status == OK and (ground.kind == RIGID or ground.relief.has_cliffs):
            status = collide_ground(ground.relief, shape, 0.0 if ground.kind == RIGID else CLIFF_SLOPE, work)
        if status != OK:
            return status
        if model.has_grains:
            _open_pit(ground, work.contacts, first)
    return OK
