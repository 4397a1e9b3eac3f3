"""The force of heightfield soil on a body: where its shapes touch, the stresses there, and the push on their walls."""

import math

from sim_core.errors import LARGEST_VALUE
from sim_core.jit.kernel import inline, kernel
from sim_core.jit.stages import stage, stage_of
from sim_core.jit.structs import Table
from sim_core.maths.lanes import WIDTH
from sim_core.maths.rotations import rotation_by
from sim_core.maths.spatial import AT_REST, NO_IMPEDANCE
from sim_core.maths.vectors import ZERO, Vec3, compose, dot, norm, reject, square
from sim_core.rigid.collision.ground import is_near_ground
from sim_core.rigid.collision.relief import HalfSpace, envelope, surface_at, upward
from sim_core.rigid.collision.solids import support
from sim_core.rigid.dynamics.kinematics import point_velocity
from sim_core.rigid.media import press, press_belt
from sim_core.rigid.model.elements import runs
from sim_core.rigid.model.ground import RFT, Ground
from sim_core.rigid.model.model import NONE, Model
from sim_core.rigid.model.shapes import CAPSULE, CYLINDER, SPHERE, Solid
from sim_core.rigid.model.state import State
from sim_core.rigid.model.workspace import ELEMENT_FAILED, OK, Placement, Workspace
from sim_core.terrain.bekker import TINY, advance_history, bearing_depth, bekker_stresses
from sim_core.terrain.columns import FLOOR_COSINE
from sim_core.terrain.crust import layer_soils, plate_pressure, set_pressure
from sim_core.terrain.damping import damp
from sim_core.terrain.data import (
    TOUCHES_FULL,
    Patch,
    SoilData,
    SoilStep,
    Touches,
)
from sim_core.terrain.excavation import excavate
from sim_core.terrain.footprints import footprint_spread, footprint_width, unite_patches
from sim_core.terrain.laws import SoilResponse
from sim_core.terrain.patch import LEAST_TURN, breadth, sample_patch, trace_facets
from sim_core.terrain.rft import rft_stresses
from sim_core.terrain.rims import sample_rim
from sim_core.terrain.rollers import find_free_way
from sim_core.terrain.ruts import LEAST_REBOUND, highest_heap, soil_rise
from sim_core.terrain.tyres import ROUGH, deflect_tyre
from sim_core.terrain.walls import LOOK_AHEAD, push_walls

SMALLEST_MARK = 1.5  # cells; a smaller shape would press a pit wider than itself, and fall into it
SMALLEST_PIECE = 1.9  # cells, of a faceted part that is sampled no more finely than its compound would be whole
SMALLEST_RIM = 2.0  # cells, of a radius that needs only one column in each


@inline
def _look_ahead(solid: Solid, body: Placement, timestep: float, ahead: Solid) -> None:
    ahead.shape, ahead.low, ahead.high = solid.shape, solid.low, solid.high
    ahead.position = solid.position + point_velocity(body, solid.position) * timestep
    ahead.rotation = compose(rotation_by(body.velocity.angular * timestep), solid.rotation)


@inline
def _marks(kind: int, half_size: Vec3, ground: Ground) -> bool:
    return breadth(kind, half_size) > SMALLEST_MARK * ground.cell


