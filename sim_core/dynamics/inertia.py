"""The equations of motion of a tree: recursive Newton-Euler for the forces, composite bodies for the mass matrix."""

from sim_core.maths.kernel import inline, kernel
from sim_core.maths.spatial import (
    NO_IMPEDANCE,
    Impedance,
    Inertia,
    Spatial,
    cross_force,
    cross_motion,
    point_inertia,
    power,
)
from sim_core.maths.structs import Table
from sim_core.maths.vectors import ZERO, Mat3, compose, cross, transpose
from sim_core.model.model import FREE, NONE, WORLD, Body, Model, Tree
from sim_core.model.problem import Problem
from sim_core.model.state import State
from sim_core.model.workspace import Kinematics, Load


@inline
def is_lone(model: Model, body: Body) -> bool:
    """Whether a body is free and has no children. The integrator then sees to its gyroscopic motion."""
    tree = model.trees[body.tree]
    return body.joint_kind == FREE and tree.end_body - tree.first_body == 1


@inline
def turned_tensor(tensor: Mat3, rotation: Mat3) -> Mat3:
    return compose(compose(rotation, tensor), transpose(rotation))


@kernel
def body_loads(model: Model, state: State, kinematics: Kinematics, loads: Table[Load]) -> None:
    """Each body's own inertia, and the force of gravity and of its motion."""
    loads[WORLD].drift = Spatial(ZERO, -model.gravity)
    for index in range(1, len(model.bodies)):
        body, placed, load = model.bodies[index], kinematics.bodies[index], loads[index]
        velocity = placed.velocity
        if body.joint_kind == FREE:
            drift = Spatial(ZERO, cross(velocity.linear, velocity.angular) - model.gravity)
        else:
            own = kinematics.motions[body.first_freedom] * state.velocities[body.first_freedom]
            drift = loads[body.parent].drift + cross_motion(velocity, own)
        point = point_inertia(body.mass, placed.position - placed.reference + placed.rotation @ body.centre)
        inertia = Inertia(point.mass, point.moment, point.tensor + turned_tensor(body.inertia, placed.rotation))
        load.drift, load.inertia, load.on_soil = drift, inertia, False
        if is_lone(model, body):
            load.force = Spatial(ZERO, model.gravity * body.mass)
        else:
            load.force = (inertia @ drift + cross_force(velocity, inertia @ velocity)) * -1.0


@inline
def add_impedance(load: Load, impedance: Impedance) -> None:
    load.impedance = impedance + (load.impedance if load.on_soil else NO_IMPEDANCE)
    load.on_soil = True


@kernel
def gather_loads(model: Model, loads: Table[Load]) -> None:
    """Sum the bodies' loads over each subtree."""
    for index in range(len(model.bodies) - 1, 0, -1):
        parent_index = model.bodies[index].parent
        if parent_index != WORLD:
            load, parent = loads[index], loads[parent_index]
            parent.force += load.force
            parent.inertia += load.inertia
            if load.on_soil:
                add_impedance(parent, load.impedance)


@kernel
def add_equations(
    model: Model,
    tree: Tree,
    state: State,
    kinematics: Kinematics,
    loads: Table[Load],
    unknowns: Table[int],
    problem: Problem,
) -> None:
    """Write a tree's rows of the problem. Joint damping is implicit: it adds timestep * damping to the diagonal."""
    freedoms, motions, matrix, row_start = model.freedoms, kinematics.motions, problem.matrix, problem.row_start
    timestep = model.timestep
    for index in range(tree.first_freedom, tree.end_freedom):
        freedom, motion, unknown = freedoms[index], motions[index], unknowns[index]
        load, velocity = loads[freedom.body], state.velocities[index]
        problem.velocity[unknown] = velocity
        problem.impulse[unknown] = timestep * (power(motion, load.force) - freedom.damping * velocity)
        momentum = load.inertia @ motion
        if load.on_soil:
            momentum += load.impedance @ motion
        matrix[row_start[unknown] + unknown] = power(motion, momentum) + timestep * freedom.damping
        ancestor = freedom.parent
        while ancestor != NONE:
            matrix[row_start[unknowns[ancestor]] + unknown] = power(motions[ancestor], momentum)
            ancestor = freedoms[ancestor].parent
