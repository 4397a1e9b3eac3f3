"""One step of the simulation."""

from sim_core.collision.pairs import collide_shapes
from sim_core.collision.solids import place_solids
from sim_core.constraints.contacts import inherit_impulses
from sim_core.constraints.velocities import solve_velocities
from sim_core.dynamics.inertia import body_loads, gather_loads
from sim_core.dynamics.integrate import integrate
from sim_core.dynamics.kinematics import forward_kinematics
from sim_core.maths.kernel import inline
from sim_core.maths.linking import stage
from sim_core.model.model import Model
from sim_core.model.state import Control, State
from sim_core.model.workspace import OK, Workspace
from sim_core.sensors.imu import feel_step, sample_imu
from sim_core.sensors.sampling import is_due
from sim_core.terrain.ground import meet_ground
from sim_core.terrain.ruts import keep_touches


@inline
def _find_next_state(model: Model, state: State, control: Control, work: Workspace) -> int:
    work.contacts.count = work.touches.count = 0
    body_loads(model, state, work.kinematics, work.loads)
    place_solids(model, work.kinematics, work.solids)
    status = meet_ground(model, state, work)
    if status == OK:
        status = collide_shapes(model, work)
    if status == OK:
        inherit_impulses(state.contacts, work)
        gather_loads(model, work.loads)
        status = solve_velocities(model, state, control, work)
    return integrate(model, state, work) if status == OK else status


@inline
def _commit(state: State, work: Workspace) -> None:
    state.step += 1
    for index in range(len(state.positions)):
        state.positions[index] = work.positions[index]
    for index in range(len(state.velocities)):
        state.velocities[index] = work.velocities[index]
    for index in range(len(state.joints)):
        state.joints[index] = work.joints[index]
    state.contacts.count = work.contacts.count
    for index in range(work.contacts.count):
        state.contacts.items[index] = work.contacts.items[index]
    keep_touches(work.touches, state.ruts, state.step)


@stage
def _sample_sensors(model: Model, state: State, work: Workspace) -> None:
    for index in range(len(model.imus)):
        if is_due(state.step, model.imus[index].samples_per_step):
            sample_imu(model.imus[index], model.gravity, state.step, work.kinematics, state.imus[index])
    for index in range(len(model.lidars)):
        if is_due(state.step, model.lidars[index].samples_per_step):
            state.scan_steps[index] = state.step
            for coordinate in range(len(state.positions)):
                state.scan_positions[index * len(state.positions) + coordinate] = state.positions[coordinate]


@stage
def advance(model: Model, state: State, control: Control, work: Workspace, until: int) -> int:
    """Step until the given step. Any status but OK leaves the state at the last step that succeeded."""
    forward_kinematics(model, state.positions, state.velocities, work.kinematics)
    if state.step == 0:
        _sample_sensors(model, state, work)
    while state.step < until:
        status = _find_next_state(model, state, control, work)
        if status != OK:
            return status
        feel_step(model, state, work)
        _commit(state, work)
        forward_kinematics(model, state.positions, state.velocities, work.kinematics)
        _sample_sensors(model, state, work)
    return OK
