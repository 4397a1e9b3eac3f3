"""The buses, each imported only when it is chosen."""

import logging
import sys
from collections.abc import Sequence
from enum import Enum
from importlib.util import find_spec

from sim_ros.buses.bus import NODE_NAME, Bus
from sim_ros.settings import RosError

logger = logging.getLogger("grouser")

GET_CYCLONE = f"install the embedded bus with `{sys.executable} -m sim_ros.install_cyclone`"


class BusKind(str, Enum):
    AUTO = "auto"
    RCLPY = "rclpy"
    DDS = "dds"
    NONE = "none"


def open_bus(
    kind: BusKind, ros_arguments: Sequence[str] = (), open_network: bool = False, name: str = NODE_NAME
) -> Bus:
    # PyPI's rclpy has no tf2_msgs, so beside it the embedded bus is the one that carries everything.
    ros_is_sourced = find_spec("rclpy") and find_spec("tf2_msgs")
    if kind is BusKind.RCLPY or (kind is BusKind.AUTO and (ros_is_sourced or ros_arguments)):
        return _open_rclpy(ros_arguments, name)
    if ros_arguments:
        raise RosError(f"--ros-args needs the rclpy bus, not --bus {kind.value}")
    if kind is BusKind.NONE:
        return Bus()
    if find_spec("cyclonedds"):
        from sim_ros.buses.cyclone import CycloneBus

        return CycloneBus(open_network, name)
    if kind is BusKind.DDS:
        raise RosError(f"--bus dds needs Cyclone DDS: {GET_CYCLONE}")
    logger.warning("There is no ROS 2 bus, so no topic is published. Source a ROS 2 install, or %s.", GET_CYCLONE)
    return Bus()


def _open_rclpy(ros_arguments: Sequence[str], name: str) -> Bus:
    try:
        from sim_ros.buses.node import NodeBus
    except ImportError as error:
        raise RosError(
            f"rclpy does not load in {sys.executable}: {str(error).splitlines()[0]}. Source ROS 2 and use a virtual "
            "environment made from its Python with --system-site-packages (docs/guides/install.md), or pass --bus dds."
        ) from error
    return NodeBus(ros_arguments, name)
