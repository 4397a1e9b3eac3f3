"""The soil's load on one shape: where it touches, the stresses there, and the force on its walls."""

import math

from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage
from sim_core.maths.lanes import WIDTH
from sim_core.maths.rotations import rotation_by
from sim_core.maths.spatial import AT_REST, NO_IMPEDANCE, force_at, impedance_along, power
from sim_core.maths.vectors import ZERO, Vec3, clamp, compose, dot, norm
from sim_core.rigid.collision.relief import HalfSpace, envelope, surface_at
from sim_core.rigid.collision.solids import support
from sim_core.rigid.dynamics.inertia import add_impedance
from sim_core.rigid.dynamics.kinematics import point_velocity
from sim_core.rigid.forces.applied import record_wrench, resist
from sim_core.rigid.model.ground import RFT, Patch, Touches
from sim_core.rigid.model.model import NONE, Model
from sim_core.rigid.model.shapes import CYLINDER, Solid
from sim_core.rigid.model.state import State
from sim_core.rigid.model.workspace import OK, TOUCHES_FULL, Placement, Workspace
from sim_core.terrain.bekker import TINY, advance_history, bekker_stresses
from sim_core.terrain.columns import FLOOR_COSINE
from sim_core.terrain.patch import breadth, sample_patch
from sim_core.terrain.rft import rft_stresses
from sim_core.terrain.rim import sample_rim
from sim_core.terrain.ruts import highest_heap
from sim_core.terrain.walls import push_walls

SMOOTH_RIM = 0.5  # the most friction that a bare wheel has on soil; an edge or a grouser shears the soil itself
DRAGGED_LAYER = 1e-4  # m, of soil that a slipping surface carries off
DRAGGED_TREAD = 0.05  # the share of the soil between grousers that is carried off as well
SETTLING_DAMPING = 1.5  # of critical, so that a load set down stops at the law's depth and not beyond
MOST_HURRY = 1.0  # of the pressure; the most of the damper's force that friction acts on, as it does a step late
LEAST_GRAVITY = 0.1  # m/s^2, for sizing the damping
SMALLEST_MARK = 1.5  # cells; a smaller shape would press a pit wider than itself, and fall into it
SMALLEST_RIM = 2.0  # cells, of a radius that needs only one column in each


@inline
def _look_ahead(solid: Solid, body: Placement, timestep: float, ahead: Solid) -> None:
    ahead.shape, ahead.low, ahead.high = solid.shape, solid.low, solid.high
    ahead.position = solid.position + point_velocity(body, solid.position) * timestep
    ahead.rotation = compose(rotation_by(body.velocity.angular * timestep), solid.rotation)


@inline
def _sample(model: Model, state: State, solid: Solid, work: Workspace, patch: Patch) -> int:
    ground, shape, ahead = model.ground, solid.shape, work.narrow.ahead
    _look_ahead(solid, work.kinematics.bodies[shape.body], model.timestep, ahead)
    under, rolls = envelope(ground.relief, ahead), shape.kind == CYLINDER and abs(ahead.rotation.z.z) < FLOOR_COSINE
    patch.up, patch.top = under.normal, highest_heap(ground, state.ruts, solid.low, solid.high)
    patch.tread = 0.5 * shape.grousers * shape.grouser_height if rolls or shape.belt != NONE else 0.0
    lowest = support(ahead, -under.normal)
    patch.depth = under.offset - dot(under.normal, lowest)
    if patch.depth + patch.top <= 0.0:
        return OK
    patch.leaves_marks = breadth(shape) > SMALLEST_MARK * ground.cell and not shape.is_lug
    patch.friction = min(shape.material.friction, SMOOTH_RIM if rolls and shape.belt == NONE else math.inf)
    heaped = HalfSpace(under.normal, under.offset + patch.top)
    if rolls and shape.radius > SMALLEST_RIM * ground.cell:
        status = sample_rim(ground, state.ruts, ahead, heaped, state.step + 1, work.touches, patch)
    else:
        status = sample_patch(ground, state.ruts, ahead, heaped, state.step + 1, work.narrow, work.touches, patch)
    if not ground.relief.planar:  # the half-space may stand well above uneven ground
        patch.depth = min(patch.depth, surface_at(ground.relief, lowest.x, lowest.y).height - lowest.z)
    return status


