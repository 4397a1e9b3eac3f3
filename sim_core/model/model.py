"""Everything about a world that stays the same while it runs."""

from typing import Final

from sim_core.maths.structs import Struct, Table
from sim_core.maths.vectors import Mat3, Vec3
from sim_core.model.ground import Ground
from sim_core.model.shapes import Shape

WORLD: Final = 0  # the body that carries everything static
NONE: Final = -1  # in place of an index

FREE: Final = 1
REVOLUTE: Final = 2
PRISMATIC: Final = 3


class Body(Struct):
    """Links that fixed joints make one. Parents come before children, and a subtree's bodies stand together.

    A free body's frame is its principal axes at its centre of mass, least moment first. Its coordinates are that point
    and a quaternion, and its velocities are linear then angular, in the world frame.
    Any other body turns about, or slides along, its own z axis.
    """

    parent: int
    tree: int
    joint_kind: int
    coordinate: int  # first index into the positions
    first_freedom: int  # first index into the velocities
    last_freedom: int  # NONE for the world
    position: Vec3  # m, in the parent's frame with the joint at zero
    rotation: Mat3  # likewise
    mass: float  # kg
    centre: Vec3  # m, of mass, in the body's frame
    inertia: Mat3  # kg m^2, about the centre, in the body's axes


class Freedom(Struct):
    """A degree of freedom."""

    body: int
    parent: int  # the next freedom towards the world, or NONE
    joint: int  # NONE for a free body's
    descendants: int  # how many freedoms hang from this one; they follow it directly
    damping: float  # N s/m or N m s/rad


class Tree(Struct):
    """A child of the world with all that hangs from it."""

    first_body: int
    end_body: int
    first_freedom: int
    end_freedom: int


class Joint(Struct):
    """A joint with one degree of freedom. Units are those of a hinge; for a slider read m for rad and N for N m."""

    freedom: int
    coordinate: int
    lower: float  # rad
    upper: float  # rad
    friction: float  # N m
    effort_limit: float  # N m
    velocity_limit: float  # rad/s
    stiffness: float  # N m/rad, of its stops, its friction before it slips, and its mimic
    kp: float  # N m/rad
    kd: float  # N m s/rad
    planned: bool  # whether the motor plans its approach to a position, or is a plain PD law
    leader: int  # the joint that this one mimics, or NONE
    multiplier: float
    offset: float  # rad


class Mount(Struct):
    """A frame fixed in a body: a link, an object or a sensor."""

    body: int
    position: Vec3  # m, in the body's frame
    rotation: Mat3


class Imu(Struct):
    mount: Mount
    samples_per_step: float
    stream: int  # names its noise
    accelerometer_noise: float  # m/s^2, standard deviation
    gyroscope_noise: float  # rad/s


class Lidar(Struct):
    mount: Mount
    samples_per_step: float
    stream: int  # names its noise
    first_angle: float  # rad
    angle_step: float  # rad
    elevation: float  # rad
    min_range: float  # m
    max_range: float  # m
    noise: float  # m, standard deviation


class Model(Struct):
    timestep: float  # s
    gravity: Vec3  # m/s^2
    contact_stiffness: float  # N/m
    bodies: Table[Body]
    freedoms: Table[Freedom]
    trees: Table[Tree]
    joints: Table[Joint]  # robot by robot, in file order
    shapes: Table[Shape]
    mounts: Table[Mount]  # every link, robot by robot, then every object
    ground: Ground
    imus: Table[Imu]
    lidars: Table[Lidar]
