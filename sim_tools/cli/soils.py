"""`grouser soils`."""

from typing import Annotated

from typer import Argument, Option

from sim_tools.cli.reporting import reported


def soils(
    name: Annotated[str | None, Argument(metavar="[NAME]", help="Show this soil alone, with its sources.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print every value, unit and source as JSON.")] = False,
) -> None:
    """List the soil library."""
    with reported():
        from sim_tools.inspection.soils import show_soils

        show_soils(name, as_json)
