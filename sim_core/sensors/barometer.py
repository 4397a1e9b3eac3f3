"""A barometer in air that the world's own gravity holds at rest."""

import math
from dataclasses import dataclass

import numpy as np

from sim_core.assembly.world import Assembly
from sim_core.description import data
from sim_core.description.schema.environment import LIQUID
from sim_core.description.sensors.barometer import Barometer
from sim_core.sensors.frame import Delivery, Reader
from sim_core.sensors.noise import build_device

# The standard atmosphere cools by 6.5 K a kilometre from 288.15 K, and then stays at 216.65 K.
COOLING = 0.0065 * (8314.32 / 28.9644) / 9.80665  # the temperature goes as the pressure to this power
COLDEST = 216.65 / 288.15
VACUUM = 1e-12  # Pa


@dataclass(frozen=True, eq=False)
class BarometerReading:
    time: float  # s
    pressure: float  # Pa


def pressure_at(world: data.World, potential: float) -> float:
    """Solves dp = -density d(potential), where the potential [J/kg] is gravity times altitude."""
    pressure, weight = world.air_pressure, world.air_density * potential
    if world.air_density > LIQUID:
        return pressure - min(weight, 0.0)
    if pressure < VACUUM:
        return 0.0
    warmth = 1 - COOLING * weight / pressure
    if warmth >= COLDEST:
        return pressure * warmth ** (1 / COOLING)
    return pressure * COLDEST ** (1 / COOLING) * math.exp((warmth - COLDEST) / (COOLING * COLDEST))


def build_reader(sensor: Barometer, robot: data.Robot, parts: Assembly) -> Reader:
    world = parts.world
    altitude = world.location.altitude if sensor.reference_altitude is None else sensor.reference_altitude
    at_origin = altitude * math.hypot(*world.gravity)
    measure = build_device([sensor.flaws], parts.stream_of(robot, sensor), world.timestep, sensor.rate)

    def read(sample: Delivery) -> BarometerReading:
        pressure = pressure_at(world, at_origin - float(sample.pose.position @ world.gravity)) + sample.bias[0]
        return BarometerReading(sample.time, float(measure(np.array([pressure]), sample.step)[0]))

    return read
