"""An IMU."""

import math
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError, model_validator

from ..data import Sensor
from ..errors import read_file
from ..files.packages import Packages
from ..files.tags import Tag, TagError
from ..files.yaml_file import MOST_MEGABYTES, parse_yaml
from ..geometry.spatial import angles, transform
from ..schema.fields import ZERO, Text, Vector, WrongKeyError
from ..schema.validation import explain
from ..units import per_axis
from .common import ModelPlugin, Mount, SensorKeys, Site, TagReader, TagSite
from .noise import IDEAL, IDENTITY, NO_FLAWS, Matrix, Three, Triad, plugin_noise, read_flaws, summarise, triad

Reference = Literal["enu", "ned", "nwu", "world", "start"]
# Roll, pitch and yaw from east, north and up
COMPASS_FRAMES = {"enu": ZERO, "ned": (math.pi, 0.0, math.pi / 2), "nwu": (0.0, 0.0, math.pi / 2)}
PARTS = "gyroscope", "accelerometer"
KALIBR_KEYS = [f"{part}_{name}" for part in PARTS for name in ("noise_density", "random_walk")]
ANGLE_PER_COMPONENT = 2.0  # rad; ROS 1's plug-in adds its noise to each component of the quaternion
# The defaults of RotorS's gazebo_imu_plugin.h, which are for this device
ADIS16448 = {
    "gyroscope_noise_density": math.radians(70 / 3600),
    "gyroscope_random_walk": math.radians(8 / 3600),
    "gyroscope_bias_correlation_time": 1000.0,
    "gyroscope_turn_on_bias": math.radians(0.5),
    "accelerometer_noise_density": 4e-3,
    "accelerometer_random_walk": 6e-3,
    "accelerometer_bias_correlation_time": 300.0,
    "accelerometer_turn_on_bias": 0.196,
}


@dataclass(frozen=True)
class Instrument:
    """Three gyroscopes, or three accelerometers."""

    axes: Triad = IDEAL
    matrix: tuple[tuple[float, ...], ...] = IDENTITY  # by rows, from the true vector to the measured one
    scale_error: tuple[float, ...] = ZERO  # standard deviations, drawn once
    axis_error: tuple[float, ...] = ZERO  # rad; likewise, of each axis's tilt towards either of the others

    def summary(self, part: str) -> list[str]:
        errors = {name: max(getattr(self, name)) for name in ("scale_error", "axis_error")}
        return summarise(self.axes, f"{part}_") + [f"{part}_{name} {size:g}" for name, size in errors.items() if size]


@dataclass(frozen=True, eq=False)
class Imu(Sensor):
    type = "imu"
    bias_keys = "accelerometer", "gyroscope"

    gyroscope: Instrument = Instrument()  # rad/s
    accelerometer: Instrument = Instrument()  # m/s^2
    orientation: bool = True  # whether it reports one
    orientation_noise: tuple[float, ...] = ZERO  # rad, about the reference's axes
    reference: Reference = "world"  # the axes that its orientation is against
    reference_rpy: tuple[float, ...] = ZERO  # a further turn of those
    omits_gravity: bool = False  # so that it reads no acceleration at rest

    def summary(self) -> list[str]:
        lines = self.accelerometer.summary("accelerometer") + self.gyroscope.summary("gyroscope")
        lines += ["no gravity in its acceleration"] * self.omits_gravity
        if self.reference != "enu" or any(self.reference_rpy):
            turn = " turned by " + " ".join(f"{angle:.4g}" for angle in self.reference_rpy)
            lines.append(f"reference {self.reference}" + turn * any(self.reference_rpy))
        return lines if self.orientation else [*lines, "no orientation"]


