"""Which DoFs can be displaced together, and their effects still told apart (Curtis, Powell and Reid 1974).

The load on a body, and a constraint that ties it to the world, depend only on the DoFs between it and the world. So
all DoFs of one depth share a colour, and a quadruped takes 9 trials in place of 18. Trees that a constraint joins get
different colours, and a tree whose branches act on each other gets one for each DoF.
"""

from typing import Final

from sim_core.assembly.world import Assembly
from sim_core.derivatives.data import Colouring
from sim_core.description import data
from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage
from sim_core.rigid.dynamics.kinematics import dof_chain
from sim_core.rigid.model.declared import allocate
from sim_core.rigid.model.model import NONE, WORLD, Model
from sim_core.rigid.model.shapes import GROUND
from sim_core.rigid.model.state import Control
from sim_core.rigid.model.workspace import Islands, Workspace

SEVERAL: Final = -2  # in place of a cause


def _follows(model: Model, body: int, other: int) -> bool:
    """Whether all that moves the other body, if there is one, moves this one too."""
    return other in (NONE, WORLD) or model.bodies[other].last_dof in dof_chain(model, model.bodies[body].last_dof)


def _is_coupled(parts: Assembly, robot: data.Robot) -> bool:
    """Whether a controller, a force or a direction of friction may tie any of its DoFs to any other."""
    model, index = parts.model, parts.robots[robot.name]
    joints, links = model.joints.array[list(index.joints.values())], set(index.links.values())
    forces = [force.attachment for force in parts.sensors.elements.forces if force.attachment.link in links]
    shapes = [shape for shape in parts.builder.shapes if shape.mount in links]
    return bool(
        _has_controller(parts, robot)
        or any(force.joint != NONE for force in forces)
        or not all(_follows(model, shape.body, shape.material.direction_body) for shape in shapes)
        or joints["inverse_dynamics"].any()
        or (joints["steering"] != NONE).any()
    )


def _has_controller(parts: Assembly, robot: data.Robot) -> bool:
    """One that always works."""
    waiting = parts.robots[robot.name].borrowers
    return any(plugin.kind == "controller" and plugin.name not in waiting for plugin in robot.plugins)


def colouring_for(parts: Assembly) -> Colouring:
    model, robots = parts.model, parts.world.robots
    joints, dofs = model.joints.array, model.dofs.array
    colouring = allocate(Colouring(), trees=len(model.trees), dofs=len(dofs))
    trees, parents = model.bodies.array["tree"][dofs["body"]], dofs["parent"].tolist()
    for robot in (robot for robot in robots if _is_coupled(parts, robot)):
        own = list(set(trees[parts.robots[robot.name].dofs].tolist()))  # a fixed base may carry several
        colouring.always_dense.array[own] = True
        colouring.is_coupled |= len(own) > 1
    colouring.mixes_efforts = any(_has_controller(parts, robot) for robot in robots)
    colouring.always_coupled, colouring.always_mixes = colouring.is_coupled, colouring.mixes_efforts
    colouring.waits = any(index.borrowers for index in parts.robots.values())
    for joint in joints:
        below = parents[joint.dof + 1 :][: dofs[joint.dof].descendants]
        feels_branches = joint.planned and len(set(below)) < len(below)  # by the inertia that it plans for
        if feels_branches or joint.leader != NONE:
            colouring.always_dense[trees[joint.dof]] = True
        if joint.leader != NONE:
            colouring.always_dense[trees[joints[joint.leader].dof]] = True
    return colouring


@inline
def follow_loans(colouring: Colouring, control: Control) -> None:
    """A controller on demand ties nothing together until it is lent a joint."""
    is_lent = False
    for index in range(len(control.commands) if colouring.waits else 0):
        is_lent |= control.commands[index].lent_to != 0
    colouring.is_coupled = colouring.always_coupled or is_lent
    colouring.mixes_efforts = colouring.always_mixes or is_lent


@inline
def _first_free(colouring: Colouring, islands: Islands, tree: int, count: int) -> int:
    """The first of so many colours in a row that none of a tree's earlier neighbours has."""
    first, link = 0, islands.neighbours[tree]
    while link != NONE:
        other, link = islands.edges[link].item, islands.edges[link].next
        if other < tree and colouring.first[other] < first + count and first < colouring.end[other]:
            first, link = colouring.end[other], islands.neighbours[tree]
    return first


@stage
def colour_dofs(model: Model, work: Workspace, colouring: Colouring) -> None:
    """For the contacts and the islands that a step has found."""
    colours, colouring.count = colouring.colours, 0
    for index in range(len(model.trees)):
        colouring.is_dense[index] = colouring.is_coupled or colouring.always_dense[index]
    for index in range(work.contacts.count):
        contact = work.contacts.items[index]
        if contact.second != GROUND and model.shapes[contact.first].tree == model.shapes[contact.second].tree:
            colouring.is_dense[model.shapes[contact.first].tree] = True
    for index in range(len(model.trees)):
        tree, count = model.trees[index], 0
        for dof in range(tree.first_dof, tree.end_dof):
            before = dof - 1 if colouring.is_dense[index] else model.dofs[dof].parent
            colours[dof] = 0 if before < tree.first_dof else colours[before] + 1
            count = max(count, colours[dof] + 1)
        first = colouring.count if colouring.is_coupled else _first_free(colouring, work.islands, index, count)
        colouring.first[index], colouring.end[index] = first, first + count
        colouring.count = max(colouring.count, first + count)
        for dof in range(tree.first_dof, tree.end_dof):
            colours[dof] += first


@stage
def find_causes(model: Model, colour: int, colouring: Colouring) -> None:
    """Each DoF's is the one of this colour that it hangs from, or else the only one that it carries."""
    causes = colouring.causes
    for dof in range(len(causes)):
        causes[dof] = NONE
    for cause in range(len(causes)):
        if colouring.colours[cause] != colour:
            continue
        first, end, tree = cause, cause + model.dofs[cause].descendants + 1, model.bodies[model.dofs[cause].body].tree
        above = model.dofs[cause].parent
        if colouring.is_coupled:
            first, end, above = 0, len(causes), NONE
        elif colouring.is_dense[tree]:
            first, end, above = model.trees[tree].first_dof, model.trees[tree].end_dof, NONE
        for dof in range(first, end):
            causes[dof] = cause
        while above != NONE:
            causes[above], above = cause if causes[above] == NONE else SEVERAL, model.dofs[above].parent
