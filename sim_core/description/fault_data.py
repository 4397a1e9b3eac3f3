"""A fault, as plain data."""

import math
from dataclasses import dataclass
from typing import Literal

MOST_FAULTS = 256  # at a time, scheduled ones included
LONGEST_DELAY = 2.0  # s

FaultType = Literal[
    "dead_motor",
    "weak_motor",
    "stuck_motor",
    "sensor_dropout",
    "sensor_bias",
    "sensor_freeze",
    "sensor_delay",
    "packet_loss",
    "gust",
]


@dataclass(frozen=True)
class Fault:
    type: FaultType
    name: str
    start: float | None = None  # simulated s; None: when it is added
    duration: float = math.inf  # s
    robot: str = ""
    target: str = ""  # a joint, thruster or sensor of that robot
    values: tuple[float, ...] = ()  # a strength, a probability, a delay, a bias or a gust's peak velocity
