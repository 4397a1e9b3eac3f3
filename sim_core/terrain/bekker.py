"""Soil as Bekker and Wong describe it, with Janosi and Hanamoto's shear.

Each cell is elastic inside a limit that its history sets, and yields at that limit. The stresses are those expected
at the end of the step if no velocity changed; an impedance tells the solver how they would change if one did.
"""

import math
from typing import NamedTuple

from sim_core.constraints.surfaces import belt_motion
from sim_core.dynamics.forces import book, resist
from sim_core.dynamics.inertia import add_impedance
from sim_core.dynamics.kinematics import point_velocity
from sim_core.maths.kernel import inline
from sim_core.maths.linking import stage
from sim_core.maths.rotations import rotation_by
from sim_core.maths.spatial import (
    AT_REST,
    NO_IMPEDANCE,
    NO_INERTIA,
    at_point,
    force_at,
    impedance_along,
    impedance_of,
    point_inertia,
    power,
)
from sim_core.maths.vectors import ZERO, Vec3, clamp, compose, dot, norm, reject
from sim_core.model.ground import Ruts, Soil, Touch
from sim_core.model.model import NONE, Model
from sim_core.model.shapes import Solid
from sim_core.model.state import State
from sim_core.model.workspace import OK, Placement, Workspace
from sim_core.terrain.patch import breadth, plate_width, sample_patch
from sim_core.terrain.ruts import REBOUND, rut_left_by

SETTLING_DAMPING = 1.5  # of critical, so that a load set down stops at Bekker's depth and not beyond
SHEAR_RELAXATION = 0.01  # s; damps the elastic part of the shear, and leaves yielding as it is
SMALLEST_MARK = 1.5  # cells
REBOUND_SPEED = 0.05  # m/s, the fastest that soil pushes out a shape that leaves no mark
LEAST_GRAVITY = 0.1  # m/s^2, for sizing the damping


class Shear(NamedTuple):
    share: Vec3  # of the strength, along the slip
    stiffness: float  # 1/m, the share's rise with further slip


@inline
def bekker_pressure(soil: Soil, sinkage: float, width: float) -> float:
    """Pressure [Pa] under a plate of the given width [m] (Bekker 1969)."""
    return max(soil.kc / width + soil.kphi, 0.0) * sinkage**soil.n


@inline
def shear_strength(soil: Soil, pressure: float) -> float:
    """The greatest shear stress [Pa] (Mohr and Coulomb)."""
    return soil.cohesion + pressure * soil.friction


@inline
def _advance_shear(soil: Soil, ruts: Ruts, touch: Touch, slip: Vec3, timestep: float) -> Shear:
    """Add the last step's slip [m] to a touch's history, and look one step ahead.

    Slip j beyond the elastic limit raises that limit as 1 - exp(-j / K) (Janosi and Hanamoto 1961).
    """
    share, mobilised, earlier = ZERO, 0.0, ruts.cells[touch.cell].touch
    if earlier < ruts.touches.count and ruts.touches.items[earlier].cell == touch.cell:
        share, mobilised = (
            reject(ruts.touches.items[earlier].shear, touch.normal),
            ruts.touches.items[earlier].mobilised,
        )
    elastic = 1.0 / (REBOUND * soil.shear_modulus)
    share += slip * elastic
    size = norm(share)
    if size > mobilised:
        yielded = (size - mobilised) * REBOUND  # j / K
        mobilised = 1.0 - (1.0 - mobilised) / (1.0 + yielded * (1.0 + 0.5 * yielded))  # exp, to second order
        share *= mobilised / size
    touch.shear, touch.mobilised = share, mobilised
    elastic *= 1.0 + SHEAR_RELAXATION / timestep
    ahead = share + slip * elastic
    scale = min(1.0, mobilised / (norm(ahead) + 1e-300))
    return Shear(ahead * scale, elastic * scale)


@inline
def _look_ahead(solid: Solid, body: Placement, timestep: float, ahead: Solid) -> None:
    ahead.shape, ahead.low, ahead.high = solid.shape, solid.low, solid.high
    ahead.position = solid.position + point_velocity(body, solid.position) * timestep
    ahead.rotation = compose(rotation_by(body.velocity.angular * timestep), solid.rotation)


