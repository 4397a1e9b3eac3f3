"""What `grouser run` says at its start and its end."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sim_core.realtime.board.boards import Board
    from sim_core.realtime.statistics import Statistics

logger = logging.getLogger("grouser")

LONGEST_LAG = 1.0  # s of wall time, of the topics behind the physics, that goes unremarked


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
