"""A validation's results, as text and as a page. Both have the same tables."""

import math
import textwrap
from collections.abc import Iterator
from typing import Any

from matplotlib.figure import Figure

from sim_tools.reports.page import Caution, Item, Plot, Section
from sim_tools.reports.tables import Table, plain, table_text
from sim_tools.validation.obstacles import GOING, RUN_UP, STAIRS
from sim_tools.validation.overlays import Overlay
from sim_tools.validation.suite import Validation

OBSTACLES = {"step": "Step, rolling edge", "square_step": "Step, square edge", "stairs": "Stairs"}
ANGULAR = math.degrees(1.0), "deg", "N m", "rad/s"  # a turning joint's scale, and its three units


def _lengths(values: tuple[float, ...] | None, between: str) -> str | None:
    return between.join(f"{round(value, 4) + 0.0:g}" for value in values) + " m" if values else None


def _summary(result: Validation) -> Iterator[tuple[str, str | None]]:
    measures = result.measures
    yield "Mass", f"{measures.mass:.5g} kg"
    yield f"Centre of gravity in {result.robot.root}", _lengths(measures.centre_of_gravity, ", ")
    if measures.centre_height is not None:
        yield "Its height above the lowest point", _lengths((measures.centre_height,), "")
        yield "Length, width and height", _lengths(measures.size, " x ")
    if not (course := result.course):
        return
    ground, (slope, ended_by) = course.ground, result.steepest
    kind = f"{ground.soil.name} ({ground.model})" if ground.soil else f"rigid, friction {ground.material.friction:g}"
    yield "Ground", f"{kind}, in gravity of {course.gravity:.3g} m/s^2"
    steepest = "none, not even level ground" if slope is None else f"{math.degrees(slope):.1f} deg"
    yield (
        "Steepest slope",
        f"{steepest}, ended by {ended_by}" if ended_by else f"{steepest}, the steepest that is tried",
    )
    for name, (height, trials) in result.obstacles.items():
        tried = ", the highest that is tried" if all(run.passed for run in trials.values()) else ""
        yield f"{OBSTACLES[name]}: highest rise", f"{100.0 * height:.1f} cm{tried}"


def _cautions(result: Validation) -> Iterator[Caution]:
    if not (course := result.course):
        yield Caution(f"Only the static measures were taken, since {result.not_driven}.")
        return
    if math.isinf(course.top_speed):
        yield Caution(f"The drive has no speed limit. The dashes are at {result.speed:g} m/s; --speed changes that.")
    elif result.speed > course.top_speed:
        yield Caution(f"The drive's limits hold the dashes to {course.top_speed:.3g} m/s.")
    if any("effort limit" in note.text and "none is given" in note.text for note in result.robot.notes):
        yield Caution("Some joints have no effort limit, so an ample one was assumed. The real robot may stall sooner.")


def _joints(result: Validation) -> Table:
    rows = []
    for joint in result.measures.joints:
        scale, unit, effort, speed = (1.0, "m", "N", "m/s") if joint.type == "prismatic" else ANGULAR
        ends = ["no limit" if end is None else f"{scale * end:.4g}" for end in (joint.lower, joint.upper)]
        span = "endless" if joint.lower is None and joint.upper is None else f"{ends[0]} to {ends[1]} {unit}"
        limits = (joint.effort_limit, effort), (joint.velocity_limit, speed)
        rows.append([joint.name, joint.type, span, *(limit and f"{limit:.4g} {per}" for limit, per in limits)])
    return Table(["Joint", "Type", "Range", "Effort limit", "Velocity limit"], rows)


def _figure(*labels: tuple[str, str]) -> tuple[Figure, Any]:
    figure = Figure(figsize=(9.6, 3.2), layout="constrained")
    panels = figure.subplots(1, len(labels))
    for axes, (across, up) in zip(panels, labels, strict=True):
        axes.set(xlabel=across, ylabel=up)
        axes.grid(alpha=0.3)
    return figure, panels


