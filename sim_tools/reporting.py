"""How every command reports notes and faults."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import typer

from sim_core.errors import CommandError, RecordingError, SchedulingError, SimulationError, SnapshotError
from sim_ros.settings import RosError
from sim_tools.extras import ExtraError


@contextmanager
def reported() -> Iterator[None]:
    """Log to standard error, and end on a fault of the user's or the machine's with one message."""
    from sim_core.description import DescriptionError

    handler = logging.StreamHandler()
    logger = logging.getLogger("grouser")
    logger.addHandler(handler)
    logger.propagate = False
    try:
        yield
    except BrokenPipeError:
        raise  # as under `| head`: typer ends quietly
    except (
        CommandError,
        DescriptionError,
        ExtraError,
        OSError,
        RecordingError,
        RosError,
        SchedulingError,
        SimulationError,
        SnapshotError,
    ) as error:
        typer.echo(f"error: {error}", err=True)
        raise typer.Exit(1) from None
    finally:
        logger.removeHandler(handler)
        logger.propagate = True


def check_outputs(outputs: Sequence[Path | None], inputs: Sequence[Path | None]) -> None:
    """Before any work is done: each output can be written, and would replace neither an input nor another output."""
    taken = {file.resolve() for file in inputs if file}
    for file in filter(None, outputs):
        if file.resolve() in taken:
            raise OSError(f"{file}: this command also reads or writes it, so it would be lost. Choose another name")
        if file.is_dir() or not file.parent.is_dir():
            raise OSError(f"{file}: cannot be written: {'it is a folder' if file.is_dir() else 'no such folder'}")
        taken.add(file.resolve())
