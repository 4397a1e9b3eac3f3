"""The Jacobian by the implicit function theorem.

The step solves r(dv; x) = 0 for the change in velocity dv, where x is the state and the efforts. The derivative of -r
by dv is the solver's Hessian H, so H d(dv) = dr. One factorisation of H thus serves every column. `residual` gives dr,
for all the DoFs of one colour at a time.
"""

from sim_core.derivatives.colouring import colour_dofs, find_causes
from sim_core.derivatives.data import BLOCK, EFFORT, POSITION, UNSUITED, VELOCITY, Lineariser
from sim_core.derivatives.differences import forward_share
from sim_core.derivatives.integration import write_jacobian
from sim_core.derivatives.residual import add_balance, add_constraints, find_balance, hold_branches, match_contacts
from sim_core.derivatives.sandbox import Sandbox, imitate, keep_plugins, restore_plugins
from sim_core.jit.kernel import inline, kernel
from sim_core.jit.stages import stage
from sim_core.jit.structs import Table, clear_range, copy_range, copy_table
from sim_core.rigid.collision.solids import place_solids, widen_margins
from sim_core.rigid.constraints.contacts import inherit_impulses
from sim_core.rigid.constraints.islands import build_island, solve_together, solve_velocities
from sim_core.rigid.control.commands import condition_commands
from sim_core.rigid.dynamics.inertia import gather_loads
from sim_core.rigid.dynamics.kinematics import displace_all, forward_kinematics
from sim_core.rigid.dynamics.motors import is_idle
from sim_core.rigid.forces.elements import compute_forces
from sim_core.rigid.integration.integrate import integrate
from sim_core.rigid.model.model import NONE, PENALTY, SYMPLECTIC_EULER
from sim_core.rigid.model.workspace import OK
from sim_core.rigid.solver import skyline
from sim_core.rigid.solver.convex import find_direction
from sim_core.step import find_contacts, find_loads, start_from_state

FAINT = 1e-30  # N m or N; an effort that gives a free joint's motor a row, and changes nothing else

_substitute = kernel(vars(skyline.substitute)["__wrapped__"])  # for a block of right-hand sides


@stage
def _find_loads(box: Sandbox) -> int:
    model, state, work = box.model, box.state, box.work
    status = condition_commands(model, state, box.control, work)
    if status == OK and len(model.forces) > 0:
        status = compute_forces(model, state, work)
    if status == OK:
        status = find_loads(model, state, box.control, work)
    restore_plugins(model)
    gather_loads(model, work.loads)
    return status


@stage
def _find_contacts(box: Sandbox) -> int:
    return find_contacts(box.model, box.state, box.work)


@inline
def _is_one_solve(own: Lineariser) -> bool:
    """Whether the step that the base has tried is only a convex solve, and then symplectic Euler."""
    model, work = own.base.model, own.base.work
    for index in range(len(model.trees)):
        budget = work.budgets[index]
        if budget.drifts or (budget.corrects and budget.keeps_momentum):
            return False
        if model.integrator != SYMPLECTIC_EULER and not work.islands.pressed[index]:
            return False
    for index in range(len(model.joints)):
        joint = model.joints[index]
        if is_idle(own.subject.control.commands[index]) and abs(work.velocities[joint.dof]) >= joint.velocity_limit:
            return False  # its motor, which has a row only here, has braked it
    widened = model.has_pairs and model.contact_model != PENALTY and widen_margins(model, own.base.state, work)
    return not (widened or work.bouncing or work.stalled != NONE)


@inline
def _solve(own: Lineariser) -> int:
    """Try the step in the base, and leave all its trees in one solved problem, with the factors of its Hessian."""
    model, state, work, chosen = own.base.model, own.base.state, own.base.work, own.colouring.is_dense
    start_from_state(model, state, work)
    status = _find_loads(own.base)
    if status == OK:
        status = _find_contacts(own.base)
    if status == OK:
        inherit_impulses(model, state.contacts, work)
        work.stalled = NONE
        status = solve_velocities(model, state, work)
    if status == OK:
        status = integrate(model, state, work)
    if status == OK and len(model.trees) > 1:
        for index in range(len(chosen)):
            chosen[index] = True
        status = solve_together(model, state, work, chosen)
    if status != OK:
        return status
    find_direction(work.problem)
    return OK if _is_one_solve(own) else UNSUITED


