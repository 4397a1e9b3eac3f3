"""Pours a box of grains, and packs it to a chosen density."""

import copy
import logging
import math
from collections.abc import Callable

import numpy as np
from scipy.spatial import KDTree

from sim_core.description import DescriptionError, data
from sim_core.description.data import Floats
from sim_core.grains.packing import Packing, masses_of, spheres_of
from sim_core.grains.settling import Settler

SCATTERED = 0.42  # the share that is solid; looser than any bed without cohesion
CORE = 0.8  # of the radius; the rest may overlap at first
USUAL_GRIP = 0.5  # the share of their friction with which grains fall, so that few contacts end about to slip
FALL_TIME = 3.5  # in the settler's falls
GRIPS = (*np.geomspace(0.8, 0.01, 16).tolist(), 0.0, 0.0, 0.0, 0.0)  # by which a loose bed is let down
GRIP_TIME = 0.6
SWELLING = 0.026  # of a bed, from the gravity for pouring to none
TOLERANCE = 0.004  # of the packing
MOST_TRIES = 5


def packing_of(material: data.Grains, bed: Packing, *, repeats: bool = False) -> float:
    """The share that is solid, away from the voids along the floor, the sides and the surface.

    Grains are counted through a window with soft edges, to which their layers make little difference.
    """

    def window(places: Floats, low: float, high: float) -> Floats:
        edge = min(2.0 * material.radius, 0.2 * (high - low))
        ramp = min(4.0 * material.radius, 0.5 * (high - low) - edge)
        inside = np.clip((np.minimum(places - low, high - places) - edge) / ramp, 0.0, 1.0)
        return np.asarray(np.sin(0.5 * math.pi * inside) ** 2 / (high - low - 2.0 * edge - ramp))

    (length, width), (x, y, z) = material.size, bed.positions.T
    weights = window(x, -0.5 * length, 0.5 * length) * window(z, -material.depth, 0.0)
    weights *= 1.0 / width if repeats else window(y, -0.5 * width, 0.5 * width)
    return float((weights * masses_of(material, bed.radii)).sum()) / material.density


def _scatter(material: data.Grains, count: int, *, repeats: bool) -> Packing:
    """Place grains nearly as close as they will lie, by random sequential addition of their cores, in rounds."""
    random, (length, width) = np.random.default_rng(material.seed), material.size
    height = count * material.mean_volume / (SCATTERED * length * width) + 2.0 * material.radius
    radii = material.radius * random.uniform(1.0 - material.spread, 1.0 + material.spread, count)
    turns = random.normal(size=(0 if material.clump is None else count, 4))
    turns /= np.linalg.norm(turns, axis=1, keepdims=True)
    centres, sizes = spheres_of(material.clump, np.zeros((count, 3)), radii, turns)
    centres, cores = centres.reshape(count, -1, 3), CORE * sizes.reshape(count, -1, 1)
    low, high = -(centres - cores).min(axis=1), (length, width, height) - (centres + cores).max(axis=1)
    if repeats:
        low[:, 1], high[:, 1] = 0.0, width
    periods = (0.0, width if repeats else 0.0, 0.0)
    positions, placed, gap = np.zeros((count, 3)), np.zeros(count, dtype=bool), 2.0 * CORE * material.radius
    while len(waiting := np.flatnonzero(~placed)):
        tries = np.repeat(waiting, min(math.ceil(0.5 * count / len(waiting)), 100))
        points = random.uniform(low[tries], high[tries])
        free = np.isinf(KDTree(positions[placed], boxsize=periods).query(points, distance_upper_bound=gap)[0])
        grains, firsts = np.unique(tries[free], return_index=True)
        points = points[free][firsts]
        clashes = KDTree(points, boxsize=periods).query_pairs(gap, output_type="ndarray")[:, 1]
        grains, points = np.delete(grains, clashes), np.delete(points, clashes, axis=0)
        positions[grains], placed[grains] = points, True
        gap *= 0.995  # so that the last grains find room even in the narrowest bed
    return Packing(positions - (0.5 * length, 0.5 * width, material.depth), radii, orientations=turns)


def pour(material: data.Grains, gravity: float, tick: Callable[[], None], *, repeats: bool) -> tuple[Packing, float]:
    """A level bed at rest, and the share of the grains' friction at which it last flowed."""
    densest = 0.64 if material.clump is None else 0.72  # whatever is asked for, so that the range is always the same
    solid = math.prod(material.size) * (material.depth + 2.0 * material.reach) * (densest + 0.05 * material.spread)
    grains = _scatter(material, math.ceil(solid / material.mean_volume), repeats=repeats)
    settler = Settler(material, gravity, grains, tick, repeats=repeats)
    settler.part()
    if material.packing is None:
        settler.flow(USUAL_GRIP, FALL_TIME)
        settler.finish()
        return settler.bed, USUAL_GRIP
    settler.flow(1.0, FALL_TIME)
    return _pack(settler, material.packing)


def _pack(loose: Settler, wanted: float) -> tuple[Packing, float]:
    """Friction is taken away until the bed is dense enough. It swells as gravity eases, so the aim is corrected."""
    material, repeats = loose.material, loose.repeats

    def attempt(aim: float) -> tuple[float, Packing, float]:
        settler, grip = copy.copy(loose), 1.0
        if packing_of(material, loose.bed, repeats=repeats) < aim:
            for grip in GRIPS:
                if settler.flow(grip, GRIP_TIME, lambda bed: packing_of(material, bed, repeats=repeats) >= aim):
                    break
            else:
                grip = -1.0
        settler.finish()
        return packing_of(material, settler.bed, repeats=repeats), settler.bed, grip

    aim, tried = wanted * (1.0 + SWELLING * (1.0 - (loose.gravity / loose.heavy) ** (2.0 / 3.0))), []
    for _ in range(MOST_TRIES):
        found, bed, grip = attempt(aim)
        tried.append((abs(found - wanted), bed, max(grip, 0.0)))
        if abs(found - wanted) <= TOLERANCE:
            break
        if grip == (1.0 if found > wanted else -1.0):
            least, most = sorted((found, attempt(1.0 if grip == 1.0 else 0.0)[0]))
            raise DescriptionError(
                f"terrain.grains.packing: these grains settle from {least:.3f} to {most:.3f} solid (a `bulk_density` "
                f"of {least * material.density:.0f} to {most * material.density:.0f} kg/m^3), and cannot reach "
                f"{wanted:.3g}. Choose from that range. More `friction` or `cohesion` allows a looser bed, and a "
                "`spread` or a `clump` a denser one."
            )
        aim += wanted - found
    miss, bed, grip = min(tried, key=lambda entry: entry[0])
    if miss > 2.0 * TOLERANCE:
        logging.getLogger("grouser").warning(
            "The bed's packing is %.3f from the %.3g asked for; a bed of more grains comes nearer.", miss, wanted
        )
    return bed, grip
