"""A planar lidar that sees the ground, grains, objects and robots, its own included."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from sim_core.assembly.world import Assembly
from sim_core.description import data
from sim_core.description.sensors.lidar import Lidar
from sim_core.maths.linking import stage
from sim_core.maths.rotations import Quaternion, matrix_of
from sim_core.maths.structs import Struct, Table
from sim_core.maths.vectors import Vec3
from sim_core.rays.data import Ray, Scene
from sim_core.rays.tracing import trace
from sim_core.sensors.sampling import gaussian
from sim_core.sensors.sight import Reader, Sight
from sim_core.threads import spread


@dataclass(frozen=True, eq=False)
class LidarReading:
    time: float  # s
    ranges: NDArray[np.float64]  # m, (channels, samples); +inf for no return and -inf for one too near (REP 117)
    ends: NDArray[np.float64]  # m, (samples, 3); each ray's end in the world frame

    def points(self) -> NDArray[np.float64]:
        """The returns in the world frame, (n, 3)."""
        return self.ends[np.isfinite(self.ranges.ravel())]


class Scan(Struct):
    position: Vec3  # m
    quaternion: Quaternion
    owner: int
    stream: int
    step: int
    bias: float  # m
    noise: float  # m
    min_range: float  # m
    max_range: float  # m
    directions: Table[Vec3]  # in the lidar's frame
    ranges: Table[float]
    ends: Table[Vec3]


@stage
def _cast(scene: Scene, scan: Scan, first: int, end: int) -> None:
    rotation = matrix_of(scan.quaternion)
    for ray in range(first, end):
        direction = rotation @ scan.directions[ray]
        distance = trace(scene, Ray(scan.position, direction, scan.max_range, scan.owner, scan.min_range)).distance
        distance += scan.bias + scan.noise * gaussian(scan.stream, scan.step, ray)
        scan.ranges[ray] = (
            -math.inf if distance < scan.min_range else (math.inf if distance > scan.max_range else distance)
        )
        scan.ends[ray] = scan.position + direction * distance


def build_reader(lidar: Lidar, robot: data.Robot, parts: Assembly) -> Reader:
    parts.scenery("collisions")
    angles, level = lidar.first_angle + lidar.angle_step * np.arange(lidar.samples), math.cos(lidar.elevation)
    fan = np.column_stack(
        [level * np.cos(angles), level * np.sin(angles), np.full_like(angles, math.sin(lidar.elevation))]
    )
    fixed = {"directions": Table.of(Vec3, fan), "owner": parts.owner_of(robot), "stream": parts.stream_of(robot, lidar)}
    fixed |= {name: getattr(lidar, name) for name in ("noise", "min_range", "max_range")}

    def read(sight: Sight) -> LidarReading:
        scan = Scan(**fixed, position=sight.pose.position, quaternion=sight.pose.quaternion, step=sight.step)
        scan.bias, scan.ranges, scan.ends = sight.bias[0], Table(float, lidar.samples), Table(Vec3, lidar.samples)
        spread(partial(_cast, sight.view.scene(), scan), lidar.samples)
        return LidarReading(sight.time, scan.ranges.array[None, :], scan.ends.array)

    return read
