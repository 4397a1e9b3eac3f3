"""A planar lidar that sees the ground, grains, objects and robots, its own included."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sim_core.collision.rays import ray_to_solid
from sim_core.collision.solids import place_solids
from sim_core.dynamics.kinematics import mount_pose
from sim_core.maths.kernel import inline
from sim_core.maths.linking import stage
from sim_core.maths.structs import Table
from sim_core.maths.vectors import Vec3
from sim_core.model.ground import Ruts
from sim_core.model.model import Lidar, Model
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


@inline
def ray_direction(lidar: Lidar, sample: int) -> Vec3:
    """In the lidar's frame."""
    angle, level = lidar.first_angle + sample * lidar.angle_step, math.cos(lidar.elevation)
    return Vec3(level * math.cos(angle), level * math.sin(angle), math.sin(lidar.elevation))


@stage
def cast_scan(
    model: Model,
    index: int,
    step: int,
    bias: float,
    kinematics: Kinematics,
    ruts: Ruts,
    solids: Table[Solid],
    ranges: Table[float],
    ends: Table[Vec3],
) -> None:
    """The ranges come in as the distances to a bed of grains, or as infinity."""
    lidar = model.lidars[index]
    place_solids(model, kinematics, solids)
    origin, rotation = mount_pose(lidar.mount, kinematics)
    for sample in range(len(ranges)):
        direction, distance = rotation @ ray_direction(lidar, sample), ranges[sample]
        for shape in range(len(solids)):
            distance = min(distance, ray_to_solid(solids[shape], origin, direction))
        distance = min(
            distance, ray_to_ground(model.ground, ruts, step, origin, direction, min(distance, lidar.max_range))
        )
        distance += bias + lidar.noise * gaussian(lidar.stream, step, sample)
        ranges[sample] = (
            -math.inf if distance < lidar.min_range else (math.inf if distance > lidar.max_range else distance)
        )
        ends[sample] = origin + direction * distance