Rate = Annotated[Three, per_axis("deg/s", "deg/h")]
SignedRate = Annotated[Three, per_axis("deg/s", "deg/h", least=-1e4)]
RateRange = Annotated[Three, per_axis("deg/s", least=1e-6)]
RateDensity = Annotated[Three, per_axis("deg/sqrt(h)", "deg/s/sqrt(Hz)")]
RateWalk = Annotated[Three, per_axis("deg/h/sqrt(h)", "rad/s^2/sqrt(Hz)")]
Force = Annotated[Three, per_axis("mg", "m/s^2")]
SignedForce = Annotated[Three, per_axis("mg", "m/s^2", least=-1e4)]
ForceRange = Annotated[Three, per_axis("g", "m/s^2", least=1e-6)]
ForceDensity = Annotated[Three, per_axis("ug/sqrt(Hz)", "m/s/sqrt(h)")]
ForceWalk = Annotated[Three, per_axis("ug/sqrt(h)", "m/s^3/sqrt(Hz)")]
Time = Annotated[Three, per_axis("s", "h", least=1e-3, most=1e9)]
Fraction = Annotated[Three, per_axis("%", "ppm", most=0.2)]
Angle = Annotated[Three, per_axis("deg", "mrad", most=0.5)]


class ImuKeys(SensorKeys):
    """A flaw is a number in SI or with a unit, such as 0.3 deg/sqrt(h), or a list of three for x, y and z."""

    usual_name = "imu"
    usual_rate = 100.0

    type: Literal["imu"]
    preset: Literal["adis16448"] | None = Field(
        default=None, description="A real device, whose keys the others override."
    )
    kalibr: Text | None = Field(default=None, description="An imu.yaml, which gives densities, walks and the rate.")
    orientation: bool = Field(default=True, description="Whether it reports one.")
    orientation_noise: Angle = Field(
        default=ZERO, description="Standard deviation of one sample, in rad about the reference's axes."
    )
    reference: Reference = Field(
        default="enu",
        description="The axes that its orientation is against: the compass's, by the world's `heading_deg`; the "
        "world's own; or the sensor's at the start.",
    )
    reference_rpy: Vector = Field(default=ZERO, description="Roll, pitch and yaw by which those axes are turned.")

    gyroscope_noise: Rate = Field(default=ZERO, description="Standard deviation of one sample, in rad/s.")
    gyroscope_noise_density: RateDensity = Field(default=ZERO, description="Or angle random walk, in rad/s/sqrt(Hz).")
    gyroscope_random_walk: RateWalk = Field(default=ZERO, description="Of the bias, in rad/s^2/sqrt(Hz).")
    gyroscope_bias_correlation_time: Time | None = Field(default=None, description="s. Left out: a pure walk.")
    gyroscope_bias_instability: Rate = Field(default=ZERO, description="The Allan deviation's floor, in rad/s.")
    gyroscope_bias: SignedRate = Field(default=ZERO, description="rad/s")
    gyroscope_turn_on_bias: Rate = Field(default=ZERO, description="Standard deviation, in rad/s.")
    gyroscope_scale_error: Fraction = Field(default=ZERO, description="Standard deviation, as a fraction.")
    gyroscope_axis_error: Angle = Field(default=ZERO, description="Standard deviation, in rad.")
    gyroscope_matrix: Matrix = Field(default=IDENTITY, description="By rows, from the true vector to the measured.")
    gyroscope_range: RateRange | None = Field(default=None, description="Either way, in rad/s.")
    gyroscope_resolution: Rate = Field(default=ZERO, description="One count, in rad/s.")

    accelerometer_noise: Force = Field(default=ZERO, description="Standard deviation of one sample, in m/s^2.")
    accelerometer_noise_density: ForceDensity = Field(default=ZERO, description="m/s^2/sqrt(Hz)")
    accelerometer_random_walk: ForceWalk = Field(default=ZERO, description="Of the bias, in m/s^3/sqrt(Hz).")
    accelerometer_bias_correlation_time: Time | None = Field(default=None, description="s. Left out: a pure walk.")
    accelerometer_bias_instability: Force = Field(default=ZERO, description="The Allan deviation's floor, in m/s^2.")
    accelerometer_bias: SignedForce = Field(default=ZERO, description="m/s^2")
    accelerometer_turn_on_bias: Force = Field(default=ZERO, description="Standard deviation, in m/s^2.")
    accelerometer_scale_error: Fraction = Field(default=ZERO, description="Standard deviation, as a fraction.")
    accelerometer_axis_error: Angle = Field(default=ZERO, description="Standard deviation, in rad.")
    accelerometer_matrix: Matrix = Field(default=IDENTITY, description="By rows, from the true vector to the measured.")
    accelerometer_range: ForceRange | None = Field(default=None, description="Either way, in m/s^2.")
    accelerometer_resolution: Force = Field(default=ZERO, description="One count, in m/s^2.")

    @model_validator(mode="after")
    def possible(self) -> "ImuKeys":
        if not self.orientation and any(self.orientation_noise):
            raise WrongKeyError("orientation_noise", "has no use with `orientation: false`; remove one of them")
        for part in PARTS:
            steps, ranges = getattr(self, f"{part}_resolution"), getattr(self, f"{part}_range")
            if ranges and any(step > most for step, most in zip(steps, ranges, strict=True)):
                raise WrongKeyError(f"{part}_resolution", f"is the size of one count, and is above {part}_range")
        return self

    def build(self, mount: Mount, site: Site) -> Imu:
        """Its own keys lie over the file's, and those over the preset's."""
        given: dict[str, Any] = {key: (value,) * 3 for key, value in ADIS16448.items()} if self.preset else {}
        if self.kalibr:
            with (site.place / "kalibr").blame():
                calibrated, rate = read_kalibr(self.kalibr, site, needs_rate=not self.rate)
            given, mount = given | calibrated, mount | {"rate": rate or mount["rate"]}
        given |= {key: getattr(self, key) for key in self.model_fields_set}
        gyroscope, accelerometer = (instrument(part, given) for part in PARTS)
        orientation = self.model_dump(include={"orientation", "orientation_noise", "reference", "reference_rpy"})
        return Imu(**mount, gyroscope=gyroscope, accelerometer=accelerometer, **orientation)


