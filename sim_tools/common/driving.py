"""The path follower and the test for a stuck robot, which the studies' scenarios and the twin share."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sim_core.description.data import Drive
from sim_core.rigid.control.drives import reachable

HEADING_GAIN = 3.0  # 1/s
ON_THE_SPOT = 1e-3  # m; a turning circle smaller than this is none
SLIP_MARGIN = 1.15  # by which tyres may widen the circle that the steering gives
SLACK = 1e-9  # s, for rounding in a sum of ticks


@dataclass
class PathFollower:
    """Pure pursuit, which stops at the path's end.

    It steers for the next point until that is within the tolerance. With a `look_ahead`, it steers for the point so
    many beyond the nearest, and need reach none but the last.
    """

    points: Sequence[Sequence[float]]  # x and y [m], from where the path starts
    speed: float  # m/s
    turn_rate: float  # rad/s, at most
    tolerance: float  # m
    drive: Drive | None = None  # to turn as tightly as it can; without one, the speed is held and the turns are arcs
    look_ahead: int = 0
    passed: int = 0  # the last point that it has reached

    @property
    def arrived(self) -> bool:
        return self.passed == len(self.points) - 1

    def goal_distance(self, x: float, y: float) -> float:
        return math.dist((x, y), self.points[-1])

    def path_error(self, x: float, y: float) -> float:
        """The distance from the straight leg that is being driven."""
        leg = min(self.passed, len(self.points) - 2)
        start, end = (complex(*point) for point in self.points[leg : leg + 2])
        along = ((complex(x, y) - start) / (end - start)).real if end != start else 0.0
        return abs(start + min(max(along, 0.0), 1.0) * (end - start) - complex(x, y))

    def _goal(self, position: tuple[float, float]) -> Sequence[float] | None:
        points = self.points
        if self.look_ahead:
            distances = [math.dist(position, point) for point in points[self.passed : self.passed + self.look_ahead]]
            self.passed += distances.index(min(distances))
            has_ended = self.arrived and min(distances) < self.tolerance
            return None if has_ended else points[min(self.passed + self.look_ahead, len(points) - 1)]
        while not self.arrived and math.dist(position, points[self.passed + 1]) <= self.tolerance:
            self.passed += 1
        return None if self.arrived else points[self.passed + 1]

    def twist(self, x: float, y: float, yaw: float) -> tuple[float, float]:
        """The speed and the turn rate to command at this pose."""
        if (point := self._goal((x, y))) is None:
            return 0.0, 0.0
        offset, centre = complex(*point) - complex(x, y), self.drive.centre if self.drive else ()
        goal = offset * complex(math.cos(yaw), -math.sin(yaw)) - complex(*centre)  # ahead, and to the left
        bearing, side = math.atan2(goal.imag, goal.real), math.copysign(1.0, goal.imag)
        arc = 2.0 * self.speed * abs(math.sin(bearing)) / max(abs(goal), ON_THE_SPOT)  # pure pursuit's turn rate
        if self.drive is None:
            return self.speed, side * min(arc if goal.real > 0.0 else math.inf, self.turn_rate)
        (linear, _, angular), _ = reachable(self.drive, 1.0, side * 10 / ON_THE_SPOT)
        radius = abs(linear / angular) if angular else math.inf
        turn = side * min(HEADING_GAIN * abs(bearing), self.turn_rate)
        if radius < ON_THE_SPOT:
            return self.speed * max(math.cos(bearing), 0.0) ** 2, turn  # at rest when abreast, so it cannot circle
        # A point within the turning circle would be circled for ever. Straight on, it comes out of the circle.
        radius = max(radius * SLIP_MARGIN, self.speed / self.turn_rate)
        if abs(goal - side * radius * 1j) < radius - self.tolerance:
            return self.speed, 0.0
        return self.speed, side * min(max(abs(turn), arc), self.turn_rate)


class Progress:
    """A robot is stuck once it has made less than a share of the motion asked of it, over so many seconds.

    The motion may be in any one unit. It is a number, or an array with one for each of several robots.
    """

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds - SLACK
        self.clear()

    def clear(self) -> None:
        self._totals: deque[tuple[float, Any, Any]] = deque([(0.0, 0.0, 0.0)])  # running sums: seconds, asked and made

    def add(self, interval: float, asked: Any, made: Any) -> None:
        """The rates that held over an interval [s]."""
        totals = self._totals
        totals.append((totals[-1][0] + interval, totals[-1][1] + asked * interval, totals[-1][2] + made * interval))
        while len(totals) > 2 and totals[-1][0] - totals[1][0] >= self._seconds:
            totals.popleft()

    @property
    def is_known(self) -> bool:
        """Whether it has been watched for long enough."""
        return self._totals[-1][0] - self._totals[0][0] >= self._seconds

    def is_stuck(self, share: float) -> Any:
        _, asked, made = (last - first for first, last in zip(self._totals[0], self._totals[-1], strict=True))
        return self.is_known and made < share * asked
