"""A description's <ros2_control> blocks, and the Gazebo plug-in that would run their controllers."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from ...data import ControlledJoint, Joint, Mimic, Note, Robot, RosControl
from ...errors import DescriptionError
from ...files.tags import Tag, TagError, Tags, plugin_name
from ...robot.keys import RobotKeys
from ...schema.fields import ros_name, ros_namespace
from ..xacro.expansion import Document
from .joints import following

INTERFACES = ("position", "velocity", "effort")
CLASSIC_SUFFIX = "_pid"  # gazebo_ros2_control offers position_pid to controllers as position
POSITION_GAIN = 0.1  # gz_ros2_control's default; gazebo_ros2_control sets a position at once
PLUGIN_NODES = ("gz_ros_control", "gz_ros2_control", "ignition_ros_control", "gazebo_ros2_control")
PARAMETERS: dict[str, tuple[Callable[[Any], bool], str]] = {
    "hold_joints": (lambda value: isinstance(value, bool), "true or false"),
    "position_proportional_gain": (lambda value: type(value) in (int, float) and value > 0, "a number above 0"),
}


def read_control(tags: Tags, joints: dict[str, Joint], document: Document) -> RosControl:
    """Gives the moving `joints` their mimics and starting positions, and holds those with a position interface."""
    control, controlled = read_manager(tags, document), []
    if control.hold_joints is not None and not tags.control:
        tags.note(Note("missing", "the <ros2_control> block that its plug-in needs; copy it in from the robot's URDF"))
    for block in tags.control:
        block.all("sensor/state_interface/param", "gpio/state_interface/param", "gpio/command_interface/param")
        block.all("sensor/state_interface", "gpio/state_interface", "gpio/command_interface")
        for tag in block.all("joint"):
            name = tag.get("name")
            if name not in joints:
                tags.dismiss(f"joint {name!r}", "its entry in <ros2_control>, since it is not a moving joint", tag)
                continue
            commands, states = (interfaces(tag, kind) for kind in ("command_interface", "state_interface"))
            with tags.trying(f"joint {name!r}"):
                joints[name] = with_mimic(joints[name], tag, joints)
            initial = {}
            if not joints[name].mimic and joints[name].ball_axis is None:
                initial = initial_values(tags, name, commands, states)
                if "position" in commands and control.hold_joints is not False:
                    joints[name] = replace(joints[name], hold=True)
                if "position" in initial:
                    joints[name] = with_start(joints[name], initial["position"], tags)
            velocity, effort = initial.get("velocity", 0.0), initial.get("effort", 0.0)
            controlled.append(ControlledJoint(name, (*commands,), (*states,), block.get("name"), velocity, effort))
    return replace(control, joints=tuple(controlled))


def with_control(robot: Robot, keys: RobotKeys, has_drive_plugin: bool) -> Robot:
    """What follows once the drive and the world's keys are known."""
    actuated = {joint.name for joint in robot.ros_control.joints if joint.commands}
    drives = robot.drive is not None and not has_drive_plugin and not actuated.isdisjoint(robot.drive.joints)
    return with_hold_joints(replace(robot, ros_control=replace(robot.ros_control, drives=drives)), keys, actuated)


def with_hold_joints(robot: Robot, keys: RobotKeys, actuated: set[str]) -> Robot:
    """The plug-in brakes each joint that has a command interface, or else leaves it free. `hold` keys come first."""
    control, drive = robot.ros_control, robot.drive
    if control.hold_joints is None or robot.kinematic:
        return robot

    def is_held(name: str) -> bool:
        choices = keys.joints[name].hold if name in keys.joints else None, keys.hold, control.hold_joints
        return next(choice for choice in choices if choice is not None)

    if drive:
        drive = replace(drive, parked=tuple(name for name in drive.parked if name not in actuated or is_held(name)))
        actuated = actuated - set(drive.parked)
    free = (joint.name for joint in robot.joints if not (joint.hold or joint.mimic) and joint.ball_axis is None)
    braked = tuple(name for name in free if name in actuated and is_held(name))
    return replace(robot, drive=drive, ros_control=replace(control, braked=braked))


def interfaces(joint: Tag, kind: str) -> dict[str, Tag]:
    named = ((tag.get("name").removesuffix(CLASSIC_SUFFIX), tag) for tag in joint.peek(kind))
    return {name: tag.use() for name, tag in named if name in INTERFACES}


def initial_values(tags: Tags, joint: str, commands: dict[str, Tag], states: dict[str, Tag]) -> dict[str, float]:
    """By interface. Gazebo reads a state's, which therefore overrides a command's."""
    values = {}
    for name, interface in (*commands.items(), *states.items()):
        with tags.trying(f"joint {joint!r}"):
            if value := parameter(interface, "initial_value"):
                values[name] = value.as_number(-1e6, 1e6)
    return values


