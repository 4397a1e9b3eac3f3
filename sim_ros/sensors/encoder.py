"""The topic of a set of encoders."""

from typing import TYPE_CHECKING

import numpy as np

from sim_core.description.sensors.encoder import Encoder
from sim_ros import messages
from sim_ros.messages import Message
from sim_ros.sensors.channel import Channel, header

if TYPE_CHECKING:
    from sim_core.sensors.encoder import EncoderReading


def channels(sensor: Encoder, _frame: str) -> list[Channel]:
    def build(reading: "EncoderReading") -> Message:
        names, no_efforts = list(reading.joint_names), np.empty(0)
        return messages.JointState(header(reading.time, ""), names, reading.positions, reading.velocities, no_efforts)

    return [Channel(sensor.topic or sensor.name, messages.JointState, build)]
