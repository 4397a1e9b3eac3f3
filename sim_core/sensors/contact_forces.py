"""A step's contact forces, in the form that frames carry: a row for each point of contact and each link in soil."""

from dataclasses import dataclass
from typing import Final

import numpy as np
from numpy.typing import NDArray

from sim_core.description.data import Floats
from sim_core.jit.kernel import inline, kernel
from sim_core.jit.structs import Table
from sim_core.maths.vectors import Vec3, square
from sim_core.rigid.dynamics.kinematics import put_vector
from sim_core.rigid.model.model import NONE, Model
from sim_core.rigid.model.shapes import GROUND
from sim_core.rigid.model.state import State
from sim_core.terrain.view import Terrain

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


LEAST_RISE = 0.5  # the sine of the shallowest line of action that is followed to the ground


@dataclass(frozen=True, eq=False)
class ContactForces:
    """A row for each point of rigid contact, and for each link or object that soil or grains push."""

    points: Floats  # m, (n, 3), in the world frame; for soil, on the resultant's line of action
    forces: Floats  # N, (n, 3), likewise; on a robot if either party is one, and otherwise on one that moves
    of_soil: NDArray[np.bool_]
    mounts: NDArray[np.int64]  # that they act on, as `Frame.pose` numbers them
    others: NDArray[np.int64]  # that exert them; negative for the terrain
    omitted: int  # rows for which there was no room


def unpack_contacts(values: Floats, origins: Floats, terrain: Terrain | None) -> ContactForces:
    count = min(int(values[0]), MOST_ROWS)
    rows = values[1:][: count * ROW].reshape(count, ROW)
    mounts, others = rows[:, MOUNT].astype(np.int64), rows[:, OTHER].astype(np.int64)
    points, forces = (rows[:, start : start + 3].copy() for start in (POINT, FORCE))
    if (of_soil := others == SOIL).any() and terrain is not None:
        sizes = np.linalg.norm(forces[of_soil], axis=1, keepdims=True)
        along = forces[of_soil] / sizes
        nearest = origins[mounts[of_soil]] + np.cross(along, points[of_soil] / sizes)
        drop = np.nan_to_num(nearest[:, 2] - terrain.undisturbed_height(nearest[:, 0], nearest[:, 1]))
        steep = (along[:, 2] > LEAST_RISE) & (drop > 0.0)
        points[of_soil] = nearest - along * (steep * drop / np.maximum(along[:, 2], LEAST_RISE))[:, None]
    return ContactForces(points, forces, of_soil, mounts, others, int(values[0]) - count)
