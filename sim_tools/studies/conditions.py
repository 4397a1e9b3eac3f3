"""What may befall a body in a run. Each condition is asked at every tick, with the seconds since the last."""

import math
from collections import deque
from collections.abc import Callable

from sim_core.api.robot import Robot
from sim_core.api.simulation import Simulation

from .motion import Motion
from .scenario_schema import AtRest, Scenario, Stuck
from .waypoints import Route

SLACK = 1e-9  # s, for rounding in a sum of ticks
IDLE = 1e-3  # m/s at the rims


class StuckWatch:
    """Compares the ground that the driven wheels cover with what they are asked to, so a stall counts as spin does."""

    def __init__(self, keys: Stuck, simulation: Simulation, robot: Robot, motion: Motion) -> None:
        self._keys, self._simulation, self._robot, self._motion = keys, simulation, robot, motion
        description = robot.description
        assert description.drive is not None
        self._wheels = [wheel for wheel in description.drive.wheels if wheel.driven and not description.kinematic]
        self._limits = {joint.name: joint.velocity_limit for joint in description.joints}
        self._totals = deque([(0.0, 0.0, 0.0)])  # running sums of seconds, metres asked and metres made

    def _speeds(self) -> tuple[float, float]:
        """Asked and made, summed over the wheels."""
        parts, motion, states = self._simulation.assembly, self._motion, self._robot.wheels
        numbers, commands = parts.robots[self._robot.name].joints, parts.control.commands.array
        left = motion.velocity[1] * math.cos(motion.yaw) - motion.velocity[0] * math.sin(motion.yaw)
        asked = made = 0.0
        for wheel in self._wheels:
            command, state = commands[numbers[wheel.joint]], states[wheel.joint]
            if command["holds_velocity"]:
                rate = float(command["velocity"]) if parts.state.step < command["expires"] else 0.0
                sense, rim = rate, min(abs(rate), self._limits[wheel.joint]) * wheel.radius
            else:  # an effort or a voltage asks for no speed, but for some movement
                sense = float(command["effort"] + command["voltage"])
                rim = max(abs(state.rim_speed), 10 * IDLE)
            if sense:
                speed = state.speed + wheel.roller * (left + motion.turn_rate * wheel.x)
                asked, made = asked + rim, made + speed * math.copysign(1.0, sense * wheel.direction)
        return asked, made

    def __call__(self, interval: float) -> bool:
        (asked, made), totals = self._speeds(), self._totals
        if asked < IDLE:
            self._totals = deque([(0.0, 0.0, 0.0)])
            return False
        totals.append((totals[-1][0] + interval, totals[-1][1] + asked * interval, totals[-1][2] + made * interval))
        while len(totals) > 2 and totals[-1][0] - totals[1][0] >= self._keys.seconds - SLACK:
            totals.popleft()
        seconds, asked, made = (last - first for first, last in zip(totals[0], totals[-1], strict=True))
        return seconds >= self._keys.seconds - SLACK and made < self._keys.progress * asked


class RestWatch:
    """A body that has not yet moved has not come to rest."""

    def __init__(self, keys: AtRest, motion: Motion) -> None:
        self._keys, self._motion = keys, motion
        self._still = -math.inf  # seconds

    def __call__(self, interval: float) -> bool:
        if max(self._motion.speed, self._motion.spin) >= self._keys.speed:
            self._still = 0.0
            return False
        self._still += interval
        return self._still >= self._keys.seconds - SLACK


def watch(
    name: str, scenario: Scenario, simulation: Simulation, motion: Motion, route: Route | None
) -> Callable[[float], bool]:
    if name == "stuck":
        assert isinstance(motion.body, Robot)
        return StuckWatch(scenario.stuck, simulation, motion.body, motion)
    if name == "at_rest":
        return RestWatch(scenario.at_rest, motion)
    if name == "tipped_over":
        return lambda _: motion.tilt >= math.radians(scenario.tipped_over.tilt_deg)
    if name == "arrived":
        return lambda _: route is not None and route.arrived
    if (terrain := simulation.world.terrain) is None:
        return lambda _: False
    (x, y), (length, width) = terrain.centre, terrain.size
    return lambda _: abs(motion.x - x) > length / 2 or abs(motion.y - y) > width / 2
