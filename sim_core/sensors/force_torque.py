"""A force-torque sensor. Like the IMU it averages over each period, so the impulse of a blow is kept."""

from dataclasses import astuple, dataclass

import numpy as np

from sim_core.assembly.world import Assembly
from sim_core.description import data
from sim_core.description.data import Floats
from sim_core.description.sensors.force_torque import ForceTorque
from sim_core.sensors.draws import draws
from sim_core.sensors.feeling import FELT, IMPULSE
from sim_core.sensors.sight import Reader, Sight


@dataclass(frozen=True, eq=False)
class WrenchReading:
    time: float  # s
    force: Floats  # N, in the sensor's frame
    torque: Floats  # N m, about its origin
    saturated: bool  # on any axis


def build_reader(sensor: ForceTorque, robot: data.Robot, parts: Assembly) -> Reader:
    stream, sign = parts.stream_of(robot, sensor), 1.0 if sensor.direction == "child_to_parent" else -1.0
    noise, bias, bias_spread, resolution, limit = np.hstack([astuple(sensor.force), astuple(sensor.torque)])
    bias, stepped, noisy = draws(stream).normal(bias, bias_spread), np.flatnonzero(resolution), noise.any()

    def read(sight: Sight) -> WrenchReading:
        wrench = sight.values[IMPULSE:] * (sign / sight.values[FELT]) + bias
        wrench[:3] += sight.bias
        if noisy:
            wrench += noise * draws(stream, sight.step).standard_normal(6)
        wrench[stepped] = np.rint(wrench[stepped] / resolution[stepped]) * resolution[stepped]
        force, torque = np.clip(wrench, -limit, limit).reshape(2, 3)
        return WrenchReading(sight.time, force, torque, bool((np.abs(wrench) >= limit).any()))

    return read
