"""Drive to a goal in any direction, round the patches of soft soil on the way."""

import cmath
import math
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from sim_core import Batch
from sim_core.batch.entities import gathering_of
from sim_core.batch.jobs import WorldData
from sim_core.batch.reading import Gathering, probe_ground, read_poses
from sim_core.description import data
from sim_core.description.data import Floats
from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage
from sim_core.jit.structs import Struct, Table
from sim_core.maths.rotations import Quaternion, matrix_of, turned
from sim_core.maths.vectors import UNIT_Z, Vec3, clamp, into, norm
from sim_core.rigid.control.drives import rolling
from sim_core.sensors.frame import Located
from sim_tools.dataset.layout import plan_of

from ..task import Outcome, Task, unit_box

FULL_TWIST = np.array([1.0, 4.0])  # m/s and rad/s at full action; skidding loses about half of the turn
ARRIVED = 0.4  # m from the goal
STUCK = 0.5  # of a wheel's radius, that the body has sunk
LEAST_UPRIGHT = math.cos(0.8)
PRIZE = 3.0  # for arriving, and lost for getting stuck; each metre gained pays 1
TIME_COST = 0.1  # for each second
MARGIN = 2.0  # m from the terrain's edge to any start or goal
CANDIDATES, ROUNDS = 32, 100  # pairs of start and goal that are tried at once, and how often

# Points on the ground are complex numbers, x + iy, which a product turns.
PROBES = np.outer([0.5, 0.9, 1.4], np.exp(1j * np.radians([-90, -50, -22, 0, 22, 50, 90]))).ravel()  # from the rover
ROOM = 0.55  # m round either end, of firm ground with nothing on it
CLEARING = ROOM * np.append(0.0, np.exp(1j * np.linspace(0.0, math.tau, 8, endpoint=False)))
SLOPE_SPAN = 0.2  # m either way, over which the ground's slope at a start is taken
SINKAGE, SOILS = 8, 9  # where they start in an observation
WIDTH = SOILS + len(PROBES)


class _Trip(Struct):
    """One world's."""

    remaining: float  # m to the goal
    reward: float
    arrived: bool
    stuck: bool


class _Trips(Struct):
    robot: Gathering
    ride_height: float  # m, over the undisturbed ground
    deepest: float  # m, that it may sink
    nearest: float  # m, that a goal may be
    farthest: float
    step_cost: float
    goals: Table[float]  # x and y, for each world
    trips: Table[_Trip]
    seen: Table[float]  # a row for each world
    starts: Table[Located]  # for each world


@inline
def _way_to_goal(trips: _Trips, index: int, position: Vec3) -> complex:
    return complex(trips.goals[2 * index] - position.x, trips.goals[2 * index + 1] - position.y)


@inline
def _sinkage(trips: _Trips, index: int, position: Vec3) -> float:
    """As a share of the most. It is NaN beyond the edge."""
    ground = probe_ground(trips.robot.worlds[index], position.x, position.y)[0]
    return (trips.ride_height - (position.z - ground)) / trips.deepest


@stage
def _observe(trips: _Trips) -> None:
    robot, seen = trips.robot, trips.seen
    read_poses(robot, robot.port.root)
    for index in range(len(robot.worlds)):
        pose, row = robot.poses[index], index * WIDTH
        axes, sinkage = matrix_of(pose.quaternion), _sinkage(trips, index, pose.position)
        heading = cmath.exp(1j * math.atan2(axes.x.y, axes.x.x))
        distance, bearing = cmath.polar(_way_to_goal(trips, index, pose.position) / heading)
        (ahead, left, _), up = into(axes, pose.linear_velocity), into(axes, UNIT_Z)
        motion = ahead, left, 0.5 * pose.angular_velocity.z, up.x, up.y
        for place, value in enumerate((math.cos(bearing), math.sin(bearing), distance / trips.farthest, *motion)):
            seen[row + place] = value
        seen[row + SINKAGE] = 0.0 if math.isnan(sinkage) else sinkage
        for probe in range(len(PROBES)):
            point = complex(pose.position.x, pose.position.y) + heading * PROBES[probe]
            height, soil = probe_ground(robot.worlds[index], point.real, point.imag)
            seen[row + SOILS + probe] = soil > 0 or math.isnan(height)


