"""Soil in two layers: a crust that carries a load until that punches through, or a soft cover on firmer soil.

A load that is too much for the soil beneath shears a plug out of the crust, and pushes that down (Meyerhof and Hanna
1978). So the pressure is the crust's own, but at most the lower soil's plus the shear round the plug. That shear acts
on what the plug has not yet slid past, so the pressure peaks and then falls. A soft cover bears at least what the lower
soil does at the depth to which it has been reached.

Each touch is given a soil of its own that bears this pressure, so the laws of stress know nothing of layers.
"""

from sim_core.description.data import LEAST_MODULUS
from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage_of
from sim_core.maths.vectors import clamp
from sim_core.rigid.model.ground import RFT, Ground, Soil
from sim_core.rigid.model.model import NONE, Model
from sim_core.terrain.bekker import bearing_depth
from sim_core.terrain.data import Patch, SoilData, SoilStep
from sim_core.terrain.rft import FLAT_PLATE
from sim_core.terrain.ruts import LEAST_REBOUND, rut_left_by

SHEARED_DEPTH = 0.25  # of a footprint's width; it grips by the crust alone while more than this is left


@inline
def plate_pressure(ground: Ground, soil: Soil, depth: float, width: float) -> float:
    """Pa, under a level plate that is pushed straight down."""
    if ground.kind == RFT:
        return soil.resistance * FLAT_PLATE * depth
    return max(soil.kc / width + soil.kphi, LEAST_MODULUS * soil.kphi) * width**soil.width_exponent * depth**soil.n


@inline
def set_pressure(soil: Soil, pressure: float, depth: float) -> None:
    """Scale its laws to give this pressure [Pa] at this depth [m], whatever the width."""
    soil.kc, soil.kphi, soil.width_exponent = 0.0, pressure / depth**soil.n, 0.0
    soil.resistance = pressure / (FLAT_PLATE * depth)


@inline
def _mix_in(soil: Soil, top: Soil, share: float) -> None:
    soil.n += (top.n - soil.n) * share
    soil.cohesion += (top.cohesion - soil.cohesion) * share
    soil.friction += (top.friction - soil.friction) * share
    soil.shear_modulus += (top.shear_modulus - soil.shear_modulus) * share
    soil.density += (top.density - soil.density) * share
    soil.unit_weight += (top.unit_weight - soil.unit_weight) * share
    soil.passive += (top.passive - soil.passive) * share
    soil.repose += (top.repose - soil.repose) * share
    soil.granular += (top.granular - soil.granular) * share
    soil.tread_friction += (top.tread_friction - soil.tread_friction) * share
    soil.cotangent, soil.shear_rate = 1.0 / max(soil.friction, 1e-6), 1.0 / soil.shear_modulus


@stage_of("crust")
def layer_soils(model: Model, medium: SoilData, leader: Patch, width: float, edge: float) -> None:
    """Change the soils of a footprint's touches, which must be their own, to stand for both layers.

    `width` is Bekker's b [m], and `edge` the footprint's perimeter over its area [1/m].
    """
    ground, step, member = model.ground, medium.step, leader.leader
    while member != NONE:
        patch = step.patches[member]
        has_tyre, member = model.shapes[patch.shape].has_tyre, patch.next
        for index in range(patch.first, patch.end):
            touch, soil = step.touches.items[index], step.soils[index]
            if soil.thickness == 0.0:
                continue
            cell, top = medium.ruts.cells[touch.cell], ground.soils[soil.crust]
            sinkage = touch.deepest if has_tyre else max(touch.sinkage, touch.deepest)  # a tyre has yet to deflect
            unpressed = cell.height + rut_left_by(cell.deepest)
            whole = clamp(soil.thickness + min(cell.lowest, unpressed - sinkage), 0.0, soil.thickness)
            cover = max(soil.thickness + unpressed, 0.0)
            depth = max(bearing_depth(sinkage * patch.up.z, touch.softened), LEAST_REBOUND)
            shear = (top.cohesion + 0.5 * top.unit_weight * whole * top.passive * top.friction) * whole * patch.up.z
            least = plate_pressure(ground, soil, depth * max(1.0 - cover / max(sinkage, LEAST_REBOUND), 0.0), width)
            most = plate_pressure(ground, soil, depth, width) + shear * edge
            pressure = clamp(plate_pressure(ground, top, depth, width), least, most)
            _mix_in(soil, top, min(whole / min(soil.thickness, SHEARED_DEPTH * width), 1.0))
            set_pressure(soil, pressure, depth)


@stage_of("crust")
def _mix_cut(ground: Ground, step: SoilStep, number: int, top: float, bottom: float) -> None:
    step.cut[0] = ground.soils[number]
    soil, crust = step.cut[0], ground.soils[ground.soils[number].crust]
    share = clamp((soil.thickness - top) / max(bottom - top, LEAST_REBOUND), 0.0, 1.0)
    soil.resistance += (crust.resistance - soil.resistance) * share
    _mix_in(soil, crust, share)


@inline
def soil_in_cut(ground: Ground, step: SoilStep, number: int, top: float, bottom: float) -> Soil:
    """The mean of a soil's layers between two depths [m] below the undisturbed surface."""
    if ground.soils[number].thickness == 0.0:
        return ground.soils[number]
    _mix_cut(ground, step, number, max(top, 0.0), bottom)
    return step.cut[0]
