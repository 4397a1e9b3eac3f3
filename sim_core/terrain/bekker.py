"""The stresses of Bekker's and Reece's soil, with Janosi and Hanamoto's shear, and softening as it slides.

Each cell is elastic inside a limit that its history sets, and yields at that limit. The stresses are those expected
at the end of the step if no velocity changed; an impedance tells the solver how they would change if one did.
"""

import math

from sim_core.description.data import LEAST_MODULUS
from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage
from sim_core.jit.structs import Table
from sim_core.maths.lanes import WIDTH, any_lane, doubles_of, exp2, log2, singles, singles_of, total, where
from sim_core.maths.spatial import (
    AT_REST,
    NO_IMPEDANCE,
    NO_INERTIA,
    Impedance,
    Spatial,
    at_point,
    force_at,
    impedance_along,
    impedance_of,
    moved_force,
    moved_impedance,
    point_inertia,
)
from sim_core.maths.vectors import ZERO, Mat3, Vec3, dot, norm, reject, square
from sim_core.rigid.constraints.contacts import belt_motion
from sim_core.rigid.model.ground import Soil
from sim_core.rigid.model.model import NONE, Model
from sim_core.rigid.model.workspace import Workspace
from sim_core.terrain.data import Patch, Touch
from sim_core.terrain.rollers import gripped
from sim_core.terrain.ruts import LEAST_REBOUND, REBOUND, rut_left_by

LEAST_BEARING = 0.02  # of its sinkage, however the soil has been softened
PLOUGHING_SINE = 1.0 / 3.0  # of the least lean into its motion at which a face ploughs in full
SHEAR_RELAXATION = 0.01  # s; damps the elastic part of the shear, and leaves yielding as it is
NORMAL_RELAXATION = 0.02  # s; likewise for the pressure, so that a free wheel stops rocking in its rut
MOST_LAG = 0.1  # of the pressure, that this damping can take or add; fast rolling then hardly feels it
REBOUND_SPEED = 0.05  # m/s, the fastest that soil pushes out a shape that leaves no mark
LEAST_RAM = 0.01  # m/s, the approach below which the soil's inertia fades
LEAST_BOW = 0.02  # a smaller bow wave is left out, so that rolling costs less
LEAST_CUT = 2e-4  # m
MOST_APPROACH = 2.0  # times what the present velocity gives, for the last step had another
TINY = 1e-18


@inline
def yield_pressure(soil: Soil, sinkage: float, per_width: float, log_width: float) -> float:
    """Pressure [Pa] under a plate, by the law of Bekker (1969) or of Reece (1965).

    It rises in a straight line over the first tenth of a millimetre, where the laws can be infinitely stiff.
    """
    modulus = max(soil.kc * per_width + soil.kphi, LEAST_MODULUS * soil.kphi)
    modulus = modulus * min(sinkage * (1.0 / LEAST_REBOUND), 1.0)
    return modulus * exp2(soil.n * log2(max(sinkage, LEAST_REBOUND)) + soil.width_exponent * log_width)


@inline
def surface_friction(soil: Soil, patch: Patch) -> float:
    """A bare surface slips at its own friction if that is lower than the soil's. Grousers shear soil against soil."""
    inner = min(soil.friction, patch.most_friction)
    bare = min(inner, patch.friction)
    return bare + (inner - bare) * patch.bite


@inline
def _shear_strength(soil: Soil, patch: Patch, pressure: float, confinement: float) -> float:
    """The greatest shear stress [Pa] (Mohr and Coulomb), where the soil beside the shape adds to the pressure."""
    friction, adhesion = surface_friction(soil, patch), min(patch.friction * soil.cotangent, 1.0)
    cohesion = soil.cohesion * (adhesion + (1.0 - adhesion) * patch.bite)
    strength = (cohesion + confinement * friction) * patch.standing + pressure * (friction + patch.thrust)
    return min(strength, pressure * patch.most_grip)


@inline
def bearing_depth(depth: float, softened: float) -> float:
    """The depth [m] that the pressure law is given."""
    return depth * (1.0 - softened)


