"""A magnetometer in the world's uniform field."""

from dataclasses import dataclass

import numpy as np

from sim_core.assembly.world import Assembly
from sim_core.description import data
from sim_core.description.sensors.magnetometer import Magnetometer
from sim_core.maths.rotations import Quaternion, matrix_of
from sim_core.sensors.frame import Delivery, Reader
from sim_core.sensors.geodesy import compass_axes
from sim_core.sensors.noise import build_device


@dataclass(frozen=True, eq=False)
class MagnetometerReading:
    time: float  # s
    field: data.Floats  # T, in the sensor's frame


def build_reader(sensor: Magnetometer, robot: data.Robot, parts: Assembly) -> Reader:
    world, soft_iron = parts.world, np.array(sensor.soft_iron)
    field = compass_axes(world.location).T @ world.magnetic_field
    measure = build_device(sensor.axes, parts.stream_of(robot, sensor), world.timestep, sensor.rate)

    def read(sample: Delivery) -> MagnetometerReading:
        axes = np.array(matrix_of(Quaternion(*sample.pose.quaternion.tolist())))
        return MagnetometerReading(sample.time, measure(soft_iron @ (axes @ field) + sample.bias, sample.step))

    return read
