"""A real robot's log of a test, beside the same test in simulation."""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.integrate import cumulative_trapezoid

from sim_core.description import DescriptionError
from sim_core.description.data import Floats
from sim_core.description.errors import some
from sim_tools.logs import Log, Samples, read_log
from sim_tools.validation.course import Course
from sim_tools.validation.driving import Command, Run
from sim_tools.validation.obstacles import stairs, step
from sim_tools.validation.slopes import follow

COLUMNS = ("speed", "velocity", "distance", "position", "position/x", "ground_truth/linear/x", "odom/linear/x")
COMMANDS = ("cmd_vel/linear/x", "command")
SETTINGS = {"dash": (-80.0, 80.0, "a slope in degrees"), "step": (0.001, 2.0, "a rise in metres")}
SETTINGS["stairs"] = SETTINGS["step"]
UNDER_WAY = 0.1  # m of travel, at which a log with no commands is lined up with the simulation
STIRRED = 0.005  # m
ARRIVED = 0.98  # of its farthest, after which a log shows only the stop
SMOOTHING = 0.2  # s, over which a speed is taken from distances
LONGEST = 600.0  # s
FEWEST_SAMPLES = 5
SLOWEST_START = 10.0  # s that the simulated robot is given to get under way


class Recording(NamedTuple):
    """Time and distance count from the first command or, with none, from the log's start."""

    file: Path
    test: str
    setting: float  # a slope in degrees, or a rise in m
    column: str
    times: Floats
    distances: Floats
    speeds: Floats | None  # None where distances were logged
    commands: Samples | None


@dataclass(frozen=True, eq=False)
class Overlay:
    """Over the time that both cover, on the simulation's clock."""

    recording: Recording
    run: Run
    times: Floats
    distances: Floats  # measured
    speeds: Floats
    speed_error: float  # m/s, the root of the mean square
    measured_mean: float  # m/s
    simulated_mean: float

    @property
    def mean_error(self) -> float:
        """As a share of the measured mean speed."""
        return self.simulated_mean / self.measured_mean - 1.0


def _parse(text: str) -> tuple[str, float, Path]:
    match = re.fullmatch(r"(dash|step|stairs):([-+]?\d*\.?\d+)=(.+)", text)
    if not match:
        raise DescriptionError(f"--log {text!r}: write dash:DEGREES=FILE, step:METRES=FILE or stairs:METRES=FILE")
    least, most, meaning = SETTINGS[match[1]]
    if not least <= float(match[2]) <= most:
        raise DescriptionError(f"--log {text!r}: {match[2]} is not {meaning} from {least:g} to {most:g}")
    return match[1], float(match[2]), Path(match[3]).expanduser()


def _travel(log: Log, column: str) -> tuple[Floats, Floats, Floats | None]:
    """Times, distances and any speeds. A position's x is joined by its y and z, for a track in any direction."""
    times, values = log[column]
    if not re.search("dist|position|travel", column, re.IGNORECASE):
        return times, cumulative_trapezoid(values, times, initial=0.0), values
    if not re.search(r"[\W_]x$", column, re.IGNORECASE):
        return times, values - values[0], None
    others = (log[name] for axis in "yz" if (name := column[:-1] + axis) in log)
    places = np.column_stack([values, *(np.interp(times, *other) for other in others)])
    moves = places - places[0]
    farthest = moves[np.linalg.norm(moves, axis=1).argmax()]
    return times, moves @ farthest / max(float(np.linalg.norm(farthest)), 1e-9), None