@inline
def intact_share(patch: Patch, sinkage: float) -> float:
    """The share of a cell's vertical sinkage that bears, having been neither dug away nor shaken loose."""
    return max(1.0 - (patch.trench * patch.sunk / patch.up.z) / (sinkage + TINY), 0.0) * patch.unshaken


@inline
def _yield_in_shear(shear: Vec3, mobilised: float) -> tuple[Vec3, float, float]:
    """Bring an elastic shear back to its limit. Returns it, the new limit, and the slip that this took, over K.

    Slip j beyond the elastic limit raises that limit as 1 - exp(-j / K) (Janosi and Hanamoto 1961).
    """
    size = norm(shear) + TINY
    yielded = max(size - mobilised, 0.0) * REBOUND
    growth = yielded * (1.0 + yielded * (0.5 + yielded * (1.0 / 6.0)))  # exp(j / K) - 1, to third order
    ratio = (mobilised + growth) / ((1.0 + growth) * size)
    return shear * min(ratio, 1.0), ratio * size, yielded


@inline
def enter_cell(touch: Touch, bend: float, leaves_marks: bool, approach: float) -> tuple[float, float]:
    """Trace a new touch back through the step, in which the surface came nearer by `approach` [m] along its normal.

    Returns the share of the step that it has lasted, and how surely the cell was cut from the side: it is deeper in
    than the approach explains, and has failed. A heap that is so entered is swept off, not pressed.
    """
    entry = touch.entry
    depth = entry * touch.normal.z
    unexplained = depth - MOST_APPROACH * max(approach + bend, 0.0)
    cut = min(max(unexplained * (1.0 / LEAST_CUT) - 1.0, 0.0), 1.0)
    # A share t of the step ago, it was less deep by approach t + bend t^2.
    closing = approach + math.sqrt(approach * approach + 4.0 * bend * depth)
    lasted = 1.0 - max(closing - 2.0 * depth, 0.0) / (closing + TINY) * min(depth * (1.0 / TINY), 1.0)
    swept = min(touch.swept, (1.0 - 1e-6) * entry) * cut * (1.0 if leaves_marks else 0.0)
    touch.entry, touch.swept, touch.sinkage = entry * cut, swept, touch.sinkage - swept
    return lasted, cut


@inline
def depth_passed(normal: Vec3, bend: float, approach: float) -> float:
    """How much deeper [m] than at the end of the step a cell is sure to have been pressed, which may be negative.

    A surface that approaches may yet be stopped short. A round one that recedes may have been deepest within the step.
    """
    ago = min(max(approach * (-0.5 / bend if bend > TINY else 0.0), 0.0), 1.0)  # in steps
    return -(max(approach, 0.0) + ago * (approach + ago * bend)) * (1.0 / normal.z)


@inline
def _softening(patch: Patch, ploughing: float, mobilised: float, velocity: Vec3, normal: Vec3, sinkage: float) -> float:
    """The share of its sinkage that would bear nothing if this motion went on.

    Soil that is sheared bears less, as under a footing with an inclined load, unless the surface is also moving down
    into it. Ahead of a face that ploughs, it is lifted aside and not pressed. A point wedges loose grains apart.
    """
    descent = min(dot(velocity, patch.up), 0.0)
    steep = descent * descent / (square(velocity) + TINY)
    level = (1.0 - steep) * (1.0 - steep)
    sliding = mobilised * level * level
    lean = min(max(dot(normal, patch.bow) * (-1.0 / PLOUGHING_SINE), patch.undercut), norm(patch.bow))
    bears = intact_share(patch, sinkage) * (1.0 - sliding * patch.softening) * (1.0 - sliding * lean * ploughing)
    if patch.wedging > 0.0:
        bears *= 1.0 - steep * norm(reject(normal, patch.up)) * patch.wedging
    return 1.0 - max(bears, LEAST_BEARING)