@stage
def press_soil(model: Model, state: State, shape: int, work: Workspace) -> int:
    """Add the soil's force on one shape, and its impedance, to the load on the shape's body."""
    solid, ruts, touches, first = work.solids[shape], state.ruts, work.touches, work.touches.count
    soil, timestep, body = model.ground.soil, model.timestep, work.kinematics.bodies[solid.shape.body]
    _look_ahead(solid, body, timestep, work.narrow.ahead)
    patch = sample_patch(model.ground, ruts, work.narrow.ahead, work.narrow, touches)
    if patch.status != OK or touches.count == first:
        return patch.status
    width, centre = plate_width(solid, touches, first, model.ground.cell), solid.position - body.reference
    force, coupling, normal_impedance, shear_impedance = AT_REST, AT_REST, NO_IMPEDANCE, NO_INERTIA
    carried = yield_stiffness = 0.0
    sprocket = solid.shape.belt
    belt_speed = 0.0 if sprocket == NONE else state.velocities[sprocket]
    if sprocket != NONE:
        add_impedance(work.loads[model.freedoms[sprocket].body], NO_IMPEDANCE)
    # A smaller shape would press a pit wider than itself, and fall into it.
    leaves_marks = breadth(solid) > SMALLEST_MARK * model.ground.cell
    for index in range(first, touches.count):
        touch = touches.items[index]
        normal, offset, steepness = touch.normal, centre + touch.point, 1.0 / touch.normal.z
        belt = ZERO if sprocket == NONE else belt_motion(solid.shape, work.kinematics, normal)
        velocity, touch.tree = at_point(body.velocity, offset) + belt * belt_speed, solid.shape.tree
        shear = _advance_shear(soil, ruts, touch, reject(velocity, normal) * timestep, timestep)
        # The history keeps only the depth that has been reached, since the soil may yet stop the shape short.
        ahead = touch.sinkage
        touch.sinkage = min(ahead, ahead + timestep * dot(velocity, normal) * steepness) if leaves_marks else 0.0
        deepest = max(touch.sinkage, ruts.cells[touch.cell].sinkage)
        rut = rut_left_by(deepest)
        compression = ahead - rut
        pressure = bekker_pressure(soil, max(ahead, deepest) * patch.up.z, width)
        area = touch.area * steepness
        strength = shear_strength(soil, pressure) * area
        if ahead < deepest:  # both fade as the soil unloads
            loading = compression / (deepest - rut)
            pressure, strength = pressure * loading, strength * loading
        if not leaves_marks:  # with no rut to fall short of, the soil would give back all the work of an impact
            outward = dot(velocity, normal)
            pressure *= clamp(1.0 - outward / REBOUND_SPEED, 0.0, 1.0)
            compression = min(compression, timestep * (REBOUND_SPEED - min(outward, 0.0)) * steepness)
        force += force_at(normal * (pressure * area) - shear.share * strength, offset)
        # A secant stiffness, down to where the pressure vanishes, can stop a light body but never throw it back.
        pressing, shearing = pressure * area * steepness / compression, strength * shear.stiffness
        normal_impedance += impedance_along(force_at(normal, offset), timestep**2 * (pressing - shearing))
        shear_impedance += point_inertia(timestep**2 * shearing, offset)  # alike in all directions
        if sprocket != NONE:
            driver, resistance = work.loads[model.freedoms[sprocket].body].extra, timestep**2 * shearing
            driver.belt_force -= strength * dot(shear.share, belt)
            driver.belt_impedance += resistance * dot(belt, belt)
            coupling += force_at(belt * resistance, offset)
        carried += pressure * touch.area
        yield_stiffness += soil.n * pressure * touch.area / max(ahead, deepest)
    # The damper resists a change in the volume displaced, so neither steady rolling nor toppling feels it.
    rising = force_at(patch.up, centre + patch.middle)
    speed = power(body.velocity, rising)
    damping = 2.0 * SETTLING_DAMPING * math.sqrt(yield_stiffness * carried / max(norm(model.gravity), LEAST_GRAVITY))
    if damping * speed > carried:  # soil cannot pull
        damping = carried / speed
    load = work.loads[solid.shape.body]
    force -= rising * (damping * speed)
    load.force += force
    book(model, work, work.soil_wrenches, solid.shape.mount, force, body.reference)
    impedance = normal_impedance + impedance_of(shear_impedance) + impedance_along(rising, timestep * damping)
    part = resist(model, work, solid.shape.mount, impedance)
    part.of_soil, part.sprocket, part.belt_coupling = True, sprocket, coupling
    if sprocket != NONE:
        work.loads[model.freedoms[sprocket].body].extra.belt_coupling += coupling
    return OK
