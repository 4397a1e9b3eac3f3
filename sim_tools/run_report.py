"""What `grouser run` says at its start and its end."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from typing import TYPE_CHECKING

from sim_core.description import data

if TYPE_CHECKING:
    from sim_core.board.boards import Board
    from sim_core.realtime.statistics import Statistics

logger = logging.getLogger("grouser")

MOST_NOTES = 5


def print_notes(name: str, world: data.World) -> None:
    """What was repaired or is missing. `grouser check` also has what was assumed and ignored."""
    owners: list[data.World | data.Robot] = [world, *world.robots]
    notes = [(owner.name, note) for owner in owners for note in owner.notes if note.kind in ("repaired", "missing")]
    for owner_name, note in notes[:MOST_NOTES]:
        logger.warning("%s: %s: %s", owner_name, note.kind, note.text)
    if len(notes) > MOST_NOTES:
        logger.warning("... and %d more: see `grouser check %s`", len(notes) - MOST_NOTES, name)


def warn_of_slowness(speed: float, factor: float) -> None:
    logger.warning(
        "This world cannot keep %s on this machine: its real-time factor is %.2g. No step is skipped, and "
        "/clock follows the simulation, so give your nodes use_sim_time:=true.",
        "real time" if speed == 1 else f"{speed:g} times real time",
        factor,
    )


def print_summary(statistics: Statistics, paced: bool, boards: Mapping[str, Board]) -> None:
    print(
        f"Simulated {statistics.simulated_time:.2f} s in {statistics.wall_time:.2f} s: real-time factor "
        f"{statistics.real_time_factor:.2f}, {statistics.overruns} overruns in {statistics.steps} steps."
    )
    if paced:
        lateness = statistics.lateness(0.5), statistics.lateness(0.99), statistics.worst_lateness
        median, most, worst = (f"{1e6 * seconds:.0f} us" for seconds in lateness)
        print(
            f"Lateness: median {median}, 99th percentile {most}, worst {worst}. "
            f"Drift {1e3 * statistics.drift:.2f} ms; {statistics.lost_frames} frames lost."
        )
    print_boards(boards)


def print_boards(boards: Mapping[str, Board]) -> None:
    for name, board in boards.items():
        print(f"Board of {name}: {board.summary}", flush=True)
