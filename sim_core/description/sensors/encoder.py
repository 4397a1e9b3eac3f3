"""Encoders on some of a robot's joints."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from ..data import Sensor
from ..schema.fields import Names, Noise, whole
from .common import Mount, SensorKeys, Site, refuse_keys


@dataclass(frozen=True, eq=False)
class Encoder(Sensor):
    type = "encoder"
    bias_keys = ("offset",)

    joints: tuple[str, ...]
    counts: int = 4096  # in a turn of a hinge, or a metre of a slider
    eccentricity: float = 0.0  # of the disc, over its track's radius
    noise: float = 0.0  # rad or m, standard deviation before counting

    def summary(self) -> list[str]:
        flaws = [f"{name} {value:g}" for name in ("eccentricity", "noise") if (value := getattr(self, name))]
        return [f"{self.counts} counts on {', '.join(self.joints)}", *flaws]


class EncoderKeys(SensorKeys):
    usual_name = "encoders"
    usual_rate = 50.0

    type: Literal["encoder"]
    joints: Names = Field(default=(), description="Left out: every moving joint.")
    counts: Annotated[int, Field(ge=1, le=2**32), BeforeValidator(whole)] = Field(
        default=4096, description="In a turn of the joint, or a metre of a slider; after gears and quadrature."
    )
    eccentricity: float = Field(default=0.0, ge=0, le=0.1, description="Of the disc, over its track's radius.")
    noise: Noise = Field(default=0.0, description="Standard deviation of a position before counting, in rad or m.")

    def build(self, mount: Mount, site: Site) -> Encoder:
        refuse_keys(self, site, "an encoder sits on its joints", "link", "position", "rpy")
        moving = site.tree.moving
        for joint in self.joints:
            (site.place / "joints").require(joint, moving, "the robot has no moving joint {}")
        if not moving:
            raise site.place.error("the robot has no moving joint for an encoder to measure")
        joints = tuple(dict.fromkeys(self.joints or moving))
        alike = self.model_dump(include={"counts", "eccentricity", "noise"})
        return Encoder(**mount, joints=joints, **alike, frame=site.tree.root)
