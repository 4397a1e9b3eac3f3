"""The derivative of the solver's equation, by differences of the terms that the step itself builds.

The equation is r = p - A dv + sum(J^T g) = 0. Its terms are built again at a displaced state, and compared one by one
with those of the solved problem, while dv is held. Each constraint keeps the branch of its law that it is on, so a
displacement cannot cross a limit. And a stiff constraint's large change in impulse meets only the solved problem's J,
so that its product with the change in J, which is of second order, never enters.
"""

import math

from sim_core.derivatives.colouring import SEVERAL
from sim_core.derivatives.data import BLOCK, UNSUITED, Balance, Lineariser
from sim_core.derivatives.sandbox import Sandbox
from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage
from sim_core.jit.structs import Table
from sim_core.maths.spatial import AT_REST, Spatial, power
from sim_core.maths.vectors import UNIT_X, ZERO, Vec3, dot, square
from sim_core.rigid.constraints.rows import approach_velocity
from sim_core.rigid.dynamics.kinematics import vector_at
from sim_core.rigid.model.model import FREE, NONE, WORLD, Model
from sim_core.rigid.model.problem import Constraint, Problem
from sim_core.rigid.model.shapes import Contact, Contacts
from sim_core.rigid.model.workspace import OK, Load, Workspace
from sim_core.rigid.solver.convex import gained, limited_change

SAME_CONTACT = 1e-4  # m, or rad of its normal; the farthest that a displacement may carry a contact


@inline
def _resisted(load: Load, change: Spatial) -> Spatial:
    momentum = load.inertia @ change
    return momentum + load.extra.impedance @ change if load.resisted else momentum


@stage
def find_balance(model: Model, work: Workspace, change: Table[float], out: Balance) -> None:
    """p - A dv, for a change in each DoF's velocity. What is the same at every state, such as armature, is left out."""
    motions, loads, changes, subtrees = work.kinematics.motions, work.loads, out.changes, out.subtrees
    for index in range(1, len(model.bodies)):
        body, dof = model.bodies[index], model.bodies[index].first_dof
        if body.joint_kind == FREE:
            own = Spatial(vector_at(change, dof + 3), vector_at(change, dof))
        else:
            own = motions[dof] * change[dof]
        changes[index], subtrees[index] = changes[body.parent] + own, AT_REST
    for index in range(len(model.bodies) - 1, 0, -1):
        body, load = model.bodies[index], loads[index]
        momentum = subtrees[index] + _resisted(load, changes[index])
        if body.parent != WORLD:  # whose composite inertia counts this subtree as if it moved with it
            subtrees[body.parent] += momentum - _resisted(load, changes[body.parent])
        subtrees[index] = load.force * model.timestep - momentum
        for dof in range(body.first_dof, body.last_dof + 1):
            own_part = load.extra.joint_impedance * change[dof] if load.resisted else 0.0
            out.dofs[dof] = work.problem.impulse[work.islands.unknowns[dof]] - power(motions[dof], momentum) - own_part


@stage
def add_balance(own: Lineariser, colour: int, weight: float) -> None:
    """A DoF that carries several displaced ones feels each through the impulse on that one's subtree."""
    model, work, colouring = own.base.model, own.base.work, own.colouring
    base, moved, unknowns = own.base_balance, own.moved_balance, work.islands.unknowns
    for dof in range(len(model.dofs)):
        column = own.columns[unknowns[dof]]
        if column < 0:
            continue
        own.sides[column + BLOCK * unknowns[dof]] += (moved.dofs[dof] - base.dofs[dof]) * weight
        if colouring.colours[dof] == colour:
            body, above = model.dofs[dof].body, model.dofs[dof].parent
            impulse = (moved.subtrees[body] - base.subtrees[body]) * weight
            while above != NONE:
                if colouring.causes[above] == SEVERAL:
                    own.sides[column + BLOCK * unknowns[above]] += power(work.kinematics.motions[above], impulse)
                above = model.dofs[above].parent


