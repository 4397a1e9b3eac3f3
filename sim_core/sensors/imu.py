"""An IMU's reading."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sim_core.assembly.world import Assembly
from sim_core.description import data
from sim_core.description.sensors.imu import Imu as Described
from sim_core.rigid.sampling.imu import ANGULAR_VELOCITY, LINEAR_ACCELERATION, PERIOD
from sim_core.sensors.frame import Reader


@dataclass(frozen=True, eq=False)
class ImuReading:
    time: float  # s
    orientation: NDArray[np.float64] | None  # (x, y, z, w), against the sensor's `reference`
    angular_velocity: NDArray[np.float64]  # rad/s, in the sensor's frame
    linear_acceleration: NDArray[np.float64]  # m/s^2, in the sensor's frame; +g upwards at rest
    period: float  # s before `time`, over which those two are averaged


def imu_reading(imu: Described, time: Any, values: NDArray[np.float64]) -> ImuReading:
    """From a sample's values, or from a row of them for each world of a batch."""
    orientation = values[..., :ANGULAR_VELOCITY] if imu.orientation else None
    spin, force = values[..., ANGULAR_VELOCITY:LINEAR_ACCELERATION], values[..., LINEAR_ACCELERATION:PERIOD]
    return ImuReading(time, orientation, spin, force, values.T[PERIOD])


def build_reader(imu: Described, _robot: data.Robot, _parts: Assembly) -> Reader:
    return lambda sample: imu_reading(imu, sample.time, sample.values.copy())
