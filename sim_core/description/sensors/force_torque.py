"""A six-axis force-torque sensor in a joint."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal, get_args

import numpy as np
from pydantic import Field

from ..data import Floats, Joint, Sensor
from ..errors import suggest
from ..geometry.spatial import Tree
from ..schema.fields import ZERO, Coordinate, Section, Text, count, one_of, shorthand
from .common import Mount, SensorKeys, Site, refuse_keys
from .noise import IDEAL, Triad, summarise, triad

Side = Literal["child", "parent"]
Direction = Literal["child_to_parent", "parent_to_child"]


@dataclass(frozen=True, eq=False)
class ForceTorque(Sensor):
    type = "force_torque"
    bias_keys = ("vector",)

    joint: str
    links: tuple[str, ...]  # beyond the joint
    direction: Direction = "child_to_parent"
    force: Triad = IDEAL  # N
    torque: Triad = IDEAL  # N m

    def summary(self) -> list[str]:
        flaws = *summarise(self.force, "force "), *summarise(self.torque, "torque ")
        return [f"in {self.joint}, {self.direction.replace('_', ' ')}", *flaws]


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
PER_AXIS = shorthand(float | Annotated[tuple[float, ...], count(3)], for_each_axis)
Sizes = Annotated[tuple[Size, ...], count(3), PER_AXIS]


class FlawKeys(Section):
    """Each is one number, or [x, y, z]."""

    noise: Sizes = Field(default=ZERO, description="Standard deviation of one sample.")
    bias: Annotated[tuple[Coordinate, ...], count(3), PER_AXIS] = ZERO
    turn_on_bias: Sizes = Field(default=ZERO, description="Standard deviation of a further bias, which the seed draws.")
    random_walk: Sizes = Field(default=ZERO, description="The bias's drift, per sqrt(s).")
    range: Annotated[tuple[Annotated[Size, Field(gt=0)], ...], count(3), PER_AXIS] | None = Field(
        default=None, description="Where it saturates, either way."
    )
    resolution: Sizes = ZERO

    def build(self) -> Triad:
        return triad(self.model_dump(exclude_none=True))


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
