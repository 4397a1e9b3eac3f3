"""Writes a finished step into the soil, and heaps up what was displaced."""

import math

from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage
from sim_core.jit.structs import Table
from sim_core.maths.spatial import at_point
from sim_core.maths.vectors import UNIT_X, ZERO, Vec3, clamp, dot, norm, square
from sim_core.rigid.constraints.surfaces import belt_motion
from sim_core.rigid.dynamics.kinematics import is_asleep
from sim_core.rigid.model.ground import Ground
from sim_core.rigid.model.model import NONE, Model
from sim_core.rigid.model.state import State
from sim_core.rigid.model.workspace import OK, Workspace
from sim_core.terrain.data import Patch, Ruts, SoilData, Spoil, Touches
from sim_core.terrain.patch import breadth
from sim_core.terrain.ruts import claim_cell, cover_cell, find_cell, lower_cell, rut_left_by, soil_at, survey_tile
from sim_core.terrain.slump import slump

LONGEST_WAIT = 0.05  # s, before spoil is dropped
THICKEST_WAIT = 0.1  # cells, of spoil over a patch's area, likewise
THROWN = 0.75  # the share of its rut's soil that a wheel spinning on the spot throws behind it
SURVEY_STEPS = 16  # between looks at how far the heaps in one tile have fallen
SPREAD = 1.5  # spoil is laid over a length of this many times its depth


@inline
def _level(vector: Vec3) -> Vec3:
    return Vec3(vector.x, vector.y, 0.0)


@inline
def _slides_on(ground: Ground, ruts: Ruts, height: float, u: float, v: float) -> bool:
    """Whether a heap of this height is already steep above the next cell, given in cells from the corner."""
    if height <= 0.0 or not (0.0 <= u < ground.cell_columns and 0.0 <= v < ground.cell_rows):
        return False
    following, x, y = find_cell(ground, ruts, int(u), int(v)), u * ground.cell, v * ground.cell
    repose = ground.soils[soil_at(ground, ground.relief.west + x, ground.relief.south + y)].repose
    return height - (0.0 if following == NONE else ruts.cells[following].height) > 0.5 * repose * ground.cell


@stage
def _drop(ground: Ground, ruts: Ruts, start: Vec3, direction: Vec3, volume: float, step: int) -> float:
    """Lay soil on the first free cells along a level line. Returns the volume that found no place."""
    depth = volume / (ground.cell * ground.cell)
    count = math.ceil(SPREAD * depth / ground.cell)
    u, v, left = (start.x - ground.relief.west) / ground.cell, (start.y - ground.relief.south) / ground.cell, count
    while left > 0 and 0.0 <= u < ground.cell_columns and 0.0 <= v < ground.cell_rows:
        index = claim_cell(ground, ruts, int(u), int(v))
        if index == NONE:
            break
        u, v = u + direction.x, v + direction.y
        if ruts.cells[index].held < step and not _slides_on(ground, ruts, ruts.cells[index].height, u, v):
            cover_cell(ruts, index, depth / count, step)
            left -= 1
    return volume * left / count if count > 0 else 0.0


@stage
def _drop_along(model: Model, medium: SoilData, patch: Patch, way: Vec3, volume: float, step: int) -> float:
    """Lay soil along the side of a patch that faces one way. Returns the volume that found no place."""
    if volume <= 0.0:
        return volume
    along, first, last, edge = Vec3(-way.y, way.x, 0.0), math.inf, -math.inf, -math.inf
    for index in range(patch.first, patch.end):
        point = medium.step.touches.items[index].point
        first, last, edge = min(first, dot(point, along)), max(last, dot(point, along)), max(edge, dot(point, way))
    start, left = patch.position + way * (edge + 0.7 * model.ground.cell), 0.0
    count = int((last - first) / model.ground.cell + 1.5)
    for line in range(count):
        place = 0.5 * (first + last) + (line - 0.5 * (count - 1)) * model.ground.cell
        left += _drop(model.ground, medium.ruts, start + along * place, way, volume / count, step)
    return left


@inline
def _slip_of(model: Model, touches: Touches, work: Workspace, patch: Patch) -> Vec3:
    """The mean level velocity of a patch's surface."""
    point, shape = ZERO, model.shapes[patch.shape]
    for index in range(patch.first, patch.end):
        point += touches.items[index].point
    velocity = at_point(patch.velocity, patch.centre + point * (1.0 / (patch.end - patch.first)))
    if shape.belt != NONE:
        velocity += belt_motion(shape, work.kinematics, patch.up) * patch.belt_speed
    return _level(velocity)


