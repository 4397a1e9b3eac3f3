"""The keys of a world file. `python -m sim_core.description.json_schema` prints them as a JSON Schema."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from .drive_schema import DriveSetting
from .errors import suggest
from .fields import (
    Friction,
    Gain,
    Gravity,
    Length,
    Modest,
    Noise,
    Position,
    RobotName,
    Section,
    SensorName,
    Text,
    Vector,
    WrongKeyError,
    XacroValue,
    ascending,
    count,
    one_of,
    shorthand,
    whole,
)
from .soils import SOILS

SHAPES = ("box", "sphere", "cylinder", "capsule", "mesh")
SAND = SOILS["dry_sand"]
ZERO = (0.0, 0.0, 0.0)


class PhysicsKeys(Section):
    contact: Annotated[Literal["convex"], one_of("convex")] = "convex"
    integrator: Annotated[Literal["symplectic_euler"], one_of("symplectic_euler")] = "symplectic_euler"
    sleep: bool = Field(default=False, description="Has no effect: every body stays awake.")
    contact_stiffness: float = Field(default=1e8, ge=1, le=1e14, description="N/m at each contact point.")


class SoilKeys(Section):
    """Bekker-Wong and Janosi-Hanamoto constants in SI units. Those left out are dry_sand's."""

    n: float = Field(default=SAND.n, ge=0.05, le=3, description="Sinkage exponent.")
    kc: float = Field(default=SAND.kc, ge=-1e12, le=1e12, description="N/m^(n+1)")
    kphi: float = Field(default=SAND.kphi, ge=-1e12, le=1e12, description="N/m^(n+2)")
    cohesion: float = Field(default=SAND.cohesion, ge=0, le=1e8, description="Pa")
    friction_angle_deg: float = Field(default=SAND.friction_angle_deg, ge=0, le=80)
    shear_modulus: float = Field(
        default=SAND.shear_modulus, ge=1e-5, le=1, description="Janosi and Hanamoto's K, in m."
    )
    density: float = Field(default=SAND.density, ge=1, le=25_000, description="kg/m^3")


def named_soil(given: Any) -> Any:
    if not isinstance(given, str):
        return given
    if given not in SOILS:
        raise ValueError(f"there is no soil named {given!r}. {suggest(given, SOILS)}")
    return {key: getattr(SOILS[given], key) for key in SoilKeys.model_fields}


def named_file(given: Any) -> Any:
    return {"file": given} if isinstance(given, str) else given


class HeightmapKeys(Section):
    file: Text = Field(description="An image whose top is +y and whose left is -x.")
    height: float = Field(default=1.0, ge=0, le=1e4, description="Of the brightest pixel above the darkest, in m.")


class TerrainKeys(Section):
    model: Annotated[Literal["rigid", "bekker"], one_of("rigid", "bekker")] | None = Field(
        default=None, description="Left out: bekker if a soil is given, otherwise rigid."
    )
    soil: Annotated[SoilKeys, shorthand(Literal[tuple(SOILS)] | SoilKeys, named_soil)] | None = None
    size: Annotated[tuple[Annotated[float, Field(ge=0.01, le=1e5)], ...], count(2)] = Field(
        default=(50.0, 50.0), description="Along x and y, centred on the origin."
    )
    cell: float = Field(default=0.02, ge=0.001, le=10, description="The soil's resolution, in m.")
    heightmap: Annotated[HeightmapKeys, shorthand(str | HeightmapKeys, named_file)] | None = None
    slope_deg: float = Field(default=0.0, ge=-80, le=80, description="Rises towards +x.")
    friction: Friction = Field(default=0.8, description="Of rigid ground. A contact takes the lower of its two values.")


class JointKeys(Section):
    effort_limit: float | None = Field(default=None, gt=0, le=1e12, description="N m or N.")
    kp: Gain | None = None
    kd: Gain | None = None


class SensorKeys(Section):
    name: SensorName | None = Field(default=None, description="Its topic and frame. Left out: imu or scan.")
    link: Text | None = Field(default=None, description="Left out: the root link.")
    position: Vector = ZERO
    rpy: Vector = ZERO
    rate: float | None = Field(default=None, ge=1e-3, description="Hz. Left out: 100 for an IMU, 10 for a lidar.")


class ImuKeys(SensorKeys):
    type: Literal["imu"]
    accelerometer_noise: Noise = Field(default=0.0, description="Standard deviation of one sample, in m/s^2.")
    gyroscope_noise: Noise = Field(default=0.0, description="Standard deviation of one sample, in rad/s.")


Azimuths = Annotated[tuple[Annotated[float, Field(ge=-360, le=360)], ...], count(2), AfterValidator(ascending)]
Elevations = Annotated[tuple[Annotated[float, Field(ge=-90, le=90)], ...], count(2), AfterValidator(ascending)]
Ranges = Annotated[tuple[Annotated[float, Field(ge=0, le=1e5)], ...], count(2), AfterValidator(ascending)]


def centred(given: Any) -> Any:
    if not isinstance(given, str):
        return given
    try:
        return (-float(given) / 2, float(given) / 2)
    except ValueError:
        raise ValueError(f"{given!r} must be a number of degrees, or [first, last]") from None


