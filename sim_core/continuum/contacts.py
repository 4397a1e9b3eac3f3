"""Contact between particles and surfaces, at each substep: a spring along the normal, and Coulomb's friction.

Between two listings a contact keeps its normal, its weights and its place on the shape.
"""

import math

from sim_core.continuum.data import LOCAL, TICKS, UP, Contact, Run, Soil, Worker
from sim_core.continuum.grid import Ticks, cell_at
from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage
from sim_core.jit.structs import Table
from sim_core.maths.lanes import Quad, lane, numbers_of, quad, quad_of, quads, total, vector_of
from sim_core.maths.spatial import Spatial
from sim_core.maths.vectors import UNIT_X, UNIT_Y, UNIT_Z, ZERO, Vec3, cross, dot
from sim_core.rigid.model.model import NONE

DAMPING = 0.3  # substeps by which a contact's force leads its overlap
LEAST_NARROWING = 0.5  # of a tool's weights; with much more, sand creeps on it


@inline
def _weights_along(soil: Soil, index: int, ticks: Ticks, axis: Ticks, reach: float, is_tool: bool) -> float:
    """Of three nodes along one axis, as a quad: a particle's two cells', each leant towards where it touches.

    A tool that held all three would act a cell larger than it is, so its weights are narrowed about their centre. That
    frees the farthest node, unless there is no soil beyond to bear it.
    """
    far, lean = ((ticks.x * axis.x + ticks.y * axis.y + ticks.z * axis.z) & (TICKS - 1)) / TICKS, 0.5 - reach
    first, last, narrowing = (1.0 - far) * (1.0 - lean), far * lean, 0.0
    if is_tool:
        half = TICKS // 2
        away = 3 * half if last < first else -3 * half  # from the nearest cell
        x, y, z = ticks.x + half + away * axis.x, ticks.y + half + away * axis.y, ticks.z + half + away * axis.z
        fill = numbers_of(soil.now.sums[cell_at(soil.neighbours, index, x >> 4, y >> 4, z >> 4)].amounts)[2]
        narrowing = min(first, last) * min(LEAST_NARROWING + 2.0 * fill, 1.0)
    return quad(first - narrowing, 1.0 - first - last + 2.0 * narrowing, last - narrowing, 0.0)


@inline
def node_weights(soil: Soil, index: int, ticks: Ticks, reach: Vec3, is_tool: bool) -> Vec3:
    """For a particle of a block, that is `reach` from a surface."""
    return Vec3(
        _weights_along(soil, index, ticks, Ticks(1, 0, 0), reach.x, is_tool),
        _weights_along(soil, index, ticks, Ticks(0, 1, 0), reach.y, is_tool),
        _weights_along(soil, index, ticks, Ticks(0, 0, 1), reach.z, is_tool),
    )


@inline
def _line(nodes: Table[Quad], at: int, weights: float) -> float:
    return _times(Vec3(nodes[at], nodes[at + 1], nodes[at + 2]), weights)


@inline
def _plane(nodes: Table[Quad], at: int, weights: Vec3) -> float:
    lines = Vec3(
        _line(nodes, at, weights.x), _line(nodes, at + LOCAL, weights.x), _line(nodes, at + 2 * LOCAL, weights.x)
    )
    return _times(lines, weights.y)


@inline
def _velocity_at(nodes: Table[Quad], at: int, weights: Vec3) -> float:
    planes = Vec3(_plane(nodes, at, weights), _plane(nodes, at + UP, weights), _plane(nodes, at + 2 * UP, weights))
    return _times(planes, weights.z)


@inline
def _push_line(forces: Table[Quad], at: int, force: float, weights: float) -> None:
    forces[at] += force * lane(weights, 0)
    forces[at + 1] += force * lane(weights, 1)
    forces[at + 2] += force * lane(weights, 2)


@inline
def _push_plane(forces: Table[Quad], at: int, force: float, weights: Vec3) -> None:
    lines = _outer(weights.y, force)
    _push_line(forces, at, lines.x, weights.x)
    _push_line(forces, at + LOCAL, lines.y, weights.x)
    _push_line(forces, at + 2 * LOCAL, lines.z, weights.x)


@inline
def _push(forces: Table[Quad], at: int, force: float, weights: Vec3) -> None:
    planes = _outer(weights.z, force)
    _push_plane(forces, at, planes.x, weights)
    _push_plane(forces, at + UP, planes.y, weights)
    _push_plane(forces, at + 2 * UP, planes.z, weights)


