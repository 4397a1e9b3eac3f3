"""The joints of an SDF model, and the tree that they are made into."""

import math
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ...data import Floats, Mimic
from ...errors import suggest
from ..gazebo.joints import LOOP_KINDS
from ..urdf.compound import NO_LIMIT
from .nodes import Node, Report
from .scopes import WORLD, Scope

AXES = {"fixed": 0, "ball": 0, "revolute": 1, "continuous": 1, "prismatic": 1, "screw": 1}
AXES |= {"universal": 2, "revolute2": 2, "gearbox": 2}
READ = ("parent", "child", "pose", "sensor", "axis", "axis2", "thread_pitch", "screw_thread_pitch")
SECOND = "_2"  # ends the name of a joint's second axis


class Axis(NamedTuple):
    name: str
    direction: Floats  # in the model's frame
    lower: float
    upper: float
    effort: float  # 0: no limit is given
    velocity: float
    damping: float
    friction: float
    stiffness: float
    rest_position: float
    mimic: Mimic | None

    @property
    def limited(self) -> bool:
        return self.lower > -NO_LIMIT or self.upper < NO_LIMIT


@dataclass(frozen=True, eq=False)
class Joint:
    node: Node
    name: str
    kind: str
    parent: str  # a link, or WORLD
    child: str
    pose: Floats  # in the model's frame
    axes: tuple[Axis, ...] = ()  # from the parent to the child
    pitch: float = 0.0  # m per turn, of a screw
    sensors: tuple[tuple[Node, Floats], ...] = ()  # with their poses in the model's frame

    def reversed(self) -> "Joint":
        """The same joint, with the same positions, as the child sees it."""
        axes = tuple(axis._replace(direction=-axis.direction) for axis in self.axes[::-1])
        return replace(self, parent=self.child, child=self.parent, axes=axes, sensors=())


def read_joint(node: Node, scope: Scope, scope_pose: Floats, model: str, report: Report) -> Joint:
    """`scope_pose` is in the frame of the world's model."""
    name, kind = scope.prefix + node.name, node.element.get("type", "").strip().lower()
    if kind not in AXES:
        raise node.error(f"unknown type {kind!r}. {suggest(kind, AXES)}")
    report.unread(node, *READ, "gearbox_ratio", "gearbox_reference_body")
    ends = (scope.link_of(node.required(end), node) for end in ("parent", "child"))
    parent, child = (link if link == WORLD else holder.prefix + link for holder, link in ends)
    if parent == child:
        raise node.error(f"its parent and its child are both {child!r}")
    pose = scope_pose @ scope.place(node, scope.own_frame if child == WORLD else node.text("child"))
    axes = []
    for tag, suffix in [("axis", ""), ("axis2", SECOND)][: AXES[kind]]:
        # Until 1.4 an axis was in the model's frame, and until 1.6 it could ask to be.
        in_model = node.version < (1, 5) or node.flag(f"{tag}/use_parent_model_frame")
        frame = "".join(node.element.xpath(f"{tag}/xyz/@expressed_in")).strip() or in_model * scope.own_frame
        rotation = (scope_pose @ scope.pose(frame, node) if frame else pose)[:3, :3]
        axes.append(read_axis(node, tag, name + suffix, rotation, scope.prefix, report))
    if kind == "continuous":
        axes = [axes[0]._replace(lower=-NO_LIMIT, upper=NO_LIMIT)]
    # thread_pitch is in rad/m and left-handed, and gives way to its successor.
    older = node.number("thread_pitch", 0.0)
    pitch = node.number("screw_thread_pitch", -math.tau / older if older else 1.0)
    sensors = tuple(
        (sensor, scope_pose @ scope.place(sensor, "") if sensor.pose()[0] else pose @ sensor.pose()[1])
        for sensor in node.all("sensor")
    )
    return Joint(node, name, kind, parent, child, pose, tuple(axes), pitch, sensors)


