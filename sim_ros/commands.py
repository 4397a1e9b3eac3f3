"""Command topics, checked and handed to the robots."""

from __future__ import annotations

import logging
import math
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from rosbags.serde import SerdeError

from sim_core import CommandError
from sim_ros import messages, names
from sim_ros.bus import Bus, Topic
from sim_ros.messages import Message
from sim_ros.settings import Settings

if TYPE_CHECKING:
    from sim_core import Simulation
    from sim_core.robot import Robot

logger = logging.getLogger("grouser")

QUIET_SECONDS = 5.0  # between two reports about one topic


def subscribe_to_commands(sim: Simulation, bus: Bus, settings: Settings, wheels_held: bool = False) -> None:
    """With `wheels_held`, commands that would take over a drive's wheels or steering are dropped."""
    twist_class = messages.TwistStamped if settings.stamped_cmd_vel else messages.Twist
    for robot in sim.robots.values():
        prefix = names.prefix(sim.world, robot.description)
        commands = RobotCommands(robot, settings, wheels_held)
        inputs = [Input(prefix + "joint_commands", messages.JointState, commands.joints)]
        if robot.description.drive is not None:
            inputs.append(Input(prefix + "cmd_vel", twist_class, commands.twist))
        for receiver in inputs:
            bus.subscribe(receiver.topic, receiver.receive)


class Input:
    """One command topic. A message that cannot be applied whole is dropped, and reported without flooding the log."""

    def __init__(self, name: str, message_class: Message, apply: Callable[[Message], None]) -> None:
        self.topic = Topic(name, message_class.__msgtype__)
        self._apply = apply
        self._dropped = 0
        self._quiet_until = -math.inf

    def receive(self, data: bytes) -> None:
        try:
            self._apply(messages.TYPES.deserialize_cdr(data, self.topic.type))
        except (CommandError, SerdeError) as error:
            self._dropped += 1
            if time.monotonic() >= self._quiet_until:
                self._quiet_until = time.monotonic() + QUIET_SECONDS
                logger.warning("Dropped a command on %s (%d so far): %s", self.topic.name, self._dropped, error)


class RobotCommands:
    def __init__(self, robot: Robot, settings: Settings, wheels_held: bool) -> None:
        self._robot = robot
        self._settings = settings
        drive = robot.description.drive
        self._wheels_held = wheels_held
        self._held = drive.joints if drive and wheels_held else set()

    def twist(self, message: Message) -> None:
        if self._wheels_held:
            raise CommandError("--drive holds the wheels for the whole run")
        twist = message.twist if self._settings.stamped_cmd_vel else message
        for part, vector in (("linear", twist.linear), ("angular", twist.angular)):
            for axis in "xyz":
                if not math.isfinite(value := getattr(vector, axis)):
                    raise CommandError(f"{part}.{axis} is {value}")
        timeout = self._settings.cmd_vel_timeout or None
        self._robot.command_twist(twist.linear.x, twist.angular.z, timeout=timeout, lateral=twist.linear.y)

    def joints(self, message: Message) -> None:
        joints = message.name
        if len(set(joints)) < len(joints):
            raise CommandError("a joint is named twice")
        if self._held.intersection(joints):
            raise CommandError("--drive holds the wheels for the whole run")
        terms = {}
        for field in ("position", "velocity", "effort"):
            if values := getattr(message, field).tolist():
                if len(values) != len(joints):
                    raise CommandError(f"the length of {field} is {len(values)}, but that of name is {len(joints)}")
                terms[field] = dict(zip(joints, values, strict=True))
        if not terms:
            raise CommandError("position, velocity and effort are all empty")
        self._robot.command(terms.get("position"), terms.get("velocity"), terms.get("effort"))