@inline
def _crossing(axis: Vec3) -> Vec3:
    """Three quads that `_times` turns into the axis's cross product with a vector."""
    return Vec3(quad_of(cross(axis, UNIT_X)), quad_of(cross(axis, UNIT_Y)), quad_of(cross(axis, UNIT_Z)))


@inline
def _times(columns: Vec3, vector: float) -> float:
    return columns.x * lane(vector, 0) + columns.y * lane(vector, 1) + columns.z * lane(vector, 2)


@inline
def _outer(vector: float, force: float) -> Vec3:
    return Vec3(force * lane(vector, 0), force * lane(vector, 1), force * lane(vector, 2))


@inline
def _moment(outer: Vec3) -> Vec3:
    """The sum of the cross products, from that of the outer ones."""
    x, y, z = vector_of(outer.x), vector_of(outer.y), vector_of(outer.z)
    return Vec3(y.z - z.y, z.x - x.z, x.y - y.x)


@inline
def _force_of(contact: Contact, velocity: float, firmness: float, haste: float) -> float:
    """For one that overlaps, from the soil's velocity over the surface."""
    stiffness, parting = contact.stiffness * firmness, total(velocity * contact.normal)
    pressing = min(max(stiffness * (contact.overlap - DAMPING * parting), 0.0), contact.most)
    slide = (velocity - contact.normal * parting) * stiffness
    spring, fast, tangent = contact.spring - slide, total(velocity * velocity) * haste, contact.soil_friction
    soil_friction = tangent * (1.0 + fast) / (1.0 + fast * (1.0 + 0.47 * tangent * tangent))  # towards the sine
    friction, most = (
        spring - slide * DAMPING,
        min(contact.friction * pressing, soil_friction * pressing + contact.adhesion),
    )
    square = total(friction * friction)
    if square > most * most:
        spring = friction = friction * (most / math.sqrt(square))
    contact.spring = spring
    return friction + contact.normal * pressing


@inline
def _press_run(soil: Soil, run: Run, nodes: Table[Quad], first_force: int) -> None:
    spin, drift, belt = ZERO, ZERO, ZERO
    if run.shape != NONE:
        collider, substep = soil.colliders.items[run.shape], soil.constants.substep
        spin, drift = collider.velocity.angular * substep, collider.velocity.linear * (substep / soil.bed.cell)
        belt = collider.belt_axis * (collider.belt_speed * substep / soil.bed.cell)
    turning, running, carried, zero = _crossing(spin), _crossing(belt), quad_of(drift), quads(0.0)
    contacts, firmness, force, torque, pull = soil.now.contacts, run.firmness, zero, quads(ZERO), quads(ZERO)
    forces, haste = soil.forces, soil.constants.haste
    for index in range(run.first, run.end):
        contact = contacts[index]
        surface = carried + _times(turning, contact.arm) + _times(running, contact.normal)
        velocity = _velocity_at(nodes, contact.corner, contact.weights) - surface
        contact.overlap -= total(velocity * contact.normal)
        if contact.overlap <= 0.0:
            contact.spring = zero
            continue
        own = _force_of(contact, velocity, firmness, haste)
        _push(forces, first_force + contact.corner, own, contact.weights)
        force, torque, pull = force + own, torque + _outer(contact.arm, own), pull + _outer(contact.normal, own)
    run.force, run.torque, run.belt = vector_of(force), _moment(torque), _moment(pull)


@stage
def press_contacts(soil: Soil, index: int, worker: Worker) -> None:
    """Add a block's contacts' forces to its nodes', which the worker has a copy of."""
    block = soil.now.blocks[index]
    for run in range(block.first_run, block.end_run):
        _press_run(soil, soil.now.runs[run], worker.nodes, index * LOCAL * UP)


@stage
def hand_over(soil: Soil) -> None:
    """Give the colliders what the soil did to them in this substep."""
    cell, constants = soil.bed.cell, soil.constants
    newtons = -constants.mass * cell / constants.substep**2
    for index in range(soil.now.run_count):
        run = soil.now.runs[index]
        if run.shape != NONE:
            collider = soil.colliders.items[run.shape]
            collider.wrench += Spatial(run.torque * (newtons * cell), run.force * newtons)
            collider.belt_effort += dot(run.belt, collider.belt_axis) * newtons
