"""Spawning as a launch action."""

import json
import os
import shlex
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from launch.action import Action
from launch.actions import ExecuteProcess
from launch.launch_context import LaunchContext

from sim_ros.launching.arguments import ENTITY, POSE, full_namespace, grouser_command
from sim_ros.launching.companions import Choices


def spawn_entity(context: LaunchContext, default_topic: str = "") -> list[Action]:
    """`grouser spawn` and, once that has succeeded, the robot's nodes. Nothing if no source is named."""
    given = {name.removeprefix("entity_"): context.launch_configurations[name] for name in ENTITY}
    given["topic"] = given["topic"] or ("" if given["file"] else default_topic)
    if not (given["file"] or given["topic"]):
        return []
    controllers = given["controllers"] and os.path.abspath(os.path.expanduser(given["controllers"]))
    if controllers and not os.path.isfile(controllers):
        raise RuntimeError(f"entity_controllers: there is no file {controllers}")
    given["namespace"] = full_namespace(context, given["namespace"])
    choices = Choices.of(context, controllers, has_publisher=bool(given["topic"]))
    folder = TemporaryDirectory(prefix="grouser-")
    report = Path(folder.name, "robot.json")

    def start_companions(event: Any, context: LaunchContext) -> list[Action]:
        with folder:
            if context.is_shutdown:
                return []
            if event.returncode != 0:
                raise RuntimeError("spawning failed; its message is above")
            return choices.nodes(json.loads(report.read_text()))

    options = [f"--{name}={given[name]}" for name in ("topic", "name", "namespace", *POSE) if given[name]]
    options += [f"--xacro-arg={argument}" for argument in shlex.split(given["xacro_args"])]
    command = [*grouser_command(), "spawn", *options, f"--report={report}", "--", *filter(None, [given["file"]])]
    return [ExecuteProcess(cmd=command, name="spawn_entity", output="screen", on_exit=start_companions)]
