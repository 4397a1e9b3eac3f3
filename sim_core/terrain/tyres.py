"""A tyre on soil: in each cell, the tyre and the soil are springs in series.

The tyre pushes with the pressure k sqrt(d) where it is deflected by d, which on a flat is Hertz's ellipse. So it takes
the part of each overlap at which that equals the soil's pressure, and the soil's laws are given the rest. On firm soil
the patch is long and flat; in soft soil a hard tyre is a rigid wheel.

The tread does not shorten as it flattens. So each touch's point moves along its normal to a whole radius from the axle,
and the wheel rolls on its unloaded radius, as it does on rigid ground.
"""

import math

from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage_of
from sim_core.jit.structs import Table
from sim_core.maths.lanes import WIDTH, any_lane, log2, singles, singles_of, total, where
from sim_core.maths.spatial import Spatial, at_point
from sim_core.maths.vectors import dot, norm
from sim_core.rigid.model.ground import RFT, Soil
from sim_core.rigid.model.model import Model
from sim_core.rigid.model.shapes import Shape
from sim_core.terrain.bekker import TINY, bearing_depth, depth_passed, yield_pressure
from sim_core.terrain.data import Patch, Touch
from sim_core.terrain.patch import LEAST_TURN, STEEPEST_COSINE
from sim_core.terrain.rft import FLAT_PLATE
from sim_core.terrain.ruts import LEAST_REBOUND, rut_left_by

ROUGH = 1e3  # a tread's friction, which is above any soil's
# These two are fitted to Brixius' equation.
TREAD_GRIP = 0.9  # the most shear stress over pressure, for a tread does not bite into firm soil
TESTED_LENGTH = 0.3  # m, of the patch under which a tread mobilises the soil at the soil's own K
NEAR_YIELD = 0.02  # of a cell's strength, over which its slope turns from elastic to yielding, so that nothing chatters


@inline
def deflection_on_soil(overlap: float, on_flat: float) -> float:
    """About how much [m] of a rolling tyre's overlap with the ground is its own, given its deflection on a flat.

    The patch is as long as the overlap makes it ahead of the axle, and as the deflection d does behind. For the same
    load, d + sqrt(d overlap) is then twice the deflection on a flat.
    """
    overlap = max(overlap, 0.0)
    return min(0.25 * (math.sqrt(overlap + 8.0 * on_flat) - math.sqrt(overlap)) ** 2, overlap)


@inline
def modulus_with_tyre(shape: Shape, soil: Soil, bare: float, length: float) -> float:
    """Janosi's K [m] under a patch of this length, given that of a bare shape.

    A tread shears a layer that thickens with its patch. The carcass gives in series: by itself, it would leave the
    slope grip length / (2 K) of pull against slip at the tyre's slip stiffness.
    """
    modulus = soil.shear_modulus * length * (1.0 / TESTED_LENGTH) if shape.is_treaded else bare
    return modulus + 0.5 * TREAD_GRIP * length / shape.tyre.slip_stiffness if shape.has_tyre else modulus


@inline
def _root_of_give(pressure: float, rise: float, tyre: float) -> float:
    """sqrt(d) at which tyre sqrt(d) = pressure - rise d."""
    pressure = max(pressure, 0.0)
    return 2.0 * pressure / (tyre + math.sqrt(tyre * tyre + 4.0 * rise * pressure))


@inline
def _soil_law(
    soil: Soil, patch: Patch, is_rft: bool, softened: float, sinkage: float, width: float, log_width: float
) -> tuple[float, float]:
    """The pressure [Pa] at which the soil yields, and its rise with sinkage [Pa/m]."""
    if is_rft:
        rise = soil.resistance * (FLAT_PLATE * patch.up.z)
        return rise * sinkage, rise
    bearing = bearing_depth(sinkage * patch.up.z, softened)
    pressure = yield_pressure(soil, bearing, 1.0 / width, log_width)
    return pressure, where(bearing > 0.99 * LEAST_REBOUND, soil.n, 1.0) * pressure / sinkage


@stage_of("tyres")
def deflect_tyre(model: Model, items: Table[Touch], soils: Table[Soil], patch: Patch) -> None:
    """Leave each touch with the soil's own sinkage and slope, and trace it."""
    tyre, timestep, is_rft = model.shapes[patch.shape].tyre, model.timestep, model.ground.kind == RFT
    motion, up = singles(Spatial(patch.velocity.angular, at_point(patch.velocity, patch.centre))), singles(patch.up)
    width = min(max(patch.area / min(tyre.width, 2.0 * patch.half_size.z), model.ground.cell), tyre.width)
    log_width = log2(singles(width))
    load = moment = singles(0.0)
    for index in range(patch.first, patch.end, WIDTH):
        touch = singles_of(items, index)
        soil, normal, overlap = singles_of(soils, touch.soil), touch.normal, touch.sinkage
        approach, passed = touch.approach, touch.passed
        if patch.turn == 0.0:
            approach = dot(at_point(motion, touch.point), normal) * -timestep
            passed = depth_passed(normal, patch.bend, approach)
        firmness, greatest = tyre.foundation * math.sqrt(normal.z), overlap + max(passed, 0.0)
        # Newton's method, from the depth that the cell has, for the depth that the step's greatest overlap gives it
        before = deepest = max(touch.deepest, LEAST_REBOUND)
        flat = tyre.section_height * (1.0 / normal.z)
        least = max(before, greatest - flat)
        strength = rise = before
        for _ in range(3):
            strength, rise = _soil_law(soil, patch, is_rft, touch.softened, deepest, width, log_width)
            give = _root_of_give(strength + rise * (greatest - deepest), rise, firmness)
            change = max(greatest - give * give, least) - deepest
            deepest, strength = deepest + change, max(strength + rise * change, 0.1 * strength)
            if not any_lane(max(change, -change) > 0.1 * deepest):
                break
        rut = rut_left_by(deepest)
        per_rebound = 1.0 / (deepest - rut)
        elastic = strength * per_rebound
        root = _root_of_give(elastic * (overlap - rut), elastic, firmness)
        sinkage = max(overlap - root * root, overlap - flat)
        # The soil's surface takes its share of any change in the overlap, and so that share of the tyre's slope.
        yielding = min(max(1.0 - (deepest - sinkage) * per_rebound * (1.0 / NEAR_YIELD), 0.0), 1.0)
        springy, plastic = firmness + 2.0 * root * elastic + TINY, firmness + 2.0 * root * rise + TINY
        share = firmness * (plastic + (springy - plastic) * yielding) / (springy * plastic)
        flattened = up * ((1.0 - share) * max(dot(normal, up), STEEPEST_COSINE)) + normal * share
        flattened = flattened * (1.0 / norm(flattened))
        touch.point = touch.point - flattened * (tyre.radius * (1.0 - dot(normal, flattened)))
        touch.normal, touch.sinkage, touch.approach = flattened, sinkage, approach
        touch.passed = where(passed > 0.0, where(deepest > before, deepest - sinkage, 0.0), passed * share)
        touch.swept = min(touch.swept, max(sinkage - rut_left_by(touch.deepest), 0.0) * 0.99)
        load, moment = load + touch.area * root, moment + touch.area * root * (overlap - sinkage)
    patch.give = total(moment) / (total(load) + TINY)
    patch.turn = max(patch.turn, LEAST_TURN)  # which says that its touches have been traced
