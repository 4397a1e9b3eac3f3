"""Validated plain data: what the readers produce and the model is built from.

Units are SI, angles are radians, and a transform is a 4 x 4 homogeneous matrix.
"""

import math
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from .board_data import Board
from .control_data import DriveTopics, RosControl
from .drive_data import Drive, Track
from .fault_data import Fault
from .grain_data import Clump as Clump
from .grain_data import Grains
from .location import AIR_PRESSURES, EARTH_FIELD, Location
from .weather import Weather

Floats = NDArray[np.float64]
Triple = tuple[float, float, float]
Colour = tuple[float, float, float, float]  # red, green, blue and alpha, each 0 to 1


@dataclass(frozen=True)
class Note:
    """Something that a reader changed, chose or passed over."""

    kind: Literal["repaired", "assumed", "ignored", "missing"]
    text: str


@dataclass(frozen=True)
class Grousers:
    """Thin blades across a wheel's rim, which only soil feels."""

    count: int
    height: float  # m, beyond the rim


@dataclass(frozen=True, eq=False)
class Geometry:
    """A shape placed in its link or object. Cylinders, capsules and cones lie along their z axis."""

    kind: Literal["box", "sphere", "cylinder", "capsule", "cone", "ellipsoid", "mesh"]
    origin: Floats  # the shape in its owner's frame
    size: Triple = (0.0, 0.0, 0.0)  # box: full side lengths; ellipsoid: diameters
    radius: float = 0.0  # sphere, cylinder, capsule, cone
    length: float = 0.0  # cylinder; capsule, between the centres of its ends; cone, whose tip is at z = length / 2
    file: Path | None = None  # mesh
    scale: Triple = (1.0, 1.0, 1.0)  # mesh
    hull: Floats | None = None  # collision mesh: (n, 3) corners of its convex hull, scaled, in metres
    colour: Colour | None = None
    texture: Path | None = None  # an image for each face of a box, or for a mesh in place of its own
    parts: tuple[Floats, ...] = ()  # concave mesh that moves: the corners of each convex piece, in place of the hull
    triangles: Floats | None = None  # concave static mesh: (n, 3, 3), anticlockwise from outside, in place of the hull
    members: tuple[int, ...] = ()  # of `triangles` that are many things, such as rocks: the first triangle of each
    grousers: Grousers | None = None  # cylinder, whose radius is the rim's; or any shape that a track runs round
    reflectivity: float | None = None  # in place of its owner's material's


@dataclass(frozen=True)
class Material:
    """A contact takes the lower of two frictions, and the higher of each other value."""

    friction: float = 1.0
    kinetic_friction: float | None = None  # once sliding, for penalty contact; None: the same
    cross_friction: float | None = None  # across `friction_direction`; None: alike in all directions
    friction_direction: Triple = (1.0, 0.0, 0.0)  # unit vector
    direction_link: str | None = None  # of the same robot, whose axes the direction is in; None: the owner's own
    restitution: float = 0.0
    rolling_friction: float = 0.0  # m: the greatest torque over the normal force
    spinning_friction: float = 0.0  # m
    reflectivity: float | None = None  # to a lidar; above 1 for a retroreflector. None: from the colour
    radar_reflectivity: float | None = None  # cross-section over projected area; None: the usual for a shape or ground
    radio_loss_db: float = 6.0  # of an RFID signal that passes through


@dataclass(frozen=True)
class Drag:
    """Acts at the centre of mass, against the motion through the air."""

    area: float = 0.0  # m^2: the drag coefficient times the frontal area
    linear: float = 0.0  # N s/m
    angular: float = 0.0  # N m s/rad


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
    material: Material = Material()
    drag: Drag | None = None


@dataclass(frozen=True)
class Mimic:
    """position = multiplier * the leader's position + offset."""

    leader: str
    multiplier: float = 1.0
    offset: float = 0.0


@dataclass(frozen=True)
class DcMotor:
    """Constants at the motor's shaft, before the gears."""

    voltage: float  # V, of the supply
    resistance: float  # ohm
    torque_constant: float  # N m/A
    back_emf_constant: float  # V s/rad
    gear_ratio: float = 1.0  # motor radians for each radian or metre of the joint
    rotor_inertia: float = 0.0  # kg m^2
    saturation_torque: float = np.inf  # N m: torque = saturation * tanh(torque_constant * current / saturation)


