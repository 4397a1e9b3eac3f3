"""A step's contact forces, in the form that frames carry: a row for each point of contact and each link in soil."""

from typing import Final

from sim_core.dynamics.kinematics import put_vector
from sim_core.maths.kernel import inline, kernel
from sim_core.maths.structs import Table
from sim_core.maths.vectors import Vec3, square
from sim_core.model.model import NONE, Model
from sim_core.model.shapes import GROUND
from sim_core.model.state import State

MOST_ROWS: Final = 256

# In a row
MOUNT: Final = 0  # that the force acts on
OTHER: Final = 1  # the mount that exerts it, GROUND or SOIL
FORCE: Final = 2  # N
POINT: Final = 5  # m; for soil, the torque about the mount's origin instead
ROW: Final = 8

SOIL: Final = -2
CONTACT_VALUES: Final = 1 + MOST_ROWS * ROW  # the first is the number of rows that there would be with no limit


@inline
def _add_row(values: Table[float], start: int, mount: int, other: int, force: Vec3, point: Vec3) -> None:
    if square(force) == 0.0:
        return
    if values[start] < MOST_ROWS:
        row = start + 1 + ROW * int(values[start])
        values[row + MOUNT], values[row + OTHER] = mount, other
        put_vector(values, row + FORCE, force)
        put_vector(values, row + POINT, point)
    values[start] += 1.0


@inline
def _is_robots(model: Model, body: int) -> bool:
    tree = model.bodies[body].tree
    return tree != NONE and not model.trees[tree].may_sleep


@kernel
def pack_contacts(model: Model, state: State, values: Table[float], start: int) -> int:
    """Robots come first, so that a heap of objects cannot crowd them out. Returns the end."""
    values[start] = 0.0
    for of_robots in (True, False):
        for mount in range(len(model.mounts)):
            if _is_robots(model, model.mounts[mount].body) == of_robots:
                soil = state.soil_wrenches[mount]
                _add_row(values, start, mount, SOIL, soil.linear, soil.angular)
        for index in range(state.contacts.count):
            contact = state.contacts.items[index]
            own, other, sign = contact.first, contact.second, 1.0
            if other != GROUND and (model.shapes[own].tree == NONE or _is_robots(model, model.shapes[other].body)):
                own, other, sign = other, own, -1.0
            if _is_robots(model, model.shapes[own].body) == of_robots:
                force = (contact.normal * contact.normal_impulse + contact.friction_impulse) * (sign / model.timestep)
                other = GROUND if other == GROUND else model.shapes[other].mount
                _add_row(values, start, model.shapes[own].mount, other, force, contact.point)
    return start + 1 + ROW * min(int(values[start]), MOST_ROWS)
