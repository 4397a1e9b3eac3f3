"""The `hil` commands."""

from typing import Annotated

import typer
from typer import Argument, Option

from sim_ros.control_settings import CONTROL_HELP
from sim_tools.cli.reporting import reported

hil = typer.Typer(help="Hardware in the loop.", no_args_is_help=True, rich_markup_mode=None)

LONGEST_CHECK = 3600.0  # s


@hil.command()
def check(
    world: Annotated[str, Argument(metavar="WORLD", help="A world file, or the name of a shipped world.")],
    seconds: Annotated[float, Option(metavar="S", help="How long to run it paced.")] = 10.0,
    overruns: Annotated[float, Option(metavar="PERCENT", help="The share of steps that may overrun.")] = 1.0,
    priority: Annotated[int, Option(min=0, max=99, metavar="N", help=CONTROL_HELP["priority"])] = 0,
    cpu: Annotated[int, Option(min=-1, metavar="N", help=CONTROL_HELP["cpu"])] = -1,
    lock_memory: Annotated[bool, Option(help=CONTROL_HELP["lock_memory"])] = False,
) -> None:
    """Say whether this machine can hold a world in real time. The exit code is 1 if it cannot."""
    if not 0 < seconds <= LONGEST_CHECK:
        raise typer.BadParameter(f"{seconds} is not above 0 and at most {LONGEST_CHECK:g}", param_hint="--seconds")
    if not 0 <= overruns <= 100:
        raise typer.BadParameter(f"{overruns} is not from 0 to 100", param_hint="--overruns")
    with reported():
        from sim_core.description import load_world
        from sim_core.realtime import Scheduling
        from sim_tools.hil.check import judge, measure, report

        scheduling = Scheduling(priority or None, None if cpu < 0 else cpu, lock_memory)
        trial = measure(load_world(world), seconds, scheduling)
        print(report(trial, problems := judge(trial, overruns / 100)))
    raise typer.Exit(1 if problems else 0)
