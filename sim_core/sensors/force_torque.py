"""A force-torque sensor. Like the IMU it averages over each period, so the impulse of a blow is kept."""

from dataclasses import dataclass

import numpy as np

from sim_core.assembly.world import Assembly
from sim_core.description import data
from sim_core.description.data import Floats
from sim_core.description.sensors.force_torque import ForceTorque
from sim_core.rigid.sampling.forces import FELT, IMPULSE
from sim_core.sensors.frame import Delivery, Reader
from sim_core.sensors.noise import build_device


@dataclass(frozen=True, eq=False)
class WrenchReading:
    time: float  # s
    force: Floats  # N, in the sensor's frame
    torque: Floats  # N m, about its origin


def build_reader(sensor: ForceTorque, robot: data.Robot, parts: Assembly) -> Reader:
    stream, sign = parts.stream_of(robot, sensor), 1.0 if sensor.direction == "child_to_parent" else -1.0
    measure = build_device(sensor.force + sensor.torque, stream, parts.world.timestep, sensor.rate)

    def read(sample: Delivery) -> WrenchReading:
        wrench = sample.values[IMPULSE:] * (sign / sample.values[FELT]) + np.append(sample.bias, np.zeros(3))
        return WrenchReading(sample.time, *measure(wrench, sample.step).reshape(2, 3))

    return read
