"""From true depths to those that a camera reports."""

import math

from sim_core.description.sensors.camera import Camera
from sim_core.jit.stages import stage
from sim_core.jit.structs import Single, Struct, Table
from sim_core.maths.gathers import load, store
from sim_core.maths.lanes import WIDTH, exp2, log2, singles, where
from sim_core.maths.vectors import dot
from sim_core.sensors.imaging.chip import copy_row, row_of_noise, rows_of
from sim_core.sensors.imaging.optics import Optics, Surfaces, direction_of, load_vectors, slopes_of


class Gauge(Struct):
    min_range: float  # m
    max_range: float  # m
    noise: float  # m, the standard deviation at 1 m
    power: float
    least_facing: float  # the cosine of the greatest incidence, or zero


def build_gauge(camera: Camera) -> Gauge:
    return Gauge(
        min_range=camera.min_range,
        max_range=camera.max_range,
        noise=camera.depth_noise,
        power=camera.depth_noise_power,
        least_facing=math.cos(camera.max_incidence) * (camera.max_incidence < math.pi / 2),
    )


@stage
def measure_depths(
    gauge: Gauge,
    optics: Optics,
    found: Surfaces,
    deviates: Table[Single],
    bias: float,
    out: Table[Single],
    first_band: int,
    end_band: int,
) -> None:
    """As in REP 117, -inf is too near, +inf too far and NaN invalid."""
    grid, axes, near, far = optics.grid, singles(optics.axes), singles(gauge.min_range), singles(gauge.max_range)
    noise = row_of_noise(grid.width + WIDTH)
    for row in rows_of(grid, first_band, end_band):
        if gauge.noise > 0.0:
            copy_row(grid, deviates, row, 0, 1, noise)
        for column in range(0, grid.width, WIDTH):
            pixel = row * grid.pitch + column
            true = load(found.depths, pixel)
            depth = true + bias
            if gauge.noise > 0.0:
                kept = min(max(true, 1e-9), 1e9)
                growth = kept * kept if gauge.power == 2.0 else exp2(log2(kept) * gauge.power)
                depth += growth * gauge.noise * load(noise, column)
            if gauge.least_facing > 0.0:
                x, y = slopes_of(grid, pixel)
                facing = -dot(load_vectors(grid, found.normals, pixel), direction_of(axes, x, y)[0])
                depth = where((facing < gauge.least_facing) & (depth <= far), singles(math.nan), depth)
            depth = where((depth > far) | (true > 2.0 * far), singles(math.inf), depth)
            store(out, pixel, where(depth < near, singles(-math.inf), depth))
