"""ros_gz_sim's `create` and gazebo_ros's `spawn_entity.py`."""

import argparse
import math
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sim_core.description.files.packages import Packages
from sim_ros.settings import RosError
from sim_ros.testing import Client
from sim_tools.spawning.spawn import find_simulator, open_client, pose_fields, read_topic, request_spawn
from sim_tools.stand_ins.control_blocks import with_control_blocks

POSE = ("x", "y", "z", "R", "P", "Y")
# Each with its other spellings: Classic's, and those of the parameters that ros_gz_sim's launch files set.
TEXTS = {
    "file": (),
    "topic": (),
    "string": ("model_string", "xml_string"),
    "param": (),
    "database": (),
    "name": ("entity", "entity_name"),
    "robot_namespace": ("ns",),
    "reference_frame": (),
    "wait": (),
    **dict.fromkeys(POSE, ()),
}


def parse(arguments: Sequence[str]) -> dict[str, Any]:
    """As gflags does, with one dash or two. What means nothing here, such as -timeout, is passed over."""
    parser = argparse.ArgumentParser("create", add_help=False, allow_abbrev=False)
    for name, others in TEXTS.items():
        parser.add_argument(*(dashes + each for each in (name, *others) for dashes in ("--", "-")), dest=name)
    for name in ("allow_renaming", "unpause", "stdin"):
        parser.add_argument(f"--{name}", f"-{name}", nargs="?", const="true")
    for name in ("world", "timeout", "spawn_service_timeout", "gazebo_namespace", "package_to_model", "b"):
        parser.add_argument(f"--{name}", f"-{name}", nargs="?")
    # argparse would take a number such as -1e-3 for an option.
    words = [f" {word}" if word[:1] == "-" and word[1:2] in tuple(".0123456789") else word for word in arguments]
    return {name: value for name, value in vars(parser.parse_known_args(words)[0]).items() if value}


def create(arguments: Sequence[str], ros_arguments: Sequence[str]) -> None:
    with open_client("", math.inf, ros_arguments) as client:
        parameters = {name: each.value for name, each in client.node.get_parameters_by_prefix("").items()}
        names = {other: name for name, others in TEXTS.items() for other in others}
        given = parse(arguments) | {names.get(name, name): value for name, value in parameters.items() if value}
        x, y, z, roll, pitch, yaw = (_number(given, name) for name in POSE)
        resource, simulator = with_control_blocks(client, _resource(client, given)), find_simulator(client)
        if "wait" in given:
            listing = f"{simulator}/get_entities"
            client.spin_until(lambda: given["wait"] in client.control(listing).entities, given["wait"])
        frame = given.get("reference_frame", "").lstrip("/")
        request_spawn(
            client,
            simulator,
            resource,
            name=str(given.get("name", "")),
            entity_namespace=given.get("robot_namespace", "").strip("/"),
            allow_renaming=str(given.get("allow_renaming")).lower() in ("true", "1"),
            initial_pose=pose_fields((x, y, z), (roll, pitch, yaw))
            | {"header": {"frame_id": "" if frame == "map" else frame}},
        )
        if "unpause" in given:
            client.play()


def _number(given: dict[str, Any], name: str) -> float:
    try:
        if math.isfinite(value := float(given.get(name, 0.0))):
            return value
    except ValueError:
        pass
    raise RosError(f"-{name} is {given[name]!r}, not a number")


def _resource(client: Client, given: dict[str, Any]) -> dict[str, str]:
    if address := given.get("file") or ("database" in given and f"model://{given['database']}"):
        return {"uri": str(Packages().locate(address, Path.cwd(), model=True).absolute())}
    if text := given.get("string") or given.get(given.get("param", "")):
        return {"resource_string": text}
    if "topic" in given:
        return {"resource_string": read_topic(client, given["topic"])}
    if "stdin" in given:
        return {"resource_string": sys.stdin.read()}
    raise RosError("give the description by one of -file, -topic, -string and -param")
