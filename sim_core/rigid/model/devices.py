"""Things that are attached to bodies."""

from typing import Final

from sim_core.jit.structs import Struct, Table
from sim_core.maths.vectors import Mat3, Vec3

# In place of a mount's mark
OWN: Final = -1
TERRAIN: Final = 0


class Mount(Struct):
    """A frame fixed in a body: a link, an object, a sensor or one end of a loop."""

    body: int
    position: Vec3  # m, in the body's frame
    rotation: Mat3


class Member(Struct):
    link: int  # into the model's mounts
    mass: float  # kg
    centre: Vec3  # m, of mass, in the link's frame
    inertia: Mat3  # kg m^2, about the centre, in the link's axes


class Gauge(Struct):
    """The links whose forces a sensor feels."""

    is_bumper: bool
    members: Table[Member]
    marks: Table[int]  # for each mount, OWN if it is a member, and otherwise a positive number made from its name
    threshold: float  # N, the load over which a bumper is touched


class Loop(Struct):
    """Holds two frames together."""

    first: Mount
    second: Mount
    first_link: int  # into the model's mounts
    second_link: int
    tree: int  # that answers for it
    holds_axis: bool  # z
    holds_turn: bool  # about z
    gain: float  # kg, and kg m^2


class DelayLine(Struct):
    """The way from a joint's command to its motor, where that has a delay or a rate limit."""

    joint: int
    delay: int  # steps
    queue: int  # where its delay + 1 waiting commands start
    rate_limit: float  # of the commanded quantity, per second


class KinematicBase(Struct):
    """A kinematic robot's base."""

    link: int
    tree: int
    command: int  # the first of three, whose velocities are forwards, leftwards and about the vertical
    reach: float  # m, from the link's origin to where the ground's slope is felt
    height: float  # m, of that origin over the ground
