"""A six-axis force-torque sensor in a joint."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, get_args

import numpy as np
from pydantic import Field

from ..data import Floats, Joint, Sensor
from ..files.tags import Tag, TagError
from ..geometry.spatial import Tree
from ..schema.fields import ZERO, Coordinate, Section, Text, count, shorthand
from .common import ModelPlugin, Mount, SensorKeys, Site, TagReader, TagSite, refuse_keys
from .noise import IDEAL, Flaws, Triad, plugin_noise, read_flaws, summarise, triad

Side = Literal["child", "parent"]
MeasureDirection = Literal["child_to_parent", "parent_to_child"]


@dataclass(frozen=True, eq=False)
class ForceTorque(Sensor):
    type = "force_torque"
    bias_keys = ("vector",)

    joint: str
    links: tuple[str, ...]  # beyond the joint
    direction: MeasureDirection = "child_to_parent"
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
    bias: Annotated[tuple[Coordinate, ...], count(3), PER_AXIS] = Field(default=ZERO, description="A fixed offset.")
    turn_on_bias: Sizes = Field(default=ZERO, description="Standard deviation of a further bias, which the seed draws.")
    random_walk: Sizes = Field(default=ZERO, description="The bias's drift, per sqrt(s).")
    range: Annotated[tuple[Annotated[Size, Field(gt=0)], ...], count(3), PER_AXIS] | None = Field(
        default=None, description="Where it saturates, either way."
    )
    resolution: Sizes = Field(default=ZERO, description="One count.")

    def build(self) -> Triad:
        return triad(self.model_dump(exclude_none=True))


class ForceTorqueKeys(SensorKeys):
    usual_name = "wrench"
    usual_rate = 100.0

    type: Literal["force_torque"]
    joint: Text = Field(description="Moving or fixed.")
    axes: Side = Field(default="child", description="The link whose axes it has.")
    direction: MeasureDirection = Field(
        default="child_to_parent", description="Which link's wrench on the other it reads."
    )
    force: FlawKeys = Field(default=FlawKeys(), description="Its flaws, in N.")
    torque: FlawKeys = Field(default=FlawKeys(), description="Its flaws, in N m.")

    def build(self, mount: Mount, site: Site) -> ForceTorque:
        refuse_keys(self, site, "a force-torque sensor sits in its `joint`", "link")
        joints = site.tree.joints
        (site.place / "joint").require(self.joint, joints, "the robot has no joint {}")
        seated = mount | seat_in(joints[self.joint], site.tree, self.axes, mount["origin"])
        return ForceTorque(**seated, direction=self.direction, force=self.force.build(), torque=self.torque.build())


def _choice(tag: Tag, name: str, choices: tuple[str, ...]) -> Any:
    if (given := tag.text(f"force_torque/{name}") or choices[0]) not in choices:
        raise TagError(f"its <{name}> is {given[:80]!r}, not {' or '.join(choices)}")
    return given


def read_force_torque(tag: Tag, mount: Mount, site: TagSite) -> ForceTorque:
    """Defaults are those of SDF's forcetorque.sdf. As in gz-sim, the torque is about the position of its <pose>."""
    joint = site.tree.joints[site.carrier]
    frame, pose = _choice(tag, "frame", ("child", "parent", "sensor")), mount["origin"].copy()
    if frame != "sensor":
        pose[:3, :3] = np.eye(3)
    if frame == "parent":
        pose[:3, 3] = joint.origin[:3, :3] @ pose[:3, 3]
    force, torque = (
        tuple(read_flaws(tag, f"force_torque/{part}/{axis}/noise") for axis in "xyz") for part in ("force", "torque")
    )
    if noise := max(plugin_noise(tag), tag.number("gaussian_noise", least=0, most=1e3) or 0.0):
        force = torque = (Flaws(noise=noise),) * 3
    seat = seat_in(joint, site.tree, "parent" if frame == "parent" else "child", pose)
    direction = _choice(tag, "measure_direction", get_args(MeasureDirection))
    return ForceTorque(**mount | seat, direction=direction, force=force, torque=torque)


WRENCH_PLUGIN = ModelPlugin("rosftsensor", "joint_name", "topic_name", "wrench", remapped=("wrench",))
TAG_READERS = [TagReader(ForceTorqueKeys, read_force_torque, ["force_torque"], in_joint=True, plugin=WRENCH_PLUGIN)]
