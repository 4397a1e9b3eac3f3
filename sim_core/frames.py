"""A frame: the world at one step, frozen, and all that can be read from it."""

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sim_core import frame_layout as layout
from sim_core.assembly.index import RobotIndex
from sim_core.assembly.memory import allocate_kinematics
from sim_core.assembly.world import Assembly
from sim_core.description import data
from sim_core.description.data import Floats
from sim_core.dynamics.kinematics import forward_kinematics, mount_pose, point_velocity
from sim_core.errors import unknown_name
from sim_core.maths.linking import stage
from sim_core.maths.rotations import Quaternion, quaternion_of
from sim_core.maths.structs import Struct, Table
from sim_core.maths.vectors import Vec3
from sim_core.model.model import NONE, Model
from sim_core.model.shapes import Solid
from sim_core.model.workspace import Kinematics
from sim_core.sensors.imu import ImuReading
from sim_core.sensors.lidar import LidarReading, cast_scan
from sim_core.sensors.sampling import is_due
from sim_core.wheel_loads import LOAD_VALUES, WheelIndex
from sim_core.wheels import Wheels, measure_wheel

if TYPE_CHECKING:
    from sim_core.spheres.copies import Spheres


@dataclass(frozen=True, eq=False)
class Pose:
    """Where a link's or object's origin is and how it moves, in the world frame."""

    position: Floats  # m
    quaternion: Floats  # x, y, z, w
    linear_velocity: Floats  # m/s
    angular_velocity: Floats  # rad/s


class Delivery(NamedTuple):
    """A sample, as its sensor hands it out."""

    stamp: int  # the step that it claims to be of
    source: int  # the step that it is of
    bias: list[float]
    values: Floats


class _Located(Struct):
    position: Vec3
    quaternion: Quaternion
    linear_velocity: Vec3
    angular_velocity: Vec3


@stage
def _locate(
    model: Model, positions: Table[float], velocities: Table[float], kinematics: Kinematics, out: Table[_Located]
) -> None:
    forward_kinematics(model, positions, velocities, kinematics)
    for index in range(len(out)):
        body, located = kinematics.bodies[model.mounts[index].body], out[index]
        located.position, rotation = mount_pose(model.mounts[index], kinematics)
        located.quaternion = quaternion_of(rotation)
        located.linear_velocity, located.angular_velocity = (
            point_velocity(body, located.position),
            body.velocity.angular,
        )


def _place_bodies(
    model: Model, positions: Floats, velocities: Floats, mounts: int
) -> tuple[Kinematics, Table[_Located]]:
    kinematics, located = allocate_kinematics(model), Table(_Located, mounts)
    _locate(model, Table.of(float, positions), Table.of(float, velocities), kinematics, located)
    return kinematics, located


def read_lidar(
    assembly: Assembly, description: data.Lidar, sensor: int, delivery: Delivery, grains: "Mapping[int, Spheres]"
) -> LidarReading:
    model, (stamp, source, bias, view) = assembly.model, delivery
    index, count = int(model.sensors[sensor].part), len(assembly.state.positions)
    kinematics, _ = _place_bodies(model, view[:count], view[count:], 0)
    ranges, ends = Table(float, description.samples), Table(Vec3, description.samples)
    if source in grains:
        grains[source].cast(model, index, kinematics, ranges)
    else:
        ranges.array[:] = np.inf
    with assembly.terrain.lock if assembly.terrain else nullcontext():
        solids = Table(Solid, len(model.shapes))
        cast_scan(model, index, source, bias[0], kinematics, assembly.state.ruts, solids, ranges, ends)
    return LidarReading(stamp * assembly.world.timestep, ranges.array[None, :], ends.array)


