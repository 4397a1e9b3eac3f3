"""`grouser twin`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from sim_ros.buses import BusKind
from sim_ros.twin_settings import TWIN_HELP, TwinSettings
from sim_tools.cli.options import Bus, with_settings
from sim_tools.cli.reporting import reported


@with_settings(TwinSettings, TWIN_HELP)
def twin(
    context: typer.Context,
    world: Annotated[str, Argument(metavar="WORLD", help="The robot, the map, and a first guess at the soil.")],
    log: Annotated[Path | None, Option(metavar="PATH", help="Follow this rosbag2 folder or CSV file instead.")] = None,
    bus: Bus = BusKind.AUTO,
    open_network: Annotated[bool, Option("--open-network", help="Let the embedded bus hear other hosts.")] = False,
    **given: Any,
) -> None:
    """Follow a live robot: find its soil, look ahead, and tell when it and its model part ways."""
    with reported():
        from sim_tools.twin.command import follow_bus, follow_file

        settings = TwinSettings(**given)
        if log is None:
            follow_bus(world, settings, bus, context.obj or (), open_network)
        else:
            follow_file(world, settings, log)
