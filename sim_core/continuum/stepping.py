"""One substep on the grid: strain, stress and contact in each block, and then the nodes' velocities.

Each cell is a trilinear element with one point of integration, so soil that flows at constant volume does not lock.
A block writes only its own forces, and a node sums them in a fixed order, so the threads' number makes no difference.
"""

import math

from sim_core.continuum.checkpoint import keep_motion
from sim_core.continuum.contacts import press_contacts
from sim_core.continuum.data import CELLS, LOCAL, ROWS, SIDE, STIRRING, UP, Soil, Worker
from sim_core.continuum.grid import beside, copy_nodes, corner_of
from sim_core.continuum.law import strain_row
from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage
from sim_core.jit.structs import Table, clear_range
from sim_core.maths.lanes import Quad, lane, numbers_of, quad_of, quads, quads_of, total, vectors_of, where
from sim_core.maths.vectors import Vec3

YIELDING = 10.0  # what plastic shear counts for as movement, so that soil asleep cannot prop up soil that is failing
HOURGLASS_PERIOD = 8  # substeps


@inline
def _face(nodes: Table[Quad], at: int) -> Vec3:
    """Of a cell's four nodes at one x: their sum, and their differences along y and along z."""
    a, b, c, d = nodes[at], nodes[at + LOCAL], nodes[at + UP], nodes[at + UP + LOCAL]
    return Vec3((a + b) + (c + d), (b - a) + (d - c), (c + d) - (a + b))


@inline
def _push_face(forces: Table[Quad], at: int, even: float, along_y: float, along_z: float) -> None:
    forces[at] += even + (along_y + along_z)
    forces[at + LOCAL] += even - (along_y - along_z)
    forces[at + UP] += even + (along_y - along_z)
    forces[at + UP + LOCAL] += even - (along_y + along_z)


@inline
def _displace(displacements: Table[Quad], cell: int, step: float, farthest: float) -> float:
    displacements[cell] = moved = displacements[cell] + step
    return max(farthest, total(moved * moved)) + 0.0 * total(step)


@stage
def _stress_cells(soil: Soil, index: int, worker: Worker) -> float:
    """Gives the square of the greatest displacement."""
    nodes, forces, rows, displacements = worker.nodes, soil.forces, soil.now.rows, soil.now.displacements
    filled, farthest, zero, constants = soil.now.blocks[index].rows, 0.0, quads(0.0), soil.constants
    slipped = zero
    for number in range(ROWS):
        if not filled >> number & 1:
            continue
        row, at = rows[index * ROWS + number], LOCAL * (number & 3) + UP * (number >> 2)
        a, b, c, d, e = (
            _face(nodes, at),
            _face(nodes, at + 1),
            _face(nodes, at + 2),
            _face(nodes, at + 3),
            _face(nodes, at + 4),
        )
        has_soil, cell = where(row.weight > 0.0, quads(0.25), zero), index * CELLS + number * SIDE
        eighth = has_soil * 0.5
        farthest = _displace(displacements, cell, (a.x + b.x) * lane(eighth, 0), farthest)
        farthest = _displace(displacements, cell + 1, (b.x + c.x) * lane(eighth, 1), farthest)
        farthest = _displace(displacements, cell + 2, (c.x + d.x) * lane(eighth, 2), farthest)
        farthest = _displace(displacements, cell + 3, (d.x + e.x) * lane(eighth, 3), farthest)

        by_x = vectors_of(b.x - a.x, c.x - b.x, d.x - c.x, e.x - d.x)
        by_y = vectors_of(a.y + b.y, b.y + c.y, c.y + d.y, d.y + e.y)
        by_z = vectors_of(a.z + b.z, b.z + c.z, c.z + d.z, d.z + e.z)
        stretch, slide = Vec3(by_x.x, by_y.y, by_z.z), Vec3(by_y.z + by_z.y, by_z.x + by_x.z, by_x.y + by_y.x)
        normal, shear, slip = strain_row(row, constants, stretch * has_soil, slide * has_soil)
        slipped = max(slipped, slip * max(row.weight - 0.5, 0.0))

        normal, shear = normal * (row.weight * 0.25), shear * (row.weight * 0.25)
        x, y = quads_of(Vec3(normal.x, shear.z, shear.y)), quads_of(Vec3(shear.z, normal.y, shear.x))
        z, at = quads_of(Vec3(shear.y, shear.x, normal.z)), at + index * LOCAL * UP
        _push_face(forces, at, x[0], y[0], z[0])
        _push_face(forces, at + 1, x[1] - x[0], y[1] + y[0], z[1] + z[0])
        _push_face(forces, at + 2, x[2] - x[1], y[2] + y[1], z[2] + z[1])
        _push_face(forces, at + 3, x[3] - x[2], y[3] + y[2], z[3] + z[2])
        _push_face(forces, at + 4, -x[3], y[3], z[3])
    soil.now.blocks[index].moved += YIELDING * total(slipped)
    return farthest