def instrument(part: str, given: dict[str, Any]) -> Instrument:
    """From the keys of a world file."""
    own = {key.removeprefix(f"{part}_"): value for key, value in given.items() if key.startswith(f"{part}_")}
    flaws = {name: own.pop(name) for name in own.keys() & vars(NO_FLAWS).keys()}
    return Instrument(triad(flaws), **own)


def read_kalibr(reference: str, site: Site, *, needs_rate: bool) -> tuple[dict[str, Any], float | None]:
    """The flaws and the rate in the imu.yaml that Kalibr reads, or the one that it writes."""

    file = Packages(files=[site.place.file]).locate(reference, site.place.file.parent)
    text = read_file(file, MOST_MEGABYTES).replace(b"%YAML:1.0", b"", 1)  # OpenCV's heading, which is not YAML
    content, place = parse_yaml(text, file, "Kalibr file", "{" + ", ".join(f"{key}: 0" for key in KALIBR_KEYS) + "}")
    if isinstance(content, dict) and "imu0" in content:
        content, place = content["imu0"], place / "imu0"
    for key in KALIBR_KEYS:
        if not isinstance(content, dict) or content.get(key) is None:
            raise (place / key).error("is required in a Kalibr file")
    try:
        given = {key: content[key] for key in KALIBR_KEYS}
        keys = ImuKeys.model_validate(
            given | {"type": "imu", "rate": content.get("update_rate") if needs_rate else None}
        )
    except ValidationError as error:
        fault = error.errors()[0]
        raise explain(
            {**fault, "loc": ["update_rate" if fault["loc"] == ("rate",) else fault["loc"][0]]}, place
        ) from None
    if keys.rate and keys.rate > site.step_rate * (1 + 1e-9):
        raise (place / "update_rate").error(
            f"{keys.rate:g} Hz is above the step rate of {site.step_rate:g} Hz; give the sensor a `rate`, or shorten "
            "the timestep"
        )
    return {key: getattr(keys, key) for key in KALIBR_KEYS}, keys.rate


