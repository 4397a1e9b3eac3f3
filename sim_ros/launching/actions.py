"""ros_gz's launch actions, by their names and with their arguments. `grouser gazebo` puts them in place of its own."""

from collections.abc import Mapping
from typing import Any, ClassVar

from launch.action import Action
from launch.actions import GroupAction
from launch.frontend import Entity, Parser, expose_action
from launch.launch_context import LaunchContext
from launch.utilities import perform_substitutions

from sim_ros.launching.gazebo import PARTS, in_place_of_gazebo
from sim_ros.launching.spawning import parts_of

# How Gazebo's own processes are run, which means nothing here.
OF_PROCESSES = ("container_name", "create_own_container", "use_composition", "use_respawn", "log_level")


class _Part(Action):
    PART: ClassVar[str]
    ARGUMENTS: ClassVar[Mapping[str, str]]  # the launch argument that each keyword sets
    UNUSED: ClassVar[tuple[str, ...]] = OF_PROCESSES

    def __init__(self, **keywords: Any) -> None:
        defaults, _ = PARTS[self.PART]
        # One that is not given takes its default, and not the value of the project's argument of the same name.
        self._arguments = {
            name: defaults[name][0] if (value := keywords.pop(keyword, None)) is None else value
            for keyword, name in self.ARGUMENTS.items()
        }
        super().__init__(**{keyword: value for keyword, value in keywords.items() if keyword not in self.UNUSED})

    @classmethod
    def parse(cls, entity: Entity, parser: Parser) -> tuple[type[Action], dict[str, Any]]:
        _, keywords = super().parse(entity, parser)
        for keyword in (*cls.ARGUMENTS, *cls.UNUSED):
            if value := entity.get_attr(keyword, optional=True):
                keywords[keyword] = parser.parse_substitution(value)
        return cls, keywords

    def execute(self, context: LaunchContext) -> list[Action]:
        arguments = {name: perform_substitutions(context, parts_of(each)) for name, each in self._arguments.items()}
        return [GroupAction(in_place_of_gazebo(self.PART).entities, launch_configurations=arguments)]


class GzServer(_Part):
    PART = "gz_server"
    ARGUMENTS: ClassVar = {name: name for name in ("world_sdf_file", "world_sdf_string")}
    UNUSED = (*OF_PROCESSES, "verbosity_level")


class RosGzBridge(_Part):
    PART = "bridge"
    ARGUMENTS: ClassVar = {name: name for name in ("bridge_name", "config_file", "namespace")}


class GzSpawnModel(_Part):
    PART = "spawn"
    ARGUMENTS: ClassVar = {name: name for name in PARTS["spawn"][0] if name not in tuple("RPY")} | {
        "roll": "R",
        "pitch": "P",
        "yaw": "Y",
    }
    UNUSED = ("world",)


def expose_tags() -> None:
    """To XML and YAML launch files. Only where ros_gz's own are hidden, since launch allows a tag one meaning."""
    for tag, action in (("gz_server", GzServer), ("ros_gz_bridge", RosGzBridge), ("gz_spawn_model", GzSpawnModel)):
        expose_action(tag)(action)
