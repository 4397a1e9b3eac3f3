"""The one way in which a model changes once it is assembled. It is far quicker than building another."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from sim_core.assembly.ground import build_soils
from sim_core.assembly.shapes import build_material
from sim_core.assembly.world import Assembly
from sim_core.description import data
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
FRICTIONS = "friction", "kinetic_friction", "cross_friction", "rolling_friction", "spinning_friction"


def _scaled_soil(soil: data.Soil, scales: Scales) -> data.Soil:
    return replace(
        soil,
        kc=scales.soil_stiffness * soil.kc,
        kphi=scales.soil_stiffness * soil.kphi,
        friction_angle=math.atan(scales.soil_friction * math.tan(soil.friction_angle)),
        cohesion=scales.soil_cohesion * soil.cohesion,
        shear_modulus=scales.soil_shear_modulus * soil.shear_modulus,
    )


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
        repose = math.atan(scales.soil_friction * math.tan(soil.repose_angle))
        return replace(_scaled_soil(soil, scales), repose_angle=repose)

    faster = math.sqrt(scales.soil_stiffness * max(scales.gravity, 1.0))
    soils, timestep = tuple(soil.changed_by(scaled) for soil in bed.soils), bed.timestep and bed.timestep / faster
    return replace(bed, soils=soils, wave_speed=faster * bed.wave_speed, timestep=timestep)


def _values_of(structs: Iterable[Any], names: Sequence[str]) -> list[tuple[Any, str, float]]:
    return [(each, name, getattr(each, name)) for each in structs for name in names]


class Tuning:
    """Nothing may be stepping the model meanwhile."""

    def __init__(self, parts: Assembly) -> None:
        self._parts, self.scales, self.is_scaled = parts, NOMINAL, False
        self.is_changed = False  # in any way
        self.derived: dict[object, Any] = {}  # for what follows from the masses and gravity; emptied as they change

    def set_gravity(self, gravity: Sequence[float]) -> None:
        model, self.derived, self.is_changed = self._parts.model, {}, True
        model.gravity = Vec3(*gravity)
        model.weight = sum(model.bodies.array["mass"].tolist()) * math.hypot(*gravity)
        for tree in range(len(model.trees)):
            start_afresh(model, self._parts.state, tree)

    def set_soils(self, soils: Iterable[data.Soil]) -> None:
        """One for each that the terrain has."""
        model, self.is_changed = self._parts.model, True
        model.ground.soils.array[:] = build_soils(soils, math.hypot(*model.gravity)).array

    def scale(self, scales: Scales, longest_delay: float) -> None:
        """From the description, whatever was scaled before, but for particles. Its delays must include the longest."""
        parts, (bodies, joints, passives, delay_lines, frictions, firmnesses) = self._parts, self._nominal
        model, world = parts.model, parts.world
        mounts = [mount for index in parts.robots.values() for mount in index.links.values()]
        of_robots = np.unique(model.mounts.array["body"][mounts])
        for name in ("mass", "inertia"):
            model.bodies.array[name][of_robots] = scales.mass * bodies[name][of_robots]
        self.set_gravity([scales.gravity * part for part in world.gravity])
        model.joints.array["friction"] = scales.joint_friction * joints["friction"]
        model.passives.array["damping"] = scales.damping * passives["damping"]
        spare = round(longest_delay / world.timestep) - round(scales.delay / world.timestep)
        model.delay_lines.array["delay"] = delay_lines["delay"] - spare
        for material, name, friction in frictions:
            setattr(material, name, scales.friction * friction)
        for tyre, name, firmness in firmnesses:
            setattr(tyre, name, scales.mass * firmness)
        if (terrain := world.terrain) is not None:
            nominal = build_material(terrain.material)  # the ground itself outlives a model, and may have been scaled
            for name in FRICTIONS:
                setattr(model.ground.material, name, scales.friction * getattr(nominal, name))
            if terrain.soil is not None:
                scaled = partial(_scaled_soil, scales=scales)
                self.set_soils(soil.changed_by(scaled) for soil in (terrain.soil, *terrain.other_soils))
                model.ground.soils.array["resistance"] *= scales.soil_stiffness
        self.scales, self.is_scaled = scales, True

    @cached_property
    def _nominal(self) -> tuple[Any, ...]:
        model, materials = self._parts.model, {id(each.material): each.material for each in self._parts.builder.shapes}
        tables = (table.array.copy() for table in (model.bodies, model.joints, model.passives, model.delay_lines))
        tyres = [each.tyre for each in self._parts.builder.shapes if each.has_tyre and each.tyre.follows_load]
        return *tables, _values_of(materials.values(), FRICTIONS), _values_of(tyres, ("modulus", "foundation"))
