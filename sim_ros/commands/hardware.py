"""Commands from ros2_control's topic-based hardware, and what is known of each robot's controller manager.

It follows joint_state_topic_hardware_interface 1.1 and the older topic_based_ros2_control 0.3.
"""

import math
from dataclasses import dataclass, field

from sim_core import CommandError
from sim_core.description import data
from sim_core.errors import unknown_name
from sim_ros import names
from sim_ros.messages import Message

COMMANDS, STATES, DESCRIPTION = "robot_joint_commands", "robot_joint_states", "ros2_control/robot_description"
CLOCK = "ros2_control/clock"  # the manager's own, in place of /clock
INTERFACES = ("position", "velocity", "effort")  # from the highest rank to the lowest

Terms = dict[str, dict[str, float]]  # by interface, then by joint
Identity = tuple[str, str, tuple[data.ControlledJoint, ...]]
Values = dict[str, dict[str, float]]  # by joint, then by interface


def topic(robot: data.Robot, name: str) -> str:
    """Under the manager's namespace."""
    namespace = robot.ros_control.namespace
    return f"{namespace}/{name}" if namespace else names.topic(robot, name)


@dataclass
class ManagerState:
    """What the topics know of one robot's controller manager. Threads share it, and each field is set whole."""

    present: bool = False  # it or its hardware has been heard
    claimed: frozenset[str] | None = None  # command interfaces, as "joint/position"; None: it cannot be asked
    commanded: frozenset[str] = frozenset()  # the joints that a controller has ever had
    bypassed: bool = False  # the robot has been driven by cmd_vel
    initial: dict[str, float] = field(default_factory=dict)  # the position commands that the hardware starts with
    answers: dict[str, Message] = field(default_factory=dict)  # to the last tick, by each block's first joint
    period: float | None = None  # s between two ticks, once it follows its own clock
    time: float = 0.0  # s, of the last tick. Commands are void while the world is behind it, as after a reset.


def identity(robot: data.Robot) -> Identity:
    """A reset describes a spawned robot anew, and one that is deleted may come back, but its manager is the same."""
    return robot.name, topic(robot, robot.ros_control.manager), robot.ros_control.joints


class Claims(dict[Identity, ManagerState]):
    def of(self, robot: data.Robot) -> ManagerState:
        if not robot.ros_control.joints:
            return ManagerState()
        return self.get(identity(robot)) or self.setdefault(identity(robot), ManagerState())

    def has_drive(self, robot: data.Robot) -> bool:
        """Whether the wheels are a controller's, and so odometry and cmd_vel are too."""
        manager = self.get(identity(robot))
        return bool(robot.drive and manager and not manager.commanded.isdisjoint(robot.drive.joints))


def unpack(robot: data.Robot, message: Message) -> Values:
    """Every joint of a block is named, but an array holds only the joints that have that command interface."""
    interfaces = {joint.name: joint.commands for joint in robot.ros_control.joints}
    unpacked: Values = {joint: {} for joint in message.name}
    if len(unpacked) < len(message.name):
        raise CommandError("a joint is named twice")
    if unknown := [joint for joint in unpacked if joint not in interfaces]:
        raise CommandError(unknown_name(f"the <ros2_control> of robot '{robot.name}'", "joint", unknown[0], interfaces))
    for name in INTERFACES:
        values = getattr(message, name).tolist()
        owners = [joint for joint in unpacked if name in interfaces[joint]]
        if values and len(values) != len(owners):
            raise CommandError(
                f"the length of {name} is {len(values)}, but {len(owners)} of the named joints have that "
                "command interface"
            )
        for joint, value in zip(owners, values, strict=False):
            unpacked[joint][name] = value
    return unpacked


