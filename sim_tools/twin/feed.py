"""Measurements and commands as they come, made into even ticks."""

import math
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from sim_core.description import data
from sim_core.description.data import Floats
from sim_core.rigid.control.drives import plan_twist
from sim_ros import names
from sim_ros.twin_settings import TwinSettings
from sim_tools.twin.stream import JUMP, LARGEST, LONGEST_GAP, Stream, mean_around
from sim_tools.twin.vehicle import Vehicle

TICK = 0.1  # s
PATIENCE = 0.15  # s for which a tick waits for messages that are out of order
POSE_PATIENCE = 0.6  # s more, at most, for a pose or an IMU that trails the joints
LONGEST_BACKLOG = 10.0  # s; older ticks are skipped
LEAP = 1.0  # m/s beyond twice the wheels' speed: the pose was set, and not driven to
MOST_UNKNOWN = 20  # names of joints that are kept, to be reported

Values = Mapping[str, float] | None


@dataclass(frozen=True, eq=False)
class Tick:
    """The tenth of a second that ends at `time`. What is not known is NaN."""

    time: float
    positions: Floats  # by joint, at its end
    speeds: Floats  # by joint; this and the rest are means
    efforts: Floats
    targets: Floats  # by joint: a wheel's commanded speed, or a steering joint's position
    position: Floats  # m, in the pose's frame, at its end
    rotation: Floats  # (3, 3), likewise, with the IMU's tilt if there is one
    motion: Floats  # in the robot's axes
    down: Floats  # where gravity points in those axes

    @property
    def yaw(self) -> float:
        return math.atan2(self.rotation[1, 0], self.rotation[0, 0])


def motion_between(positions: Floats, rotations: Floats, later_positions: Floats, later_rotations: Floats) -> Floats:
    """Over one tick, for any leading axes."""
    ahead = np.einsum("...ij,...i->...j", 0.5 * (rotations + later_rotations), later_positions - positions)
    turn = np.swapaxes(rotations, -1, -2) @ later_rotations
    return np.stack([ahead[..., 0], ahead[..., 1], np.arctan2(turn[..., 1, 0], turn[..., 0, 0])], axis=-1) / TICK


def _matrix(quaternion: ArrayLike) -> Floats:
    given = np.asarray(quaternion, float)
    sound = np.abs(given).max() < 2.0 and np.linalg.norm(given) > 0.5
    return Rotation.from_quat(given).as_matrix() if sound else np.full((3, 3), np.nan)


