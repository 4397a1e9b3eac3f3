"""The simulator's side of ros2_control's topic-based hardware.

It follows joint_state_topic_hardware_interface 1.1 and the older topic_based_ros2_control 0.3.
"""

import math
from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np
from lxml import etree

from sim_core import CommandError
from sim_core.description import DescriptionError, data
from sim_core.description.files.packages import Packages
from sim_core.errors import unknown_name
from sim_ros import messages
from sim_ros.messages import Message

COMMANDS, STATES, DESCRIPTION = "robot_joint_commands", "robot_joint_states", "ros2_control/robot_description"
INTERFACES = ("position", "velocity", "effort")  # from the highest rank to the lowest
PLUGINS = (
    "joint_state_topic_hardware_interface/JointStateTopicSystem",
    "topic_based_ros2_control/TopicBasedSystem",
)
PARAMETERS = {
    "joint_commands_topic": COMMANDS,  # relative, so under the controller manager's namespace
    "joint_states_topic": STATES,
    # Send at every update. The older plug-in looks only at positions, so it would keep velocity commands back.
    "trigger_joint_command_threshold": "-1",
}

Terms = dict[str, dict[str, float]]  # by interface, then by joint


class Claims(WeakKeyDictionary[data.Robot, frozenset[str]]):
    """The robots whose hardware has been heard from, each with the joints that a controller has commanded."""

    def has_drive(self, robot: data.Robot) -> bool:
        """Whether the wheels are a controller's, and so odometry and cmd_vel are too."""
        return robot.drive is not None and robot in self and not self[robot].isdisjoint(robot.drive.joints)


def installed_plugin() -> str | None:
    for plugin in PLUGINS:
        try:
            Packages().find(plugin.partition("/")[0])
        except DescriptionError:
            continue
        return plugin
    return None


def description(robot: data.Robot) -> str:
    """The robot's URDF for its controller manager: every <ros2_control> block has topic-based hardware."""
    root = etree.fromstring(robot.urdf.encode())
    controlled = {joint.name: joint for joint in robot.ros_control.joints}
    starts = {joint.name: joint.start for joint in robot.joints}
    plugin = installed_plugin() or PLUGINS[0]
    for block in root.iterfind("ros2_control"):
        if plugin == PLUGINS[1]:  # it exports joints alone, and the manager crashes on what is described but absent
            etree.strip_elements(block, "sensor", "gpio")
        block.set("type", "system")
        etree.strip_elements(block, "hardware")
        block.insert(0, hardware := etree.Element("hardware"))
        etree.SubElement(hardware, "plugin").text = plugin
        for name, value in PARAMETERS.items():
            etree.SubElement(hardware, "param", name=name).text = value
        for element in block.findall("joint"):
            if (joint := controlled.get(element.get("name"))) is None:
                block.remove(element)
            else:
                _complete_states(element, joint.commands, starts[joint.name] or 0.0)
    return etree.tostring(root, encoding="unicode")


def _complete_states(joint: etree._Element, commands: Sequence[str], start: float) -> None:
    """The plug-in reads the state of each command's name, and a controller fails on one that is not a number yet."""
    for name in INTERFACES:
        state = joint.find(f"state_interface[@name='{name}']")
        if state is None and (name in commands or name == "position"):
            state = etree.SubElement(joint, "state_interface", name=name)
        if state is not None and state.find("param[@name='initial_value']") is None:
            etree.SubElement(state, "param", name="initial_value").text = str(start if name == "position" else 0.0)


class States:
    """The plug-in throws on a number for a state that the joint lacks, and passes over NaN and empty arrays."""

    def __init__(self, robot: data.Robot) -> None:
        moving = [joint for joint in robot.joints if joint.kind != "fixed"]
        order = {joint.name: index for index, joint in enumerate(moving)}
        controlled = robot.ros_control.joints
        self._names = [joint.name for joint in controlled]
        self._indices = [order[name] for name in self._names]
        self._has = [
            np.array([name in ("position", *joint.states, *joint.commands) for joint in controlled])
            for name in INTERFACES
        ]
        # What neither joint_state_broadcaster reports nor robot_state_publisher works out from a leader.
        self.passive = [
            index
            for index, joint in enumerate(moving)
            if joint.name not in self._names and not (joint.mimic and joint.mimic.leader in self._names)
        ]

    def message(self, header: Message, arrays: Sequence[data.Floats]) -> Message:
        filled = (
            np.where(has, array[self._indices], np.nan) if has.any() else array[:0]
            for has, array in zip(self._has, arrays, strict=True)
        )
        return messages.JointState(header, self._names, *filled)


class Unpacker:
    """From the hardware's messages to the terms of joint commands.

    Every joint of a block is named, but an array holds only the joints that have that command interface. A message
    does not say which interfaces are claimed: one that never was holds NaN, or 0 in the older plug-in, and one that
    was released keeps its last value. So a joint is led by the highest-ranking interface that last changed.
    """

    def __init__(self, robot: data.Robot) -> None:
        self._owner = f"the <ros2_control> of robot '{robot.name}'"
        self._interfaces = {joint.name: joint.commands for joint in robot.ros_control.joints}
        self._mimics = {joint.name for joint in robot.joints if joint.mimic}
        self._last: dict[str, tuple[str, dict[str, float]]] = {}  # by joint: the leading interface, and every value

    def terms(self, message: Message) -> Terms:
        terms: Terms = {name: {} for name in INTERFACES}
        for joint, values in self._unpack(message).items():
            leader, before = self._last.pop(joint, ("", {}))
            if values:
                leader = _leader(leader, before, values)
                self._last[joint] = leader, values
                for name in INTERFACES[INTERFACES.index(leader) :]:
                    if name in values:
                        terms[name][joint] = values[name]
            elif leader in ("velocity", "effort"):  # nothing commands it any more
                terms[leader][joint] = 0.0
        return terms

    def _unpack(self, message: Message) -> dict[str, dict[str, float]]:
        """Each joint's values that are numbers, by interface."""
        unpacked: dict[str, dict[str, float]] = {joint: {} for joint in message.name}
        if len(unpacked) < len(message.name):
            raise CommandError("a joint is named twice")
        if unknown := [joint for joint in unpacked if joint not in self._interfaces]:
            raise CommandError(unknown_name(self._owner, "joint", unknown[0], self._interfaces))
        for name in INTERFACES:
            values = getattr(message, name).tolist()
            owners = [joint for joint in unpacked if name in self._interfaces[joint]]
            if values and len(values) != len(owners):
                raise CommandError(
                    f"the length of {name} is {len(values)}, but {len(owners)} of the named joints have that "
                    "command interface"
                )
            for joint, value in zip(owners, values, strict=False):
                if not (math.isnan(value) or joint in self._mimics):
                    unpacked[joint][name] = value
        return unpacked


def _leader(leader: str, before: dict[str, float], values: dict[str, float]) -> str:
    if leader not in values:
        return next(iter(values))
    for name, value in values.items():
        # A lower term that falls to zero is a feed-forward that has ended, or a controller that has stopped.
        if value != before.get(name) and (value or INTERFACES.index(name) <= INTERFACES.index(leader)):
            return name
    return leader