class LidarKeys(SensorKeys):
    type: Literal["lidar"]
    samples: Annotated[int, Field(ge=1, le=100_000), BeforeValidator(whole)] = 720
    channels: int = Field(default=1, description="Must be 1.")
    horizontal_fov_deg: Annotated[Azimuths, shorthand(float | Azimuths, centred)] = Field(
        default=(-180.0, 180.0), description="The first and last ray, or the width of a fan centred on +x."
    )
    vertical_fov_deg: Elevations = Field(default=(0.0, 0.0), description="The channel lies at its middle.")
    range: Ranges = (0.1, 100.0)
    noise: Noise = Field(default=0.0, description="Standard deviation of a range, in m.")

    @model_validator(mode="after")
    def possible(self) -> "LidarKeys":
        width = self.horizontal_fov_deg[1] - self.horizontal_fov_deg[0]
        if self.channels != 1:
            raise WrongKeyError("channels", f"must be 1, not {self.channels}: lidars are two-dimensional")
        if width > 360 or (width == 0 and self.samples > 1):
            raise WrongKeyError("horizontal_fov_deg", f"must span more than 0 and at most 360 degrees, not {width:g}")
        if self.range[0] == self.range[1]:
            raise WrongKeyError("range", f"the farthest must be beyond the nearest, {self.range[0]:g}")
        return self


class RobotKeys(Section):
    name: RobotName | None = Field(default=None, description="Left out: the name in the description.")
    description: Text = Field(description="A URDF or xacro file: a path, package:// or file://.")
    xacro_args: dict[str, XacroValue] = Field(default_factory=dict)
    position: Position | None = Field(
        default=None, description="Two numbers: set down on the ground. Three: the root link."
    )
    rpy: Vector = ZERO
    fixed_base: bool | None = Field(default=None, description="Left out: true when the root link is `world`.")
    self_collision: bool = False
    joints: dict[str, JointKeys] = Field(default_factory=dict, description="Overrides, by joint name.")
    drive: DriveSetting | None = None
    sensors: tuple[Annotated[ImuKeys | LidarKeys, Field(discriminator="type")], ...] = Field(default=(), max_length=64)


class SphereKeys(Section):
    radius: Length


class RodKeys(Section):
    """Along z. A capsule's length is between the centres of its ends."""

    radius: Length
    length: Length


def listed_rod(given: Any) -> Any:
    if isinstance(given, dict):
        return given
    if not isinstance(given, list) or len(given) != 2:
        raise ValueError(f"must be [radius, length], not {given!r}")
    return {"radius": given[0], "length": given[1]}


def bare_radius(given: Any) -> Any:
    return given if isinstance(given, dict) else {"radius": given}


def uniform(given: Any) -> Any:
    return [given] * 3 if isinstance(given, str) else given


class MeshKeys(Section):
    file: Text
    scale: Annotated[Vector, shorthand(Modest | Vector, uniform)] = (1.0, 1.0, 1.0)


Rod = Annotated[RodKeys, shorthand(Annotated[tuple[Length, ...], count(2)] | RodKeys, listed_rod)]


class ObjectKeys(Section):
    name: Text | None = Field(default=None, description="Left out: its shape and its index, such as box_0.")
    box: Annotated[tuple[Length, ...], count(3)] | None = Field(default=None, description="Full side lengths.")
    sphere: Annotated[SphereKeys, shorthand(Length | SphereKeys, bare_radius)] | None = None
    cylinder: Rod | None = None
    capsule: Rod | None = None
    mesh: Annotated[MeshKeys, shorthand(str | MeshKeys, named_file)] | None = None
    mass: float | None = Field(default=None, ge=1e-6, le=1e9, description="Left out: the object is static.")
    position: Position = Field(default=(0.0, 0.0), description="Two numbers: set down on the ground.")
    rpy: Vector = ZERO
    friction: Friction = 1.0
    linear_velocity: Vector = ZERO
    angular_velocity: Vector = ZERO
    colour: Annotated[tuple[Annotated[float, Field(ge=0, le=1)], ...], count(3, 4)] | None = None

    @property
    def shapes(self) -> list[str]:
        return [shape for shape in SHAPES if getattr(self, shape) is not None]

    @model_validator(mode="after")
    def possible(self) -> "ObjectKeys":
        if len(self.shapes) != 1:
            raise ValueError(f"needs exactly one of {', '.join(SHAPES)}; it has {' and '.join(self.shapes) or 'none'}")
        for key in ("linear_velocity", "angular_velocity"):
            if self.mass is None and any(getattr(self, key)):
                raise WrongKeyError(key, "an object with no mass is static; give it a mass")
        return self


class WorldKeys(Section):
    """A Grouser world. Units are SI, and radians unless a key ends in _deg. Paths are relative to the file."""

    timestep: float = Field(default=0.001, ge=1e-6, le=0.1)
    seed: Annotated[int, Field(ge=0, lt=2**63), BeforeValidator(whole)] = 0
    gravity: Gravity = (0.0, 0.0, -9.81)
    package_paths: tuple[Text, ...] = Field(default=(), description="Searched first for package:// and $(find).")
    physics: PhysicsKeys = PhysicsKeys()
    terrain: TerrainKeys | None = Field(default=None, description="Left out: no ground.")
    robots: tuple[RobotKeys, ...] = Field(default=(), max_length=100)
    objects: tuple[ObjectKeys, ...] = Field(default=(), max_length=2000)