@dataclass(frozen=True, eq=False)
class Joint:
    """One degree of freedom, or none. A joint with several is a chain of these, joined by massless links."""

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
    start: float | None = None  # None: zero, or the nearer limit
    hold: bool = False  # starts with a position command, to stay where it starts
    # A ball is three continuous joints in a row about x, y and z, numbered 0, 1 and 2, the last two with no offset.
    # Their positions are its Euler angles, but their velocities and efforts are about the first one's fixed axes.
    ball_axis: int | None = None
    stiffness: float = 0.0  # of a spring
    rest_position: float = 0.0
    motor: DcMotor | None = None
    delay: float = 0.0  # s before a command takes effect
    rate_limit: float = np.inf  # the fastest that the commanded quantity changes, per second
    inverse_dynamics: bool = False  # kp and kd then give an acceleration, in 1/s^2 and 1/s


@dataclass(frozen=True, eq=False)
class Loop:
    """Holds two frames of one robot together: their origins, for a hinge their z axes too, for a weld everything."""

    name: str
    kind: Literal["ball", "hinge", "weld"]
    first: str  # link
    first_frame: Floats  # in that link
    second: str
    second_frame: Floats


@dataclass(frozen=True, eq=False)
class Thruster:
    name: str  # no joint's
    link: str
    position: Triple  # in the link's frame
    axis: Triple  # unit vector in the link's frame, along which a positive thrust pushes the link
    lower: float  # N
    upper: float
    time_constant: float = 0.0  # s, of its first-order lag
    torque_ratio: float = 0.0  # m: torque on the link about the axis, over thrust


@dataclass(frozen=True)
class Rotor:
    """At joint speed w, its link feels thrust_coefficient w |w| along the joint's axis, and a drag torque."""

    joint: str
    thrust_coefficient: float  # N s^2; negative for a rotor that lifts when turning backwards
    torque_coefficient: float  # N m s^2; the torque is -torque_coefficient w |w|


@dataclass(frozen=True, eq=False)
class Sensor:
    """Each type has its subclass under `sensors`."""

    type: ClassVar[str]  # as a world file names it, and as its modules in sim_core.sensors and sim_ros.sensors are
    bias_keys: ClassVar[tuple[str, ...]] = ()  # of a `sensor_bias` fault; each gives the next three of its values

    name: str
    link: str
    origin: Floats  # the sensor in its link's frame
    rate: float  # Hz, at most the step rate
    _: KW_ONLY
    latency: float = 0.0  # s from a sample to its delivery
    topic: str | None = None  # under the robot's namespace; None: its name
    frame: str | None = None  # None: its name. A link's name, if the sensor lies in that link's own frame.

    @property
    def rays(self) -> int:
        """That one reading casts, at most."""
        return 0

    @property
    def sweeps(self) -> bool:
        """Whether a reading needs the path that the sensor took over its period."""
        return False

    def summary(self) -> list[str]:
        """What `grouser check` says of its own settings."""
        return []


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
    collision_exclusions: tuple[tuple[str, str], ...] = ()  # pairs of links that never collide
    loops: tuple[Loop, ...] = ()
    thrusters: tuple[Thruster, ...] = ()
    rotors: tuple[Rotor, ...] = ()
    drive: Drive | None = None
    tracks: tuple[Track, ...] = ()
    kinematic: bool = False  # follows its commands and the ground exactly, and nothing pushes it
    sensors: tuple[Sensor, ...] = ()
    namespace: str = ""  # of its topics, with no slash at either end
    frame_prefix: str = ""  # goes before its frames as it is, so it is empty or ends in a slash or the like
    scenery: bool = False  # such as a door: it always has a namespace, and leaves the plain one to a true robot
    drive_topics: DriveTopics = field(default_factory=DriveTopics)
    ros_control: RosControl = field(default_factory=RosControl)
    board: Board | None = None
    label: str | None = None  # its class in a camera's segmentation; None: the usual one
    notes: tuple[Note, ...] = ()


@dataclass(frozen=True, eq=False)
class Object:
    name: str
    collisions: tuple[Geometry, ...]
    inertial: Inertial | None  # None: static
    position: tuple[float, ...] = (0.0, 0.0)  # two numbers: set down on the ground
    rotation: Floats = field(default_factory=lambda: np.eye(3))
    material: Material = Material()
    drag: Drag | None = None
    linear_velocity: Triple = (0.0, 0.0, 0.0)  # of the object's origin, in the world frame
    angular_velocity: Triple = (0.0, 0.0, 0.0)
    lines_pit: bool = False  # a floor or kerb of a bed of grains, which only other bodies feel
    label: str | None = None  # as a robot's
    visuals: tuple[Geometry, ...] = ()  # none: its collision shapes are drawn
    notes: tuple[Note, ...] = ()  # of one that was read on its own; otherwise they are among the world's


