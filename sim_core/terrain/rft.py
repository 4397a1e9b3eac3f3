"""The stresses of resistive force theory in three dimensions (Agarwal, Goldman and Kamrin 2023).

The theory gives the stress on a moving surface from its depth, its tilt and its direction of motion. A surface at rest
has no direction, so each touch keeps a short elastic displacement that trails its motion, and that stands in for it.
"""

from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage_of
from sim_core.jit.structs import Table
from sim_core.maths.spatial import (
    AT_REST,
    NO_IMPEDANCE,
    NO_INERTIA,
    at_point,
    force_at,
    impedance_along,
    impedance_of,
    point_inertia,
)
from sim_core.maths.vectors import ZERO, Vec3, dot, norm, reject, square
from sim_core.rigid.constraints.contacts import belt_motion
from sim_core.rigid.model.ground import Soil
from sim_core.rigid.model.model import NONE, Model
from sim_core.rigid.model.workspace import Workspace
from sim_core.terrain.bekker import (
    LEAST_BEARING,
    REBOUND_SPEED,
    SHEAR_RELAXATION,
    TINY,
    depth_passed,
    enter_cell,
    intact_share,
    surface_friction,
    symmetric,
)
from sim_core.terrain.data import Patch, Touch
from sim_core.terrain.rollers import gripped
from sim_core.terrain.ruts import LEAST_REBOUND, REBOUND, rut_left_by

ROLLING_GRIP = 1.3  # of a wheel's friction, for the cohesion and confinement that the theory lacks; fitted to wheels
FIRST_GRIP = 0.1  # of its friction, that a rolling surface has before it slips
FLAT_PLATE = 0.87504  # the fit's stress on a level plate that moves straight down


@inline
def _fitted_functions(x1: float, x2: float, x3: float) -> Vec3:
    """The authors' f1, f2 and f3."""
    return (
        Vec3(0.00212, -0.06796, -0.02634)
        + Vec3(-0.0232, -0.10941, -0.03436) * (x1)
        + Vec3(-0.2089, 0.04725, 0.45256) * (x2)
        + Vec3(-0.43083, -0.06914, 0.00835) * (x3)
        + Vec3(-0.00259, -0.05835, 0.02553) * (x1 * x1)
        + Vec3(0.48872, -0.6588, -1.3129) * (x2 * x2)
        + Vec3(-0.00415, -0.11985, -0.05532) * (x3 * x3)
        + Vec3(0.07204, -0.25739, 0.0679) * (x1 * x2)
        + Vec3(-0.0275, -0.26834, -0.16404) * (x2 * x3)
        + Vec3(-0.08772, 0.02692, 0.02287) * (x3 * x1)
        + Vec3(0.01992, -0.00736, 0.02927) * (x1**3)
        + Vec3(-0.45961, 0.63758, 0.95406) * (x2**3)
        + Vec3(0.40799, 0.08997, -0.00131) * (x3**3)
        + Vec3(-0.10107, 0.21069, -0.11028) * (x1 * x2 * x2)
        + Vec3(-0.06576, 0.04748, 0.01487) * (x2 * x1 * x1)
        + Vec3(0.05664, 0.20406, -0.0273) * (x2 * x3 * x3)
        + Vec3(-0.09269, 0.18589, 0.10911) * (x3 * x2 * x2)
        + Vec3(0.01892, 0.04934, -0.04097) * (x3 * x1 * x1)
        + Vec3(0.01033, 0.13527, 0.07881) * (x1 * x3 * x3)
        + Vec3(0.1512, -0.33207, -0.27519) * (x1 * x2 * x3)
    )


@stage_of("rft")
def resistive_stress(inward: Vec3, motion: Vec3, up: Vec3, friction: float) -> Vec3:
    """The stress on a surface over its depth and the soil's resistance. All three vectors are of unit length."""
    f = _fitted_functions(-dot(up, motion), dot(up, inward), -dot(inward, motion))
    stress = motion * f.y - inward * f.x - up * f.z
    pressure, shear = max(dot(stress, inward), 0.0), reject(stress, inward)
    return inward * pressure + shear * min(friction * pressure / (norm(shear) + TINY), 1.0)


@inline
def _within_reach(displacement: Vec3, inward: Vec3) -> Vec3:
    """No longer than one, and not away from the soil, which cannot pull."""
    displacement -= inward * max(dot(displacement, inward), 0.0)
    return displacement * (1.0 / max(norm(displacement), 1.0))