@inline
def _sample(model: Model, medium: SoilData, solid: Solid, work: Workspace, patch: Patch) -> int:
    ground, shape, ahead = model.ground, solid.shape, work.narrow.ahead
    _look_ahead(solid, work.kinematics.bodies[shape.body], model.timestep, ahead)
    under, rolls = envelope(ground.relief, ahead), shape.kind == CYLINDER and abs(ahead.rotation.z.z) < FLOOR_COSINE
    patch.up, patch.top = under.normal, highest_heap(ground, medium.ruts, solid.low, solid.high)
    on_wheel = shape.is_wheel and abs(work.kinematics.bodies[shape.body].rotation.z.z) < FLOOR_COSINE
    patch.rolls = (rolls or on_wheel) and shape.belt == NONE
    patch.tread = ground.fitted.grouser_offset * shape.grouser_depth if patch.rolls or shape.belt != NONE else 0.0
    lowest = support(ahead, -under.normal)
    patch.depth = under.offset - dot(under.normal, lowest)
    if patch.depth + patch.top <= 0.0:
        return OK
    patch.half_size, patch.is_lug, patch.is_rim = (
        shape.half_size,
        shape.is_lug,
        rolls and shape.radius > SMALLEST_RIM * ground.cell,
    )
    patch.leaves_marks = _marks(shape.kind, shape.half_size, ground) and not shape.is_lug
    patch.breadth = breadth(shape.kind, shape.half_size)
    if shape.kind > CYLINDER and patch.breadth > SMALLEST_PIECE * ground.cell and not shape.is_lug:
        patch.breadth = medium.parts[patch.shape].breadth
    friction = max(shape.material.friction, shape.material.cross_friction)
    friction = min(friction, ground.fitted.rim_friction if patch.rolls and not shape.has_tyre else math.inf)
    patch.friction, patch.give = ROUGH if shape.is_treaded else friction, 0.0
    travel = reject(ahead.position - solid.position, under.normal)
    travel = travel if shape.kind == SPHERE else reject(travel, ahead.rotation.z)
    patch.bend = 0.5 * square(travel) / shape.radius if shape.kind <= CAPSULE or rolls else 0.0
    spin = work.kinematics.bodies[shape.body].velocity.angular * model.timestep
    patch.turn = norm(spin) if shape.kind > CYLINDER and square(spin) > LEAST_TURN**2 else 0.0
    heaped = HalfSpace(under.normal, under.offset + patch.top)
    if patch.is_rim:
        status = sample_rim(ground, medium.ruts, ahead, heaped, medium.step.number + 1, medium.step.touches, patch)
    else:
        status = sample_patch(
            ground, medium.ruts, ahead, heaped, medium.step.number + 1, work.narrow, medium.step.touches, patch
        )
    if patch.turn > 0.0 and status == OK:
        touches = medium.step.touches
        trace_facets(work.narrow, touches.items, patch, touches.count, spin, ahead.position - solid.position)
    if not ground.relief.planar:  # the half-space may stand well above uneven ground
        patch.depth = min(patch.depth, surface_at(ground.relief, lowest.x, lowest.y).height - lowest.z)
    return status


@inline
def _fill_lanes(touches: Touches, patch: Patch) -> None:
    for index in range(patch.end, patch.end + (patch.first - patch.end) % WIDTH):
        touches.items[index] = touches.items[patch.first]
        touches.items[index].area = 0.0


@inline
def _size_up(model: Model, step: SoilStep, leader: Patch, solid: Solid) -> None:
    patches, member, pressed_area = step.patches, leader.leader, 0.0
    while member != NONE:
        pressed_area, member = pressed_area + patches[member].pressed_area, patches[member].next
    width, member = footprint_width(step, leader, solid, pressed_area, model.ground.cell), leader.leader
    while member != NONE:
        patches[member].width, member = width, patches[member].next


@inline
def _is_sound(response: SoilResponse) -> bool:
    least = min(response.pressure, response.cohesion, response.friction)
    return least >= 0.0 and response.pressure + response.cohesion + response.friction <= LARGEST_VALUE


@stage_of("soil_law")
def _law_stresses(step: SoilStep, model: Model, work: Workspace, patch: Patch) -> int:
    """The power law of each touch's own soil is made to pass through the pressure that the user's law gives."""
    items, law, cell, response = step.touches.items, step.law, step.law.cell, step.law.response
    for index in range(patch.first, patch.end):
        touch, soil = items[index], step.soils[index]
        bearing = bearing_depth(max(touch.sinkage, touch.deepest) * patch.up.z, touch.softened)
        cell.position, cell.soil = patch.position + touch.point, step.soil_numbers[index]
        cell.sinkage, cell.width = max(bearing, LEAST_REBOUND), patch.width
        response.pressure = plate_pressure(model.ground, soil, cell.sinkage, cell.width)
        response.cohesion, response.friction = soil.cohesion, soil.friction
        if not (runs(law.element, cell, response) and _is_sound(response)):
            work.stopped_by = law.element.number
            return ELEMENT_FAILED
        set_pressure(soil, response.pressure, cell.sinkage)
        soil.cohesion, soil.friction = response.cohesion, response.friction
        soil.cotangent = 1.0 / max(response.friction, 1e-6)
    bekker_stresses(model, work, items, step.soils, patch)
    return OK


