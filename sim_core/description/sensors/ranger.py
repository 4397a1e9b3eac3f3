"""Sonars and infrared rangers, each of which gives one distance for a beam.

Those from SDF hear a surface at any angle, as Gazebo's do.
"""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import Field, model_validator

from ..data import Floats, Sensor
from ..files.tags import Tag, TagError
from ..geometry.spatial import transform
from ..schema.fields import Noise, WrongKeyError
from .common import Distances, Mount, Sees, SensorKeys, Site, TagReader, TagSite, require_range
from .lidar import RAY_TYPES, read_lidar

MOST_RINGS = 180
RANGE_PLUGIN = "rosrange"
RINGS = 12  # of rays in a cone
DOWN_Z = transform((0.0, 0.0, 0.0), (0.0, math.pi / 2, 0.0))


@dataclass(frozen=True, eq=False)
class Ranger(Sensor):
    bias_keys = ("range",)

    directions: Floats  # (rays, 3), in its own frame
    field_of_view: float
    min_range: float
    max_range: float
    noise: float = 0.0  # m, standard deviation
    resolution: float = 0.0  # m
    loss: float = 0.0
    sees: Sees = "collisions"

    @property
    def rays(self) -> int:
        return len(self.directions)

    def deviation(self, distance: float) -> float:
        """Of a reading, from its noise."""
        return self.noise

    def summary(self) -> list[str]:
        beam = f"{math.degrees(self.field_of_view):.3g} degrees wide, {self.min_range:g} to {self.max_range:g} m"
        return [beam, f"noise {self.noise:g}"] if self.noise else [beam]


def cone(width: float, spacing: float) -> Floats:
    """Directions about +x: the axis, and rings out to the rim."""
    rings = math.ceil(0.5 * width / spacing - 1e-9)
    counts = [1, *(6 * ring for ring in range(1, rings + 1))]
    off = np.repeat(np.linspace(0.0, 0.5 * width, rings + 1), counts)
    about = np.concatenate([math.tau * np.arange(each) / each for each in counts])
    return np.column_stack([np.cos(off), np.sin(off) * np.cos(about), np.sin(off) * np.sin(about)])


class RangerKeys(SensorKeys):
    usual_rate = 20.0

    fov_deg: float
    ray_spacing_deg: float = Field(default=1.5, ge=0.001, le=45, description="A thinner thing may be missed.")
    range: Distances
    noise: Noise = Field(default=0.0, description="Standard deviation of a range, in m.")
    resolution: Noise = Field(default=0.0, description="A range is rounded to a multiple of this, in m.")
    loss: float = Field(default=0.0, ge=0, le=1, description="The chance that an echo is lost.")
    sees: Sees = Field(default="collisions", description="The shapes that its rays hit.")

    @model_validator(mode="after")
    def possible(self) -> "RangerKeys":
        if self.ray_spacing_deg < (least := 0.5 * self.fov_deg / MOST_RINGS):
            raise WrongKeyError(
                "ray_spacing_deg", f"{self.ray_spacing_deg:g} takes too many rays; give {least:g} or more"
            )
        return self

    def beam(self) -> dict[str, Any]:
        """The fields of a `Ranger`."""
        width = math.radians(self.fov_deg)
        return {key: getattr(self, key) for key in ("noise", "resolution", "loss", "sees")} | {
            "directions": cone(width, math.radians(self.ray_spacing_deg)),
            "field_of_view": width,
            "min_range": self.range[0],
            "max_range": self.range[1],
        }


@dataclass(frozen=True, eq=False)
class Sonar(Ranger):
    type = "sonar"

    max_incidence: float = math.pi / 2  # from a surface's normal, beyond which no echo comes back
    bounces: int = 0

    @property
    def rays(self) -> int:
        return len(self.directions) * (1 + 2 * self.bounces)


class SonarKeys(RangerKeys):
    usual_name = "sonar"

    type: Literal["sonar"]
    fov_deg: float = Field(default=30.0, ge=0, le=180, description="The cone's whole width.")
    range: Distances = Field(default=(0.02, 4.0), description="The nearest and the farthest, in m.")
    max_incidence_deg: float = Field(
        default=20.0,
        gt=0,
        le=90,
        description="Sound that strikes farther from the normal glances off. 90 hears any surface.",
    )
    bounces: int = Field(default=2, ge=0, le=4, description="How often sound that glances off is followed.")

    def build(self, mount: Mount, site: Site) -> Sonar:
        return Sonar(**mount, **self.beam(), max_incidence=math.radians(self.max_incidence_deg), bounces=self.bounces)


