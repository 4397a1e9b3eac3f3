"""A lidar that sees the ground, grains, objects and robots, its own included."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from sim_core.assembly.world import Assembly
from sim_core.description import data
from sim_core.description.data import Floats
from sim_core.description.sensors.camera import Camera
from sim_core.description.sensors.lidar import Lidar
from sim_core.host.threads import spread
from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage
from sim_core.jit.structs import Short, Struct, Table
from sim_core.maths.vectors import Vec3
from sim_core.sensors.echoes import Receiver, build_receiver, measured_range, strongest_echo
from sim_core.sensors.frame import Delivery, Reader
from sim_core.sensors.imaging.labels import Legend, Numbers
from sim_core.sensors.rays.data import GROUND, NOTHING, Hit, Placed, Ray, Scene
from sim_core.sensors.rays.scenes import scenery_of
from sim_core.sensors.rays.tracing import trace
from sim_core.sensors.reflectivity import Reflectivities, build_reflectivities, reflected
from sim_core.sensors.sweep import Traffic, along_trail, held_at
from sim_core.terrain.ruts import soil_at

WHITE = 100.0  # the intensity of a white wall seen squarely, as Velodyne's calibration has it


@dataclass(frozen=True, eq=False)
class LidarReading:
    """The channels run from the lowest up, and the samples anticlockwise."""

    time: float  # s, of the first ray
    ranges: Floats  # m, (channels, samples); +inf for no return and -inf for one too near (REP 117)
    intensities: Floats  # (channels, samples); 0 where there is no return
    items: NDArray[np.int32]  # (channels, samples); each return's `Hit.item`, or NOTHING, which a particle's is too
    offsets: Floats  # s after `time`, (samples,)
    directions: Floats  # (channels, samples, 3), in the lidar's frame
    positions: Floats  # m, (samples, 3); the lidar's, as it cast each sample
    rotations: Floats  # (samples, 3, 3), from its frame to the world's, likewise
    faces: NDArray[np.int32]  # (channels, samples); a mesh's triangle, or the ground's soil
    legend: Legend

    @property
    def labels(self) -> Numbers:
        """(channels, samples): keys of `legend.label_names`, which are those of the world's first camera."""
        return self.legend.labels(self.items, self.faces)

    @property
    def instances(self) -> Numbers:
        """Likewise, of `legend.instance_names`."""
        return self.legend.instances(self.items, self.faces)

    def points(self) -> Floats:
        """The returns in the world frame, (n, 3), each placed by the lidar's true pose at its own time."""
        returned = np.isfinite(self.ranges)
        samples, own = np.nonzero(returned)[1], self.directions[returned] * self.ranges[returned, None]
        return self.positions[samples] + np.einsum("nij,nj->ni", self.rotations[samples], own)


class Optics(Struct):
    directions: Table[Vec3]  # channel by channel, in the lidar's frame
    surfaces: Reflectivities
    receiver: Receiver
    owner: int
    housing: float  # m
    sweeps: bool


class Scan(Struct):
    step: int
    bias: float  # m
    poses: Table[Placed]  # for each sample
    sectors: Table[int]  # likewise, into the scenes
    scenes: Table[Scene]
    own_scene: Scene  # of a sweep: the robot alone, as it was at the end
    own_pose: Table[Placed]  # the lidar's in that scene
    jitters: Table[float]
    ranges: Table[float]
    intensities: Table[float]
    items: Table[Short]
    faces: Table[Short]


@inline
def _first_surface(optics: Optics, scan: Scan, ray: int, sample: int) -> tuple[Hit, float]:
    """And what it reflects. In a sweep, the lidar's own robot rides along with it."""
    scene, pose, limit = scan.scenes[scan.sectors[sample]], scan.poses[sample], optics.receiver.max_range
    direction = pose.rotation @ optics.directions[ray]
    hit = trace(
        scene, Ray(pose.position, direction, limit, optics.owner, math.inf if optics.sweeps else optics.housing)
    )
    if optics.sweeps:
        seat = scan.own_pose[0]
        along = seat.rotation @ optics.directions[ray]
        own = trace(scan.own_scene, Ray(seat.position, along, min(hit.distance, limit), optics.owner, optics.housing))
        if own.item != NOTHING:
            hit, direction = own, along
    return hit, 0.0 if hit.item == NOTHING else reflected(optics.surfaces, scene, hit, pose.position, direction)