@inline
def _twist(nodes: Table[Quad], at: int) -> float:
    return (nodes[at] - nodes[at + LOCAL]) + (nodes[at + UP + LOCAL] - nodes[at + UP])


@inline
def _twist_face(forces: Table[Quad], at: int, along_y: float, along_z: float, twist: float) -> None:
    forces[at] += (along_y + along_z) - twist
    forces[at + LOCAL] += twist - (along_y - along_z)
    forces[at + UP] += twist + (along_y - along_z)
    forces[at + UP + LOCAL] -= (along_y + along_z) + twist


@stage
def _damp_hourglass(soil: Soil, index: int, worker: Worker) -> None:
    """The four ways in which a cell's nodes can move without straining its centre. No particle feels or drives them."""
    nodes, forces, sums, share = worker.nodes, soil.forces, soil.now.sums, soil.constants.hourglass / 64.0
    for cell in range(CELLS):
        mass = numbers_of(sums[index * CELLS + cell].amounts)[1]
        if mass > 0.0:
            at, drag = (cell & 3) + LOCAL * (cell >> 2 & 3) + UP * (cell >> 4), quads(mass * share)
            a, b, near, far = _face(nodes, at), _face(nodes, at + 1), _twist(nodes, at), _twist(nodes, at + 1)
            xy, xz, yz, xyz = (b.y - a.y) * drag, (b.z - a.z) * drag, (far + near) * drag, (far - near) * drag
            _twist_face(forces, index * LOCAL * UP + at, -xy, -xz, yz - xyz)
            _twist_face(forces, index * LOCAL * UP + at + 1, xy, xz, yz + xyz)


@stage
def load_nodes(soil: Soil, share: int) -> None:
    now, worker, farthest, stirs_rim = soil.now, soil.workers[share], 0.0, False
    for rank in range(worker.first, worker.end):
        index = now.awake[rank]
        block, marks = now.blocks[index], soil.marks[index]
        keep_motion(soil, index)
        side = LOCAL if block.first_run < block.end_run else (SIDE + 1 if block.rows != 0 else 0)
        marks.loaded = side
        clear_range(soil.forces, index * LOCAL * UP, (index * LOCAL + max(side, SIDE)) * UP)
        if side == 0:
            continue
        copy_nodes(soil, index, worker.nodes, side)
        own = _stress_cells(soil, index, worker)
        if now.substep % HOURGLASS_PERIOD == 0:
            _damp_hourglass(soil, index, worker)
        if block.first_run < block.end_run:
            press_contacts(soil, index, worker)
        if not own <= farthest and farthest == farthest:
            farthest, worker.culprit = own, index
        stirs_rim |= block.at_rim and block.count > 0 and math.sqrt(own) + block.moved > STIRRING
    worker.farthest, worker.stirs_rim = farthest, stirs_rim


@inline
def _add_shared(forces: Table[Quad], own: int, other: int, x: int, y: int, z: int) -> None:
    """So many along each axis."""
    for k in range(z):
        for j in range(y):
            at = LOCAL * j + UP * k
            for i in range(at, at + x):
                forces[own + i] += forces[other + i]


@stage
def move_nodes(soil: Soil, share: int) -> None:
    now, worker, forces, fall = soil.now, soil.workers[share], soil.forces, quad_of(soil.constants.gravity)
    velocities, mobilities, zero = now.velocities, now.mobilities, quads(0.0)
    for rank in range(worker.first, worker.end):
        index = now.awake[rank]
        own = index * LOCAL * UP
        for corner in range(1, 8):
            x, y, z = corner_of(corner)
            other = beside(soil.neighbours, index, -x, -y, -z)
            beyond = soil.marks[other].loaded - SIDE
            if beyond > 0 and now.blocks[other].awake:
                first = other * LOCAL * UP + SIDE * (x + LOCAL * y + UP * z)
                _add_shared(forces, own, first, beyond if x else SIDE, beyond if y else SIDE, beyond if z else SIDE)
        for row in range(ROWS):
            node, at = index * CELLS + row * SIDE, own + LOCAL * (row & 3) + UP * (row >> 2)
            for x in range(SIDE):
                mobility = quads(mobilities[node + x])
                velocities[node + x] = where(
                    mobility > 0.0, velocities[node + x] + (forces[at + x] * mobility + fall), zero
                )
