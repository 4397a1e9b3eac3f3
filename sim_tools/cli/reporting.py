"""How every command reports notes and faults."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from sim_core.errors import CommandError, RecordingError, SchedulingError, SimulationError, SnapshotError
from sim_ros.settings import RosError
from sim_tools.common.extras import ExtraError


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
