"""A JointTrajectory as Gazebo's plug-ins follow it: they aim at one point after another, and never between two."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate

import numpy as np

from sim_core import CommandError
from sim_core.description.data import Floats
from sim_core.description.inputs import Input
from sim_core.errors import LARGEST_VALUE
from sim_ros import messages
from sim_ros.messages import Message

FIELDS = ("positions", "velocities", "effort")
Goals = dict[str, Floats]  # by joint, a number for each field


class Waypoints:
    """gz-sim's controller aims at a point until its time is past. Classic's goes to one, and then stays for its time.

    A point that leaves a field out keeps the goal from before. `goals` has those, and is kept up to date.
    """

    def __init__(
        self, message: Message, now: float, inputs: Sequence[Input], goals: Goals, report: Callable[[float], None]
    ) -> None:
        """`inputs` are the plug-in's, one for each of its joints. `report` gets the share of the points reached."""
        named = {each.joints[0]: each for each in inputs if each.joints[0] in message.joint_names}
        if not named:
            raise CommandError(f"it names none of {', '.join(each.joints[0] for each in inputs)}")
        self.joints, self._goals, self._report, self._reached = list(named), goals, report, 0
        self.topic = inputs[0].topic
        self._terms = [each.term for each in named.values()]
        present = np.array([goals.get(name, [each.start or 0.0, 0.0, 0.0]) for name, each in named.items()])
        self._points = [present]
        for number, point in enumerate(message.points):
            self._points.append(present := present.copy())
            for column, values in enumerate(getattr(point, field) for field in FIELDS):
                if not (np.abs(values) <= LARGEST_VALUE).all():
                    raise CommandError(f"point {number} has {FIELDS[column]} that are not finite, or are too large")
                for name, value in zip(message.joint_names, values.tolist(), strict=False):
                    if name in named:
                        present[self.joints.index(name), column] = value
        seconds = [0.0, *(1e-9 * messages.nanoseconds(point.time_from_start) for point in message.points[:-1])]
        if inputs[0].trajectory == "poses":
            start = max(now, 1e-9 * messages.nanoseconds(message.header.stamp))
            self._times = [start + elapsed for elapsed in accumulate(seconds)]
            self._points = [point * (1.0, 0.0, 0.0) for point in self._points]
        else:
            self._times = [now + elapsed for elapsed in accumulate(seconds, max)]
        self.end = self._times[-1]

    def sample(self, time: float) -> tuple[Floats, Floats, Floats]:
        """Positions, velocities and efforts, with NaN for what a joint is not to be commanded."""
        reached = bisect_right(self._times, time)
        if reached > self._reached:
            self._reached = reached
            self._goals.update(zip(self.joints, self._points[reached], strict=True))
            self._report(reached / len(self._times))
        positions, velocities, efforts = self._points[reached].T.copy()
        positions[[term != "position" for term in self._terms]] = np.nan
        velocities[[term == "effort" for term in self._terms]] = np.nan
        if not reached:
            positions[:] = velocities[:] = efforts[:] = np.nan
        return positions, velocities, efforts
