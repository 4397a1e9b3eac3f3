"""What a command tells on standard error: a world's notes before it starts, and a bar while it runs."""

import logging
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from sim_core.description import data
from sim_core.description.world.left_out import warn_of_left_out

Report = Callable[[float], None]  # takes the share that is done
logger = logging.getLogger("grouser")
MOST_NOTES = 5
MOST_KEPT = 100


@contextmanager
def progress(label: str, *, shown: bool = True) -> Iterator[Report]:
    """The bar is drawn only on a terminal."""
    from rich.console import Console  # `grouser run` draws no bar, and need not wait for these
    from rich.progress import Progress

    console, hidden = Console(stderr=True), not (shown and sys.stderr.isatty())
    with Progress(console=console, transient=True, redirect_stdout=False, refresh_per_second=4, disable=hidden) as bar:
        task = bar.add_task(label, total=1.0)
        yield lambda share: bar.update(task, completed=share)


@contextmanager
def kept_warnings() -> Iterator[Sequence[logging.LogRecord]]:
    """The latest that were logged inside, for a viewer that opens later."""
    kept: deque[logging.LogRecord] = deque(maxlen=MOST_KEPT)

    def keep(record: logging.LogRecord) -> bool:
        kept.append(record)
        return True

    logger.addFilter(keep)
    try:
        yield kept
    finally:
        logger.removeFilter(keep)


def print_notes(name: str, world: data.World) -> None:
    """What was repaired, is missing or is doubtful. `grouser check` also has what was assumed and ignored."""
    owners: list[data.World | data.Robot] = [world, *world.robots]
    shown = "repaired", "missing", "doubtful"
    notes = [(owner.name, note) for owner in owners for note in owner.notes if note.kind in shown]
    for owner_name, note in notes[:MOST_NOTES]:
        logger.warning("%s: %s: %s", owner_name, note.kind, note.text)
    if len(notes) > MOST_NOTES:
        logger.warning("... and %d more: see `grouser check %s`", len(notes) - MOST_NOTES, name)
    warn_of_left_out([world, *world.entities], f" `grouser check {name}` says why.")
