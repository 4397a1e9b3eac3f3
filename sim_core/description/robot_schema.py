"""The keys of a world's robots."""

from typing import Annotated, Any, Literal, get_args

from pydantic import Field, model_validator

from .board_schema import BoardKeys
from .drive_schema import DriveSetting
from .fields import (
    ZERO,
    Coordinate,
    Direction,
    Gain,
    Label,
    Modest,
    Position,
    RobotName,
    Section,
    Signed,
    Text,
    Vector,
    WrongKeyError,
    XacroValue,
    count,
    one_of,
    shorthand,
)
from .material_schema import DragKeys, SurfaceKeys
from .naming import FramePrefix, Namespace
from .sensors.catalogue import SensorEntry
from .sensors.common import MOST_SENSORS

CompoundType = Literal["spherical", "cylindrical", "helical", "planar", "floating"]
COMPOUND_TYPES = get_args(CompoundType)
TagKind = Literal["friction", "sensors", "drive", "rotors"]


class GrouserKeys(Section):
    count: int = Field(ge=0, le=1000, description="Round the whole wheel or track. 0: it is smooth.")
    height: float = Field(ge=0, description="Beyond the rim, in m.")


def grouser_setting(given: Any) -> Any:
    if given == "shape":
        return None
    if not isinstance(given, dict):
        raise ValueError(f"must be `{{count: 24, height: 0.02}}` or `shape`, not {given!r}")
    return given


class LinkKeys(SurfaceKeys):
    mass: float | None = Field(default=None, ge=1e-9, le=1e9, description="kg. Its inertia is scaled with it.")
    grousers: Annotated[GrouserKeys | None, shorthand(Literal["shape"] | GrouserKeys | None, grouser_setting)] = Field(
        default=None, description="Left out: on soil, measured from a wheel's shapes. `shape`: those stay as they are."
    )
    drag: DragKeys | None = None
    convex: bool | None = Field(
        default=None, description="True: its meshes collide as hulls. False: even shallow hollows are kept."
    )


class MimicKeys(Section):
    """position = multiplier * the other joint's position + offset."""

    joint: Text
    multiplier: Coordinate = 1.0
    offset: Coordinate = 0.0


class MotorKeys(Section):
    """A DC motor. Its constants are at its own shaft, before the gears."""

    voltage: float = Field(ge=1e-3, le=1e5, description="Of the supply, in V.")
    resistance: float = Field(ge=1e-6, le=1e6, description="Ohm.")
    torque_constant: float = Field(ge=1e-9, le=1e6, description="N m/A")
    back_emf_constant: float | None = Field(
        default=None, ge=0, le=1e6, description="V s/rad. Left out: torque_constant."
    )
    gear_ratio: float = Field(default=1.0, ge=1e-3, le=1e7, description="Motor radians for each joint radian or metre.")
    rotor_inertia: float = Field(default=0.0, ge=0, le=1e6, description="kg m^2")
    saturation_torque: float | None = Field(default=None, ge=1e-9, le=1e12, description="N m, at endless current.")


class JointKeys(Section):
    type: Annotated[CompoundType, one_of(*COMPOUND_TYPES)] | None = Field(
        default=None, description="Replaces the description's."
    )
    pitch: Modest | None = Field(default=None, description="Of a helical joint, in m per turn. Negative: left-handed.")
    position: Coordinate | None = Field(default=None, description="At the start.")
    hold: bool | None = Field(default=None, description="Hold that position until a command. Left out: as the robot.")
    effort_limit: float | None = Field(default=None, gt=0, le=1e12, description="N m or N.")
    kp: Gain | None = None
    kd: Gain | None = None
    damping: Gain | None = Field(default=None, description="N m s/rad or N s/m.")
    friction: Gain | None = Field(default=None, description="N m or N.")
    stiffness: Gain | None = Field(default=None, description="Of a spring, in N m/rad or N/m.")
    rest_position: Coordinate | None = Field(default=None, description="Of the spring.")
    mimic: MimicKeys | None = None
    delay: float | None = Field(default=None, ge=0, le=10, description="Before a command takes effect, in s.")
    rate_limit: float | None = Field(default=None, gt=0, le=1e12, description="The most a command changes in 1 s.")
    control: Annotated[Literal["pd", "inverse_dynamics"], one_of("pd", "inverse_dynamics")] = "pd"
    motor: MotorKeys | None = None


