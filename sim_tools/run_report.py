"""What `grouser run` says at its start and its end."""

from __future__ import annotations

import logging
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

from sim_core.description import data

if TYPE_CHECKING:
    from sim_core.realtime.board.boards import Board
    from sim_core.realtime.statistics import Statistics

logger = logging.getLogger("grouser")

MOST_NOTES = 5
LONGEST_LAG = 1.0  # s of wall time, of the topics behind the physics, that goes unremarked
# How the notes of URDF's and SDF's readers name one that is left out whole.
DEVICES = {
    "sensors": re.compile(r"(?<!in )<sensor type=|a <sensor> of|\bsensor '[^']*': (?!its )"),
    "plug-ins": re.compile(
        r"(?<!in )<plugin filename=|a plug-in of|the plug-in |\bplug-in '[^']*': (?!its |not needed)"
    ),
}


def print_notes(name: str, world: data.World) -> None:
    """What was repaired or is missing. `grouser check` also has what was assumed and ignored."""
    owners: list[data.World | data.Robot] = [world, *world.robots]
    notes = [(owner.name, note) for owner in owners for note in owner.notes if note.kind in ("repaired", "missing")]
    for owner_name, note in notes[:MOST_NOTES]:
        logger.warning("%s: %s: %s", owner_name, note.kind, note.text)
    if len(notes) > MOST_NOTES:
        logger.warning("... and %d more: see `grouser check %s`", len(notes) - MOST_NOTES, name)
    ignored = "\n".join(note.text for owner in owners for note in owner.notes if note.kind == "ignored")
    if kinds := [kind for kind, pattern in DEVICES.items() if pattern.search(ignored)]:
        logger.warning("Some %s were ignored: see `grouser check %s`", " and ".join(kinds), name)


def warn_of_lag(seconds: float) -> None:
    logger.warning(
        "The topics, /clock included, are %.1f s behind the physics, since publishing cannot keep up. Lower the "
        "rates of the topics or sensors, or --speed.",
        seconds,
    )


def warn_of_slowness(speed: float, factor: float) -> None:
    logger.warning(
        "This world cannot keep %s on this machine: its real-time factor is %.2g. No step is skipped, and "
        "/clock follows the simulation, so give your nodes use_sim_time:=true.",
        "real time" if speed == 1 else f"{speed:g} times real time",
        factor,
    )


def print_summary(
    statistics: Statistics, paced: bool, boards: Mapping[str, Board], skipped: Mapping[str, int], lag: float
) -> None:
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
    if lag > LONGEST_LAG:
        print(f"The topics fell as much as {lag:.1f} s behind the physics.")
    if skipped:
        print("Readings skipped: " + ", ".join(f"{count} of {sensor}" for sensor, count in skipped.items()) + ".")
    print_boards(boards)


def print_boards(boards: Mapping[str, Board]) -> None:
    for name, board in boards.items():
        print(f"Board of {name}: {board.summary}", flush=True)