@stage
def _judge(trips: _Trips) -> None:
    read_poses(trips.robot, trips.robot.port.root)
    for index in range(len(trips.trips)):
        trip, pose = trips.trips[index], trips.robot.poses[index]
        remaining = abs(_way_to_goal(trips, index, pose.position))
        can_go_on = matrix_of(pose.quaternion).z.z > LEAST_UPRIGHT and _sinkage(trips, index, pose.position) < 1.0
        trip.arrived = remaining < ARRIVED
        trip.stuck = not (trip.arrived or can_go_on)
        trip.reward = trip.remaining - remaining - trips.step_cost + PRIZE * trip.arrived - PRIZE * trip.stuck
        trip.remaining = remaining


@inline
def _is_clear(world: WorldData, obstacles: Table[float], point: complex) -> bool:
    """`obstacles` has the west, south, east and north of each."""
    for offset in CLEARING:
        if probe_ground(world, point.real + offset.real, point.imag + offset.imag)[1] != 0:
            return False
    for first in range(0, len(obstacles), 4):
        x = point.real - clamp(point.real, obstacles[first], obstacles[first + 2])
        y = point.imag - clamp(point.imag, obstacles[first + 1], obstacles[first + 3])
        if math.hypot(x, y) <= ROOM:
            return False
    return True


@stage
def _choose_ends(trips: _Trips, index: int, obstacles: Table[float], draws: Table[float]) -> bool:
    """The first of the candidates that fits. The draws, from 0 to 1, are their places, distances and directions."""
    world = trips.robot.worlds[index]
    relief = world.live.model.ground.relief
    centre = 0.5 * complex(relief.west + relief.east, relief.south + relief.north)
    reach_x, reach_y = 0.5 * (relief.east - relief.west) - MARGIN, 0.5 * (relief.north - relief.south) - MARGIN
    for number in range(CANDIDATES):
        start = complex(reach_x * (2.0 * draws[2 * number] - 1.0), reach_y * (2.0 * draws[2 * number + 1] - 1.0))
        distance = trips.nearest + (trips.farthest - trips.nearest) * draws[2 * CANDIDATES + number]
        goal = start + distance * cmath.exp(1j * math.tau * draws[3 * CANDIDATES + number])
        is_inside = abs(goal.real) < reach_x and abs(goal.imag) < reach_y
        start, goal = centre + start, centre + goal
        if is_inside and _is_clear(world, obstacles, start) and _is_clear(world, obstacles, goal):
            trips.goals[2 * index], trips.goals[2 * index + 1] = goal.real, goal.imag
            trips.starts[index].position, trips.trips[index].remaining = Vec3(start.real, start.imag, 0.0), distance
            return True
    return False


@stage
def _set_down(trips: _Trips, index: int, heading: float) -> None:
    """At the place that was chosen, square to the ground."""
    world, start = trips.robot.worlds[index], trips.starts[index]
    x, y, _ = start.position
    east, west = probe_ground(world, x + SLOPE_SPAN, y)[0], probe_ground(world, x - SLOPE_SPAN, y)[0]
    north, south = probe_ground(world, x, y + SLOPE_SPAN)[0], probe_ground(world, x, y - SLOPE_SPAN)[0]
    tilt = Vec3(math.atan2(north - south, 2.0 * SLOPE_SPAN), math.atan2(west - east, 2.0 * SLOPE_SPAN), 0.0)
    start.quaternion = turned(Quaternion(0.0, 0.0, math.sin(0.5 * heading), math.cos(0.5 * heading)), tilt)
    start.position = Vec3(x, y, 0.25 * (east + west + north + south) + trips.ride_height / math.cos(norm(tilt)))


