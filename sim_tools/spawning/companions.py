"""What a launch file needs to know to start the nodes that run beside a robot. It crosses to the launch as JSON."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from lxml import etree

from sim_core.description import DescriptionError, data
from sim_core.description.formats.xacro.expansion import Document
from sim_ros.commands import hardware

CONTROL_PLUGIN = "gazebo/plugin[contains(@filename, 'ros2_control')]"


def of_world(world: data.World, simulator: str) -> list[dict[str, Any]]:
    return [
        companions(robot.urdf, simulator, robot.namespace, robot.frame_prefix, robot.ros_control.parameter_files)
        for robot in world.robots
    ]


def companions(
    urdf: str, simulator: str, namespace: str, frame_prefix: str, parameter_files: Sequence[Path]
) -> dict[str, Any]:
    """The fields of `launching.Companions`. The robot's namespace is under `simulator`, that of the simulator."""
    root = etree.fromstring(urdf.encode())
    rules = [text.strip().partition(":=")[::2] for text in root.xpath(f"{CONTROL_PLUGIN}/ros/remapping/text()")]
    # The manager reads the simulator's copy of the description, wherever the plug-in would have had it look.
    remappings = [rule for rule in rules if all(rule) and "robot_description" not in rule[0]]
    return {
        "urdf": urdf,
        "namespace": "/" + f"{simulator}/{namespace}".strip("/"),
        "frame_prefix": frame_prefix,
        "controlled": root.find("ros2_control/joint") is not None,
        "has_hardware": hardware.installed_plugin() is not None,
        "manager": root.xpath(f"string({CONTROL_PLUGIN}/controller_manager_name)").strip(),
        "parameter_files": list(map(str, parameter_files)),
        "remappings": [("robot_description", hardware.DESCRIPTION), *remappings],
    }


def of_document(document: Document, simulator: str, own: str) -> dict[str, Any]:

    files = []
    for reference in document.root.xpath(f"{CONTROL_PLUGIN}/parameters/text()"):
        with suppress(DescriptionError):  # the simulator has reported it
            files.append(document.packages.locate(reference, document.file.parent))
    urdf = etree.tostring(document.root, encoding="unicode")
    return companions(urdf, simulator, own, own and f"{own}/", files)
