"""Drives a robot through waypoints, by its true pose."""

import math

from sim_core.description.data import Drive
from sim_core.rigid.control.drives import reachable

from .scenario_schema import Waypoints

HEADING_GAIN = 3.0  # 1/s
ON_THE_SPOT = 1e-3  # m; a turning circle smaller than this is none
SLIP_MARGIN = 1.15  # by which tyres may widen the circle that the steering gives


class Route:
    def __init__(self, keys: Waypoints, drive: Drive, start: tuple[float, float]) -> None:
        self._keys, self._drive, self._points = keys, drive, [start, *keys.points]
        self.passed = 0

    @property
    def arrived(self) -> bool:
        return self.passed == len(self._keys.points)

    def goal_distance(self, x: float, y: float) -> float:
        return math.dist((x, y), self._points[-1])

    def path_error(self, x: float, y: float) -> float:
        """The distance from the straight leg that is being driven."""
        leg = min(self.passed, len(self._keys.points) - 1)
        start, end = (complex(*point) for point in self._points[leg : leg + 2])
        along = ((complex(x, y) - start) / (end - start)).real if end != start else 0.0
        return abs(start + min(max(along, 0.0), 1.0) * (end - start) - complex(x, y))

    def note_position(self, x: float, y: float) -> None:
        while not self.arrived and math.dist((x, y), self._points[self.passed + 1]) <= self._keys.tolerance:
            self.passed += 1

    def twist(self, x: float, y: float, yaw: float) -> tuple[float, float]:
        if self.arrived:
            return 0.0, 0.0
        keys, offset = self._keys, complex(*self._points[self.passed + 1]) - complex(x, y)
        goal = offset * complex(math.cos(yaw), -math.sin(yaw)) - complex(*self._drive.centre)  # ahead, and to the left
        bearing, side = math.atan2(goal.imag, goal.real), math.copysign(1.0, goal.imag)
        (linear, _, angular), _ = reachable(self._drive, 1.0, side * 10 / ON_THE_SPOT)
        radius = abs(linear / angular) if angular else math.inf
        turn = side * min(HEADING_GAIN * abs(bearing), keys.turn_rate)
        if radius < ON_THE_SPOT:
            return keys.speed * max(math.cos(bearing), 0.0) ** 2, turn  # at rest when abreast, so it cannot circle

        # A point within the turning circle would be circled for ever. Straight on, it comes out of the circle.
        radius = max(radius * SLIP_MARGIN, keys.speed / keys.turn_rate)
        if abs(goal - side * radius * 1j) < radius - keys.tolerance:
            return keys.speed, 0.0
        arc = 2.0 * keys.speed * abs(math.sin(bearing)) / max(abs(goal), ON_THE_SPOT)  # pure pursuit's turn rate
        return keys.speed, side * min(max(abs(turn), arc), keys.turn_rate)