def read_recording(text: str, column: str | None, distance: float) -> Recording:
    """From `TEST:SETTING=FILE`. A dash ends after `distance` [m], and any log where the robot gets no farther."""
    test, setting, file = _parse(text)
    log = read_log(file)
    if not (column := column or next((name for name in COLUMNS if name in log), None)):
        raise log.error(f"has no column such as 'speed' or 'distance'. Name one with --column: {some(log, 20)}")
    times, distances, speeds = _travel(log, column)
    commands = next((log[name] for name in COMMANDS if name in log), None)
    start = times[0]
    if commands:
        if not (commands.values > 0.0).any():
            raise log.error("none of its commands is forwards")
        start = commands.times[np.argmax(commands.values > 0.0)]
        commands = Samples(commands.times - start, commands.values)
    times, distances = times - start, distances - np.interp(start, times, distances)
    if (farthest := distances[times >= 0.0].max(initial=0.0)) < 2.0 * UNDER_WAY:
        raise log.error(f"by {column!r}, the robot goes only {farthest:.2g} m forwards. Check the column and its unit")
    end = min(ARRIVED * farthest, max(distance, 2.0 * UNDER_WAY) if test == "dash" else math.inf)
    kept = (times >= 0.0) & (times <= times[np.argmax((distances >= end) & (times >= 0.0))])
    if (count := np.count_nonzero(kept & (distances > UNDER_WAY))) < FEWEST_SAMPLES:
        raise log.error(f"has {count} samples of {column!r} in the first {end:.3g} m; too few. Check its unit")
    if times[kept][-1] > LONGEST:
        raise log.error(f"lasts {times[kept][-1]:.0f} s, past the limit of {LONGEST:g}. Check the time's unit")
    speeds = None if speeds is None else speeds[kept]
    return Recording(file, test, setting, column, times[kept], distances[kept], speeds, commands)


def _under_way(times: Floats, distances: Floats) -> float:
    after = int(np.argmax(distances >= UNDER_WAY))
    return float(np.interp(UNDER_WAY, distances[after - 1 : after + 1], times[after - 1 : after + 1])) if after else 0.0


def _speeds(at: Floats, times: Floats, distances: Floats) -> Floats:
    early, late = (np.clip(at + side * SMOOTHING, at[0], at[-1]) for side in (-0.5, 0.5))
    return np.asarray((np.interp(late, times, distances) - np.interp(early, times, distances)) / (late - early))


def _simulate(course: Course, recording: Recording, speed: float) -> Run:
    replay: Command | None = None
    if commands := recording.commands:
        replay = lambda time: float(commands.values[np.searchsorted(commands.times, time + 1e-9) - 1])  # noqa: E731
    if recording.test != "dash":
        return (step if recording.test == "step" else stairs)(course, recording.setting, replay or speed)
    duration = recording.times[-1] + (0.0 if replay else SLOWEST_START)
    slope, room = math.radians(recording.setting), 3.0 * recording.distances[-1]
    return follow(course, slope, replay or (lambda _: speed), duration, room)


def overlay(course: Course, recording: Recording, speed: float) -> Overlay:
    """Logged commands are replayed. With none, the command is `speed` [m/s]."""
    run, times = _simulate(course, recording, speed), recording.times
    if not recording.commands:
        times = times - _under_way(times, recording.distances) + _under_way(run.times, run.distances)
    stirred = times[recording.distances <= STIRRED].max(initial=times[0])  # lest a slow real start go uncounted
    both = (times >= min(stirred, 0.0)) & (times <= run.times[-1])
    times, distances = times[both], recording.distances[both]
    if len(times) < 2 or distances[-1] <= distances[0]:
        ending = f"ended by {run.outcome} after {run.times[-1]:.2g} s"
        raise DescriptionError(f"{recording.file}: the simulated run {ending}, before the real one had moved")
    if recording.speeds is None:
        measured, simulated = _speeds(times, times, distances), _speeds(times, run.times, run.distances)
    else:
        measured, simulated = recording.speeds[both], np.interp(times, run.times, run.speeds)
    error = math.sqrt(np.average((simulated - measured) ** 2, weights=np.gradient(times)))
    ends = times[[0, -1]]
    travels = np.diff([distances[[0, -1]], np.interp(ends, run.times, run.distances)])[:, 0]
    return Overlay(recording, run, times, distances, measured, error, *(travels / np.ptp(ends)).tolist())