class Feed:
    """Times are seconds on any one clock. Nothing that is given to it raises: what cannot be used is left out."""

    def __init__(self, vehicle: Vehicle, settings: TwinSettings) -> None:
        self._vehicle, self._settings = vehicle, settings
        self._numbers = {name: index for index, name in enumerate(vehicle.joints)}
        self._joints, self._poses, self._downs = Stream(3 * len(self._numbers)), Stream(12), Stream(3)
        # Each command's time and end, its joints and their targets.
        self._commands: deque[tuple[float, float, list[int], list[float]]] = deque(maxlen=10_000)
        self._targets, self._expiries = np.full(len(self._numbers), np.nan), np.zeros(len(self._numbers))
        self._count: int | None = None  # of the last tick, from the clock's zero
        self._jumps, self._imu_axes = 0, vehicle.imu_axes(settings.imu_topic)
        self._last: Tick | None = None
        self.unknown_joints: set[str] = set()
        self.skipped = 0.0  # s

    def joints(self, time: float, positions: Values = None, velocities: Values = None, efforts: Values = None) -> None:
        row = np.full((3, len(self._numbers)), np.nan)
        for part, values in zip(row, (positions, velocities, efforts), strict=True):
            for name, value in self._known(values).items():
                part[self._numbers[name]] = value
        self._joints.add(time, row.ravel())

    def pose(self, time: float, position: ArrayLike, quaternion: ArrayLike) -> None:
        """Of the root link, in a frame whose z is up. The quaternion is x, y, z, w."""
        self._poses.add(time, np.r_[np.asarray(position, float), _matrix(quaternion).ravel()])

    def tilt(self, time: float, quaternion: ArrayLike) -> None:
        """An IMU's orientation. Its heading does not matter."""
        self._downs.add(time, self._imu_axes @ -_matrix(quaternion)[2])

    def twist(self, linear: float, angular: float, lateral: float = 0.0, time: float | None = None) -> None:
        """A command that the robot was given. With no time, it counts from the newest joint state."""
        if all(abs(value) < LARGEST for value in (linear, angular, lateral)):
            plan = plan_twist(self._vehicle.robot, linear, lateral, angular)
            self._command(plan.velocities | plan.positions, time, self._settings.command_timeout or math.inf)

    def joint_command(
        self, positions: Values = None, velocities: Values = None, efforts: Values = None, time: float | None = None
    ) -> None:
        """Likewise. A wheel is held to a command only if that is a velocity alone, and steering if it is a position."""
        positions, velocities, efforts = (self._known(values) for values in (positions, velocities, efforts))
        targets = {}
        for name in positions | velocities | efforts:
            if self._numbers[name] in self._vehicle.steering:
                targets[name] = positions.get(name, math.nan)
            else:
                targets[name] = math.nan if name in positions else velocities.get(name, math.nan)
        self._command(targets, time, math.inf)

    def ticks(self) -> Iterator[Tick]:
        """Those that have become complete. Their times may leap, in either direction."""
        newest = self._joints.newest
        if newest == -math.inf:
            return
        others = [stream.newest for stream in (self._poses, self._downs) if abs(stream.newest - newest) < 2 * JUMP]
        last = math.floor((max(min([newest, *others]), newest - POSE_PATIENCE) - PATIENCE) / TICK)
        if self._count is None or self._jumps != self._joints.jumps:
            self._count, self._jumps, self._last = math.ceil(self._joints.oldest / TICK), self._joints.jumps, None
            self._expiries[:] = -math.inf
            self._commands = deque((each for each in self._commands if each[0] <= newest + JUMP), self._commands.maxlen)
        if (excess := last - self._count - round(LONGEST_BACKLOG / TICK)) > 0:
            self._count, self._last, self.skipped = self._count + excess, None, self.skipped + excess * TICK
        while self._count < last:
            self._count += 1
            self._last = self._tick(self._count * TICK)
            yield self._last
        for stream in (self._joints, self._poses, self._downs):
            stream.forget(self._count * TICK)

    @property
    def pose_lag(self) -> float:
        """Seconds by which the poses' stamps trail the joints'; infinite before the first."""
        return self._joints.newest - self._poses.newest

    def _known(self, values: Values) -> dict[str, float]:
        if len(self.unknown_joints) < MOST_UNKNOWN:
            self.unknown_joints.update(sorted((values or {}).keys() - self._numbers.keys())[:MOST_UNKNOWN])
        return {name: x for name, x in (values or {}).items() if name in self._numbers and abs(x) < LARGEST}

    def _command(self, targets: dict[str, float], time: float | None, timeout: float) -> None:
        time = self._joints.newest if time is None else time
        if time < math.inf:
            ends = time + timeout if timeout < math.inf else math.inf
            self._commands.append((time, ends, [self._numbers[name] for name in targets], list(targets.values())))

    def _targets_at(self, time: float) -> Floats:
        while self._commands and self._commands[0][0] <= time:
            _, ends, joints, values = self._commands.popleft()
            self._targets[joints], self._expiries[joints] = values, ends
        return np.where(time <= self._expiries, self._targets, np.nan)

    def _joints_at(self, time: float) -> tuple[Floats, Floats, Floats]:
        """An encoder's count is steadier than its rate, so speeds come from positions where there are any."""
        times, rows = self._joints.around(time - 0.5 * TICK)
        count = len(self._numbers)
        for index in self._vehicle.wheels:
            known = ~np.isnan(angles := rows[:, index])
            if known.any() and np.abs(angles[known]).max() <= math.tau:  # they may be wrapped
                angles[known] = np.unwrap(angles[known])
        before, positions = (mean_around(times, rows[:, :count], end, TICK) for end in (time - TICK, time))
        rates, efforts = mean_around(times, rows[:, count:], time - 0.5 * TICK, TICK).reshape(2, count)
        speeds = (positions - before) / TICK
        return positions, np.where(np.isnan(speeds), rates, speeds), efforts

    def _pose_at(self, time: float) -> tuple[Floats, Floats, Floats]:
        pose = mean_around(*self._poses.around(time), time, TICK)
        position, rotation, down = pose[:3], pose[3:].reshape(3, 3), np.full(3, np.nan)
        if np.isnan(pose).any() or np.linalg.det(rotation) < 0.5:
            return np.full(3, np.nan), np.full((3, 3), np.nan), down
        if self._downs.newest > time - LONGEST_GAP:
            down = mean_around(*self._downs.around(time), time, TICK)
        if not np.isnan(down).any():
            roll, pitch = math.atan2(-down[1], -down[2]), math.atan2(down[0], math.hypot(*down[1:]))
            rotation = Rotation.from_euler("xyz", [roll, pitch, math.atan2(rotation[1, 0], rotation[0, 0])]).as_matrix()
        elif not rotation[2, :2].any():  # a pose in the plane knows nothing of the tilt
            return position, rotation, down
        rotation = Rotation.from_matrix(rotation).as_matrix()
        return position, rotation, -rotation[2]

    def _tick(self, time: float) -> Tick:
        (positions, speeds, efforts), (position, rotation, down) = self._joints_at(time), self._pose_at(time)
        motion = np.full(3, np.nan)
        if self._last is not None:
            motion = motion_between(self._last.position, self._last.rotation, position, rotation)
            if np.linalg.norm(motion * self._vehicle.scales) > 2.0 * self._vehicle.rim_speed(speeds) + LEAP:
                motion = np.full(3, np.nan)
        return Tick(time, positions, speeds, efforts, self._targets_at(time), position, rotation, motion, down)


class Followed(NamedTuple):
    """Under the robot's namespace, unless a setting starts with a slash."""

    joints: str
    pose: str
    twist: str
    joint_commands: str
    plan: str
    imu: str  # empty for none

    @classmethod
    def of(cls, robot: data.Robot, settings: TwinSettings) -> "Followed":
        twist = settings.twist_topic or robot.drive_topics.cmd_vel or "cmd_vel"
        given = settings.joint_topic, settings.pose_topic, twist, settings.joint_command_topic, settings.plan_topic
        return cls(
            *(names.topic(robot, name) if name[:1] not in "/" else name for name in (*given, settings.imu_topic))
        )
