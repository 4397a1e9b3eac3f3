"""Encoders. A position is a whole number of counts, and a velocity is the counts of one period over its length."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sim_core.assembly.world import Assembly
from sim_core.description import data
from sim_core.description.data import Floats
from sim_core.description.sensors.encoder import Encoder
from sim_core.sensors.frame import Delivery, Reader
from sim_core.sensors.noise import draws


@dataclass(frozen=True, eq=False)
class EncoderReading:
    time: float  # s
    joint_names: tuple[str, ...]
    counts: NDArray[np.int64]
    positions: Floats  # rad or m
    velocities: Floats  # rad/s or m/s


def build_reader(encoder: Encoder, robot: data.Robot, parts: Assembly) -> Reader:
    stream, kinds = parts.stream_of(robot, encoder), {joint.name: joint.kind for joint in robot.joints}
    turns = np.array([kinds[joint] != "prismatic" for joint in encoder.joints])
    pitch, phases = np.where(turns, math.tau, 1.0) / encoder.counts, draws(stream).uniform(0.0, math.tau, len(turns))

    def counted(positions: Floats, step: int) -> NDArray[np.int64]:
        """A disc that is off centre by e, read at radius r, is out by e / r sin(angle) to first order."""
        if encoder.eccentricity:
            positions = positions + encoder.eccentricity * turns * (np.sin(positions + phases) - np.sin(phases))
        if encoder.noise:
            positions = positions + draws(stream, step).normal(0.0, encoder.noise, len(turns))
        return np.rint(positions / pitch).astype(np.int64)

    def read(sample: Delivery) -> EncoderReading:
        steps, (earlier, present) = int(sample.values[0]), sample.values[1:].reshape(2, -1) + sample.bias[0]
        counts = counted(present, sample.step)
        velocities = (counts - counted(earlier, sample.step - steps)) * pitch / (steps * parts.world.timestep)
        return EncoderReading(sample.time, encoder.joints, counts, counts * pitch, velocities)

    return read
