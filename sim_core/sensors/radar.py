"""A Doppler radar. Each ray finds a patch, whose cross-section is its reflectivity times its projected area."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from sim_core.assembly.world import Assembly
from sim_core.description import data
from sim_core.description.data import Floats
from sim_core.description.sensors.radar import Radar
from sim_core.host.threads import spread
from sim_core.jit.stages import stage
from sim_core.jit.structs import Struct, Table
from sim_core.maths.rotations import Quaternion, matrix_of
from sim_core.maths.vectors import Vec3, dot
from sim_core.rigid.sampling.noise import uniform
from sim_core.sensors.draws import draws
from sim_core.sensors.radar_cells import detect, two_way_pattern
from sim_core.sensors.rays.data import Ray, Scene
from sim_core.sensors.rays.scenes import scenery_of
from sim_core.sensors.rays.tracing import trace, velocity_at
from sim_core.sensors.sight import Reader, Sight

PLAIN_SHAPE = 1.0  # which gives a sphere the cross-section of a metal one
PLAIN_GROUND = 0.001


@dataclass(frozen=True, eq=False)
class RadarReading:
    """An entry for each detection, the nearest first."""

    time: float  # s
    ranges: Floats  # m
    azimuths: Floats  # positive to the left
    elevations: Floats  # positive upwards
    velocities: Floats  # m/s, radial; positive as the range grows
    snr_db: Floats  # the power received, over the noise floor
    cross_sections_db: Floats  # over 1 m^2, as the radar would work them out from that power
    is_false: NDArray[np.bool_]  # whether noise alone made it

    def points(self) -> Floats:
        """(n, 3), in the radar's frame."""
        level = self.ranges * np.cos(self.elevations)
        heights = self.ranges * np.sin(self.elevations)
        return np.column_stack([level * np.cos(self.azimuths), level * np.sin(self.azimuths), heights])


class Patch(Struct):
    range: float  # m
    azimuth: float
    elevation: float
    velocity: float  # m/s
    cross_section: float  # m^2; zero where nothing was met


class Look(Struct):
    position: Vec3  # m
    quaternion: Quaternion
    velocity: Vec3  # m/s
    step: int
    patches: Table[Patch]
    reflectivities: Table[float]  # for each item
    ground: float  # likewise, and for grains
    owner: int
    stream: int
    min_range: float  # m
    max_range: float  # m
    columns: int
    rows: int
    width: float
    height: float


@stage
def _find_patches(scene: Scene, look: Look, first: int, end: int) -> None:
    """Each ray lies at random in its square of a grid, so that a small target is right on average."""
    rotation, across, up = matrix_of(look.quaternion), look.width / look.columns, look.height / look.rows
    for ray in range(first, end):
        azimuth = across * (ray % look.columns + uniform(look.stream, look.step, 2 * ray)) - 0.5 * look.width
        elevation = up * (ray // look.columns + uniform(look.stream, look.step, 2 * ray + 1)) - 0.5 * look.height
        level = math.cos(elevation)
        direction = rotation @ Vec3(level * math.cos(azimuth), level * math.sin(azimuth), math.sin(elevation))
        hit = trace(scene, Ray(look.position, direction, look.max_range, look.owner, look.min_range))
        if look.min_range < hit.distance < math.inf:
            patch, reflectivity = look.patches[ray], look.reflectivities[hit.item] if hit.item >= 0 else look.ground
            patch.range, patch.azimuth, patch.elevation = hit.distance, azimuth, elevation
            motion = velocity_at(scene, hit, look.position + direction * hit.distance) - look.velocity
            patch.velocity = dot(motion, direction)
            patch.cross_section = reflectivity * hit.distance**2 * across * up * level


def _reflectivity(material: data.Material, usual: float) -> float:
    return usual if material.radar_reflectivity is None else material.radar_reflectivity


def build_reader(radar: Radar, robot: data.Robot, parts: Assembly) -> Reader:
    stream, terrain, holders = parts.stream_of(robot, radar), parts.world.terrain, scenery_of(parts, radar.sees).holders
    fixed = {
        "reflectivities": Table.of(float, [_reflectivity(holder.material, PLAIN_SHAPE) for holder in holders]),
        "ground": _reflectivity(terrain.material, PLAIN_GROUND) if terrain else 0.0,
        "owner": parts.owner_of(robot),
        "stream": stream,
        "min_range": radar.lows[0],
        "max_range": radar.highs[0],
        "columns": radar.columns,
        "rows": radar.rows,
        "width": 2.0 * radar.highs[1],
        "height": 2.0 * radar.highs[2],
    }

    def read(sight: Sight) -> RadarReading:
        pose = {"position": sight.pose.position, "quaternion": sight.pose.quaternion}
        look = Look(**fixed, **pose, velocity=sight.pose.linear_velocity, step=sight.step)
        look.patches = Table(Patch, radar.rays)
        spread(partial(_find_patches, sight.view.scene(radar.sees), look), radar.rays)
        patches = look.patches.array.view(np.float64).reshape(radar.rays, -1)
        patches = patches[patches[:, -1] > 0.0]
        places, cross_sections = patches[:, :-1].T, patches[:, -1]
        places, powers, is_false = detect(radar, places, cross_sections, draws(stream, sight.step))
        apparent = powers * places[0] ** 4 / (radar.sensitivity * two_way_pattern(radar, places))
        ranges, azimuths, elevations, velocities = places
        strengths = 10.0 * np.log10(powers), 10.0 * np.log10(apparent)
        return RadarReading(sight.time, ranges + sight.bias[0], azimuths, elevations, velocities, *strengths, is_false)

    return read
