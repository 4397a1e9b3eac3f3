"""A planar lidar that sees the ground, objects and robots, its own included."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sim_core.collision.rays import ray_to_solid
from sim_core.collision.solids import place_solids
from sim_core.dynamics.kinematics import mount_pose
from sim_core.maths.linking import stage
from sim_core.maths.structs import Table
from sim_core.maths.vectors import Vec3
from sim_core.model.ground import Ruts
from sim_core.model.model import Model
from sim_core.model.shapes import Solid
from sim_core.model.workspace import Kinematics
from sim_core.sensors.sampling import gaussian
from sim_core.terrain.rays import ray_to_ground


@dataclass(frozen=True, eq=False)
class LidarReading:
    time: float  # s
    ranges: NDArray[np.float64]  # m, (channels, samples); +inf for no return and -inf for one too near (REP 117)
    ends: NDArray[np.float64]  # m, (samples, 3); each ray's end in the world frame

    def points(self) -> NDArray[np.float64]:
        """The returns in the world frame, (n, 3)."""
        return self.ends[np.isfinite(self.ranges.ravel())]


@stage
def cast_scan(
    model: Model,
    index: int,
    step: int,
    kinematics: Kinematics,
    ruts: Ruts,
    solids: Table[Solid],
    ranges: Table[float],
    ends: Table[Vec3],
) -> None:
    lidar = model.lidars[index]
    place_solids(model, kinematics, solids)
    origin, rotation = mount_pose(lidar.mount, kinematics)
    level, rise = math.cos(lidar.elevation), math.sin(lidar.elevation)
    for sample in range(len(ranges)):
        angle = lidar.first_angle + sample * lidar.angle_step
        direction = rotation @ Vec3(level * math.cos(angle), level * math.sin(angle), rise)
        distance = math.inf
        for shape in range(len(solids)):
            distance = min(distance, ray_to_solid(solids[shape], origin, direction))
        distance = min(
            distance, ray_to_ground(model.ground, ruts, step, origin, direction, min(distance, lidar.max_range))
        )
        distance += lidar.noise * gaussian(lidar.stream, step, sample)
        ranges[sample] = (
            -math.inf if distance < lidar.min_range else (math.inf if distance > lidar.max_range else distance)
        )
        ends[sample] = origin + direction * distance
