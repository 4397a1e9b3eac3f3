"""Draws the flaws of one device from those of its kind."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from sim_core.description import data
from sim_core.description.sensors import imu
from sim_core.description.sensors.noise import Flaws
from sim_core.jit.structs import Table
from sim_core.rigid.model.model import Axis, Drift
from sim_core.rigid.sampling.noise import DRIFTS

# Flicker noise is a sum of first-order drifts of equal variance v, with these correlation times [s]. Their spectrum is
# v / (f ln 10), so their Allan variance is flat at 2 ln 2 v / ln 10.
FLICKER_TIMES = 0.3, 3.0, 30.0, 300.0, 3000.0
FLICKER_VARIANCE = math.log(10) / (2 * math.log(2))


def draw_axes(axes: Sequence[Flaws], stream: int) -> dict[str, Any]:
    """The fields `axes` and `drifts`."""
    spreads, signs = np.random.default_rng([stream, 0]).standard_normal((2, len(axes)))
    drawn, drifts = [], []
    for number, axis in enumerate(axes):
        bias = axis.bias + axis.turn_on_bias * spreads[number] + math.copysign(axis.unsigned_bias, signs[number])
        most = axis.range
        if axis.resolution and math.isfinite(most):
            most = math.floor(most / axis.resolution + 1e-6) * axis.resolution
        drawn.append(
            Axis(bias=bias, noise=axis.noise, noise_density=axis.noise_density, range=most, resolution=axis.resolution)
        )
        parts = [(axis.random_walk, axis.bias_correlation_time)]
        parts += [(axis.bias_instability * math.sqrt(2 * FLICKER_VARIANCE / time), time) for time in FLICKER_TIMES]
        drifts += [
            Drift(axis=number, number=place, density=density, decay=1 / time)
            for place, (density, time) in enumerate(parts, number * DRIFTS)
            if density
        ]
    return {"axes": Table.of(Axis, drawn), "drifts": Table.of(Drift, drifts)}


def _draw_matrix(instrument: imu.Instrument, random: np.random.Generator) -> data.Floats:
    """By columns."""
    draws = random.standard_normal((3, 3))
    axes = np.where(np.eye(3, dtype=bool), 1.0, draws * np.array(instrument.axis_error)[:, None])
    scales = (1 + draws.diagonal() * instrument.scale_error) / np.linalg.norm(axes, axis=1)
    return (scales[:, None] * axes @ instrument.matrix).T


def draw_imu(described: imu.Imu, stream: int) -> dict[str, Any]:
    """The fields of the model's IMU that hold its flaws."""
    random = np.random.default_rng([stream, 1])
    return draw_axes(described.gyroscope.axes + described.accelerometer.axes, stream) | {
        "gyroscope_matrix": _draw_matrix(described.gyroscope, random),
        "accelerometer_matrix": _draw_matrix(described.accelerometer, random),
        "has_orientation": described.orientation,
        "orientation_noise": described.orientation_noise,
    }
