"""What the ground did to the links of wheels and tracks over the last step, in the form that frames carry."""

from sim_core.assembly.world import Assembly
from sim_core.description.robot.wheels import treads_of
from sim_core.jit.kernel import inline, kernel
from sim_core.jit.structs import Table
from sim_core.maths.vectors import ZERO, Vec3, cross
from sim_core.rigid.dynamics.kinematics import put_vector, vector_at
from sim_core.rigid.model.model import NONE, Model
from sim_core.rigid.model.shapes import GROUND
from sim_core.rigid.model.state import State

# A link's load is five vectors in world axes, in N and N m.
SOIL_FORCE = 0
SOIL_TORQUE = 1  # about the link's origin
CONTACT_FORCE = 2
CONTACT_TORQUE = 3  # about the world's origin
CONTACT_SUPPORT = 4  # the part of the contact force that is not friction
LOAD_VALUES = 15


class WheelIndex:
    """Every robot's wheels, and where their links' loads are in a frame."""

    def __init__(self, assembly: Assembly) -> None:
        self.treads = {robot.name: treads_of(robot) for robot in assembly.world.robots}
        mounts = [
            assembly.robots[robot].links[link]
            for robot, treads in self.treads.items()
            for tread in treads
            for link in tread.links
        ]
        self.count = len(mounts)
        self.slots = Table.of(int, [NONE] * len(assembly.model.mounts))  # for each mount, its place among the loads
        self.slots.array[mounts] = range(self.count)


@inline
def _add(values: Table[float], load: int, part: int, vector: Vec3) -> None:
    put_vector(values, load + 3 * part, vector_at(values, load + 3 * part) + vector)


@kernel
def pack_wheel_loads(model: Model, state: State, slots: Table[int], values: Table[float], place: int) -> None:
    """Whatever is not the robot's own counts as ground, so a wheel on a rock or a ramp still has its load."""
    for mount in range(len(slots)):
        if slots[mount] != NONE:
            load = place + LOAD_VALUES * slots[mount]
            put_vector(values, load + 3 * SOIL_FORCE, state.soil_wrenches[mount].linear)
            put_vector(values, load + 3 * SOIL_TORQUE, state.soil_wrenches[mount].angular)
            for part in (CONTACT_FORCE, CONTACT_TORQUE, CONTACT_SUPPORT):
                put_vector(values, load + 3 * part, ZERO)
    for index in range(state.contacts.count):
        contact = state.contacts.items[index]
        if contact.second != GROUND and model.shapes[contact.first].owner == model.shapes[contact.second].owner:
            continue
        for shape, sign in ((contact.first, 1.0), (contact.second, -1.0)):
            if shape != GROUND and slots[model.shapes[shape].mount] != NONE:
                load, rate = place + LOAD_VALUES * slots[model.shapes[shape].mount], sign / model.timestep
                support = contact.normal * (contact.normal_impulse * rate)
                force = support + contact.friction_impulse * rate
                _add(values, load, CONTACT_FORCE, force)
                _add(values, load, CONTACT_TORQUE, cross(contact.point, force) + contact.torque_impulse * rate)
                _add(values, load, CONTACT_SUPPORT, support)
