"""Changes to a model that is assembled, which are far quicker than building another. `scaling` has the rest."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any

from sim_core.assembly.ground import build_soils
from sim_core.assembly.world import Assembly
from sim_core.description import data
from sim_core.jit.kernel import kernel
from sim_core.maths.vectors import Vec3
from sim_core.rigid.integration.conservation import start_afresh


@dataclass(frozen=True)
class Scales:
    """Factors on what the description has, but for the delay."""

    mass: float = 1.0  # and inertia, of every robot's links; and the pressure of tyres that were given none
    friction: float = 1.0  # of every surface, and of grains
    joint_friction: float = 1.0
    damping: float = 1.0
    motor_strength: float = 1.0  # as a `weak_motor` fault has it
    gravity: float = 1.0
    soil_stiffness: float = 1.0  # kc and kphi, the resistance of `rft`, or the Young's modulus of particles
    soil_friction: float = 1.0  # the tangent of the friction angle, or grains' frictions
    soil_cohesion: float = 1.0
    soil_shear_modulus: float = 1.0
    delay: float = 0.0  # s, added to that of every command


NOMINAL = Scales()
SCALE_LIMITS = dict.fromkeys(vars(NOMINAL), (0.0, 100.0)) | {
    "mass": (0.01, 100.0),
    "soil_stiffness": (0.001, 1000.0),
    "soil_friction": (0.01, 10.0),
    "soil_shear_modulus": (0.01, 100.0),
    "delay": (0.0, data.LONGEST_DELAY),
}
FRICTIONS = "friction", "kinetic_friction", "cross_friction", "rolling_friction", "spinning_friction"


@kernel
def scale_soil(soil: Any, scales: Any) -> None:
    soil.kc, soil.kphi = scales.soil_stiffness * soil.kc, scales.soil_stiffness * soil.kphi
    soil.friction_angle = math.atan(scales.soil_friction * math.tan(soil.friction_angle))
    soil.cohesion *= scales.soil_cohesion
    soil.shear_modulus *= scales.soil_shear_modulus


def scaled_grains(grains: data.Grains, scales: Scales) -> data.Grains:
    """They keep the bed as it was poured, unless another stiffness would set it moving."""
    stiffness, friction = scales.soil_stiffness, scales.friction * scales.soil_friction
    return replace(
        grains,
        youngs_modulus=stiffness * grains.youngs_modulus,
        timestep=grains.timestep and grains.timestep / math.sqrt(stiffness),
        friction=friction * grains.friction,
        rolling_friction=friction * grains.rolling_friction,
        wall_friction=grains.wall_friction and scales.friction * grains.wall_friction,
        cohesion=scales.soil_cohesion * grains.cohesion,
        poured_with=(grains.friction, grains.rolling_friction, grains.cohesion),
    )


def scaled_continuum(bed: data.Continuum, scales: Scales) -> data.Continuum:
    """Its angle of repose follows its friction, so that it dilates as it did. More weight does not squash it more."""

    def scaled(soil: data.Soil) -> data.Soil:
        scale_soil(keys := SimpleNamespace(**vars(soil)), scales)
        keys.repose_angle = math.atan(scales.soil_friction * math.tan(soil.repose_angle))
        return data.Soil(**vars(keys))

    faster = math.sqrt(scales.soil_stiffness * max(scales.gravity, 1.0))
    soils, timestep = tuple(soil.changed_by(scaled) for soil in bed.soils), bed.timestep and bed.timestep / faster
    return replace(bed, soils=soils, wave_speed=faster * bed.wave_speed, timestep=timestep)


class Tuning:
    """Nothing may be stepping the model meanwhile."""

    def __init__(self, parts: Assembly) -> None:
        self._parts, self.scales, self.is_scaled = parts, NOMINAL, False
        self.is_changed = False  # in any way

    def set_gravity(self, gravity: Sequence[float]) -> None:
        model, self.is_changed = self._parts.model, True
        model.gravity = Vec3(*gravity)
        model.weight = sum(model.bodies.array["mass"].tolist()) * math.hypot(*gravity)
        for tree in range(len(model.trees)):
            start_afresh(model, self._parts.state, tree)

    def set_soils(self, soils: Iterable[data.Soil]) -> None:
        """One for each that the terrain has."""
        model, self.is_changed = self._parts.model, True
        model.ground.soils.array[:] = build_soils(soils, math.hypot(*model.gravity)).array

    def note_scales(self, scales: Scales) -> None:
        """After `scaling.scale_model` has been given them."""
        self.scales, self.is_scaled, self.is_changed = scales, True, True
