"""Options that several commands share, and those that are made from a class of settings."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Annotated, Any

from typer import Option

from sim_ros.buses import BusKind

Command = Callable[..., None]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace the files that are there.")]
Bus = Annotated[BusKind, Option(help="auto: rclpy if ROS 2 is sourced, else the embedded DDS.")]
# By the last word of a setting's name.
METAVARS = {
    **dict.fromkeys(("timeout", "time", "horizon", "period", "timestep", "lag"), "S"),
    **dict.fromkeys(("points", "priority", "cpu", "members"), "N"),
    **{"rate": "HZ", "x": "M", "y": "M", "yaw": "RAD", "speed": "M/S", "overrun": "catch_up|slip"},
    **{"robot": "NAME", "robots": "NAMES", "topic": "TOPIC", "snapshot": "FILE"},
}


def with_settings(settings: Any, helps: Mapping[str, str], *, negations: bool = True) -> Callable[[Command], Command]:
    """Gives a command an option for each field of a dataclass. The values reach it as keyword arguments."""

    def parameter(name: str, default: object) -> inspect.Parameter:
        flag = [f"--{name.replace('_', '-')}"] * (isinstance(default, bool) and not negations)
        option = Option(*flag, metavar=METAVARS.get(name.rpartition("_")[2]), help=helps[name])
        annotation = Annotated[type(default), option]  # type: ignore[valid-type]
        return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)

    def decorate(command: Command) -> Command:
        own = [each for each in inspect.signature(command).parameters.values() if each.kind != each.VAR_KEYWORD]
        added = [parameter(field.name, field.default) for field in fields(settings)]
        command.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        return command

    return decorate
