"""A force-torque sensor. Like the IMU it averages over each period, so the impulse of a blow is kept."""

from dataclasses import dataclass

import numpy as np

from sim_core.assembly.world import Assembly
from sim_core.description import data
from sim_core.description.data import Floats
from sim_core.description.sensors.force_torque import ForceTorque
from sim_core.rigid.sampling.forces import FELT, IMPULSE
from sim_core.sensors.drifting import build_device
from sim_core.sensors.sight import Reader, Sight


@dataclass(frozen=True, eq=False)
class WrenchReading:
    time: float  # s
    force: Floats  # N, in the sensor's frame
    torque: Floats  # N m, about its origin


def build_reader(sensor: ForceTorque, robot: data.Robot, parts: Assembly) -> Reader:
    stream, sign = parts.stream_of(robot, sensor), 1.0 if sensor.direction == "child_to_parent" else -1.0
    measure = build_device(sensor.force + sensor.torque, stream, parts.world.timestep, sensor.rate)

    def read(sight: Sight) -> WrenchReading:
        wrench = sight.values[IMPULSE:] * (sign / sight.values[FELT]) + np.append(sight.bias, np.zeros(3))
        return WrenchReading(sight.time, *measure(wrench, sight.step).reshape(2, 3))

    return read