@inline
def _displace(own: Lineariser, kind: int, colour: int, amount: float) -> None:
    """Also say in which column each unknown's part of the residual belongs. With no colour, each joint's is its own."""
    model, start, box, colouring, size = own.base.model, own.base.state, own.moved, own.colouring, len(own.dofs)
    for dof in range(size):
        own_amount = amount if colour in (NONE, colouring.colours[dof]) else 0.0
        own.tangents.rates[dof] = own_amount
        box.state.velocities[dof] = start.velocities[dof] + (own_amount if kind == VELOCITY else 0.0)
        joint = model.dofs[dof].joint
        if kind == EFFORT and joint != NONE:
            box.control.commands[joint].effort = own.base.control.commands[joint].effort + own_amount
        column = cause = dof if colour == NONE else colouring.causes[dof]
        if cause >= 0:
            column = model.dofs[cause].joint if kind == EFFORT else own.tangents.places[cause]
        if column >= 0:
            column += kind * size
            column = column // BLOCK * BLOCK * size + column % BLOCK + (len(own.sides) // 2 if amount < 0.0 else 0)
        own.columns[own.base.work.islands.unknowns[dof]] = column
    if kind == POSITION:
        displace_all(model, start.positions, own.tangents.rates, 1.0, box.state.positions)


@stage
def _probe(own: Lineariser, kind: int, colour: int, amount: float) -> int:
    """Build the problem again with the DoFs of one colour displaced, and add its changes to the right-hand sides."""
    box, solved = own.moved, own.base.work
    model, state, work = box.model, box.state, box.work
    _displace(own, kind, colour, amount)
    forward_kinematics(model, state.positions, state.velocities, work.kinematics)
    if kind == POSITION:
        place_solids(model, work.kinematics, work.solids)
    status = _find_loads(box)
    if kind != POSITION:
        work.contacts.count = solved.contacts.count
    elif status == OK:
        status = _find_contacts(box)
        if status == OK:
            status = match_contacts(solved.contacts, work.contacts)
    if status == OK:
        inherit_impulses(model, state.contacts, work)
        status = build_island(model, 0, state, work)
    if status != OK:
        return status
    if kind == POSITION:
        hold_branches(own.base, box)
    find_balance(model, work, own.tangent, own.moved_balance)
    add_balance(own, colour, 1.0 / amount)
    return add_constraints(own, solved.problem, work.problem, 1.0 / amount)


@inline
def _difference(own: Lineariser, kind: int, colour: int) -> int:
    amount = own.probe_sizes.sizes[kind]
    status = _probe(own, kind, colour, amount)
    return _probe(own, kind, colour, -amount) if status == OK and own.probe_sizes.is_central else status


@inline
def _join_halves(sides: Table[float], size: int) -> None:
    """Make central differences of the solved forward and backward ones."""
    half = len(sides) // 2
    for column in range(half // size):
        first, forward, backward = column // BLOCK * BLOCK * size + column % BLOCK, 0.0, 0.0
        for at in range(first, first + BLOCK * size, BLOCK):
            forward, backward = max(forward, abs(sides[at])), max(backward, abs(sides[half + at]))
        share = forward_share(forward, backward)
        for at in range(first, first + BLOCK * size, BLOCK):
            sides[at] = share * sides[at] + (1.0 - share) * sides[half + at]


@inline
def _find_sides(own: Lineariser) -> int:
    model, solved, box, colouring = own.base.model, own.base.work, own.moved, own.colouring
    for dof in range(len(own.dofs)):
        own.dofs[solved.islands.unknowns[dof]] = dof
        own.tangent[dof] = solved.problem.change[solved.islands.unknowns[dof]]
    find_balance(model, solved, own.tangent, own.base_balance)
    colour_dofs(model, solved, colouring)
    clear_range(own.sides, 0, len(own.sides))
    box.work.islands, box.work.all_stops = solved.islands, solved.all_stops
    for kind in (POSITION, VELOCITY, EFFORT):
        if kind == VELOCITY:  # which moves no shape
            copy_table(own.base.state.positions, box.state.positions)
            copy_table(solved.solids, box.work.solids)
            copy_range(solved.contacts.items, box.work.contacts.items, 0, solved.contacts.count)
        if kind == EFFORT and not colouring.mixes_efforts:
            return _difference(own, EFFORT, NONE) if len(model.joints) > 0 else OK
        for colour in range(colouring.count):
            find_causes(model, colour, colouring)
            status = _difference(own, kind, colour)
            if status != OK:
                return status
    return OK


@stage
def differentiate_solve(own: Lineariser) -> int:
    for box in (own.base, own.moved):
        status = imitate(box, own.subject)
        if status != OK:
            return status
        for index in range(len(box.model.joints)):
            if is_idle(box.control.commands[index]):
                box.control.commands[index].effort = FAINT
    keep_plugins(own.subject.model)
    status = _solve(own)
    own.is_moved = status == OK
    if status == OK:
        status = _find_sides(own)
    if status != OK:
        return status
    problem = own.base.work.problem
    for index in range(len(own.blocks)):
        _substitute(problem.size, problem.first, problem.row_start, problem.factor, own.blocks[index].rows)
    if own.probe_sizes.is_central:
        _join_halves(own.sides, problem.size)
    write_jacobian(own)
    return OK
