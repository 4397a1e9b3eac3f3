"""An infrared ranger. It gives the nearest surface in its beam that is bright enough."""

import math

from sim_core.assembly.world import Assembly
from sim_core.description import data
from sim_core.description.sensors.ranger import Infrared
from sim_core.jit.stages import stage
from sim_core.jit.structs import Struct, Table
from sim_core.maths.rotations import Quaternion, matrix_of
from sim_core.maths.vectors import Vec3
from sim_core.sensors.frame import Delivery, Reader
from sim_core.sensors.ranging import RangeReading, measure
from sim_core.sensors.rays.data import Ray, Scene
from sim_core.sensors.rays.scenes import scenery_of
from sim_core.sensors.rays.tracing import trace
from sim_core.sensors.reflectivity import Reflectivities, build_reflectivities, reflected


class Flash(Struct):
    position: Vec3  # m
    quaternion: Quaternion
    directions: Table[Vec3]  # in the sensor's frame
    surfaces: Reflectivities
    owner: int
    min_range: float  # m
    max_range: float  # m
    faintest: float  # 1/m^2, the least reflectivity over range squared that it sees


@stage
def _nearest_surface(scene: Scene, flash: Flash) -> float:
    rotation, nearest = matrix_of(flash.quaternion), math.inf
    for ray in range(len(flash.directions)):
        direction = rotation @ flash.directions[ray]
        hit = trace(scene, Ray(flash.position, direction, min(nearest, flash.max_range), flash.owner, flash.min_range))
        if hit.distance < nearest:
            light = reflected(flash.surfaces, scene, hit, flash.position, direction)
            nearest = hit.distance if light >= flash.faintest * hit.distance**2 else nearest
    return nearest


def build_reader(sensor: Infrared, robot: data.Robot, parts: Assembly) -> Reader:
    stream = parts.stream_of(robot, sensor)
    fixed = {
        "directions": Table.of(Vec3, sensor.directions),
        "surfaces": build_reflectivities(parts.world.terrain, scenery_of(parts, sensor.sees)),
        "owner": parts.owner_of(robot),
        "min_range": sensor.min_range,
        "max_range": sensor.max_range,
        "faintest": 0.1 / (sensor.range_at_10_percent or math.inf) ** 2,
    }

    def read(sample: Delivery) -> RangeReading:
        flash = Flash(**fixed, position=sample.pose.position, quaternion=sample.pose.quaternion)
        return measure(sensor, stream, sample, _nearest_surface(sample.frame.scene(sensor.sees), flash))

    return read
