"""Where a ray meets the ground, ruts included."""

import math

from sim_core.collision.rays import within_slab
from sim_core.maths.kernel import inline, kernel
from sim_core.maths.vectors import Vec3
from sim_core.model.ground import NO_GROUND, Ground, Ruts
from sim_core.terrain.relief import THICKNESS, surface_at
from sim_core.terrain.ruts import ground_height, rut_depth


@inline
def _first_crossing(coordinate: float, rate: float, start: float) -> tuple[float, float]:
    """When coordinate + rate * distance is next a whole number after `start`, and how long each further one takes."""
    if rate == 0.0:
        return math.inf, math.inf
    now = coordinate + rate * start
    ahead = math.floor(now) + 1.0 - now if rate > 0.0 else now - math.ceil(now) + 1.0
    return start + ahead / abs(rate), 1.0 / abs(rate)


@inline
def _is_underground(ground: Ground, ruts: Ruts, step: int, point: Vec3) -> bool:
    return point.z <= ground_height(ground, ruts, point.x, point.y, step)


@kernel
def _through_ruts(
    ground: Ground, ruts: Ruts, step: int, origin: Vec3, direction: Vec3, start: float, end: float
) -> float:
    """March a ray that has passed the undisturbed surface at `start`."""
    point = origin + direction * start
    if rut_depth(ground, ruts, point.x, point.y, step) == 0.0:
        return start
    while start < end:
        ahead = min(start + 0.25 * ground.cell, end)
        if _is_underground(ground, ruts, step, origin + direction * ahead):
            while ahead - start > 1e-6:
                middle = 0.5 * (start + ahead)
                below = _is_underground(ground, ruts, step, origin + direction * middle)
                start, ahead = (start, middle) if below else (middle, ahead)
            return ahead
        start = ahead
    return math.inf


@kernel
def ray_to_ground(ground: Ground, ruts: Ruts, step: int, origin: Vec3, direction: Vec3, limit: float) -> float:
    """The distance along a unit ray, or infinity if it is beyond the limit.

    The ray's height over the undisturbed surface is linear between the grid's columns, rows and diagonals.
    """
    relief = ground.relief
    span = within_slab((0.0, limit), origin.x, direction.x, relief.west, relief.east)
    span = within_slab(span, origin.y, direction.y, relief.south, relief.north)
    near, end = within_slab(span, origin.z, direction.z, relief.lowest - THICKNESS, relief.highest + 1e-6)
    if ground.kind == NO_GROUND or not near < end:
        return math.inf
    u, u_rate = (origin.x - relief.west) * relief.columns_per_metre, direction.x * relief.columns_per_metre
    v, v_rate = (origin.y - relief.south) * relief.rows_per_metre, direction.y * relief.rows_per_metre
    column, column_stride = _first_crossing(u, u_rate, near)
    row, row_stride = _first_crossing(v, v_rate, near)
    diagonal, diagonal_stride = _first_crossing(u - v, u_rate - v_rate, near)
    point = origin + direction * near
    near_height = point.z - surface_at(relief, point.x, point.y).height
    while near < end:
        far = min(column, row, diagonal, end)
        point = origin + direction * far
        far_height = point.z - surface_at(relief, point.x, point.y).height
        if min(near_height, far_height) <= 0.0:
            start = near if near_height <= 0.0 else near + (far - near) * near_height / (near_height - far_height)
            distance = _through_ruts(ground, ruts, step, origin, direction, start, far)
            if distance < math.inf:
                return distance
        column += column_stride if column == far else 0.0
        row += row_stride if row == far else 0.0
        diagonal += diagonal_stride if diagonal == far else 0.0
        near, near_height = far, far_height
    return math.inf