def read_axis(joint: Node, tag: str, name: str, rotation: Floats, prefix: str, report: Report) -> Axis:
    report.unread(joint.find(tag), "xyz", "use_parent_model_frame", "limit", "dynamics", "mimic")
    report.unread(joint.find(f"{tag}/limit"), "lower", "upper", "effort", "velocity")
    report.unread(joint.find(f"{tag}/dynamics"), "damping", "friction", "spring_stiffness", "spring_reference")
    lower, upper, effort, velocity = (
        float(np.clip(joint.number(f"{tag}/limit/{key}", default, math.inf), -NO_LIMIT, NO_LIMIT))
        for key, default in (("lower", -math.inf), ("upper", math.inf), ("effort", -1), ("velocity", -1))
    )
    effort, velocity = (limit if 0 < limit < NO_LIMIT else 0.0 for limit in (effort, velocity))
    damping, friction, stiffness = (
        joint.amounts(f"{tag}/dynamics/{key}", 0.0)[0] for key in ("damping", "friction", "spring_stiffness")
    )
    mimic = None
    if follows := joint.find(f"{tag}/mimic"):
        leader = prefix + follows.element.get("joint", "") + SECOND * (follows.element.get("axis") == "axis2")
        multiplier = follows.number("multiplier", 1.0)
        mimic = Mimic(leader, multiplier, follows.number("offset", 0.0) - multiplier * follows.number("reference", 0.0))
    direction, rest = rotation @ joint.direction(f"{tag}/xyz"), joint.number(f"{tag}/dynamics/spring_reference", 0.0)
    return Axis(name, direction, lower, upper, effort, velocity, damping, friction, stiffness, rest, mimic)


@dataclass
class DisjointSets:
    """Union-find over names."""

    above: dict[Hashable, Hashable] = field(default_factory=dict)

    def head(self, name: Hashable) -> Hashable:
        while (parent := self.above.get(name, name)) != name:
            self.above[name] = self.above.get(parent, parent)
            name = parent
        return name

    def join(self, first: Hashable, second: Hashable) -> bool:
        """Whether they were apart."""
        first, second = self.head(first), self.head(second)
        self.above[second] = first
        return first != second


def spanning_tree(joints: Sequence[Joint], root: str, driven: Collection[str]) -> tuple[list[Joint], list[Joint]]:
    """The joints of a tree, pointing away from the root, and those that close loops, each in their given order.

    A loop is cut where least is lost: at a hinge or ball that nothing drives, limits or damps.
    """

    def cost(joint: Joint) -> int:
        if joint.kind == "fixed" or joint.kind not in LOOP_KINDS:
            return 0 if joint.kind == "fixed" else 1
        return 2 if joint.name in driven else 3 if has_settings(joint) else 4

    groups, rigid, loops = DisjointSets(), DisjointSets(), set()
    around: dict[str, list[Joint]] = {}
    for joint in sorted(joints, key=cost):
        if groups.join(joint.parent, joint.child):
            around.setdefault(joint.parent, []).append(joint)
            around.setdefault(joint.child, []).append(joint)
            if joint.kind == "fixed":
                rigid.join(joint.parent, joint.child)
        elif rigid.head(joint.parent) != rigid.head(joint.child):  # within one rigid body it holds nothing
            if joint.kind not in LOOP_KINDS:
                raise joint.node.error(f"a {joint.kind} joint cannot close a loop; a revolute or ball joint can")
            loops.add(joint)
    pointed: dict[Joint, Joint] = {}
    reached = [root]
    for link in reached:
        for joint in around.get(link, ()):
            if joint not in pointed:
                pointed[joint] = joint if joint.parent == link else joint.reversed()
                reached.append(pointed[joint].child)
    return [pointed[joint] for joint in joints if joint in pointed], [joint for joint in joints if joint in loops]


def has_settings(joint: Joint) -> bool:
    return any(axis.limited or axis.damping or axis.friction or axis.stiffness or axis.mimic for axis in joint.axes)