@inline
def _face_of(optics: Optics, scan: Scan, ray: int, hit: Hit) -> int:
    if hit.item != GROUND:
        return hit.face
    pose = scan.poses[ray % len(scan.poses)]
    point = pose.position + pose.rotation @ optics.directions[ray] * hit.distance
    return soil_at(scan.scenes[0].ground, point.x, point.y)


@stage
def _cast(optics: Optics, scan: Scan, first: int, end: int) -> None:
    for ray in range(first, end):
        hit, reflectivity = _first_surface(optics, scan, ray, ray % len(scan.poses))
        distance, brightness = strongest_echo(optics.receiver, hit.distance, reflectivity, scan.step, ray)
        scan.ranges[ray], scan.items[ray] = math.inf, NOTHING
        if distance < math.inf:
            scan.ranges[ray] = measured_range(optics.receiver, distance, scan.bias, scan.jitters[ray])
        if abs(scan.ranges[ray]) < math.inf:
            scan.intensities[ray], scan.items[ray] = (
                WHITE * brightness,
                hit.item if distance == hit.distance else NOTHING,
            )
            scan.faces[ray] = _face_of(optics, scan, ray, hit)


def build_reader(lidar: Lidar, robot: data.Robot, parts: Assembly) -> Reader:
    scenery, owner, stream = scenery_of(parts, lidar.sees), parts.owner_of(robot), parts.stream_of(robot, lidar)
    directions, traffic, is_noisy = lidar.directions(), Traffic(scenery, owner), any(value for _, value in lidar.noise)
    optics = Optics(
        directions=Table.of(Vec3, directions.reshape(-1, 3)),
        surfaces=build_reflectivities(parts.world.terrain, scenery),
        receiver=build_receiver(lidar, parts.world.weather, stream),
        owner=owner,
        housing=lidar.housing,
        sweeps=lidar.sweep,
    )
    turns = np.arange(lidar.samples)[lidar.firing_order]  # in which each sample is cast
    offsets, duration = lidar.sample_interval * turns.astype(float), lidar.sample_interval * lidar.samples
    ages, no_offsets = (duration - offsets) / parts.world.timestep, np.zeros(lidar.samples)
    cameras = (sensor for each in parts.world.robots for sensor in each.sensors if isinstance(sensor, Camera))
    legend = Legend(parts.world, scenery, next((camera.classes for camera in cameras), ()))
    for shared in (directions, offsets, no_offsets):
        shared.flags.writeable = False

    def read(sample: Delivery) -> LidarReading:
        scan, frames = Scan(step=sample.step, bias=sample.bias[0]), [sample.frame]
        scan.poses = along_trail(sample.memory, ages) if lidar.sweep else held_at(sample.pose, lidar.samples)
        if lidar.sweep:
            scan.own_scene, scan.own_pose = sample.frame.scene(lidar.sees, only=owner), held_at(sample.pose, 1)
            frames = traffic.sectors(sample.frame, duration) if sample.step else frames
        scan.scenes = Table.of(Scene, [frame.scene(lidar.sees) for frame in frames])
        scan.sectors = Table.over(int, turns * len(frames) // lidar.samples)
        scan.jitters, scan.ranges, scan.intensities = (Table(float, lidar.rays) for _ in range(3))
        scan.items, scan.faces = Table(Short, lidar.rays), Table(Short, lidar.rays)
        if is_noisy:
            np.random.default_rng([stream, sample.step]).standard_normal(out=scan.jitters.array)
        spread(partial(_cast, optics, scan), lidar.rays)
        images = (table.array.reshape(lidar.channels, -1) for table in (scan.ranges, scan.intensities, scan.items))
        ranges, intensities, items = images
        return LidarReading(
            time=max(round(sample.time - duration, 12), 0.0),
            ranges=ranges,
            intensities=intensities,
            items=items,
            offsets=offsets if sample.time > 0.0 else no_offsets,
            directions=directions,
            positions=scan.poses.array["position"],
            rotations=scan.poses.array["rotation"].transpose(0, 2, 1),
            faces=scan.faces.array.reshape(items.shape),
            legend=legend,
        )

    return read