def parameter(parent: Tag, name: str) -> Tag | None:
    return next((tag.use() for tag in parent.peek("param") if tag.get("name") == name), None)


def with_mimic(joint: Joint, tag: Tag, joints: dict[str, Joint]) -> Joint:
    """Before Jazzy, a joint named its leader here, with or without a <mimic> of its own."""
    if tag.get("mimic").lower() == "false" and tag.peek("command_interface"):  # it has a motor of its own
        return replace(joint, mimic=None)
    leader, multiplier, offset = (parameter(tag, name) for name in ("mimic", "multiplier", "offset"))
    if leader is None or joint.mimic:
        return joint
    mimic = Mimic(leader.written, multiplier.as_number() if multiplier else 1.0, offset.as_number() if offset else 0.0)
    try:
        return following(joint.name, mimic, joints)
    except TagError as error:
        raise TagError(f"its mimic of {leader.written!r} in <ros2_control>: {error}") from None


def with_start(joint: Joint, start: float, tags: Tags) -> Joint:
    within = min(max(start, joint.lower), joint.upper)
    if within != start:
        change = f"its initial_value, {start:g}, is outside its limits; it starts at {within:g}"
        tags.note(Note("repaired", f"joint {joint.name!r}: {change}"))
    return replace(joint, start=within)


def read_manager(tags: Tags, document: Document) -> RosControl:
    """All but the joints. A second plug-in only adds its files, since a robot has one manager."""
    if not (plugins := tags.plugins("ros2control")):
        return RosControl()
    plugin, subject = plugins[0], plugin_name(plugins[0])
    files = tuple(file for each in plugins for file in parameter_files(each.use(), tags, document))
    overrides = plugin_parameters(files, tags)
    plugin.all("robot_param", "robot_param_node")  # the manager reads the simulator's copy of the description
    rules = (tag.written.partition(":=") for tag in plugin.all("ros/remapping", "ros/argument"))
    remappings = tuple((old.strip(), new.strip()) for old, _, new in rules if old and new)
    is_classic = plugin.is_plugin("gazeboros2control")
    control = RosControl(
        parameter_files=files,
        remappings=tuple(rule for rule in remappings if "robot_description" not in rule[0]),
        hold_joints=True,
        position_gain=1.0 if is_classic else POSITION_GAIN,
    )
    with tags.trying(subject):
        control = replace(control, hold_joints=plugin.flag("hold_joints") is not False)
    control = replace(control, hold_joints=overrides.get("hold_joints", control.hold_joints))
    with tags.trying(subject):
        gain = plugin.number("position_proportional_gain", least=1e-6)
        gain = overrides.get("position_proportional_gain", gain)
        if gain and not is_classic:
            control = replace(control, position_gain=min(gain, 1.0))
    for field, path, checked in (
        ("manager", "controller_manager_name", ros_name),
        ("namespace", "ros/namespace", ros_namespace),
    ):
        try:
            if name := plugin.text(path):
                control = replace(control, **{field: checked(name)})  # type: ignore[arg-type]
        except ValueError as error:
            tags.dismiss(subject, f"its <{path.rpartition('/')[2]}>: {error}")
    return control


def parameter_files(plugin: Tag, tags: Tags, document: Document) -> Iterator[Path]:
    for tag in plugin.all("parameters"):
        try:
            yield document.packages.locate(tag.written, document.file.parent)
        except DescriptionError as error:
            tags.note(Note("missing", f"the controllers' parameters: {error}"))


def plugin_parameters(files: Sequence[Path], tags: Tags) -> dict[str, Any]:
    """The plug-in has a node of its own, whose parameters override its tags."""
    found: dict[str, Any] = {}
    for file in files:
        try:
            given = node_parameters(yaml.safe_load(file.read_bytes()), "")
        except (OSError, ValueError, RecursionError, yaml.YAMLError) as error:
            tags.dismiss(f"the plug-in's parameters in {file}", " ".join(str(error).split()))
            continue
        for name, (is_valid, wanted) in PARAMETERS.items():
            if name in given and is_valid(given[name]):
                found[name] = given[name]
            elif name in given:
                tags.dismiss(f"{name} in {file}", f"it is {given[name]!r:.80}, not {wanted}")
    return found


def node_parameters(tree: Any, name: str, depth: int = 3) -> dict[str, Any]:
    """A node's name may be nested in its namespace."""
    found: dict[str, Any] = {}
    for key, value in tree.items() if isinstance(tree, dict) and depth else ():
        if key != "ros__parameters":
            found |= node_parameters(value, str(key), depth - 1)
        elif isinstance(value, dict) and name.rpartition("/")[2] in (*PLUGIN_NODES, "*", "**"):
            found |= value
    return found