class LoopKeys(Section):
    """A joint between two links that the description's tree already joins."""

    name: Text | None = Field(default=None, description="Left out: loop and its index, such as loop_0.")
    type: Annotated[Literal["ball", "hinge", "weld"], one_of("ball", "hinge", "weld")] = "ball"
    first: Text = Field(description="A link.")
    first_position: Vector = Field(default=ZERO, description="In the first link's frame.")
    second: Text = Field(description="A link.")
    second_position: Vector | None = Field(
        default=None, description="In the second link's frame. Left out: wherever first_position is at the start."
    )
    axis: Direction | None = Field(default=None, description="Of a hinge, in the first link's frame.")

    @model_validator(mode="after")
    def possible(self) -> "LoopKeys":
        if self.type == "hinge" and not self.axis:
            raise WrongKeyError("axis", "is required for a hinge: [x, y, z] in the first link's frame")
        if self.axis and "type" not in self.model_fields_set:
            raise WrongKeyError("axis", "only a hinge has one; add `type: hinge`")
        return self


class ThrusterKeys(Section):
    name: Text | None = Field(default=None, description="Left out: thruster and its index, such as thruster_0.")
    link: Text | None = Field(default=None, description="Left out: the root link.")
    position: Vector = ZERO
    axis: Direction = Field(default=(0.0, 0.0, 1.0), description="Along which a positive thrust pushes the link.")
    max_thrust: Signed = Field(description="N")
    min_thrust: Signed = Field(default=0.0, description="N. Negative for a thruster that reverses.")
    time_constant: float = Field(default=0.0, ge=0, le=1e3, description="Of its first-order lag, in s.")
    torque_ratio: Modest = Field(default=0.0, description="Torque on the link about the axis over thrust, in m.")

    @model_validator(mode="after")
    def possible(self) -> "ThrusterKeys":
        if self.max_thrust <= self.min_thrust:
            raise WrongKeyError(
                "max_thrust", f"must be above min_thrust, {self.min_thrust:g}; found {self.max_thrust:g}"
            )
        return self


class RotorKeys(Section):
    joint: Text
    thrust_coefficient: Coordinate = Field(description="N s^2. Negative for a rotor that lifts when turning backwards.")
    torque_coefficient: float = Field(default=0.0, ge=0, le=1e6, description="N m s^2")


class RobotKeys(Section):
    name: RobotName | None = Field(default=None, description="Left out: the name in the description.")
    description: Text = Field(description="A URDF, xacro or SDF file, or an SDF model's folder: a path or an address.")
    namespace: Namespace | None = Field(
        default=None, description="Of its topics. Left out: none for a lone robot, otherwise its name."
    )
    frame_prefix: FramePrefix | None = Field(
        default=None, description="Goes before each of its frames. Left out: its namespace and a slash."
    )
    label: Label | None = Field(default=None, description="For segmentation. Left out: robot.")
    xacro_args: dict[str, XacroValue] = Field(default_factory=dict)
    ignore_tags: tuple[Annotated[TagKind, one_of(*get_args(TagKind))], ...] = Field(
        default=(), description="What not to take from the description's <gazebo> tags."
    )
    position: Position | None = Field(
        default=None, description="Two numbers: set down on the ground. Three: the root link."
    )
    rpy: Vector = ZERO
    fixed_base: bool | None = Field(default=None, description="Left out: true when the root link is `world`.")
    mass: float | None = Field(default=None, ge=1e-9, le=1e9, description="kg. Its links are scaled alike to it.")
    hold: bool = Field(default=False, description="Hold the joints where they start, until each gets a command.")
    self_collision: bool = False
    collision_exclusions: tuple[Annotated[tuple[Text, ...], count(2)], ...] = Field(
        default=(), description="Pairs of links that never collide."
    )
    links: dict[str, LinkKeys] = Field(default_factory=dict, description="Overrides, by link name.")
    joints: dict[str, JointKeys] = Field(default_factory=dict, description="Overrides, by joint name.")
    loops: tuple[LoopKeys, ...] = Field(default=(), max_length=64)
    thrusters: tuple[ThrusterKeys, ...] = Field(default=(), max_length=64)
    rotors: tuple[RotorKeys, ...] = Field(default=(), max_length=64)
    board: BoardKeys | None = None
    drive: DriveSetting | None = None
    sensors: tuple[SensorEntry, ...] = Field(default=(), max_length=MOST_SENSORS)