@inline
def _fill_lanes(touches: Touches, patch: Patch) -> None:
    for index in range(patch.end, patch.end + (patch.first - patch.end) % WIDTH):
        touches.items[index] = touches.items[patch.first]
        touches.items[index].area = 0.0


@inline
def _size_up(solid: Solid, patch: Patch) -> None:
    """Grousers also shear the soil at their two ends (Bekker 1969), and a hole stops deepening at the axle."""
    across = 2.0 * solid.shape.half_length if solid.shape.kind == CYLINDER else patch.width
    patch.shear_area = 1.0 + 2.0 * patch.tread / across
    room = clamp(1.0 - 2.0 * patch.depth / breadth(solid.shape), 0.0, 1.0) if patch.leaves_marks else 0.0
    length = max(patch.area / across, patch.depth + patch.tread)
    patch.digging = (DRAGGED_LAYER + DRAGGED_TREAD * patch.tread) * room / length


@inline
def _damp(model: Model, patch: Patch) -> None:
    """Resist a change in the volume displaced, which neither steady rolling nor toppling makes."""
    rising = force_at(patch.up, patch.centre + patch.middle)
    speed, mass = power(patch.velocity, rising), patch.carried / max(norm(model.gravity), LEAST_GRAVITY)
    damping = 2.0 * SETTLING_DAMPING * math.sqrt(patch.yield_stiffness * mass)
    if damping * speed > patch.carried:  # soil cannot pull
        damping = patch.carried / speed
    patch.force -= rising * (damping * speed)
    patch.hurry = min(-damping * speed / (patch.carried + TINY), MOST_HURRY)
    patch.impedance += impedance_along(rising, model.timestep * damping)


@inline
def _press_floors(model: Model, work: Workspace, solid: Solid, patch: Patch) -> None:
    _size_up(solid, patch)
    if model.ground.kind == RFT:
        rft_stresses(model, work, patch)
    else:
        _fill_lanes(work.touches, patch)
        advance_history(model, work, patch)
        bekker_stresses(model, work, patch)
    _damp(model, patch)


@inline
def _load_body(model: Model, work: Workspace, patch: Patch, reference: Vec3) -> None:
    shape = model.shapes[patch.shape]
    work.loads[shape.body].force += patch.force
    record_wrench(model, work, work.soil_wrenches, shape.mount, patch.force, reference)
    part = resist(model, work, shape.mount, patch.impedance)
    part.of_soil = True
    if shape.belt != NONE:
        sprocket = work.loads[model.dofs[shape.belt].body]
        add_impedance(sprocket, NO_IMPEDANCE)
        part.sprocket, part.belt_coupling = shape.belt, patch.belt_coupling
        sprocket.extra.belt_force += patch.belt_force
        sprocket.extra.belt_impedance += patch.belt_impedance
        sprocket.extra.belt_coupling += patch.belt_coupling


@stage
def press_soil(model: Model, state: State, shape: int, work: Workspace) -> int:
    """Add the soil's force on one shape, and its impedance, to the load on the shape's body."""
    solid, touches, patch = work.solids[shape], work.touches, work.patches[work.patch_count]
    patch.shape, patch.first, patch.area = shape, touches.count, 0.0
    status = _sample(model, state, solid, work, patch)
    if status != OK or (touches.count == patch.first and patch.depth <= 0.0):
        return status
    if touches.count + WIDTH + (state.ruts.grip_count if model.sleeps else 0) > len(touches.items):
        return TOUCHES_FULL
    work.patch_count += 1
    body, belt = work.kinematics.bodies[solid.shape.body], solid.shape.belt
    patch.end, patch.position, patch.centre = touches.count, solid.position, solid.position - body.reference
    patch.velocity, patch.pushing, patch.depth = body.velocity, ZERO, max(patch.depth, 0.0)
    patch.belt_speed = 0.0 if belt == NONE else state.velocities[belt]
    patch.hurry = state.ruts.hurries[shape]
    if patch.end > patch.first:
        _press_floors(model, work, solid, patch)
    else:  # in a trench of its own, whose end its walls may yet be pushing
        patch.force, patch.impedance, patch.belt_coupling = AT_REST, NO_IMPEDANCE, AT_REST
        patch.belt_force = patch.belt_impedance = patch.hurry = 0.0
    push_walls(model, state, work, patch, solid)
    _load_body(model, work, patch, body.reference)
    return OK
