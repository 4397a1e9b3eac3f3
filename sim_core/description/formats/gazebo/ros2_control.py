"""A description's <ros2_control> blocks, and the files of its controllers' parameters."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ...data import ControlledJoint, Joint, Mimic, Note, RosControl
from ...errors import DescriptionError
from ...files.tags import Tag, TagError, Tags
from ..xacro.expansion import Document

INTERFACES = ("position", "velocity", "effort")


def read_control(tags: Tags, joints: dict[str, Joint], document: Document) -> RosControl:
    """Gives the moving `joints` their mimics and starting positions, and holds those with a position interface."""
    controlled = []
    for block in tags.control:
        for tag in block.all("joint"):
            name = tag.get("name")
            if name not in joints:
                tags.dismiss(f"joint {name!r}", "its entry in <ros2_control>, since it is not a moving joint", tag)
                continue
            commands, states = (interfaces(tag, kind) for kind in ("command_interface", "state_interface"))
            controlled.append(ControlledJoint(name, tuple(commands), tuple(states), block.get("name")))
            with tags.trying(f"joint {name!r}"):
                joints[name] = with_mimic(joints[name], tag, joints)
            if joints[name].mimic or joints[name].ball_axis is not None:
                continue
            if "position" in commands:
                joints[name] = replace(joints[name], hold=True)
            with tags.trying(f"joint {name!r}"):
                for interface in filter(None, (commands.get("position"), states.get("position"))):
                    if start := parameter(interface, "initial_value"):
                        joints[name] = with_start(joints[name], start.as_number(-1e6, 1e6), tags)
    return RosControl(tuple(controlled), tuple(parameter_files(tags, document)))


def interfaces(joint: Tag, kind: str) -> dict[str, Tag]:
    return {tag.get("name"): tag.use() for tag in joint.peek(kind) if tag.get("name") in INTERFACES}


def parameter(parent: Tag, name: str) -> Tag | None:
    return next((tag.use() for tag in parent.peek("param") if tag.get("name") == name), None)


def with_mimic(joint: Joint, tag: Tag, joints: dict[str, Joint]) -> Joint:
    """Before Jazzy, a joint named its leader here, with or without a <mimic> of its own."""
    leader, multiplier, offset = (parameter(tag, name) for name in ("mimic", "multiplier", "offset"))
    if leader is None or joint.mimic:
        return joint
    ahead = joints.get(leader.written)
    if ahead is None or ahead.ball_axis is not None or joint.ball_axis is not None:
        raise TagError(f"its mimic of {leader.written!r} in <ros2_control>: both must be simple moving joints")
    while ahead.mimic:
        ahead = joints[ahead.mimic.leader]
    if ahead.name == joint.name:
        raise TagError(f"its mimic of {leader.written!r} in <ros2_control>, which leads back to it")
    mimic = Mimic(leader.written, multiplier.as_number() if multiplier else 1.0, offset.as_number() if offset else 0.0)
    return replace(joint, mimic=mimic, hold=False, start=None)


def with_start(joint: Joint, start: float, tags: Tags) -> Joint:
    within = min(max(start, joint.lower), joint.upper)
    if within != start:
        change = f"its initial_value, {start:g}, is outside its limits; it starts at {within:g}"
        tags.note(Note("repaired", f"joint {joint.name!r}: {change}"))
    return replace(joint, start=within)


def parameter_files(tags: Tags, document: Document) -> Iterator[Path]:
    for plugin in tags.plugins("ros2control"):
        plugin.all("ros/remapping", "controller_manager_name")  # the launch files hand these to the manager
        for tag in plugin.use().all("parameters"):
            try:
                yield document.packages.locate(tag.written, document.file.parent)
            except DescriptionError as error:
                tags.note(Note("missing", f"the controllers' parameters: {error}"))
