"""`grouser download`."""

from typing import Annotated

from typer import Argument, Option

from sim_tools.cli.reporting import reported


def download(
    file: Annotated[str, Argument(metavar="FILE", help="A world, a model, or the Fuel address of either.")],
    only_list: Annotated[bool, Option("--list", help="Print the addresses that it names, and download none.")] = False,
) -> None:
    """Download the Fuel models that a world lacks, and those that they include, into Gazebo's cache."""
    with reported():
        from sim_tools.fuel.download import download_missing

        download_missing(file, only_list=only_list)
