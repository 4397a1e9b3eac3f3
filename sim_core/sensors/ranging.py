"""From the distance of an echo to the reading of a sonar or an infrared ranger."""

import math
from dataclasses import dataclass

from sim_core.description.sensors.ranger import Ranger
from sim_core.sensors.frame import Delivery
from sim_core.sensors.noise import draws


@dataclass(frozen=True, eq=False)
class RangeReading:
    time: float  # s
    range: float  # m; +inf for no echo and -inf for one too near (REP 117)
    variance: float  # m^2, of its noise and rounding


def measure(ranger: Ranger, stream: int, sample: Delivery, distance: float) -> RangeReading:
    if math.isinf(distance):
        return RangeReading(sample.time, math.inf, 0.0)
    deviation, measured = ranger.deviation(distance), distance + sample.bias[0]
    if deviation or ranger.loss:
        random = draws(stream, sample.step)
        measured += random.normal(0.0, deviation)
        if random.random() < ranger.loss:
            return RangeReading(sample.time, math.inf, 0.0)
    if ranger.resolution:
        measured = round(measured / ranger.resolution) * ranger.resolution
    if measured < ranger.min_range or measured == ranger.min_range == ranger.max_range:
        measured = -math.inf
    variance = deviation**2 + ranger.resolution**2 / 12.0
    return RangeReading(sample.time, math.inf if measured > ranger.max_range else measured, variance)
