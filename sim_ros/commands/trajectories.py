"""A JointTrajectory, sampled as joint_trajectory_controller does with its default `splines`."""

from bisect import bisect_right
from typing import NamedTuple

import numpy as np

from sim_core import CommandError
from sim_core.description.data import Floats
from sim_core.errors import LARGEST_VALUE
from sim_ros import messages
from sim_ros.messages import Message

FIELDS = ("positions", "velocities", "accelerations", "effort")
STILL = float(np.finfo(np.float32).eps)  # the most that the last point's velocity may be


class Knot(NamedTuple):
    time: float  # simulated seconds
    motion: list[Floats]  # positions and, as far as they are given, velocities and accelerations
    effort: Floats


class Trajectory:
    """From where the joints are now, through the points. Only positions give straight lines, velocities too give
    cubics, and accelerations too give quintics."""

    def __init__(self, message: Message, now: float, positions: Floats, velocities: Floats, wraps: Floats) -> None:
        """`wraps` is true for a continuous joint, which goes the short way round to its first point."""
        self.joints: list[str] = message.joint_names
        start = messages.nanoseconds(message.header.stamp) * 1e-9 or now
        knots = [self._knot(point, number, start) for number, point in enumerate(message.points)]
        for number in range(1, len(knots)):
            if knots[number].time <= knots[number - 1].time:
                raise CommandError(f"the time_from_start of point {number} is not after that of point {number - 1}")
        if knots[-1].time < now:
            raise CommandError(f"it ends at {knots[-1].time:g} s, and it is {now:g} s; a stamp of 0 starts it now")
        if np.abs(message.points[-1].velocities).max(initial=0.0) > STILL:
            raise CommandError("the velocities of its last point are not zero")
        self._turns = wraps * np.round((positions - knots[0].motion[0]) / (2 * np.pi)) * 2 * np.pi
        still = np.zeros(len(self.joints))
        present = Knot(now, [positions - self._turns, velocities, still], still)
        self._knots = [present, *knots] if now < knots[0].time else knots
        self._times = [knot.time for knot in self._knots]
        self.end = self._times[-1]

    def _knot(self, point: Message, number: int, start: float) -> Knot:
        for field in FIELDS:
            values = getattr(point, field)
            if len(values) != len(self.joints) and (len(values) or field == "positions"):
                raise CommandError(f"point {number} has {len(values)} {field} for {len(self.joints)} joints")
            if not (np.abs(values) <= LARGEST_VALUE).all():
                raise CommandError(f"point {number} has {field} that are not finite, or are above {LARGEST_VALUE:g}")
        given = 1 if not len(point.velocities) else 2 if not len(point.accelerations) else 3
        motion = [point.positions, point.velocities, point.accelerations][:given]
        effort = point.effort if len(point.effort) else np.zeros(len(self.joints))
        return Knot(start + messages.nanoseconds(point.time_from_start) * 1e-9, motion, effort)

    def sample(self, time: float) -> tuple[Floats, Floats, Floats]:
        """Positions, velocities and efforts. After the end, the last point is held."""
        if time >= self.end:
            last = self._knots[-1]
            return last.motion[0] + self._turns, np.zeros(len(self.joints)), last.effort
        index = max(bisect_right(self._times, time), 1)
        first, second = self._knots[index - 1 : index + 1]
        span, order = second.time - first.time, min(len(first.motion), len(second.motion))
        share = (time - first.time) / span
        # The polynomial as a Bezier curve, by de Casteljau's rule. Its last two points also give the slope.
        points = np.array(
            [*_control_points(first.motion[:order], span), *reversed(_control_points(second.motion[:order], -span))]
        )
        while len(points) > 2:
            points = points[:-1] + share * np.diff(points, axis=0)
        chord = points[1] - points[0]
        effort = first.effort + share * (second.effort - first.effort)
        return points[0] + share * chord + self._turns, (2 * order - 1) * chord / span, effort


def _control_points(motion: list[Floats], span: float) -> list[Floats]:
    """The control points at one end of a Bezier curve of degree 1, 3 or 5 that starts with this motion."""
    degree, points = 2 * len(motion) - 1, motion[:1]
    if degree >= 3:
        points.append(points[0] + motion[1] * span / degree)
    if degree == 5:
        points.append(2 * points[1] - points[0] + motion[2] * span**2 / (degree * (degree - 1)))
    return points
