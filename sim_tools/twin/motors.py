"""Whether each motor does as it is told. A sound one either keeps to its command or gives all that it has."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from sim_core.description.data import Floats
from sim_tools.twin.feed import TICK, Tick
from sim_tools.twin.vehicle import ROLLING, Vehicle

EVIDENCE = 8  # ticks that are judged together
SPEED_SLACK = 0.1  # of the fastest command, by which a wheel that bears a load may miss its own
IDLE_SLACK = 0.004  # likewise for one that gives no effort; on firm ground it rolls along at nearly the right speed
STEERING_SLACK = 0.1  # rad
IDLE = 0.003  # of the effort limit
FLAT_OUT = 0.9  # likewise
SURE = 4.0  # standard errors

ADVICE = {
    "dead_motor": "gives no effort and turns freely",
    "stuck_motor": "does not move, though it is told to",
    "weak_motor": "misses its command with effort to spare",
    "overload": "misses its command at its effort limit",
    "motor": "misses its command; with no effort measured, it may be dead, weak or overloaded",
    "commands": "no wheel keeps to its command: the robot may be stopped, or be listening to another",
    "drag": "takes more effort than on any soil that suits the other wheels: look at its bearing, gears and brake",
    "stuck": "the wheels turn, but the robot hardly moves: it is dug in or held by something",
    "model": "no soil explains how the robot moves: look for an obstacle, a changed load or a wrong pose",
}


@dataclass(frozen=True)
class Finding:
    cause: str  # a key of ADVICE
    joint: str = ""

    def __str__(self) -> str:
        return (
            f"{self.cause}: {self.joint} {ADVICE[self.cause]}" if self.joint else f"{self.cause}: {ADVICE[self.cause]}"
        )


def _standard_error(values: Floats) -> float:
    """Of their mean, from their roughness."""
    return 1.48 * float(np.median(np.abs(np.diff(values)))) / math.sqrt(2.0 * len(values))


class MotorWatch:
    def __init__(self, vehicle: Vehicle, response_time: float) -> None:
        self._vehicle = vehicle
        delay = max(joint.delay for joint in vehicle.robot.joints)
        self._lead = math.ceil((response_time + delay) / TICK) + 1
        self._ticks: deque[Tick] = deque(maxlen=self._lead + 2 * EVIDENCE)
        self._found: dict[int, str] = {}  # by joint

    @property
    def findings(self) -> list[Finding]:
        wheels, names = self._vehicle.wheels, self._vehicle.joints
        if all(self._found.get(index, "overload") != "overload" for index in wheels):
            return [Finding("commands")]
        return [Finding(cause, names[index]) for index, cause in sorted(self._found.items())]

    def forget(self) -> None:
        self._ticks.clear()

    def add(self, tick: Tick) -> None:
        """A finding stands until the joint is seen to work, so one is not lost while the robot rests."""
        self._ticks.append(tick)
        if len(self._ticks) < self._lead + EVIDENCE:
            return
        vehicle = self._vehicle
        targets, speeds, positions, efforts = (
            np.array([getattr(each, name) for each in self._ticks])
            for name in ("targets", "speeds", "positions", "efforts")
        )
        reached = speeds.copy()
        reached[:, vehicle.steering] = positions[:, vehicle.steering]
        # Anything between the commands of the last moments is right.
        recent = np.lib.stride_tricks.sliding_window_view(targets, self._lead + 1, axis=0)
        least, most, reached = recent.min(axis=-1), recent.max(axis=-1), reached[self._lead :]
        misses, speeds, efforts = reached - np.clip(reached, least, most), speeds[self._lead :], efforts[self._lead :]
        if not np.nan_to_num(efforts[-EVIDENCE:]).any():  # a driver that measures none often sends zeros
            efforts[:] = np.nan
        fastest = np.abs(np.nan_to_num(recent[-EVIDENCE:, vehicle.wheels])).max()
        usual_miss = np.median(np.abs(np.median(np.nan_to_num(misses[-EVIDENCE:, vehicle.wheels]), axis=0)))

        for index in [*vehicle.wheels[: None if fastest > 2.0 * ROLLING else 0], *vehicle.steering]:
            steers = index in vehicle.steering
            slack = STEERING_SLACK if steers else SPEED_SLACK * fastest
            # To be between two commands that are far apart proves nothing either way.
            telling = np.flatnonzero((misses[:, index] != 0.0) | (most[:, index] - least[:, index] < slack))[-EVIDENCE:]
            miss, effort = misses[telling, index], efforts[telling[2:], index] / vehicle.effort_limits[index]
            if len(telling) < EVIDENCE or np.isnan(miss).any():
                continue
            quiet = IDLE + SURE * _standard_error(effort)
            idle = bool(abs(effort.mean()) < quiet and np.abs(effort).max() < 2.0 * quiet)
            still = bool(abs(np.median(speeds[telling, index])) < ROLLING)
            if idle and not steers:
                slack = min(slack, max(IDLE_SLACK * fastest, SURE * usual_miss))
            slack = max(slack, SURE * _standard_error(miss))
            if abs(np.median(miss)) > slack and np.sum(np.abs(miss) > 0.5 * slack) >= EVIDENCE - 1:
                if still or idle or not steers:  # steering that moves is on its way
                    self._found[index] = self._cause(abs(effort.mean()), idle, still)
            elif abs(np.median(miss)) < 0.5 * slack and not idle and (steers or not still):
                self._found.pop(index, None)

    @staticmethod
    def _cause(effort: float, idle: bool, still: bool) -> str:
        if idle:
            return "dead_motor"
        if still:
            return "stuck_motor"
        return "motor" if math.isnan(effort) else "overload" if effort > FLAT_OUT else "weak_motor"