@stage_of("own_soils")
def _copy_soils(step: SoilStep, ground: Ground, leader: Patch) -> None:
    """Give each touch of a footprint a soil of its own, among the step's."""
    items, member = step.touches.items, leader.leader
    while member != NONE:
        for index in range(step.patches[member].first, step.patches[member].end):
            step.soils[index], step.soil_numbers[index] = ground.soils[items[index].soil], items[index].soil
            items[index].soil = index
        member = step.patches[member].next


@stage_of("crust")
def _size_up_crust(model: Model, medium: SoilData, leader: Patch, solid: Solid) -> None:
    area, narrow, long = footprint_spread(medium.step, leader, model.ground.cell)
    width = footprint_width(medium.step, leader, solid, area, model.ground.cell)
    layer_soils(model, medium, leader, width, 2.0 * (narrow + long) / max(area, 0.5 * narrow * narrow))


@stage_of("own_soils")
def _restore_soils(step: SoilStep, leader: Patch) -> None:
    member = leader.leader
    while member != NONE:
        for index in range(step.patches[member].first, step.patches[member].end):
            step.touches.items[index].soil = step.soil_numbers[index]
        member = step.patches[member].next


@inline
def _hold_cells(medium: SoilData, patch: Patch) -> None:
    """For a shape that is too small to leave marks by itself, in a footprint that is not."""
    patch.leaves_marks = True
    for index in range(patch.first, patch.end):
        medium.ruts.cells[medium.step.touches.items[index].cell].held = medium.step.number + 1


@inline
def _press_floors(model: Model, medium: SoilData, work: Workspace, leader: Patch) -> int:
    """Add the stresses under a footprint to its patches."""
    step, solid, member, status = medium.step, work.solids[leader.shape], leader.leader, OK
    has_own_soils = len(step.soils) > 0
    soils = step.soils if has_own_soils else model.ground.soils
    if has_own_soils:
        _copy_soils(step, model.ground, leader)
        if model.ground.has_crust:
            _size_up_crust(model, medium, leader, solid)
    while member != NONE:
        patch = step.patches[member]
        if not (patch.leaves_marks or patch.is_lug) and _marks(solid.shape.kind, leader.half_size, model.ground):
            _hold_cells(medium, patch)
        patch.pressed_area = patch.area
        shape = model.shapes[patch.shape]
        if patch.end > patch.first:
            find_free_way(shape, work.kinematics, soils[step.touches.items[patch.first].soil], patch)
        if shape.has_tyre and patch.end > patch.first:
            _fill_lanes(step.touches, patch)
            deflect_tyre(model, step.touches.items, soils, patch)
        member = patch.next
    excavate(model, medium, work, soils, leader)
    member = leader.leader
    while member != NONE:
        patch = step.patches[member]
        if model.ground.kind != RFT and patch.end > patch.first:
            _fill_lanes(step.touches, patch)
            advance_history(model, work, step.touches.items, soils, patch)
        member = patch.next
    _size_up(model, step, leader, solid)
    member = leader.leader
    while member != NONE and status == OK:
        patch = step.patches[member]
        member = patch.next
        if patch.end == patch.first:
            continue
        if model.ground.kind == RFT:
            rft_stresses(model, work, step.touches.items, soils, patch)
        elif step.law.element.function == 0:
            bekker_stresses(model, work, step.touches.items, soils, patch)
        else:
            status = _law_stresses(step, model, work, patch)
    damp(model, medium, leader)
    if has_own_soils:
        _restore_soils(step, leader)
    return status


@kernel
def _meets_heap(model: Model, medium: SoilData, work: Workspace, patch: Patch, depth: float) -> bool:
    """Whether a shape above the ground is pushing into the heap ahead of its compound, which is at this depth."""
    if depth <= 0.0 or patch.depth + patch.top <= 0.0:
        return False
    solid = work.solids[patch.shape]
    x, y, _ = point_velocity(work.kinematics.bodies[solid.shape.body], solid.position)
    way = Vec3(x, y, 0.0) * (1.0 / (math.sqrt(x * x + y * y) + TINY))
    reach = dot(support(solid, way) - solid.position, way) + max(LOOK_AHEAD * model.ground.cell, depth)
    ahead = solid.position + way * reach
    return patch.depth + soil_rise(model.ground, medium.ruts, ahead.x, ahead.y) > 0.0


