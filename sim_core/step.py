"""One step of the simulation."""

from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage
from sim_core.jit.structs import copy_table
from sim_core.maths.spatial import AT_REST
from sim_core.rigid.collision.pairs import collide_shapes
from sim_core.rigid.collision.solids import follow_bodies, place_solids, widen_margins
from sim_core.rigid.constraints.history import inherit_impulses
from sim_core.rigid.constraints.loops import correct_loops, record_loops
from sim_core.rigid.constraints.velocities import solve_velocities
from sim_core.rigid.control.commands import condition_commands
from sim_core.rigid.dynamics.inertia import gather_loads, waking_loads
from sim_core.rigid.dynamics.kinematics import follow_state, forward_kinematics
from sim_core.rigid.forces.applied import apply_forces, has_forces, read_resistances, record_resistances
from sim_core.rigid.integration.integrate import integrate
from sim_core.rigid.integration.sleep import fall_asleep, keep_sleepers_loads, wake_pushed, wake_touched
from sim_core.rigid.model.ground import BEKKER
from sim_core.rigid.model.model import PENALTY, Model
from sim_core.rigid.model.state import Control, State
from sim_core.rigid.model.workspace import AGAIN, GRAINS_DUE, OK, Workspace
from sim_core.rigid.sampling.forces import feel_forces
from sim_core.rigid.sampling.stage import sample_sensors, start_sensors
from sim_core.sensors.imu import feel_step
from sim_core.terrain.ground import drop_contacts_outside_pit, meet_ground
from sim_core.terrain.spoil import move_soil

LOOP_PASSES = 4


@inline
def _find_loads(model: Model, state: State, control: Control, work: Workspace) -> int:
    work.contacts.count = work.touches.count = work.patch_count = work.wall_count = work.resistance_count = 0
    waking_loads(model, state, work.kinematics, work.loads)
    if has_forces(model, control):
        apply_forces(model, state, control, work)
    status = meet_ground(model, state, work)
    if status == OK:
        status = collide_shapes(model, state, work)
    if model.has_grains:
        drop_contacts_outside_pit(model, work.contacts)
    return wake_touched(model, state, work) if status == OK and model.sleeps else status


@inline
def _find_motion(model: Model, state: State, work: Workspace) -> int:
    gather_loads(model, work.loads)
    for index in range(len(work.closures)):
        work.closures[index].correction = AT_REST
    for _ in range(LOOP_PASSES):
        inherit_impulses(state.contacts, work)
        status = solve_velocities(model, state, work)
        if status == OK:
            read_resistances(model, state, work)
            status = integrate(model, state, work)
        if status != OK:
            return status
        if not (len(model.loops) > 0 and correct_loops(model, work)):
            break
    if model.has_pairs and model.contact_model != PENALTY and widen_margins(model, state, work):
        return AGAIN
    record_loops(model, work)
    record_resistances(model, work)
    return keep_sleepers_loads(model, state, work) if model.sleeps else OK


@stage
def _commit(model: Model, state: State, control: Control, work: Workspace) -> None:
    rate = 1.0 / model.timestep
    for index in range(len(state.velocities)):
        state.accelerations[index] = (work.velocities[index] - state.velocities[index]) * rate
    copy_table(work.positions, state.positions)
    copy_table(work.velocities, state.velocities)
    copy_table(work.joints, state.joints)
    copy_table(work.slewed, state.slewed)
    copy_table(work.thrusts, state.thrusts)
    if has_forces(model, control):
        copy_table(work.soil_wrenches, state.soil_wrenches)
        copy_table(work.other_wrenches, state.other_wrenches)
    state.contacts.count = work.contacts.count
    for index in range(work.contacts.count):
        state.contacts.items[index] = work.contacts.items[index]
    if model.ground.kind >= BEKKER:
        move_soil(model, state, work)


@stage
def start_from_state(model: Model, state: State, work: Workspace) -> None:
    """A step leaves alone what belongs to sleepers and to the world, so that must be in place beforehand."""
    forward_kinematics(model, state.positions, state.velocities, work.kinematics)
    place_solids(model, work.kinematics, work.solids)
    copy_table(state.positions, work.positions)
    copy_table(state.velocities, work.velocities)
    copy_table(state.soil_wrenches, work.soil_wrenches)
    copy_table(state.other_wrenches, work.other_wrenches)
    work.placed = True


@stage
def move_bodies(model: Model, state: State, control: Control, work: Workspace) -> int:
    """One step of the dynamics. Any status but OK leaves the state as it was."""
    status = AGAIN
    while status == AGAIN:
        status = _find_loads(model, state, control, work)
        if status == OK:
            status = _find_motion(model, state, work)
    if status != OK:
        work.placed = False
        return status
    if len(model.imus) > 0:
        feel_step(model, state, work)
    _commit(model, state, control, work)
    if len(model.gauges) > 0:
        feel_forces(model, state, work)
    follow_state(model, state, work.kinematics)
    follow_bodies(model, state, work)
    return OK


@stage
def end_step(model: Model, state: State, control: Control, work: Workspace) -> None:
    state.step += 1
    if len(model.sensors) > 0:
        sample_sensors(model, state, control, work)
    if model.sleeps:
        fall_asleep(model, state, work)


@stage
def advance(model: Model, state: State, control: Control, work: Workspace, until: int) -> int:
    """Step until the given step. Any status but OK leaves the state at the last step that succeeded."""
    if state.step == 0:
        start_from_state(model, state, work)
        start_sensors(model, state, control, work)
    while state.step < until:
        if not work.placed:
            start_from_state(model, state, work)
        condition_commands(model, state, control, work)
        wake_pushed(model, state, control, work)
        status = GRAINS_DUE if model.has_grains else move_bodies(model, state, control, work)
        if status != OK:
            return status
        end_step(model, state, control, work)
    return OK
