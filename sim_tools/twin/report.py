"""What a twin has found, in words and as a soil file."""

from typing import NamedTuple

import numpy as np
import yaml

from sim_tools.twin.soils import Belief
from sim_tools.twin.stream import JUMP
from sim_tools.twin.twin import FROM_WHEELS, NO_JOINTS, NO_POSE, Twin

OK, WARN, ERROR, STALE = range(4)  # as in diagnostic_msgs
HIGH_RISK = 0.5


class Status(NamedTuple):
    level: int
    summary: str
    values: dict[str, object]


def soil_file(belief: Belief) -> str:
    lines = [f"From {belief.distance:.1f} m of driving. Estimates and 95% intervals, in SI units:"]
    lines += [f"  {name} {mean:.3g} ({low:.3g} to {high:.3g})" for name, (mean, low, high) in belief.intervals.items()]
    lines.append("The constants below give those on this robot's wheels. Other sets of them would do so too.")
    if belief.hides_friction:
        lines.append("Bare wheels slip at their own friction, so the soil's friction angle may be any higher.")
    return "".join(f"# {line}\n" for line in lines) + yaml.safe_dump(belief.keys(), sort_keys=False)


def _inputs(twin: Twin) -> Status:
    feed, tick = twin.feed, twin.latest
    summary = twin.state if twin.state in (NO_JOINTS, NO_POSE, FROM_WHEELS) else ""
    if summary == NO_POSE and JUMP < abs(feed.pose_lag) < np.inf:
        summary += ": the last one is old, or is stamped by another clock than the joint states"
    values: dict[str, object] = {"pose_lag": feed.pose_lag, "skipped": feed.skipped}
    values["unknown_joints"] = ", ".join(sorted(feed.unknown_joints))
    if tick is not None:
        wheels = twin.vehicle.wheels
        known = {"commands": tick.targets[wheels], "efforts": tick.efforts[wheels], "tilt": tick.down}
        values |= {name: "known" if np.isfinite(each).all() else "unknown" for name, each in known.items()}
    return Status(WARN if summary else OK, summary or "following", values)


def _model(twin: Twin) -> Status:
    findings = twin.findings
    values: dict[str, object] = {
        "cause": ", ".join(finding.cause for finding in findings),
        "joint": ", ".join(finding.joint for finding in findings),
        "misfit": twin.misfit,
    }
    level = ERROR if any(finding.cause.endswith("motor") for finding in findings) else WARN if findings else OK
    return Status(level, "; ".join(map(str, findings)) or "no disagreement", values)


def _soil(twin: Twin) -> Status:
    values: dict[str, object] = {"distance": twin.belief.distance, "changes": twin.changes}
    for name, numbers in twin.belief.intervals.items():
        values |= dict(zip((name, f"{name}_low", f"{name}_high"), numbers, strict=True))
    return Status(OK, twin.state, values)


def _risk(twin: Twin) -> Status:
    if not twin.settings.horizon:
        return Status(OK, "turned off", {})
    if (forecast := twin.forecast) is None:
        return Status(STALE, "unknown: there is no pose, or none on the world's terrain", {})
    values: dict[str, object] = {"risk": forecast.risk, "spread": forecast.spread}
    values["along"] = "plan" if forecast.on_plan else "command"
    return Status(
        *((WARN, "likely to get stuck") if forecast.risk >= HIGH_RISK else (OK, "likely to get through")), values
    )


def statuses(twin: Twin) -> dict[str, Status]:
    return {"inputs": _inputs(twin), "model": _model(twin), "soil": _soil(twin), "risk": _risk(twin)}


class Narrator:
    """Tells of each status when it changes."""

    def __init__(self) -> None:
        self._told: dict[str, str] = {}

    def news(self, now: dict[str, Status]) -> list[str]:
        changed = {name: each.summary for name, each in now.items() if self._told.get(name) != each.summary}
        self._told |= changed
        return [f"{name}: {summary}" for name, summary in changed.items()]