@stage
def advance_history(model: Model, work: Workspace, items: Table[Touch], soils: Table[Soil], patch: Patch) -> None:
    """Add the last step's motion to each touch, and find the area of those that it has left pressed."""
    shape, timestep = model.shapes[patch.shape], model.timestep
    motion = Spatial(patch.velocity.angular, at_point(patch.velocity, patch.centre))
    has_belt, leaves_marks, bend = shape.belt != NONE, patch.leaves_marks, patch.bend
    ploughing, traced = model.ground.fitted.ploughing, patch.turn > 0.0
    pressed = doubles_of(items, patch.first).area * 0.0
    for index in range(patch.first, patch.end, WIDTH):
        touch = doubles_of(items, index)
        soil, normal, velocity = doubles_of(soils, touch.soil), touch.normal, at_point(motion, touch.point)
        shear, mobilised, softened = touch.shear, touch.mobilised, touch.softened
        approach = touch.approach if traced else dot(velocity, normal) * -timestep
        if has_belt:
            velocity += belt_motion(shape, work.kinematics, normal) * patch.belt_speed
        slip = velocity * timestep
        if patch.freedom > 0.0:
            slip = gripped(slip, reject(patch.free_way, normal), patch.freedom)
        if any_lane(touch.entry > 0.0):
            lasted, cut = enter_cell(touch, bend, leaves_marks, approach)
            slip *= lasted
            if not has_belt:
                mobilised, softened = max(mobilised, cut), max(softened, patch.softening * cut)
        sinkage, deepest = touch.sinkage, touch.deepest
        shear_rate = soil.shear_rate * patch.stiffening
        shear = reject(shear + slip * (shear_rate * (1.0 / REBOUND)), normal)
        shear, mobilised, yielded = _yield_in_shear(shear, mobilised)
        slid = yielded / shear_rate
        path = slid + max(sinkage - deepest, 0.0)
        # It changes only along the path by which the soil yields, so nothing creeps.
        shortfall = _softening(patch, ploughing, mobilised, velocity, normal, sinkage) - softened
        softened += shortfall * path / (path + REBOUND * sinkage + TINY)
        if leaves_marks:
            deepest = max(deepest, sinkage + (touch.passed if traced else depth_passed(normal, bend, approach)))
        pressed += where(sinkage > rut_left_by(deepest), touch.area, 0.0)
        touch.slid = slid
        touch.shear, touch.mobilised, touch.softened, touch.deepest = shear, mobilised, softened, deepest
    patch.pressed_area = total(pressed)


@inline
def _mirrored(m: Mat3) -> Mat3:
    return Mat3(m.x, Vec3(m.x.y, m.y.y, m.y.z), Vec3(m.x.z, m.y.z, m.z.z))


@inline
def symmetric(impedance: Impedance) -> Impedance:
    """From its lower half, so that the compiler drops the sums for the other."""
    angular, mixed, linear = impedance
    return Impedance(_mirrored(angular), mixed, _mirrored(linear))


