"""One topic of a sensor."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sim_core.description.data import Floats
from sim_ros import messages
from sim_ros.messages import Header, Message


@dataclass(frozen=True)
class Channel:
    topic: str  # under the robot's namespace
    message_class: Message
    build: Callable[[Any], Message | bytes | None]  # from a reading; None: there is nothing to send
    frame: tuple[str, Floats] | None = None  # another that it needs, with no prefix, and its pose in the sensor's


def header(time: float, frame: str) -> Message:
    return Header(messages.stamp(round(time * 1e9)), frame)
