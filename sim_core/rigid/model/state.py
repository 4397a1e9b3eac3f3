"""Everything that a step carries to the next, and the commands that steer it."""

from typing import Final

from sim_core.jit.structs import Struct, Table
from sim_core.maths.spatial import Spatial
from sim_core.maths.vectors import Vec3
from sim_core.rigid.model.ground import Ruts
from sim_core.rigid.model.shapes import Contacts

NEVER: Final = 2**62  # in place of a step


class JointMemory(Struct):
    """Efforts of the last step, in N m or N."""

    effort: float  # that the motor applied
    integral: float  # the part of it that the velocity loop has built up
    friction: float


class ImuState(Struct):
    step: int  # of the latest sample
    force: Vec3  # m/s^2, in the sensor's frame; the mean specific force over the period before it
    force_sum: Vec3  # m/s^2, over the steps since
    spin: Vec3  # rad/s; likewise, the mean angular velocity
    spin_sum: Vec3
    period: float  # s, that the means are over
    has_felt: bool  # a step


class Sample(Struct):
    due: int  # the step at which it is delivered
    stamp: int  # the step that it claims to be of
    source: int  # the step that it is of, which is an earlier one while the sensor is frozen
    bias: Vec3  # for a view, to be added when it is looked at


class SampleQueue(Struct):
    """A sensor's ring of samples: the last that it delivered, then those that wait."""

    slot: int  # of the one delivered
    waiting: int
    has_delivered: bool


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


class Fault(Struct):
    kind: int
    target: int  # a command, a sensor or a robot's number
    start: int  # step
    end: int  # the first step after it, or NEVER
    value: Vec3  # its size in x, or a vector
    second_value: Vec3  # a gyroscope's bias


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
    sample_queues: Table[SampleQueue]  # for each sensor
    samples: Table[Sample]
    sample_values: Table[float]
    sensor_memories: Table[float]  # what sensors gather between samples; no step's number, since the clock may be set
    delivery_step: int  # the last at which any sensor delivered


class Control(Struct):
    commands: Table[Command]  # one for each joint, then each thruster, then three for each kinematic base
    pushes: Table[Push]
    push_count: int
    wind: Vec3  # m/s
    faults: Table[Fault]
    fault_count: int
