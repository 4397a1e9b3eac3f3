"""What a lidar's receiver makes of a pulse: whether an echo is heard, from where, and how strongly."""

import math
from itertools import pairwise

from sim_core.description.data import Weather
from sim_core.description.sensors.lidar import Curve, Lidar
from sim_core.jit.kernel import inline
from sim_core.jit.structs import Struct, Table
from sim_core.rigid.sampling.noise import uniform

DARK = 0.1  # the reflectivity that datasheets give a range for
FADING = 0.2  # the weakest echo that is heard varies by this share either way, from pulse to pulse
DRAWS = 3  # for each ray


class Knot(Struct):
    distance: float  # m
    value: float  # m
    slope: float  # up to the next


class Receiver(Struct):
    """An echo's power is its brightness, which is the reflectivity as seen through the air, over its range squared."""

    min_range: float  # m
    max_range: float  # m
    threshold: float  # 1/m^2, the power that is heard half of the time
    hears_dark: bool  # every surface then counts as DARK, which in clear air is heard out to max_range
    loss: float
    extinction: float  # 1/m
    backscatter: float
    errors: Table[Knot]
    noises: Table[Knot]
    resolution: float  # m
    stream: int


def _knots(curve: Curve) -> Table[Knot]:
    slopes = [(far[1] - near[1]) / (far[0] - near[0]) for near, far in pairwise(curve)]
    pairs = zip(curve, [*slopes, 0.0], strict=True)
    return Table.of(Knot, [Knot(distance=distance, value=value, slope=slope) for (distance, value), slope in pairs])


def build_receiver(lidar: Lidar, weather: Weather, stream: int) -> Receiver:
    return Receiver(
        **{name: getattr(lidar, name) for name in ("min_range", "max_range", "loss", "resolution")},
        threshold=DARK / (lidar.range_at_10_percent or lidar.max_range) ** 2,
        hears_dark=lidar.range_at_10_percent is None,
        extinction=weather.extinction,
        backscatter=weather.backscatter,
        errors=_knots(lidar.range_error),
        noises=_knots(lidar.noise),
        stream=stream,
    )


@inline
def _at(curve: Table[Knot], distance: float) -> float:
    index = len(curve) - 1
    while index > 0 and distance < curve[index].distance:
        index -= 1
    return curve[index].value + curve[index].slope * max(distance - curve[index].distance, 0.0)


@inline
def _transmission(receiver: Receiver, distance: float) -> float:
    """There and back, by Beer and Lambert's law."""
    return math.exp(-2.0 * receiver.extinction * distance) if receiver.extinction > 0.0 else 1.0


@inline
def strongest_echo(
    receiver: Receiver, distance: float, reflectivity: float, step: int, ray: int
) -> tuple[float, float]:
    """The range and brightness of a surface's echo, or of a particle's before it. The range is infinite for neither."""
    if receiver.loss > 0.0 and uniform(receiver.stream, step, DRAWS * ray) < receiver.loss:
        return math.inf, 0.0
    threshold = receiver.threshold
    if not receiver.hears_dark:
        threshold *= 1.0 + FADING * (2.0 * uniform(receiver.stream, step, DRAWS * ray + 1) - 1.0)
    transmission = _transmission(receiver, distance)
    heard, brightness = distance, reflectivity * transmission
    if (DARK * transmission if receiver.hears_dark else brightness) < threshold * distance * distance * (1.0 - 1e-12):
        heard, brightness = math.inf, 0.0
    if receiver.extinction > 0.0 and receiver.backscatter > 0.0:
        free_path = -math.log(1.0 - uniform(receiver.stream, step, DRAWS * ray + 2)) / receiver.extinction
        particle = receiver.min_range + free_path
        if particle < distance:
            glint = receiver.backscatter * _transmission(receiver, particle)
            if glint > max(threshold, brightness / (heard * heard)) * particle * particle:
                return particle, glint
    return heard, brightness


@inline
def measured_range(receiver: Receiver, distance: float, bias: float, jitter: float) -> float:
    """`jitter` is a standard normal number. One too near is -inf, and one too far +inf (REP 117)."""
    distance += _at(receiver.errors, distance) + bias + _at(receiver.noises, distance) * jitter
    if receiver.resolution > 0.0:
        distance = receiver.resolution * math.floor(distance / receiver.resolution + 0.5)
    return -math.inf if distance < receiver.min_range else (math.inf if distance > receiver.max_range else distance)