class Rover(Task):
    """Any soil but the terrain's own counts as soft."""

    world = "patches"
    changes: ClassVar[Mapping[str, Any]] = {"timestep": 0.0125, "terrain.cell": 0.03}
    period = 0.25
    observation_limit = 20.0
    action_space = unit_box(2)

    def __init__(self, batch: Batch, distance: tuple[float, float] = (3.0, 5.0)) -> None:
        super().__init__(batch)
        self._robot = next(iter(batch.robots.values()))
        drive = self._robot.description.drive
        if batch.terrain is None or drive is None or not drive.wheels or any(w.steering for w in drive.wheels):
            raise ValueError("the rover's task needs a terrain, and a robot with wheels or tracks that do not steer")
        if len(self._robot.description.position) != 2:
            raise ValueError(
                "give the rover's `position` as two numbers, so that it starts at its height on the ground"
            )
        if np.shape(distance) != (2,) or not ARRIVED < distance[0] <= distance[1] < math.inf:
            raise ValueError(f"the distance is {distance}; give the least and the most, both above {ARRIVED} m")
        driven, count = [wheel for wheel in drive.wheels if wheel.driven], len(batch)
        self._wheels, self._distance = [wheel.joint for wheel in driven], distance
        # Each one's speed at full action ahead, and at full action to the left
        self._gains = np.transpose([FULL_TWIST * rolling(w, 0.0)[::2] * w.direction / w.radius for w in driven])
        position, self.goals = self._robot.pose.position, np.zeros(count, complex)
        self._trips = _Trips(
            robot=gathering_of(self._robot),
            ride_height=position[0, 2] - batch.terrain.probe_each(position[:, 0], position[:, 1])[0][0],
            deepest=STUCK * min(wheel.radius for wheel in driven),
            nearest=distance[0],
            farthest=distance[1],
            step_cost=TIME_COST * self.period,
            goals=Table.over(float, self.goals.view(float)),
            trips=Table(_Trip, count),
            seen=Table(float, count * WIDTH),
            starts=Table(Located, count),
        )
        self._outcomes = [self._trips.trips.array[name] for name in ("reward", "arrived", "stuck")]
        self._draws = Table(float, 4 * CANDIDATES)
        self._obstacles: tuple[object, Table[float]] = None, Table(float, 0)

    def start_many(self, worlds: NDArray[np.int64], randoms: Sequence[np.random.Generator]) -> None:
        with self.batch.worlds.lock:
            for index, random in zip(worlds.tolist(), randoms, strict=True):
                self._choose(index, random)
            starts = self._trips.starts.array[worlds]
            self._robot.set_state(starts["position"], starts["quaternion"], worlds=worlds)

    def act(self, actions: Floats) -> None:
        speeds = actions[:, :1] * self._gains[0] + actions[:, 1:] * self._gains[1]
        is_whole = self._wheels == self._robot.joint_names
        self._robot.command_velocity(speeds if is_whole else dict(zip(self._wheels, speeds.T, strict=True)))

    def observe(self) -> Floats:
        with self.batch.worlds.lock:
            _observe(self._trips)
            return self._trips.seen.array.reshape(-1, WIDTH).copy()

    def judge(self, actions: Floats) -> Outcome:
        with self.batch.worlds.lock:
            _judge(self._trips)
            reward, arrived, stuck = (column.copy() for column in self._outcomes)
        return Outcome(reward, arrived | stuck, {"is_success": arrived, "stuck": stuck})

    def _obstacles_in(self, world: data.World) -> Table[float]:
        """Their bounds in plan, which are kept for as long as the episodes share them."""
        if self._obstacles[0] != (key := (world.robots, world.objects)):
            plans = (plan_of(each) for each in world.entities if each.name != self._robot.name)
            self._obstacles = key, Table.of(float, np.vstack([np.empty((0, 4)), *plans]).ravel())
        return self._obstacles[1]

    def _choose(self, index: int, random: np.random.Generator) -> None:
        obstacles = self._obstacles_in(self.batch.worlds.sources[index].world)
        for _ in range(ROUNDS):
            random.random(out=self._draws.array)
            if _choose_ends(self._trips, index, obstacles, self._draws):
                return _set_down(self._trips, index, random.uniform(-math.pi, math.pi))
        raise ValueError(
            f"no two firm places lie {self._distance[0]:g} to {self._distance[1]:g} m apart and {MARGIN:g} m "
            "inside the terrain, clear of its objects; give a shorter `distance`, or a larger terrain"
        )
