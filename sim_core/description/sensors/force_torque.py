"""A six-axis force-torque sensor in a joint."""

import math
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal, get_args

import numpy as np
from pydantic import Field

from ..data import Floats, Joint, Sensor, Triple
from ..errors import suggest
from ..fields import ZERO, Coordinate, Section, Text, count, one_of, shorthand
from ..spatial import Tree, triple
from .common import Mount, SensorKeys, Site, refuse_keys

Side = Literal["child", "parent"]
Direction = Literal["child_to_parent", "parent_to_child"]


@dataclass(frozen=True)
class Flaws:
    """Of three axes, in N or N m."""

    noise: Triple = ZERO  # standard deviation of one sample
    bias: Triple = ZERO
    bias_spread: Triple = ZERO  # standard deviation of a further bias, which the seed draws
    resolution: Triple = ZERO
    limit: Triple = (math.inf, math.inf, math.inf)


@dataclass(frozen=True, eq=False)
class ForceTorque(Sensor):
    type = "force_torque"
    bias_keys = ("vector",)

    joint: str
    links: tuple[str, ...]  # beyond the joint
    direction: Direction = "child_to_parent"
    force: Flaws = Flaws()
    torque: Flaws = Flaws()

    def summary(self) -> list[str]:
        flawed = [f"{name} with flaws" for name in ("force", "torque") if getattr(self, name) != Flaws()]
        return [f"in {self.joint}, {self.direction.replace('_', ' ')}", *flawed]


def seat_in(joint: Joint, tree: Tree, side: Side, pose: Floats) -> dict[str, Any]:
    """The fields that place a sensor at a pose from the joint's origin, in the axes of one of its links."""
    at_joint = np.eye(4)
    if side == "parent":
        at_joint[:3, 3] = joint.origin[:3, 3]
    links = tuple(link.name for link in tree.subtree(joint.child))
    return {"link": getattr(joint, side), "origin": at_joint @ pose, "joint": joint.name, "links": links}


def for_each_axis(given: Any) -> Any:
    return given if isinstance(given, list | tuple) else [given] * 3


Size = Annotated[float, Field(ge=0, le=1e9)]
Limit = Annotated[float, Field(gt=0, le=1e9)]
Sizes = Annotated[tuple[Size, ...], count(3)]
Limits = Annotated[tuple[Limit, ...], count(3)]
Biases = Annotated[tuple[Coordinate, ...], count(3)]


class FlawKeys(Section):
    """Each is one number, or [x, y, z]."""

    noise: Annotated[Sizes, shorthand(Size | Sizes, for_each_axis)] = Field(
        default=ZERO, description="Standard deviation of one sample."
    )
    bias: Annotated[Biases, shorthand(Coordinate | Biases, for_each_axis)] = ZERO
    bias_spread: Annotated[Sizes, shorthand(Size | Sizes, for_each_axis)] = Field(
        default=ZERO, description="Standard deviation of a further bias, which the seed draws."
    )
    resolution: Annotated[Sizes, shorthand(Size | Sizes, for_each_axis)] = ZERO
    limit: Annotated[Limits, shorthand(Limit | Limits, for_each_axis)] | None = Field(
        default=None, description="Where it saturates, either way."
    )

    def build(self) -> Flaws:
        return Flaws(**{name: triple(values) for name, values in self if values})


class ForceTorqueKeys(SensorKeys):
    usual_name: ClassVar[str] = "wrench"
    usual_rate: ClassVar[float] = 100.0

    type: Literal["force_torque"]
    joint: Text = Field(description="Moving or fixed.")
    axes: Annotated[Side, one_of(*get_args(Side))] = Field(default="child", description="The link whose axes it has.")
    direction: Annotated[Direction, one_of(*get_args(Direction))] = "child_to_parent"
    force: FlawKeys = Field(default=FlawKeys(), description="Its flaws, in N.")
    torque: FlawKeys = Field(default=FlawKeys(), description="Its flaws, in N m.")

    def build(self, mount: Mount, site: Site) -> ForceTorque:
        refuse_keys(self, site, "a force-torque sensor sits in its `joint`", "link")
        joints = site.tree.joints
        if self.joint not in joints:
            raise (site.place / "joint").error(f"the robot has no joint {self.joint!r}. {suggest(self.joint, joints)}")
        seated = mount | seat_in(joints[self.joint], site.tree, self.axes, mount["origin"])
        return ForceTorque(**seated, direction=self.direction, force=self.force.build(), torque=self.torque.build())
