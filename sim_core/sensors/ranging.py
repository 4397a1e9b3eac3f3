"""From the distance of an echo to the reading of a sonar or an infrared ranger."""

import math
from dataclasses import dataclass

from sim_core.description.sensors.ranger import Ranger
from sim_core.sensors.draws import draws
from sim_core.sensors.sight import Sight


@dataclass(frozen=True, eq=False)
class RangeReading:
    time: float  # s
    range: float  # m; +inf for no echo and -inf for one too near (REP 117)
    variance: float  # m^2, of its noise and rounding


def measure(ranger: Ranger, stream: int, sight: Sight, distance: float) -> RangeReading:
    if math.isinf(distance):
        return RangeReading(sight.time, math.inf, 0.0)
    deviation, measured = ranger.deviation(distance), distance + sight.bias[0]
    if deviation or ranger.loss:
        random = draws(stream, sight.step)
        measured += random.normal(0.0, deviation)
        if random.random() < ranger.loss:
            return RangeReading(sight.time, math.inf, 0.0)
    if ranger.resolution:
        measured = round(measured / ranger.resolution) * ranger.resolution
    if measured < ranger.min_range or measured == ranger.min_range == ranger.max_range:
        measured = -math.inf
    variance = deviation**2 + ranger.resolution**2 / 12.0
    return RangeReading(sight.time, math.inf if measured > ranger.max_range else measured, variance)