@stage
def bekker_stresses(model: Model, work: Workspace, items: Table[Touch], soils: Table[Soil], patch: Patch) -> None:
    """Sum the stresses over a patch's touches, about the shape's centre so that single precision is enough."""
    shape, timestep = model.shapes[patch.shape], model.timestep
    per_width, log_width = 1.0 / patch.width, log2(singles(patch.width))
    motion = singles(Spatial(patch.velocity.angular, at_point(patch.velocity, patch.centre)))
    force, coupling = singles(AT_REST), singles(AT_REST)
    normal_impedance, shear_impedance = singles(NO_IMPEDANCE), singles(NO_INERTIA)
    fitted, up, bow, dragged = model.ground.fitted, singles(patch.up), singles(patch.bow), norm(patch.bow)
    confining, bulldozing = patch.confinement, fitted.bow * patch.spread / (dragged + 1e-9)
    lift = fitted.bow_lift * dragged
    carried = yield_stiffness = belt_force = belt_impedance = singles(0.0)
    for index in range(patch.first, patch.end, WIDTH):
        touch = singles_of(items, index)
        soil, normal, point = singles_of(soils, touch.soil), touch.normal, touch.point
        velocity, belt, steepness = at_point(motion, point), singles(ZERO), 1.0 / normal.z
        if shape.belt != NONE:
            belt = belt_motion(shape, work.kinematics, normal)
            velocity += belt * patch.belt_speed
        outward, area = dot(velocity, normal), touch.area * steepness
        rut, sinkage = rut_left_by(touch.deepest), max(touch.sinkage, touch.deepest)
        bearing = bearing_depth(sinkage * patch.up.z, touch.softened)
        pressure = yield_pressure(soil, bearing, per_width, log_width)
        compliance = 1.0 / max(sinkage - rut, TINY)
        in_series = 1.0 / (max(sinkage - rut, TINY) + patch.give) if patch.give > 0.0 else compliance  # with a tyre
        lag = outward * steepness * in_series * NORMAL_RELAXATION
        viscous = 1.0 / (1.0 + max(lag, -lag) * (1.0 / MOST_LAG))
        loading = min(max((touch.sinkage - rut) * compliance - lag * viscous, 0.0), 1.0)  # both stresses fade with it
        # The soil that a face meets is thrown along the normal, and along the face too if that is dragged.
        sliding, approach = velocity - normal * outward, max(-outward, 0.0)
        mass_flow = soil.density * (approach + norm(sliding) * dragged) * min(approach * (1.0 / LEAST_RAM), 1.0)
        ram, passive = mass_flow * approach, soil.passive * soil.unit_weight * touch.sinkage * patch.up.z
        strength = _shear_strength(soil, patch, pressure * (1.0 + patch.damper_share) + ram, passive * confining)
        strength *= loading * area
        # A secant stiffness, down to where the pressure vanishes, can stop a light body but never throw it back.
        per_bearing = 1.0 / (bearing + (patch.give + TINY))
        pressing = pressure * max(in_series * (1.0 + viscous * (NORMAL_RELAXATION / timestep)), per_bearing)
        pressure *= loading
        if not patch.leaves_marks:  # with no rut to fall short of, the soil would give back all the work of an impact
            pressure *= min(max(1.0 - outward * (1.0 / REBOUND_SPEED), 0.0), 1.0)
            pressing = pressure * max(compliance, normal.z / (timestep * (REBOUND_SPEED - min(outward, 0.0))))
        elastic = soil.shear_rate * patch.stiffening * ((1.0 + SHEAR_RELAXATION / timestep) / REBOUND)
        slip, free = sliding * (timestep * elastic), normal
        if patch.freedom > 0.0:
            free = reject(patch.free_way, normal)
            slip = gripped(slip, free, patch.freedom)
        share = touch.shear + slip
        strength *= min(touch.mobilised / (norm(share) + TINY), 1.0)
        pressing = (pressing * steepness * timestep + mass_flow * loading) * area * timestep
        shearing, stress = timestep**2 * strength * elastic, normal * (pressure + ram * loading)
        if dragged > LEAST_BOW:  # the soil ahead slides off a face that meets it at a slant
            facing = reject(normal, up)
            ahead = max(-dot(facing, bow), 0.0)
            heading = facing * (ahead / (square(facing) + 1e-9))
            stress += (heading + up * (normal.z * lift)) * (ahead * passive * loading * bulldozing)
        if patch.freedom > 0.0:
            share = gripped(share, free, patch.freedom)
            normal_impedance += impedance_along(
                force_at(free, point), shearing * (patch.freedom * (patch.freedom - 2.0))
            )
        force += force_at(stress * area - share * strength, point)
        normal_impedance += impedance_along(force_at(normal, point), pressing - shearing)
        shear_impedance += point_inertia(shearing, point)  # alike in all directions
        if shape.belt != NONE:
            belt_force -= strength * dot(share, belt)
            belt_impedance += shearing * square(belt)
            coupling += force_at(belt * shearing, point)
        carried += pressure * touch.area
        yield_stiffness += where(bearing > LEAST_REBOUND, soil.n, 1.0) * pressure * touch.area * per_bearing
    patch.force, patch.carried = patch.force + moved_force(total(force), patch.centre), total(carried)
    patch.impedance += moved_impedance(symmetric(total(normal_impedance + impedance_of(shear_impedance))), patch.centre)
    patch.yield_stiffness = total(yield_stiffness)
    if shape.belt != NONE:
        patch.belt_force, patch.belt_impedance = total(belt_force), total(belt_impedance)
        patch.belt_coupling = moved_force(total(coupling), patch.centre)
