"""`grouser check`."""

from typing import Annotated

from typer import Argument

from sim_tools.cli.reporting import reported


def check(
    file: Annotated[str, Argument(metavar="FILE", help="A world, URDF, xacro or SDF file, or a shipped world.")],
) -> None:
    """Report what was read, repaired and ignored."""
    with reported():
        from sim_tools.inspection.check import check as report

        report(file)