class Frame:
    """It never changes, so it may be kept or handed to another thread. Poses and scans are worked out on demand."""

    def __init__(
        self, assembly: Assembly, wheels: WheelIndex, values: Floats, grains: "Mapping[int, Spheres]", resets: int
    ) -> None:
        self._assembly, self._wheels, self._values, self._grains = assembly, wheels, values, grains
        self.world = assembly.world  # another object once entities have come or gone
        self.resets = resets  # of the state, restores included
        self.step = int(values[layout.STEP])
        self.time = self.step * assembly.world.timestep
        self.time_ns = round(self.step * (assembly.world.timestep * 1e9))
        self.spheres = grains.get(self.step)  # at a step at which a lidar or a runner's `grain_rate` is due
        self.repeats = False  # whether an earlier frame had this step, and so its readings
        state = assembly.state
        velocities = layout.MOTION + len(state.positions)
        efforts = velocities + len(state.velocities)
        loads = efforts + len(state.joints)
        headings = loads + LOAD_VALUES * wheels.count
        self._positions, self._velocities = values[layout.MOTION : velocities], values[velocities:efforts]
        self._efforts, self._loads = values[efforts:loads], values[loads:headings]
        self._headings = values[headings:][: layout.HEADING * len(state.outlets)].reshape(-1, layout.HEADING)
        self._scans: dict[int, LidarReading] = {}
        self._measured: dict[str, Wheels] = {}  # by robot

    def due(self, rate: float) -> bool:
        """Whether something that happens `rate` times a simulated second happens at this step."""
        return is_due(self.step, rate * self._assembly.world.timestep)

    @property
    def robots(self) -> Mapping[str, "RobotState"]:
        return {robot.name: self.robot(robot) for robot in self.world.robots}

    def robot(self, description: data.Robot) -> "RobotState":
        return RobotState(self, description, self._assembly.robots[description.name])

    def entity(self, description: data.Robot | data.Object) -> Pose:
        """Of an object's origin, or a robot's root link."""
        return self.pose(self._assembly.mount_of(description))

    @cached_property
    def objects(self) -> Mapping[str, Pose]:
        return {name: self.pose(mount) for name, mount in self._assembly.objects.items()}

    def pose(self, mount: int) -> Pose:
        return Pose(*(field[mount].copy() for field in self._poses))

    @property
    def mount_positions(self) -> Floats:
        """(mounts, 3): the origin of every link, then of every object."""
        return self._poses[0].copy()

    def delivery(self, sensor: int) -> Delivery | None:
        """A sensor's latest. That of a view is only in the frame of the step at which it was delivered."""
        heading = self._headings[sensor].tolist()
        if heading[layout.DUE] == NONE or heading[layout.VALUES] == NONE:
            return None
        values = self._values[int(heading[layout.VALUES]) :][: self._assembly.sensor_widths[sensor]]
        return Delivery(int(heading[layout.STAMP]), int(heading[layout.SOURCE]), heading[layout.BIAS :], values)

    @cached_property
    def _delivering(self) -> list[bool]:
        return ((self._headings[:, layout.DUE] == self.step) & (not self.repeats)).tolist()

    @cached_property
    def _poses(self) -> list[Floats]:
        model = self._assembly.model
        _, located = _place_bodies(model, self._positions, self._velocities, len(model.mounts))
        return [located.array[name] for name in _Located.__annotations__]


class RobotState:
    """One robot in a frame. Joint arrays follow the robot's `joint_names`."""

    def __init__(self, frame: Frame, description: data.Robot, index: RobotIndex) -> None:
        self._frame, self._description, self._index = frame, description, index

    @property
    def joint_positions(self) -> Floats:
        return self._frame._positions[self._index.coordinates]

    @property
    def joint_velocities(self) -> Floats:
        return self._frame._velocities[self._index.freedoms]

    @property
    def joint_efforts(self) -> Floats:
        """What the motors applied over the step that led to this frame."""
        return self._frame._efforts[list(self._index.joints.values())]

    def link_pose(self, link: str) -> Pose:
        if link not in self._index.links:
            raise KeyError(unknown_name(f"robot '{self._description.name}'", "link", link, self._index.links))
        return self._frame.pose(self._index.links[link])

    @property
    def wheels(self) -> Wheels:
        """The wheels or tracks of the robot's drive."""
        measured, name = self._frame._measured, self._description.name
        if name not in measured:
            measured[name] = self._measure_wheels()
        return measured[name]

    def _measure_wheels(self) -> Wheels:
        frame, index, wheels = self._frame, self._index, {}
        loads, slots = frame._loads.reshape(-1, LOAD_VALUES // 3, 3), frame._wheels.slots.array
        velocities, link_pose = (
            dict(zip(index.joints, self.joint_velocities.tolist(), strict=True)),
            cache(self.link_pose),
        )
        for tread in frame._wheels.treads[self._description.name]:
            own = loads[slots[[index.links[link] for link in tread.links]]]
            wheels[tread.name] = measure_wheel(frame._assembly, tread, link_pose, velocities[tread.joint], own)
        return Wheels(self._description.name, wheels)

    def delivery(self, sensor: str) -> Delivery | None:
        return self._frame.delivery(self._index.sensors[sensor])

    @property
    def readings(self) -> Mapping[str, ImuReading | LidarReading]:
        """Of the sensors that delivered at this very step."""
        frame, readings = self._frame, dict[str, ImuReading | LidarReading]()
        for sensor in self._description.sensors:
            index = self._index.sensors[sensor.name]
            if not frame._delivering[index] or (delivery := frame.delivery(index)) is None:
                continue
            if isinstance(sensor, data.Imu):
                readings[sensor.name] = ImuReading.of(delivery.stamp * frame.world.timestep, delivery.values)
                continue
            if index not in frame._scans:
                frame._scans[index] = read_lidar(frame._assembly, sensor, index, delivery, frame._grains)
            readings[sensor.name] = frame._scans[index]
        return readings