@stage_of("rft")
def rft_stresses(model: Model, work: Workspace, items: Table[Touch], soils: Table[Soil], patch: Patch) -> None:
    """Sum the stresses over a patch's touches."""
    shape, timestep, bend, leaves_marks = model.shapes[patch.shape], model.timestep, patch.bend, patch.leaves_marks
    force, impedance, pressing = AT_REST, NO_INERTIA, NO_IMPEDANCE
    borne, yield_stiffness, traced = 0.0, 0.0, patch.turn > 0.0
    for index in range(patch.first, patch.end):
        touch = items[index]
        soil, normal, offset = soils[touch.soil], touch.normal, patch.centre + touch.point
        belt = ZERO if shape.belt == NONE else belt_motion(shape, work.kinematics, normal)
        velocity = at_point(patch.velocity, offset) + belt * patch.belt_speed
        free = reject(patch.free_way, normal)
        velocity = gripped(velocity, free, patch.freedom)
        outward, area, lasted = dot(velocity, normal), touch.area / normal.z, 1.0
        approach = touch.approach if traced else -timestep * outward
        if touch.entry > 0.0:
            touch.shear, lasted = -normal, enter_cell(touch, bend, leaves_marks, approach)[0]
        ahead = touch.sinkage
        deepened = max(ahead - touch.deepest, 0.0)
        if leaves_marks:
            touch.deepest = max(
                touch.deepest, ahead + (touch.passed if traced else depth_passed(normal, bend, approach))
            )
        rut, sinkage = rut_left_by(touch.deepest), max(ahead, touch.deepest)
        elastic = 1.0 / max(REBOUND * sinkage, LEAST_REBOUND)
        trailing = touch.shear + velocity * (lasted * timestep * elastic)
        touch.shear = _within_reach(trailing, normal)
        touch.slid = norm(reject(trailing - touch.shear, normal)) / elastic
        path, grown = touch.slid + deepened, touch.slid * soil.shear_rate * patch.stiffening
        touch.softened += (1.0 - intact_share(patch, sinkage) - touch.softened) * path / (path + 1.0 / elastic)
        touch.mobilised = (max(touch.mobilised, FIRST_GRIP) + grown) / (1.0 + grown)
        elastic *= 1.0 + SHEAR_RELAXATION / timestep
        trailing = touch.shear + velocity * (timestep * elastic)
        displacement = _within_reach(trailing, normal)
        size = norm(displacement)
        if size < 1e-9 or ahead <= rut:
            continue
        friction = surface_friction(soil, patch)
        if patch.rolls:
            friction = (min(friction * ROLLING_GRIP, soil.friction) + patch.thrust * ROLLING_GRIP) * touch.mobilised
        stress = resistive_stress(normal, displacement * (1.0 / size), patch.up, friction)
        pressure = dot(stress, normal)
        # Between grousers, soil slides on soil.
        between = normal * pressure - reject(displacement, normal) * (friction * pressure / size)
        stress = gripped(stress + (between - stress) * patch.bite, free, patch.freedom)
        bearing = sinkage * patch.up.z * max(1.0 - touch.softened, LEAST_BEARING)
        scale = soil.resistance * bearing * area * (ahead - rut) / max(sinkage - rut, TINY)
        if not leaves_marks:
            scale *= min(max(1.0 - outward / REBOUND_SPEED, 0.0), 1.0)
        force += force_at(stress * (scale * size), offset)
        # The stress turns with a motion in any direction, but grows only with one along the normal.
        strength, depth = (
            timestep**2 * norm(stress) * scale,
            max(min(ahead - rut, bearing) + patch.give, TINY) * normal.z,
        )
        resistance = strength * elastic / max(norm(trailing), 1.0)
        impedance += point_inertia(resistance, offset)
        pressing += impedance_along(force_at(normal, offset), strength * size / depth)
        if patch.freedom > 0.0:
            pressing += impedance_along(force_at(free, offset), resistance * patch.freedom * (patch.freedom - 2.0))
        if shape.belt != NONE:
            patch.belt_force += dot(stress, belt) * scale * size
            patch.belt_impedance += resistance * square(belt)
            patch.belt_coupling += force_at(belt * resistance, offset)
        carried = pressure * scale * size * normal.z
        borne, yield_stiffness = borne + carried, yield_stiffness + carried / max(bearing + patch.give, TINY)
    patch.force, patch.carried, patch.yield_stiffness = patch.force + force, borne, yield_stiffness
    patch.impedance += symmetric(impedance_of(impedance) + pressing)
