"""Grains of several spheres: their shapes, and the mass properties of the spheres' union."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ..data import Clump, Floats
from ..errors import DescriptionError
from ..geometry.spatial import fibonacci_sphere

MOST_SPHERES = 16
SMALLEST_SPHERE = 0.2  # of the largest's radius
RAYS = 20_000  # from each sphere
_CORNER, _SIDE = math.sqrt(1 / 8), math.sqrt(1 / 3)
# x, y, z and radius. Neighbours' centres are one radius apart.
SHAPES = {
    "sphere": ((0, 0, 0, 1),),
    "pair": ((-0.5, 0, 0, 1), (0.5, 0, 0, 1)),
    "triple": ((_SIDE, 0, 0, 1), (-_SIDE / 2, 0.5, 0, 1), (-_SIDE / 2, -0.5, 0, 1)),
    "rod": ((-1, 0, 0, 1), (0, 0, 0, 1), (1, 0, 0, 1)),
    "tetrahedron": tuple((x * _CORNER, y * _CORNER, x * y * _CORNER, 1) for x in (-1, 1) for y in (-1, 1)),
}


def build_clump(spheres: ArrayLike) -> Clump | None:
    """From rows of x, y, z and radius, scaled to the volume of a sphere of radius one. None for a single sphere."""
    rows = np.array(spheres, dtype=float)
    if rows[:, 3].min() <= 0 or rows[:, 3].min() < SMALLEST_SPHERE * rows[:, 3].max():
        raise DescriptionError(
            f"each sphere is [x, y, z, radius], and no radius may be zero or less than {SMALLEST_SPHERE:g} of the "
            f"largest; found {rows[:, 3].min():g} and {rows[:, 3].max():g}"
        )
    if len(rows) == 1:
        return None
    centres, radii = (rows[:, :3] - rows[0, :3]) / rows[:, 3].max(), rows[:, 3] / rows[:, 3].max()
    _require_one_piece(centres, radii)
    volume, middle, spread = union_moments(centres, radii)
    moments, axes = np.linalg.eigh(np.trace(spread) * np.eye(3) - spread)
    axes[:, 2] = np.cross(axes[:, 0], axes[:, 1])
    scale = (4 / 3 * math.pi / volume) ** (1 / 3)
    least, between, most = (moments * scale**2).tolist()
    return Clump((centres - middle) @ axes * scale, radii * scale, 4 / 3 * math.pi, (least, between, most))


def _require_one_piece(centres: Floats, radii: Floats) -> None:
    distances = np.linalg.norm(centres[:, None] - centres, axis=2)
    for inner, outer in np.argwhere(distances + radii[:, None] <= radii + 1e-9):
        if inner != outer:
            raise DescriptionError(f"sphere {inner + 1} lies wholly inside sphere {outer + 1}; remove it")
    touching = distances <= 1.001 * (radii[:, None] + radii)
    joined = np.linalg.matrix_power(touching, len(radii))[0]
    if not joined.all():
        raise DescriptionError(
            f"sphere {np.argmin(joined) + 1} is not joined to sphere 1. Each is [x, y, z, radius], all in one unit"
        )


def union_moments(centres: Floats, radii: Floats) -> tuple[float, Floats, Floats]:
    """The union's volume, its centroid, and the covariance of its points.

    The planes in which the spheres cut each other part the union into one convex piece for each. A piece is
    integrated exactly along rays from its sphere's centre, which lie on a Fibonacci spiral.
    """
    rays = fibonacci_sphere(RAYS, 0.5)
    volume, first, second = 0.0, np.zeros(3), np.zeros((3, 3))
    for index, (centre, radius) in enumerate(zip(centres, radii, strict=True)):
        offsets = np.delete(centres, index, axis=0) - centre
        planes = 0.5 * ((offsets**2).sum(axis=1) + radius**2 - np.delete(radii, index) ** 2)
        rates = rays @ offsets.T
        crossings = planes / np.where(rates == 0, 1e-300, rates)
        start = np.where(rates < 0, crossings, 0).max(axis=1, initial=0).clip(max=radius)
        end = np.where(rates >= 0, crossings, radius).min(axis=1, initial=radius).clip(min=start)
        plain, once, twice = (4 * math.pi / RAYS * (end**power - start**power) / power for power in (3, 4, 5))
        own, lever = float(plain.sum()), once @ rays
        volume, first = volume + own, first + lever + own * centre
        second += (rays.T * twice) @ rays + np.outer(lever, centre) + np.outer(centre, lever + own * centre)
    middle = first / volume
    return volume, middle, second / volume - np.outer(middle, middle)