@dataclass(frozen=True, eq=False)
class Infrared(Ranger):
    type = "infrared"

    noise_at_1_m: float = 0.0  # m, of a further noise that grows with the square of the range
    range_at_10_percent: float | None = None  # m; None: no surface is too dark

    def deviation(self, distance: float) -> float:
        return math.hypot(self.noise, self.noise_at_1_m * distance**2)


class InfraredKeys(RangerKeys):
    usual_name = "infrared"

    type: Literal["infrared"]
    fov_deg: float = Field(default=3.0, ge=0, le=180, description="The cone's whole width.")
    range: Distances = Field(default=(0.1, 0.8), description="The nearest and the farthest, in m.")
    noise_at_1_m: Noise = Field(default=0.0, description="Of a triangulating sensor; it grows with the range squared.")
    range_at_10_percent: float | None = Field(
        default=None, ge=0.001, le=1e5, description="How far it sees a reflectivity of 0.1. Left out: none is too dark."
    )

    def build(self, mount: Mount, site: Site) -> Infrared:
        flaws = self.model_dump(include={"noise_at_1_m", "range_at_10_percent"})
        return Infrared(**mount, **self.beam() | flaws)


def read_sonar(tag: Tag, mount: Mount, site: TagSite) -> Sonar:
    """Defaults are those of SDF's sonar.sdf. Gazebo's cone lies along -z, and a Range's along x."""
    nearest, farthest, radius = (
        usual if (given := tag.number(f"sonar/{name}", least=0, most=1e5)) is None else given
        for name, usual in (("min", 0.0), ("max", 1.0), ("radius", 0.5))
    )
    require_range(nearest, farthest)
    if (geometry := tag.text("sonar/geometry") or "cone") not in ("cone", "sphere"):
        raise TagError(f"its <geometry> is {geometry[:80]!r}, not cone or sphere")
    width = math.tau if geometry == "sphere" else 2.0 * math.atan2(radius, farthest)
    return Sonar(
        **mount | {"origin": mount["origin"] @ DOWN_Z},
        directions=cone(width, 0.5 * width / RINGS or 1.0),
        field_of_view=width,
        min_range=nearest,
        max_range=farthest,
    )


def range_plugin(tag: Tag) -> Tag | None:
    """The plug-in of a ray sensor that asks for a sensor_msgs/Range."""
    for plugin in tag.peek("plugin"):
        if plugin.is_plugin(RANGE_PLUGIN) or any(
            each.written.endswith("/Range") for each in plugin.peek("output_type")
        ):
            return plugin
    return None


def read_ray_ranger(tag: Tag, mount: Mount, site: TagSite) -> Ranger:
    """The nearest of its rays. Defaults are those of gazebo_ros_range and of gazebo_ros_ray_sensor."""
    plugin = range_plugin(tag)
    assert plugin is not None
    fan, is_old = read_lidar(tag, mount, site._replace(remark=lambda _: None)), plugin.is_plugin(RANGE_PLUGIN)
    radiation = plugin.text("radiation", "radiation_type").lower() or ("ultrasound" if is_old else "infrared")
    if radiation not in ("ultrasound", "infrared"):
        raise TagError(f"its radiation is {radiation[:80]!r}, not ultrasound or infrared")
    spread = max((fan.samples - 1) * fan.angle_step, fan.elevations[-1] - fan.elevations[0])
    return (Sonar if radiation == "ultrasound" else Infrared)(
        **mount,
        directions=fan.directions().reshape(-1, 3),
        field_of_view=plugin.number("fov", least=0, most=6.3) or spread or 0.05 * is_old,
        min_range=fan.min_range,
        max_range=fan.max_range,
        noise=fan.noise[0][1],
        sees=fan.sees,
    )


TAG_READERS = [
    TagReader(SonarKeys, read_sonar, ["sonar"]),
    TagReader(SonarKeys, read_ray_ranger, RAY_TYPES, when=range_plugin),
]