@inline
def _add_patch(medium: SoilData, model: Model, state: State, shape: int, work: Workspace, depth: float) -> int:
    """Sample a shape, and push its walls. `depth` is its compound's, or zero if it stands alone."""
    step, solid = medium.step, work.solids[shape]
    touches, patch = step.touches, step.patches[step.patch_count]
    patch.shape, patch.first, patch.area, patch.volume, patch.middle = shape, touches.count, 0.0, 0.0, ZERO
    patch.is_part = len(medium.parts[shape].neighbours) > 0
    furrow = medium.furrows[shape]
    patch.trench, patch.bow, patch.spun = furrow.trench, furrow.bow, furrow.spun
    status = _sample(model, medium, solid, work, patch)
    if status != OK:
        return status
    if touches.count == patch.first and patch.depth <= 0.0 and not _meets_heap(model, medium, work, patch, depth):
        return OK
    if touches.count + WIDTH + (medium.ruts.grip_count if model.sleeps else 0) > len(touches.items):
        return TOUCHES_FULL
    patch.leader, patch.next, step.patch_of[shape] = step.patch_count, NONE, step.patch_count
    step.patch_count += 1
    body, belt = work.kinematics.bodies[solid.shape.body], solid.shape.belt
    patch.end, patch.position, patch.centre = touches.count, solid.position, solid.position - body.reference
    patch.velocity, patch.pushing, patch.depth = body.velocity, ZERO, max(patch.depth, 0.0)
    patch.greatest_depth, patch.damper_share = max(patch.depth, depth), medium.hurries[shape]
    patch.belt_speed = 0.0 if belt == NONE else state.velocities[belt]
    patch.force, patch.impedance, patch.belt_coupling = AT_REST, NO_IMPEDANCE, AT_REST
    patch.belt_force = patch.belt_impedance = patch.carried = patch.footprint_load = patch.yield_stiffness = 0.0
    touches.count += WIDTH - 1 if patch.is_part else 0  # to fill its last lanes, after the next part has been sampled
    push_walls(model, medium, work, patch, solid)
    return OK


@inline
def _depth_of(ground: Ground, solid: Solid) -> float:
    """Of its lowest point below the undisturbed surface [m]."""
    surface = surface_at(ground.relief, solid.position.x, solid.position.y)
    up = upward(surface.slope_x, surface.slope_y)
    lowest = support(solid, -up)
    return (surface_at(ground.relief, lowest.x, lowest.y).height - lowest.z) * up.z


@stage
def press_soil(medium: SoilData, model: Model, state: State, shapes: Table[int], work: Workspace) -> int:
    """Add the soil's force on a compound, and its impedance, to the load on its body."""
    step, first, depth, highest = medium.step, medium.step.patch_count, 0.0, medium.ruts.highest
    for index in range(len(shapes) if len(shapes) > 1 else 0):
        if is_near_ground(model, state, work.solids[shapes[index]], 0.0):
            depth = max(depth, _depth_of(model.ground, work.solids[shapes[index]]))
    for index in range(len(shapes)):
        step.patch_of[shapes[index]] = NONE
        if is_near_ground(model, state, work.solids[shapes[index]], highest):
            status = _add_patch(medium, model, state, shapes[index], work, depth)
            if status != OK:
                return status
    if len(shapes) > 1 and step.patch_count > first:
        unite_patches(medium, work.solids, first, model.ground.cell)
    for number in range(first, step.patch_count):
        patch = step.patches[number]
        if patch.leader != number:
            continue
        if patch.end == patch.first:  # in a trench of its own, whose end its walls may yet be pushing
            patch.damper_share = 0.0
        elif _press_floors(model, medium, work, patch) != OK:
            return ELEMENT_FAILED
    for number in range(first, step.patch_count):
        patch = step.patches[number]
        pressed, belt = press(model, work, patch.shape, patch.force, patch.impedance), model.shapes[patch.shape].belt
        if belt != NONE:
            press_belt(model, work, pressed, belt, patch.belt_force, patch.belt_impedance, patch.belt_coupling)
    return OK