def read_imu(tag: Tag, mount: Mount, site: TagSite) -> Imu:
    """Until SDF 1.5 there was one <noise> for all the axes."""
    added = plugin_noise(tag)
    is_off = tag.text("imu/noise/type") == "none"

    def part(quantity: str, old_name: str) -> Instrument:
        shared = read_flaws(tag, f"imu/noise/{old_name}")
        own = (read_flaws(tag, f"imu/{quantity}/{axis}/noise") for axis in "xyz")
        axes = (shared if axis == NO_FLAWS and not is_off else axis for axis in own)
        return Instrument(tuple(replace(axis, noise=math.hypot(axis.noise, added)) for axis in axes))

    return Imu(
        **mount,
        gyroscope=part("angular_velocity", "rate"),
        accelerometer=part("linear_acceleration", "accel"),
        orientation=tag.flag("imu/enable_orientation") is not False,
        orientation_noise=(ANGLE_PER_COMPONENT * added,) * 3,
        **read_reference(tag, site),
    )


def read_reference(tag: Tag, site: TagSite) -> dict[str, Any]:
    """Gazebo Classic's plug-in overrides the sensor's <orientation_reference_frame>."""
    for plugin in (plugin for plugin in tag.peek("plugin") if plugin.is_plugin("gazeborosimu")):
        return {"reference": "start" if plugin.flag("initial_orientation_as_reference") else "enu"} | read_offset(
            plugin
        )
    if not (frame := tag.find("imu/orientation_reference_frame")):
        return {"reference": "enu"}
    if (name := frame.text("localization").lower() or "custom") in COMPASS_FRAMES:
        return {"reference": name}
    turn = frame.find("custom_rpy") if name == "custom" else None
    parent = turn.get("parent_frame") if turn else ""
    if name != "custom" or parent not in ("", "local", "world"):
        site.remark(f"its own axes at the start as its reference, in place of {(parent or name)[:80]!r}, as in gz-sim")
        return {"reference": "start"}
    rpy = tuple(turn.as_numbers(3)) if turn and turn.written else ZERO
    return {"reference": "world" if parent == "world" else "start", "reference_rpy": rpy}


def read_offset(plugin: Tag) -> dict[str, Any]:
    """ROS 1's plug-ins turn the orientation by <rpyOffset>, and make no use of <xyzOffset>."""
    plugin.find("xyz_offset")
    if not ((offset := plugin.find("rpy_offset")) and offset.written):
        return {}
    return {"reference_rpy": angles(transform(ZERO, offset.as_numbers(3)).T)}


def read_model_imu(plugin: Tag, mount: Mount, site: TagSite) -> Imu:
    """ROS 1's gazebo_ros_imu differentiates its link's velocity, so it reads no gravity."""
    plugin.find("service_name")
    noisy = Instrument((replace(NO_FLAWS, noise=plugin.number("gaussian_noise", least=0, most=1e3) or 0.0),) * 3)
    return Imu(
        **mount, gyroscope=noisy, accelerometer=noisy, reference="enu", omits_gravity=True, **read_offset(plugin)
    )


def read_rotors_imu(plugin: Tag, mount: Mount, site: TagSite) -> Imu:
    """The plug-in reads gyroscopeBiasRandomWalk, and RotorS's own descriptions write gyroscopeRandomWalk."""
    given = {}
    for key, usual in ADIS16448.items():
        names = dict.fromkeys([key, f"{key}_sigma", key.replace("random", "bias_random")])
        value = plugin.number(*names, least=0, most=1e9 if key.endswith("time") else 10)
        if value == 0 and key.endswith("time"):
            raise TagError(f"its {key.replace('_', ' ')} is 0")
        given[key] = (usual if value is None else value,) * 3
    gyroscope, accelerometer = (instrument(part, given) for part in PARTS)
    return Imu(**mount, gyroscope=gyroscope, accelerometer=accelerometer, reference="enu")


TAG_READERS = [
    TagReader(ImuKeys, read_imu, ["imu"]),
    TagReader(ImuKeys, read_rotors_imu, plugin=ModelPlugin("rotorsgazeboimu", "link_name", "imu_topic", "imu")),
    TagReader(
        ImuKeys, read_model_imu, plugin=ModelPlugin("gazeborosimu(so)?$", "body_name", "topic_name", "default_imu")
    ),
]