class Unpacker:
    """From the hardware's messages to the terms of joint commands.

    A message does not say which interfaces are claimed: one that never was holds its initial value or NaN, and one
    that was released keeps its last value. So the manager is asked. Where it cannot be, a joint is led by the
    highest-ranking interface that last changed.
    """

    def __init__(self, robot: data.Robot, manager: ManagerState) -> None:
        self._robot, self._control, self._manager = robot, robot.ros_control, manager
        self._mimics = {joint.name for joint in robot.joints if joint.mimic}
        self._defaults = {
            joint.name: {"velocity": joint.initial_velocity, "effort": joint.initial_effort}
            for joint in self._control.joints
        }
        self._leaders: dict[str, tuple[str, dict[str, float]]] = {}  # by joint: its interface, and every value
        self.forget()

    def forget(self) -> None:
        """A reset has set the commands."""
        self._active: set[str] = set()  # the joints that a controller commands now
        self._targets: dict[str, tuple[float, float]] = {}  # by joint: the position that it is sent to, and since when

    def terms(self, message: Message) -> Terms:
        terms: Terms = {name: {} for name in INTERFACES}
        claimed, released = self._manager.claimed, []
        for joint, given in unpack(self._robot, message).items():
            if joint in self._mimics:
                continue
            values = self._guess(joint, given) if claimed is None else self._select(joint, given, claimed)
            if values.keys() == {"position"}:
                values = {"position": self._approach(joint, values["position"])}
            else:
                self._targets.pop(joint, None)
            for name, value in values.items():
                terms[name][joint] = value
            if values:
                self._active.add(joint)
            elif joint in self._active:
                self._active.remove(joint)
                released.append(joint)
        if not self._manager.commanded.issuperset(self._active):
            released += self._unparked()
            self._manager.commanded |= self._active
        terms["effort" if self._control.hold_joints is False else "velocity"] |= dict.fromkeys(released, 0.0)
        return terms

    def _unparked(self) -> list[str]:
        """A command to one wheel ends the drive's hold on the others, but not that of hold_joints."""
        parked = self._robot.drive.parked if self._robot.drive and self._control.hold_joints else ()
        if self._active.isdisjoint(parked):
            return []
        actuated = (joint.name for joint in self._control.joints if joint.commands)
        return [name for name in actuated if name in parked and name not in self._active]

    def _select(self, joint: str, given: dict[str, float], claimed: frozenset[str]) -> dict[str, float]:
        """NaN in a claimed interface means that its controller has not written yet."""
        values = {
            name: self._defaults[joint].get(name, value) if math.isnan(value) else value
            for name, value in given.items()
            if f"{joint}/{name}" in claimed
        }
        return {name: value for name, value in values.items() if not math.isnan(value)}

    def _guess(self, joint: str, given: dict[str, float]) -> dict[str, float]:
        leader, before = self._leaders.pop(joint, ("", {}))
        values = {name: value for name, value in given.items() if not math.isnan(value)}
        if "position" not in before and values.get("position", math.nan) == self._manager.initial.get(joint):
            del values["position"]
        if not values:
            return {}
        leader = _leader(leader, before, values)
        self._leaders[joint] = leader, values
        return {name: values[name] for name in INTERFACES[INTERFACES.index(leader) :] if name in values}

    def _approach(self, joint: str, command: float) -> float:
        """gz_ros2_control moves a joint at gain x update_rate x error, which leaves 1 - gain of it at each update."""
        now, period = self._manager.time, self._manager.period
        target, then = self._targets.get(joint, (command, now))
        updates = round((now - then) / period) if period and now >= then else 1
        target = command + (target - command) * (1.0 - self._control.position_gain) ** updates
        self._targets[joint] = target, now
        return target


def _leader(leader: str, before: dict[str, float], values: dict[str, float]) -> str:
    if leader not in values:
        return next(iter(values))
    for name, value in values.items():
        # A lower term that falls to zero is a feed-forward that has ended, or a controller that has stopped.
        if value != before.get(name) and (value or INTERFACES.index(name) <= INTERFACES.index(leader)):
            return name
    return leader
