"""A sonar. Sound is followed as rays, which surfaces reflect as mirrors with a lobe about the mirrored direction."""

import logging
import math

from sim_core.assembly.world import Assembly
from sim_core.description import data
from sim_core.description.sensors.ranger import Sonar
from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage
from sim_core.jit.structs import Struct, Table
from sim_core.maths.rotations import Quaternion, matrix_of
from sim_core.maths.vectors import Vec3, dot, norm
from sim_core.sensors.frame import Delivery, Reader
from sim_core.sensors.ranging import RangeReading, measure
from sim_core.sensors.rays.data import Ray, Scene
from sim_core.sensors.rays.scenes import scenery_of
from sim_core.sensors.rays.tracing import trace

CLEARANCE = 1e-6  # m, off a surface that a ray leaves
SLACK = 1e-9  # of a cosine


class Ping(Struct):
    position: Vec3  # m
    quaternion: Quaternion
    directions: Table[Vec3]  # in the sonar's frame
    owner: int
    min_range: float  # m
    max_range: float  # m
    cone: float  # the cosine of half its width
    lobe: float  # the cosine of the widest angle from the mirrored direction at which sound is scattered
    bounces: int


@inline
def _is_heard(scene: Scene, ping: Ping, axis: Vec3, point: Vec3) -> bool:
    distance = norm(point - ping.position)
    direction = (point - ping.position) * (1.0 / distance)
    if dot(direction, axis) < ping.cone:
        return False
    return trace(scene, Ray(ping.position, direction, distance, ping.owner, ping.min_range)).distance >= distance


@stage
def _first_echo(scene: Scene, ping: Ping) -> float:
    """Half the shortest way out and back."""
    rotation, nearest = matrix_of(ping.quaternion), math.inf
    for ray in range(len(ping.directions)):
        point, direction, path = ping.position, rotation @ ping.directions[ray], 0.0
        for bounce in range(ping.bounces + 1):
            limit = min(nearest, ping.max_range) * (2.0 if bounce else 1.0) - path
            hit = trace(scene, Ray(point, direction, limit, ping.owner, max(ping.min_range - path, 0.0)))
            if hit.distance == math.inf:
                break
            point, path = point + direction * hit.distance, path + hit.distance
            direction -= hit.normal * (2.0 * dot(direction, hit.normal))
            home = ping.position - point
            point += hit.normal * CLEARANCE
            if dot(direction, home) >= ping.lobe * norm(home) and (
                not bounce or _is_heard(scene, ping, rotation.x, point)
            ):
                nearest = min(nearest, 0.5 * (path + norm(home)))
                break
    return nearest


def build_reader(sonar: Sonar, robot: data.Robot, parts: Assembly) -> Reader:
    scenery_of(parts, sonar.sees)
    stream, has_air = parts.stream_of(robot, sonar), parts.world.air_density > 0.0
    if not has_air:
        logging.getLogger("grouser").warning("%s: %s hears nothing, since air_density is 0.", robot.name, sonar.name)
    fixed = {name: getattr(sonar, name) for name in ("min_range", "max_range", "bounces")} | {
        "directions": Table.of(Vec3, sonar.directions),
        "owner": parts.owner_of(robot),
        "cone": math.cos(0.5 * sonar.field_of_view) - SLACK,
        "lobe": math.cos(2.0 * sonar.max_incidence) - SLACK,
    }

    def read(sample: Delivery) -> RangeReading:
        ping = Ping(**fixed, position=sample.pose.position, quaternion=sample.pose.quaternion)
        return measure(
            sonar, stream, sample, _first_echo(sample.frame.scene(sonar.sees), ping) if has_air else math.inf
        )

    return read
