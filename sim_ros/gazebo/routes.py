"""What a project asks of ros_gz_bridge, from its YAML file or from parameter_bridge's arguments."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sim_core.description.errors import DescriptionError, Place
from sim_core.description.files.yaml_file import read_yaml

ANNOUNCEMENTS = "/grouser/bridge"  # a String with the JSON of a running bridge's routes
BOTH, TO_ROS, FROM_ROS = "BIDIRECTIONAL", "GZ_TO_ROS", "ROS_TO_GZ"
MARKS = {"@": BOTH, "[": TO_ROS, "]": FROM_ROS}
ARGUMENT = re.compile(r"([^@]+)@([^@\[\]]+)(?:([@\[\]]).+)?")
ROS_NAME = re.compile(r"(?!.*__)/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", re.ASCII)
SMALLEST = "- {topic_name: /scan, ros_type_name: sensor_msgs/msg/LaserScan}"


@dataclass(frozen=True)
class Route:
    gazebo: str  # with a slash first
    ros: str
    type: str  # such as sensor_msgs/msg/Imu, or that of a service
    direction: str = BOTH
    frame: str = ""  # in place of the header's
    is_relative: bool = False  # Gazebo's name was written without a slash

    @classmethod
    def of(cls, gazebo: str, ros: str, type: str, direction: str = BOTH, frame: str = "") -> "Route":
        package, *middle, name = type.split("/") if "/" in type else ("", type)
        kind = "/".join([package, *(middle or ["msg"]), name])
        return cls("/" + gazebo.strip("/"), ros, kind, direction, frame, not gazebo.startswith("/"))


def read_routes(path: Path) -> list[Route]:
    entries, top = read_yaml(path, "bridge", SMALLEST)
    if not isinstance(entries, list):
        raise top.error(f"a bridge's file is a list of topics, such as `{SMALLEST}`")
    return [route_from(entry, top / index) for index, entry in enumerate(entries)]


def route_from(entry: Any, place: Place) -> Route:
    """Either side's name stands for the other's. Queue sizes and laziness mean nothing here."""
    if not isinstance(entry, Mapping):
        raise place.error(f"each entry is a mapping, such as `{SMALLEST}`")

    def text(*keys: str) -> str:
        for key in keys:
            if not isinstance(value := entry.get(key) or "", str):
                raise (place / key).error("must be text")
            if value.strip():
                return value.strip()
        return ""

    ros = text("ros_topic_name", "topic_name", "gz_topic_name", "ign_topic_name", "service_name")
    kind, direction = text("ros_type_name"), text("direction").replace("IGN", "GZ") or BOTH
    if not (ros and kind):
        raise place.error("give a `topic_name`, or `ros_topic_name` and `gz_topic_name`, and a `ros_type_name`")
    if direction not in MARKS.values():
        raise (place / "direction").error(f"{direction!r} is none of {', '.join(MARKS.values())}")
    if not ROS_NAME.fullmatch(ros.removeprefix("~/")):
        raise place.error(f"{ros!r} cannot name a ROS topic")
    return Route.of(text("gz_topic_name", "ign_topic_name") or ros, ros, kind, direction, text("frame_id"))


def parse_routes(arguments: Iterable[str]) -> list[Route]:
    """Each is TOPIC@ROS_TYPE, a mark for the direction, and Gazebo's type."""
    routes = []
    for argument in arguments:
        if not (found := ARGUMENT.fullmatch(argument.strip())):
            raise DescriptionError(f"{argument!r} is not like /scan@sensor_msgs/msg/LaserScan[gz.msgs.LaserScan")
        topic, kind, mark = found.groups()
        routes.append(Route.of(topic, topic, kind, MARKS[mark or "@"]))
    return routes