@stage
def _heap_spoil(model: Model, medium: SoilData, work: Workspace, patch: Patch, step: int) -> None:
    spoil, slip, pushing = (
        medium.spoils[patch.shape],
        _slip_of(model, medium.step.touches, work, patch),
        _level(patch.pushing),
    )
    travel = _level(at_point(patch.velocity, patch.centre))
    sinking, moving = abs(dot(at_point(patch.velocity, patch.centre), patch.up)), max(norm(travel), norm(slip))
    if square(pushing) > 0.0:
        spoil.pushed = _drop_along(model, medium, patch, pushing * (1.0 / norm(pushing)), spoil.pushed, step)
    pressed, thrown = spoil.pressed + spoil.pushed, spoil.thrown
    if moving > sinking and dot(slip, travel) < 0.5 * square(slip):  # a surface that drives, not one that is dragged
        share = THROWN * clamp(norm(slip) / (norm(slip) + norm(travel)), 0.0, 1.0)
        thrown, pressed = thrown + share * pressed, (1.0 - share) * pressed
        thrown = _drop_along(model, medium, patch, slip * (1.0 / norm(slip)), thrown, step)
    heading = UNIT_X if moving <= sinking else (travel if norm(travel) == moving else slip) * (1.0 / moving)
    sides, way, left = 4 if moving <= sinking else 2, Vec3(-heading.y, heading.x, 0.0), 0.0
    for side in range(sides):
        left += _drop_along(model, medium, patch, way, (pressed + thrown) / sides, step)
        way = Vec3(-way.y, way.x, 0.0) if side == 1 else -way
    spoil.pressed, spoil.pushed, spoil.thrown, spoil.position, spoil.step = left, 0.0, 0.0, patch.position, step


@inline
def _keep_sleepers_grips(model: Model, state: State, ruts: Ruts, step: int) -> None:
    """So that they wake just as they were."""
    count = 0
    for index in range(ruts.grip_count if model.sleeps else 0):
        if is_asleep(state, ruts.grips[index].tree):
            ruts.grips[count] = ruts.grips[index]
            cell = ruts.cells[ruts.grips[count].cell]
            cell.grip, cell.held = count, step
            count += 1
    ruts.grip_count = count


@stage
def _mark_cells(ground: Ground, ruts: Ruts, spoil: Spoil, touches: Touches, patch: Patch, tree: int, step: int) -> None:
    items, cells, grips, count = touches.items, ruts.cells, ruts.grips, ruts.grip_count
    pressed = pushed = thrown = 0.0  # m, summed over the cells
    for index in range(patch.first, patch.end):
        touch, grip = items[index], grips[count]
        cell, removed = cells[touch.cell], touch.removed
        deepest = max(touch.deepest, cell.deepest)
        deepened = rut_left_by(deepest) - rut_left_by(cell.deepest)
        grip.cell, grip.tree, grip.shear, grip.area = touch.cell, tree, touch.shear, touch.area
        grip.mobilised, grip.softened, cell.grip, cell.deepest = touch.mobilised, touch.softened, count, deepest
        count += 1
        if deepened + removed > 0.0:
            lower_cell(ruts, touch.cell, deepened + removed, step)
            deepened *= 1.0 - ground.soils[touch.soil].compressibility
            if touch.entry > 0.0:
                pushed += deepened + removed
            else:
                pressed, thrown = pressed + deepened, thrown + removed
    area, ruts.grip_count = ground.cell * ground.cell, count
    spoil.pressed += pressed * area
    spoil.pushed += pushed * area
    spoil.thrown += thrown * area


@inline
def _drop_leftovers(model: Model, ruts: Ruts, spoils: Table[Spoil], step: int, wait: int) -> None:
    """Of the shapes that have left the soil."""
    for shape in range(len(spoils)):
        spoil = spoils[shape]
        volume = spoil.pressed + spoil.pushed + spoil.thrown
        if volume > 0.0 and step - spoil.step > wait:
            way, spoil.pressed, spoil.pushed, spoil.thrown = UNIT_X, 0.0, 0.0, 0.0
            for _ in range(4):
                start = spoil.position + way * (0.5 * breadth(model.shapes[shape]) + model.ground.cell)
                spoil.pressed += _drop(model.ground, ruts, start, way, 0.25 * volume, step)
                way = Vec3(-way.y, way.x, 0.0)


@stage
def move_soil(medium: SoilData, model: Model, state: State, work: Workspace) -> int:
    ruts, found, step = medium.ruts, medium.step, state.step + 1
    ruts.scan_step = state.scan_step
    ground, touches, wait = model.ground, found.touches, math.ceil(LONGEST_WAIT / model.timestep)
    _keep_sleepers_grips(model, state, ruts, step)
    for index in range(found.wall_count):
        medium.walls[found.walls[index].index] = found.walls[index]
    for number in range(found.patch_count):
        patch = found.patches[number]
        spoil, medium.hurries[patch.shape] = medium.spoils[patch.shape], patch.hurry
        if patch.end == patch.first:
            continue
        _mark_cells(ground, ruts, spoil, touches, patch, model.shapes[patch.shape].tree, step)
        full = spoil.pressed + spoil.pushed + spoil.thrown > THICKEST_WAIT * ground.cell * max(
            patch.area, ground.cell**2
        )
        if full or step - spoil.step >= wait or square(_level(patch.position - spoil.position)) > ground.cell**2:
            _heap_spoil(model, medium, work, patch, step)
    if step % wait == 0:
        _drop_leftovers(model, ruts, medium.spoils, step, wait)
    slump(ground, ruts, model.timestep, step)
    if step % SURVEY_STEPS == 0 and found.patch_count > 0:
        turn = step // SURVEY_STEPS
        patch = found.patches[turn % found.patch_count]
        if patch.end > patch.first:
            survey_tile(ruts, touches.items[patch.first if turn // found.patch_count % 2 else patch.end - 1].cell)
    return OK
