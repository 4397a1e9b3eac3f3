"""Everything that a step carries to the next, and the commands that steer it."""

from typing import Final

from sim_core.maths.rotations import Quaternion
from sim_core.maths.spatial import Spatial
from sim_core.maths.structs import Struct, Table
from sim_core.maths.vectors import Vec3
from sim_core.model.ground import Ruts
from sim_core.model.shapes import Contacts

NEVER: Final = 2**62  # in place of a step


class JointMemory(Struct):
    """Efforts of the last step, in N m or N."""

    effort: float  # that the motor applied
    integral: float  # the part of it that the velocity loop has built up
    friction: float


class ImuState(Struct):
    step: int  # of the latest sample
    orientation: Quaternion  # against the world
    angular_velocity: Vec3  # rad/s, in the sensor's frame
    linear_acceleration: Vec3  # m/s^2, in the sensor's frame; specific force
    force_sum: Vec3  # m/s^2, of the specific force over the steps since


class Command(Struct):
    """What one joint's motor is asked for. The terms add up; with none the joint is free."""

    holds_position: bool
    holds_velocity: bool
    holds_voltage: bool  # in place of every other term
    position: float  # rad or m
    velocity: float  # rad/s or m/s
    effort: float  # N m or N
    acceleration: float  # rad/s^2 or m/s^2, for inverse-dynamics control
    voltage: float  # V
    expires: int  # the step from which the velocity counts as zero, or NEVER


class Push(Struct):
    """A wrench that the user applies."""

    link: int  # into the model's mounts
    position: Vec3  # m, in the link's frame
    force: Vec3  # N, in the world frame
    torque: Vec3  # N m, likewise
    expires: int  # a step, or NEVER


class Rest(Struct):
    """How near a tree is to sleep."""

    still_steps: int
    group: int  # the trees that fell asleep together share one number; zero while awake


class State(Struct):
    step: int
    positions: Table[float]  # m, rad and quaternions; see Body
    velocities: Table[float]  # m/s and rad/s
    accelerations: Table[float]  # over the last step
    joints: Table[JointMemory]
    queues: Table[Command]  # delayed commands
    slewed: Table[Command]  # for each channel, the command after its rate limit
    thrusts: Table[float]  # N
    rests: Table[Rest]  # for each tree
    soil_wrenches: Table[Spatial]  # on each mount over the last step, about its origin, in world axes
    other_wrenches: Table[Spatial]  # likewise, of all else but gravity and contacts
    contacts: Contacts  # of the last step
    ruts: Ruts
    imus: Table[ImuState]
    scan_steps: Table[int]  # when each lidar last sampled; its rays are cast only if someone reads them
    scan_positions: Table[float]  # (lidars, positions); where everything was then


class Control(Struct):
    commands: Table[Command]  # one for each joint, then each thruster, then three for each glider
    pushes: Table[Push]
    push_count: int
    wind: Vec3  # m/s
