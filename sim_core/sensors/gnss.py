"""A satellite receiver. Its error is that of the ranges to the satellites in sight, solved by least squares."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from sim_core.assembly.world import Assembly
from sim_core.description import data
from sim_core.description.data import Floats
from sim_core.description.sensors.gnss import Gnss
from sim_core.jit.stages import stage
from sim_core.jit.structs import Struct, Table
from sim_core.maths.vectors import Vec3
from sim_core.rigid.sampling.noise import gaussian, stream_of
from sim_core.sensors.drifting import drift_at
from sim_core.sensors.geodesy import geodetic, world_on_earth
from sim_core.sensors.orbits import Constellation
from sim_core.sensors.rays.data import NOTHING, Ray, Scene
from sim_core.sensors.rays.scenes import scenery_of
from sim_core.sensors.rays.tracing import trace
from sim_core.sensors.sight import Reader, Sight

FEWEST_SATELLITES = 4  # for three coordinates and the clock
MOST_DILUTION = 50.0  # of the position; a receiver gives up on satellites that lie so nearly on one cone
LOWEST_ANTENNA = 0.1  # m above the untouched ground, so that one on a sunken footprint still has a sky


@dataclass(frozen=True, eq=False)
class GnssReading:
    """Without a fix, the numbers of the solution are NaN."""

    time: float  # s
    satellites: dict[str, Floats]  # those in sight, each with the unit vector towards it: east, north and up
    latitude: float  # degrees
    longitude: float  # degrees
    altitude: float  # m above the ellipsoid
    position: Floats  # m, the same point in the world frame
    covariance: Floats  # m^2, (3, 3); east, north and up
    velocity: Floats  # m/s; east, north and up
    velocity_covariance: Floats
    dilution: float  # of the position's precision (PDOP)

    @property
    def has_fix(self) -> bool:
        return not math.isnan(self.latitude)


class Signal(Struct):
    """From one satellite above the mask. Its errors have a variance of one."""

    direction: Vec3  # in the world frame
    satellite: int  # names its slow error, which all receivers share
    arrives: bool
    range_error: float
    rate_error: float


class Antenna(Struct):
    position: Vec3  # m
    owner: int
    stream: int
    step: int
    decay: float  # for each step
    slow_share: float


@stage
def _receive(scene: Scene, antenna: Antenna, signals: Table[Signal]) -> None:
    for index in range(len(signals)):
        signal, step = signals[index], antenna.step
        ray = Ray(antenna.position, signal.direction, math.inf, antenna.owner, math.inf)
        signal.arrives = trace(scene, ray).item == NOTHING
        steady = math.sqrt(0.5 / antenna.decay)
        slow = drift_at(signal.satellite, step, 0, antenna.decay, steady * gaussian(signal.satellite, 0, 0)) / steady
        white = gaussian(antenna.stream, step, 2 * signal.satellite)
        signal.range_error = math.sqrt(antenna.slow_share) * slow + math.sqrt(1.0 - antenna.slow_share) * white
        signal.rate_error = gaussian(antenna.stream, step, 2 * signal.satellite + 1)


def _design(lines: Floats) -> Floats:
    """How each range changes with the receiver's position and clock."""
    return np.column_stack([-lines, np.ones(len(lines))])


def _gains(lines: Floats) -> Floats:
    """(3, satellites): from errors of variance one to the position's. A range's variance goes as 1 / sin(elevation)."""
    weighted = _design(lines) * np.sqrt(lines[:, 2:])
    return np.asarray(np.linalg.solve(weighted.T @ weighted, weighted.T)[:3], float)


def _dilution(lines: Floats) -> float:
    if len(lines) < FEWEST_SATELLITES:
        return math.inf
    _, sizes, directions = np.linalg.svd(_design(lines), full_matrices=False)
    return float(np.linalg.norm(directions[:, :3] / np.maximum(sizes, 1e-12)[:, None]))


def _scaled(gains: Floats, error: float, accuracy: tuple[float, ...] | None, open_sky: Floats) -> Floats:
    if accuracy is None:
        return gains * error
    horizontal, vertical = accuracy
    return gains * ([horizontal, horizontal, vertical] / np.linalg.norm(_gains(open_sky), axis=1))[:, None]


class Receiver:
    def __init__(self, sensor: Gnss, robot: data.Robot, parts: Assembly) -> None:
        scenery_of(parts, sensor.sees)
        world = parts.world
        self._sensor, self._parts, self._constellation = sensor, parts, Constellation(sensor.systems)
        self._origin, self._rotation = world_on_earth(world.location)
        self._streams = np.array([stream_of(world.seed, "satellite", name) for name in self._constellation.names])
        self._antenna: dict[str, Any] = {"owner": parts.owner_of(robot), "stream": parts.stream_of(robot, sensor)}
        self._antenna |= {"decay": world.timestep / sensor.correlation_time, "slow_share": sensor.slow_share}

    def read(self, sight: Sight) -> GnssReading:
        sensor, world = self._sensor, self._parts.world
        point = self._origin + self._rotation @ sight.pose.position
        compass = geodetic(point).axes()
        lines = self._constellation.positions(world.location.sky_time + sight.step * world.timestep) - point
        lines /= np.linalg.norm(lines, axis=1, keepdims=True)
        risen = np.flatnonzero(lines @ compass[2] >= math.sin(sensor.elevation_mask))
        signals, open_sky = self._listen(sight, risen, lines[risen]), lines[risen] @ compass.T
        heard, seen = signals[signals["arrives"]], open_sky[signals["arrives"]]
        satellites = dict(zip((self._constellation.names[i] for i in risen[signals["arrives"]]), seen, strict=True))
        if (dilution := _dilution(seen)) > MOST_DILUTION:
            nan, vector, matrix = math.nan, np.full(3, math.nan), np.full((3, 3), math.nan)
            return GnssReading(sight.time, satellites, nan, nan, nan, vector, matrix, vector, matrix, nan)

        gains = _gains(seen)
        to_position = _scaled(gains, sensor.range_error, sensor.accuracy, open_sky)
        to_velocity = _scaled(gains, sensor.range_rate_error, sensor.velocity_accuracy, open_sky)
        point = point + compass.T @ (to_position @ heard["range_error"] + sight.bias)
        fix = geodetic(point)
        return GnssReading(
            time=sight.time,
            satellites=satellites,
            latitude=math.degrees(fix.latitude),
            longitude=math.degrees(fix.longitude),
            altitude=fix.altitude,
            position=self._rotation.T @ (point - self._origin),
            covariance=to_position @ to_position.T,
            velocity=compass @ self._rotation @ sight.pose.linear_velocity + to_velocity @ heard["rate_error"],
            velocity_covariance=to_velocity @ to_velocity.T,
            dilution=dilution,
        )

    def _listen(self, sight: Sight, satellites: Any, lines: Floats) -> Any:
        x, y, z = sight.pose.position
        if self._parts.terrain is not None:
            z = np.fmax(z, self._parts.terrain.undisturbed_height(x, y) + LOWEST_ANTENNA)
        signals, antenna = Table(Signal, len(lines)), Antenna(**self._antenna, position=(x, y, z), step=sight.step)
        signals.array["direction"], signals.array["satellite"] = lines @ self._rotation, self._streams[satellites]
        _receive(sight.view.scene(self._sensor.sees), antenna, signals)
        return signals.array


def build_reader(sensor: Gnss, robot: data.Robot, parts: Assembly) -> Reader:
    return Receiver(sensor, robot, parts).read