@inline
def _impulse_change(base: Constraint, moved: Constraint, trial: Vec3) -> Vec3:
    """From a change in the impulse before it is limited, and in whichever limits hold it."""
    x, y, z = limited_change(base, base.trial, trial)
    if base.trial.x <= base.lower:
        x = moved.lower - base.lower
    elif base.trial.x >= base.upper:
        x = moved.upper - base.upper
    squared = base.trial.y * base.trial.y + base.trial.z * base.trial.z
    if moved.tangent_limit != base.tangent_limit and squared > base.tangent_limit * base.tangent_limit:
        growth = (moved.tangent_limit - base.tangent_limit) / math.sqrt(squared)
        y, z = y + base.trial.y * growth, z + base.trial.z * growth
    return Vec3(x, y, z)


@stage
def add_constraints(own: Lineariser, base: Problem, moved: Problem, weight: float) -> int:
    if moved.constraint_count != base.constraint_count or moved.term_count != base.term_count:
        return UNSUITED
    sides, terms, moved_terms = own.sides, base.terms, moved.terms
    for index in range(base.constraint_count):
        old, new = base.constraints[index], moved.constraints[index]
        column, velocity, more = NONE, ZERO, ZERO
        for term in range(old.first_term, old.end_term):
            unknown, before, after = terms[term].unknown, terms[term].column, moved_terms[term].column
            if moved_terms[term].unknown != unknown:
                return UNSUITED
            column, end = max(column, own.columns[unknown]), base.velocity[unknown] + base.change[unknown]
            velocity += before * end
            more += (after - before) * end + before * (moved.velocity[unknown] - base.velocity[unknown])
        if column < 0:
            continue
        trial = new.bias - old.bias - (gained(new, velocity) - gained(old, velocity)) - gained(old, more)
        change, impulse = _impulse_change(old, new, trial) * weight, old.impulse * weight
        for term in range(old.first_term, old.end_term):
            before, after = terms[term].column, moved_terms[term].column
            sides[column + BLOCK * terms[term].unknown] += dot(before, change) + dot(after - before, impulse)
    return OK


@inline
def _kink(before: float, after: float, timestep: float) -> float:
    """What a one-sided spring's target velocity has gained, if its distance has changed sign, by changing its slope."""
    if (before > 0.0) == (after > 0.0):
        return 0.0
    return approach_velocity(after, timestep) + approach_velocity(-after, timestep)


@stage
def _unkink_stop(problem: Problem, row: int, sign: float, kink: float) -> None:
    while (problem.constraints[row].lower if sign > 0.0 else problem.constraints[row].upper) != 0.0:
        row += 1
    problem.constraints[row].bias -= UNIT_X * (sign * kink * problem.constraints[row].gain)


@stage
def hold_branches(base: Sandbox, moved: Sandbox) -> None:
    """A contact or a stop may overlap by less than any usable displacement. Keep each on the slope that it is on."""
    model, problem, timestep = base.model, moved.work.problem, base.model.timestep
    for index in range(base.work.contacts.count):
        contact = moved.work.contacts.items[index]
        row = problem.constraints[contact.row]
        if not row.yields:
            row.bias -= UNIT_X * (
                row.gain * _kink(base.work.contacts.items[index].distance, contact.distance, timestep)
            )
    for index in range(len(model.joints)):
        joint = model.joints[index]
        before, after = base.state.positions[joint.coordinate], moved.state.positions[joint.coordinate]
        for sign, limit in ((1.0, joint.lower), (-1.0, joint.upper)):
            kink = _kink(sign * (before - limit), sign * (after - limit), timestep)
            if kink != 0.0:
                _unkink_stop(problem, moved.work.joint_rows[index].friction + (joint.friction > 0.0), sign, kink)


@inline
def _apart(one: Contact, other: Contact) -> float:
    if one.first != other.first or one.second != other.second:
        return math.inf
    return square(one.point - other.point) + square(one.normal - other.normal)


@stage
def match_contacts(base: Contacts, moved: Contacts) -> int:
    """Put contacts in the order of those that they were displaced from. Points of equal depth come in any order."""
    if moved.count != base.count:
        return UNSUITED
    for index in range(base.count):
        wanted, here, nearest = base.items[index], moved.items[index], moved.items[index]
        for later in range(index + 1, min(index + wanted.siblings, base.count)):
            if _apart(moved.items[later], wanted) < _apart(nearest, wanted):
                nearest = moved.items[later]
        if not _apart(nearest, wanted) < SAME_CONTACT**2:
            return UNSUITED
        here.point, nearest.point = nearest.point, here.point
        here.normal, nearest.normal = nearest.normal, here.normal
        here.distance, nearest.distance = nearest.distance, here.distance
    return OK