@dataclass(frozen=True)
class Soil:
    """Bekker's pressure is (kc / b + kphi) z^n. Reece's is (cohesion kc + density g b kphi) (z / b)^n."""

    n: float  # sinkage exponent
    kc: float  # N/m^(n+1); a pure number in Reece's law
    kphi: float  # N/m^(n+2); likewise
    cohesion: float  # Pa
    friction_angle: float
    shear_modulus: float  # Janosi and Hanamoto's K, m
    density: float  # kg/m^3
    law: Literal["bekker", "reece"] = "bekker"
    repose_angle: float = 0.6  # the steepest that heaps and the walls of ruts stand
    compressibility: float = 0.0  # the share of a rut's volume that is packed into the soil below, and not heaped
    rft_modulus: float | None = None  # N/m^3 in Earth's gravity; None: from the density and the friction angle
    name: str = "soil"
    colour: Colour = (0.76, 0.66, 0.48, 1.0)
    label: str | None = None  # its class in a camera's segmentation; None: its name
    reflectivity: float | None = None  # None: the terrain's, or from the colour


@dataclass(frozen=True, eq=False)
class Terrain:
    size: tuple[float, float]  # along x and y
    heights: Floats  # (rows, columns) of at least 2 x 2, slope included; [0, 0] is the corner at least x and y,
    # rows advance along +y, columns along +x, and the outermost lie on the terrain's edges
    material: Material = Material(friction=0.8)  # of rigid ground
    soil: Soil | None = None  # None: rigid
    cell: float = 0.02
    model: Literal["rigid", "bekker", "rft", "dem"] = "rigid"
    other_soils: tuple[Soil, ...] = ()
    soil_map: NDArray[np.uint8] | None = None  # (rows, columns) of equal patches that tile the terrain, laid as the
    # heights are: 0 for `soil`, 1 for the first of `other_soils`, and so on
    grains: Grains | None = None  # in a pit in this ground; for `dem`, the pit is all of it
    centre: tuple[float, float] = (0.0, 0.0)  # x and y


@dataclass(frozen=True)
class RfidTag:
    id: str
    object: str | None  # that carries it
    position: tuple[float, ...]  # in that object's frame, or the world's; two numbers: on the ground
    sensitivity_dbm: float


@dataclass(frozen=True)
class Penalty:
    """The normal force is stiffness * overlap ** exponent, plus damping."""

    stiffness: float | None = None  # N/m^exponent at each point; None: linear, and as stiff as each pair safely allows
    exponent: float = 1.0
    damping_ratio: float | None = None  # None: from the restitution


@dataclass(frozen=True)
class Sun:
    """What lights a camera's scene. Colours are sRGB."""

    azimuth: float = math.radians(200)  # from north (+y) towards east (+x)
    elevation: float = math.radians(45)
    brightness: float = 1.0
    colour: Triple = (1.0, 1.0, 1.0)
    shadows: bool = True
    sky_light: float = 0.35  # in the units of `brightness`
    sky_colour: Triple = (0.45, 0.65, 0.9)

    @property
    def direction(self) -> Triple:
        """Towards it."""
        level = math.cos(self.elevation)
        return level * math.sin(self.azimuth), level * math.cos(self.azimuth), math.sin(self.elevation)


@dataclass(frozen=True, eq=False)
class World:
    name: str
    timestep: float = 0.001
    seed: int = 0
    gravity: Triple = (0.0, 0.0, -9.81)
    contact_stiffness: float = 1e8  # N/m at each contact point, for convex contact
    contact: Literal["convex", "penalty", "complementarity"] = "convex"
    penalty: Penalty = Penalty()
    integrator: Literal["symplectic_euler", "implicit_euler", "explicit_euler", "rk4"] = "symplectic_euler"
    sleep: bool = True
    wind: Triple = (0.0, 0.0, 0.0)
    air_density: float = 1.225  # kg/m^3
    air_pressure: float = AIR_PRESSURES["earth"]  # Pa, at altitude zero
    location: Location = field(default_factory=Location)
    magnetic_field: Triple = EARTH_FIELD  # T; east, north and up
    sun: Sun = Sun()
    weather: Weather = field(default_factory=Weather)
    terrain: Terrain | None = None
    robots: tuple[Robot, ...] = ()
    objects: tuple[Object, ...] = ()
    rfid_tags: tuple[RfidTag, ...] = ()
    faults: tuple[Fault, ...] = ()
    package_paths: tuple[Path, ...] = ()  # where the files of what is spawned later are looked for first
    notes: tuple[Note, ...] = ()  # about the world itself; each robot has its own
