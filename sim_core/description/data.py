"""Validated plain data: what the readers produce and the model is built from.

Units are SI, angles are radians, and a transform is a 4 x 4 homogeneous matrix.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Triple = tuple[float, float, float]
Colour = tuple[float, float, float, float]  # red, green, blue and alpha, each 0 to 1


@dataclass(frozen=True)
class Note:
    """Something that a reader changed, chose or passed over."""

    kind: Literal["repaired", "assumed", "ignored", "missing"]
    text: str


@dataclass(frozen=True, eq=False)
class Geometry:
    """A shape placed in its link or object. Cylinders and capsules lie along their z axis."""

    kind: Literal["box", "sphere", "cylinder", "capsule", "mesh"]
    origin: Floats  # the shape in its owner's frame
    size: Triple = (0.0, 0.0, 0.0)  # box: full side lengths
    radius: float = 0.0  # sphere, cylinder, capsule
    length: float = 0.0  # cylinder; capsule, between the centres of its ends
    file: Path | None = None  # mesh
    scale: Triple = (1.0, 1.0, 1.0)  # mesh
    hull: Floats | None = None  # collision mesh: (n, 3) corners of its convex hull, scaled, in metres
    colour: Colour | None = None


@dataclass(frozen=True, eq=False)
class Inertial:
    mass: float
    centre: Floats  # (3,) in the owner's frame
    tensor: Floats  # (3, 3) about the centre, in the owner's axes


@dataclass(frozen=True, eq=False)
class Link:
    name: str
    inertial: Inertial  # all zero for a link without one
    collisions: tuple[Geometry, ...] = ()
    visuals: tuple[Geometry, ...] = ()
    friction: float = 1.0


@dataclass(frozen=True)
class Mimic:
    """position = multiplier * the leader's position + offset."""

    leader: str
    multiplier: float = 1.0
    offset: float = 0.0


@dataclass(frozen=True, eq=False)
class Joint:
    name: str
    kind: Literal["fixed", "revolute", "continuous", "prismatic"]
    parent: str
    child: str
    origin: Floats  # the child in the parent's frame at position zero
    axis: Floats  # (3,) unit vector in the child's frame
    lower: float = -np.inf
    upper: float = np.inf
    effort_limit: float = 0.0  # positive and finite for every moving joint
    velocity_limit: float = np.inf
    damping: float = 0.0
    friction: float = 0.0
    kp: float | None = None  # None: sized from the effort limit
    kd: float | None = None
    mimic: Mimic | None = None


@dataclass(frozen=True)
class Wheel:
    joint: str
    radius: float
    direction: float  # +1 if a positive joint velocity rolls the robot along its +x, otherwise -1


@dataclass(frozen=True)
class DifferentialDrive:
    left: tuple[Wheel, ...]
    right: tuple[Wheel, ...]
    separation: float  # between the sides, after any multiplier


@dataclass(frozen=True, eq=False)
class Sensor:
    name: str
    link: str
    origin: Floats  # the sensor in its link's frame
    rate: float  # Hz, at most the step rate


@dataclass(frozen=True, eq=False)
class Imu(Sensor):
    accelerometer_noise: float = 0.0  # standard deviation of one sample, m/s^2
    gyroscope_noise: float = 0.0  # rad/s


@dataclass(frozen=True, eq=False)
class Lidar(Sensor):
    samples: int = 720
    first_angle: float = -np.pi  # about the sensor's z axis, from its x axis
    angle_step: float = np.pi / 360
    elevation: float = 0.0
    min_range: float = 0.1
    max_range: float = 100.0
    noise: float = 0.0  # standard deviation of a range, m


@dataclass(frozen=True, eq=False)
class Robot:
    name: str
    urdf: str  # the expanded description, as `robot_description` carries it
    root: str
    links: tuple[Link, ...]  # in file order
    joints: tuple[Joint, ...]  # in file order, fixed ones included
    position: tuple[float, ...] = (0.0, 0.0)  # two numbers: set down on the ground
    rotation: Floats = field(default_factory=lambda: np.eye(3))
    fixed_base: bool = False
    self_collision: bool = False
    drive: DifferentialDrive | None = None
    sensors: tuple[Imu | Lidar, ...] = ()
    notes: tuple[Note, ...] = ()


@dataclass(frozen=True, eq=False)
class Object:
    name: str
    geometry: Geometry
    inertial: Inertial | None  # None: static
    position: tuple[float, ...] = (0.0, 0.0)  # two numbers: set down on the ground
    rotation: Floats = field(default_factory=lambda: np.eye(3))
    friction: float = 1.0
    linear_velocity: Triple = (0.0, 0.0, 0.0)  # of the object's origin, in the world frame
    angular_velocity: Triple = (0.0, 0.0, 0.0)


@dataclass(frozen=True)
class Soil:
    n: float  # sinkage exponent
    kc: float  # N/m^(n+1)
    kphi: float  # N/m^(n+2)
    cohesion: float  # Pa
    friction_angle: float
    shear_modulus: float  # Janosi and Hanamoto's K, m
    density: float  # kg/m^3


@dataclass(frozen=True, eq=False)
class Terrain:
    size: tuple[float, float]  # along x and y, centred on the origin
    heights: Floats  # (rows, columns) of at least 2 x 2, slope included; [0, 0] is the corner at least x and y,
    # rows advance along +y, columns along +x, and the outermost lie on the terrain's edges
    friction: float = 0.8
    soil: Soil | None = None  # None: rigid
    cell: float = 0.02


@dataclass(frozen=True, eq=False)
class World:
    name: str
    timestep: float = 0.001
    seed: int = 0
    gravity: Triple = (0.0, 0.0, -9.81)
    contact_stiffness: float = 1e8  # N/m at each contact point
    terrain: Terrain | None = None
    robots: tuple[Robot, ...] = ()
    objects: tuple[Object, ...] = ()
    notes: tuple[Note, ...] = ()  # about the world itself; each robot has its own