def _dashes(result: Validation) -> Iterator[Item]:
    yield f"{result.distance:g} m from a standstill, told to go at {result.speed:.3g} m/s."
    columns = ["% of steepest", "Slope, deg", "Outcome", "Distance, m", "Time, s", "Mean, m/s", "Last quarter, m/s"]
    figure, (speeds, distances) = _figure(("distance, m", "speed, m/s"), ("time, s", "distance, m"))
    rows = []
    for share, slope, run in result.dashes:
        figures = [
            None if x is None else round(x, 3) for x in (run.distance, run.time, run.mean_speed, run.final_speed)
        ]
        rows.append([round(100 * share), round(math.degrees(slope), 2), run.outcome, *figures])
        speeds.plot(run.distances, run.speeds)
        distances.plot(run.times, run.distances, label=f"{share:.0%}: {math.degrees(slope):.1f}°")
    distances.legend(fontsize="small")
    yield from (Table(columns, rows), Plot(figure, "Each dash, along the slope."))


def _obstacles(result: Validation) -> Iterator[Item]:
    yield f"At {result.step_speed:.2g} m/s, from {RUN_UP:g} m away. The stairs have {STAIRS} rises, {GOING:g} m apart."
    figure, panels = _figure(*[("distance, m", "pitch, degrees nose up")] * len(result.obstacles))
    rows = []
    for axes, (name, (_, trials)) in zip(panels, result.obstacles.items(), strict=True):
        for rise, run in trials.items():
            time, links = run.time and round(run.time, 2), ", ".join(run.blocked_at)
            rows.append([OBSTACLES[name], 100.0 * rise, run.outcome, time, links])
            pitches, label = math.degrees(1.0) * run.pitches, f"{100.0 * rise:g} cm"
            axes.plot(run.distances, pitches, "-" if run.passed else "-x", markevery=[-1], label=label)
        axes.set_title(OBSTACLES[name], fontsize="medium")
        axes.legend(fontsize="small", ncols=1 + len(trials) // 6)
    yield Table(["Obstacle", "Rise, cm", "Outcome", "Time, s", "Held back at"], rows)
    yield Plot(figure, "Each trial. A cross marks the end of one that failed.")


def _test_of(overlay: Overlay) -> str:
    test, setting = overlay.recording.test, overlay.recording.setting
    return f"dash on {setting:g} deg" if test == "dash" else f"{test} of {100.0 * setting:g} cm"


def _overlays(overlays: list[Overlay]) -> Iterator[Item]:
    columns = ["Log", "Test", "Column", "Real mean, m/s", "Simulated, m/s", "Error, %", "RMS error, m/s"]
    rows = []
    for each in overlays:
        means = [round(speed, 3) for speed in (each.measured_mean, each.simulated_mean)]
        errors = [round(100.0 * each.mean_error, 1), round(each.speed_error, 3)]
        rows.append([each.recording.file.name, _test_of(each), each.recording.column, *means, *errors])
    yield Table(columns, rows)
    if any("odom" in each.recording.column.lower() for each in overlays):
        yield Caution(
            "Odometry from the wheels does not see slip. If that is what was logged, the real robot was slower."
        )
    for each in overlays:
        figure, (speeds, distances) = _figure(("time, s", "speed, m/s"), ("time, s", "distance, m"))
        run, within = each.run, each.run.times <= each.times[-1] + 0.1
        for axes, real, simulated in ((speeds, each.speeds, run.speeds), (distances, each.distances, run.distances)):
            axes.plot(each.times, real, ".", color="C1", markersize=3, label="real")
            axes.plot(run.times[within], simulated[within], color="C0", label="simulated")
        distances.legend(fontsize="small")
        how = "with its commands replayed" if each.recording.commands else "lined up where each gets under way"
        yield Plot(figure, f"{each.recording.file.name}: {_test_of(each)}, {how}.")


def sections(result: Validation) -> list[Section]:
    parts = [Section("", [Table(["Measure", "Value"], list(_summary(result))), *_cautions(result)])]
    if result.measures.joints:
        parts.append(Section("Joints", [_joints(result)]))
    if result.course:
        parts.append(Section("Dash", list(_dashes(result))))
        parts.append(Section("Steps and stairs", list(_obstacles(result))))
    if result.overlays:
        parts.append(Section("Against the real robot", list(_overlays(result.overlays))))
    return parts


def as_text(title: str, parts: list[Section]) -> str:
    blocks = []
    for section in parts:
        lines = [plain(section.heading or title)]
        for item in section.items:
            if isinstance(item, Table):
                lines.append(table_text(item))
            elif isinstance(item, str | Caution):
                lines.append(textwrap.fill(plain(item if isinstance(item, str) else item.text), 116))
        blocks.append("\n".join([lines[0], textwrap.indent("\n".join(lines[1:]), "  ")]))
    return "\n\n".join(blocks)
