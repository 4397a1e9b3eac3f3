"""Spawning as a launch action."""

import json
import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from launch.action import Action
from launch.actions import ExecuteProcess
from launch.launch_context import LaunchContext
from launch.substitution import Substitution
from launch.utilities import normalize_to_list_of_substitutions, perform_substitutions

from sim_ros.launching.arguments import ENTITY, POSE, full_namespace, grouser_command
from sim_ros.launching.companions import Choices


def parts_of(value: Any) -> list[Any]:
    """A number, a path, text or substitutions, as launch takes them."""
    return normalize_to_list_of_substitutions(str(value) if isinstance(value, int | float | Path) else value)


class _FullNamespace(Substitution):
    def __init__(self, namespace: Any) -> None:
        self._parts = parts_of(namespace)

    def perform(self, context: LaunchContext) -> str:
        return full_namespace(context, perform_substitutions(context, self._parts))


class Spawn(ExecuteProcess):
    """`grouser spawn`, and then the robot's nodes. It ends once the robot is in the world, so OnProcessExit can wait.

    The keywords are spawn.launch.py's arguments without `entity_`. With no file, the topic is robot_description.
    """

    def __init__(
        self,
        *,
        file: Any = None,
        topic: Any = None,
        name: Any = None,
        namespace: Any = "",
        xacro_args: Sequence[Any] = (),
        controllers: str | Path = "",
        choices: Choices | None = None,
        **keywords: Any,
    ) -> None:
        self._folder = TemporaryDirectory(prefix="grouser-")
        self._report = Path(self._folder.name, "robot.json")
        topic = topic or (None if file else "robot_description")
        self._choices = choices or Choices(not topic, True, False, str(controllers))
        values = {"topic": topic, "name": name, "namespace": _FullNamespace(namespace), "report": self._report}
        values |= {key: keywords.pop(key, None) for key in POSE}
        options = [[f"--{key}=", *parts_of(value)] for key, value in values.items() if value is not None]
        options += [["--xacro-arg=", *parts_of(argument)] for argument in xacro_args]
        command = [*grouser_command(), "spawn", *options, "--", *([parts_of(file)] if file else [])]
        super().__init__(cmd=command, name="spawn_entity", output="screen", on_exit=self._start_nodes, **keywords)

    def _start_nodes(self, event: Any, context: LaunchContext) -> list[Action]:
        with self._folder:
            if context.is_shutdown:
                return []
            if event.returncode != 0:
                raise RuntimeError("spawning failed; its message is above")
            return self._choices.nodes(json.loads(self._report.read_text()))


def spawn_entity(context: LaunchContext, default_topic: str = "") -> list[Action]:
    """From the launch arguments. Nothing if they name no source."""
    given = {name.removeprefix("entity_"): value for name in ENTITY if (value := context.launch_configurations[name])}
    if "file" not in given and not given.setdefault("topic", default_topic):
        return []
    controllers = given.pop("controllers", "")
    controllers = controllers and os.path.abspath(os.path.expanduser(controllers))
    if controllers and not os.path.isfile(controllers):
        raise RuntimeError(f"entity_controllers: there is no file {controllers}")
    choices = Choices.of(context, controllers, has_publisher="topic" in given)
    return [Spawn(xacro_args=shlex.split(given.pop("xacro_args", "")), choices=choices, **given)]
