"""The namespaces and frame prefixes that keep robots' topics and frames apart."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import zip_longest

from ..data import Robot
from ..errors import BadNameError, Place
from ..schema.fields import RESERVED_NAMES, ros_name
from .keys import RobotKeys


def usable_name(name: str) -> str:
    """The description's own name, made fit for a ROS namespace."""
    name = "_".join(re.findall("[A-Za-z0-9]+", name[:90]))
    return name if name[:1].isalpha() and name not in RESERVED_NAMES else f"robot_{name}".rstrip("_")


def own_namespace(robot: Robot) -> str:
    """An SDF model's name may be any text."""
    try:
        return ros_name(robot.name)
    except ValueError:
        return usable_name(robot.name)


def has_topics(robot: Robot) -> bool:
    """A prop that is only a few shapes has none."""
    moves = any(joint.kind != "fixed" for joint in robot.joints)
    return bool(moves or robot.sensors or robot.drive or robot.thrusters or robot.inputs)


def wants_plain_namespace(robot: Robot) -> bool:
    return not (robot.scenery or robot.aside)


def with_names(robot: Robot, keys: RobotKeys | None, alone: bool) -> Robot:
    usual = "" if alone and wants_plain_namespace(robot) else own_namespace(robot)
    namespace = keys.namespace if keys and keys.namespace is not None else usual
    prefix = keys.frame_prefix if keys and keys.frame_prefix is not None else namespace and f"{namespace}/"

    def inside(topic: str | None) -> str | None:
        """A description that writes the namespace into its own topics does not mean to have it twice."""
        return topic and topic.removeprefix(f"{namespace}/")

    drive = robot.drive_topics
    # Both forms, since a camera's topics and those that a sensor derives from its own stay as they are.
    aliases = ((name, own) for name, topic in robot.gazebo_topics for own in (topic, inside(topic) or topic))
    return replace(
        robot,
        namespace=namespace,
        frame_prefix=prefix,
        sensors=tuple(sensor.with_topics(inside) for sensor in robot.sensors),
        inputs=tuple(replace(each, topic=inside(each.topic) or each.topic) for each in robot.inputs),
        drive_topics=replace(drive, cmd_vel=inside(drive.cmd_vel), odom=inside(drive.odom)),
        gazebo_topics=tuple(dict.fromkeys(aliases)),
    )


def set_aside(robot: Robot) -> Robot:
    """It leaves the plain namespace to another, and goes under its own name if it had that."""
    robot = replace(robot, aside=True)
    return robot if robot.namespace else with_names(robot, None, alone=False)


def clash(robot: Robot, others: Iterable[Robot]) -> tuple[str, str] | None:
    """The key, if any, whose value another robot has too, and what to say of it."""
    for other in others:
        for key, shared in (("namespace", "topics"), ("frame_prefix", "frames")):
            if (value := getattr(robot, key)) == getattr(other, key):
                problem = f"{robot.name!r} and {other.name!r} both have the {key} {value!r}"
                return key, f"{problem}, so their {shared} would mix; give each its own"
    return None


def name_robots(robots: Sequence[Robot], entries: Sequence[RobotKeys], place: Place) -> list[Robot]:
    """The first robots are those of the entries, in their order."""
    named: list[Robot] = []
    for index, (robot, keys) in enumerate(zip_longest(robots, entries)):
        robot = with_names(robot, keys, alone=sum(map(wants_plain_namespace, robots)) == 1)
        if found := clash(robot, named):
            raise (place / index / found[0]).error(found[1], BadNameError)
        named.append(robot)
    return named
