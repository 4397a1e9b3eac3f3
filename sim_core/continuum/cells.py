"""What the cells and nodes are, once the particles have moved: their masses, velocities, stresses and strengths."""

import math

from sim_core.continuum.data import CELLS, ROWS, SIDE, Row, Soil, Worker
from sim_core.continuum.grid import cell_at, origin_of
from sim_core.continuum.law import BREAKING, LOOSEST
from sim_core.continuum.obstacles import surface_under
from sim_core.continuum.transfer import share_of
from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage
from sim_core.jit.structs import Table
from sim_core.maths.lanes import any_lane, exp2, lane, log2, numbers_of, quad, quads, transposed, vectors_of, where
from sim_core.maths.vectors import ZERO, Vec3, clamp, norm

SATURATION = 1.1  # the fill that counts as whole is the inverse of this, so that the particles' scatter makes no force
# A cell that holds only the fringe of the soil's weights is a thin film, but is stepped as a light cube, which would
# slump for ever. So below this fill it has enough cohesion to stand, which is this share of its own pressure.
FRINGE, FRINGE_COHESION = 0.4, 0.4
CRUSHING = 0.4  # the strain over which the cap at first grows by e, over the compressibility
LOCKING = 1.0 / 12.0  # of that ratio's cube in the exponent, as the pores close. This and the next were fitted to snow.
FRESH_CAP = 0.1  # the pressure that an untouched surface bears, in cohesions
PACKED_CAP = 2.0  # and that from which soil has all its cohesion, as it does in a pile
UNCRUSHABLE = 1e6
WIDE = SIDE + 4  # cells along `Worker.fills`
TOLERANCE = 0.04  # of the looseness that the particles' spacing shows
CORRECTION = 0.2  # the share of a larger error that one remap mends
BURIED = 0.15  # the fill of cells two away on all sides, if a cell is inside the soil


@inline
def _smooth(fills: Table[float], at: int) -> float:
    """Over 27 cells, with the weights 1, 2, 1 along each axis."""
    total = 0.0
    for z in range(-1, 2):
        for y in range(-1, 2):
            middle = at + WIDE * (y + WIDE * z)
            total += (fills[middle - 1] + 2.0 * fills[middle] + fills[middle + 1]) * (2 - abs(y)) * (2 - abs(z))
    return total / 64.0


@inline
def _spacing(fills: Table[float], at: int) -> tuple[float, float]:
    """A cell's smoothed fill, and the least of those two cells away."""
    least = math.inf
    for step in (2, 2 * WIDE, 2 * WIDE * WIDE):
        least = min(least, fills[at - step], fills[at + step])
    return _smooth(fills, at), least


@inline
def _mend_looseness(fills: Table[float], number: int, looseness: float) -> float:
    """The change that brings the looseness, less any compaction, towards what the particles' spacing shows.

    Strain alone would drift: soil that is poured traps voids, and soil that is thrown comes down anywhere.
    Near a surface a cell is only partly filled, so there the spacing sets just an upper bound.
    """
    at = 2 + WIDE * (2 + (number & 3) + WIDE * (2 + (number >> 2)))
    a, b, c, d = _spacing(fills, at), _spacing(fills, at + 1), _spacing(fills, at + 2), _spacing(fills, at + 3)
    error = log2(max(quad(a[0], b[0], c[0], d[0]), 1e-6)) * -math.log(2.0) - looseness
    voids = where(quad(a[1], b[1], c[1], d[1]) > BURIED, max(error - TOLERANCE, 0.0), quads(0.0))
    return (voids + min(error + TOLERANCE, 0.0)) * CORRECTION


@inline
def _take_stress(soil: Soil, row: Row, cell: int, share: float) -> None:
    """`share` is the inverse of each cell's mass."""
    a, b, c, d = soil.exchanges[cell], soil.exchanges[cell + 1], soil.exchanges[cell + 2], soil.exchanges[cell + 3]
    arrived = transposed(a.new_momentum, b.new_momentum, c.new_momentum, d.new_momentum)[3]
    normal = (vectors_of(a.new_normal, b.new_normal, c.new_normal, d.new_normal) - row.normal * arrived) * share
    shear = (vectors_of(a.new_shear, b.new_shear, c.new_shear, d.new_shear) - row.shear * arrived) * share
    stays, none = share > 0.0, quads(ZERO)
    row.normal, row.slow_normal = where(stays, row.normal + normal, none), where(stays, row.slow_normal + normal, none)
    row.shear, row.slow_shear = where(stays, row.shear + shear, none), where(stays, row.slow_shear + shear, none)


@inline
def _fresh_cap(soil: Soil, cohesion: float, first: Vec3, x: int) -> float:
    """The bed bears little more than what lay on it. What is piled above it has been packed."""
    depth = surface_under(soil.bed, first.x + x, first.y)[0] - first.z
    share = FRESH_CAP if depth > -1.0 and soil.bed.depth > 0.0 else PACKED_CAP
    return share * numbers_of(cohesion)[x] + (max(depth, 0.0) + 0.5) * norm(soil.constants.gravity)


@inline
def _set_cap(soil: Soil, row: Row, first: Vec3, compaction: float, crushing: float) -> None:
    """`first` is the place of the row's first cell."""
    a, b = _fresh_cap(soil, row.cohesion, first, 0), _fresh_cap(soil, row.cohesion, first, 1)
    c, d = _fresh_cap(soil, row.cohesion, first, 2), _fresh_cap(soil, row.cohesion, first, 3)
    ratio = min(max(compaction, 0.0) / max(crushing, 1e-3), 6.0)
    cap = quad(a, b, c, d) * exp2(ratio * (1.0 + ratio * ratio * LOCKING) * (1.0 / math.log(2.0)))
    row.cap = where(crushing > 1e-3, cap, row.cap)
    row.hardening = row.cap * (1.0 + ratio * ratio * (3.0 * LOCKING)) / max(crushing, 1e-3)
    row.cohesion = min(row.cohesion, row.cap * (1.0 / PACKED_CAP))


@stage
def _settle_block(soil: Soil, index: int, worker: Worker) -> None:
    sums, fills, filled, zero = soil.now.sums, worker.fills, 0, quads(0.0)
    flows = soil.now.blocks[index].awake and soil.marks[index].targets != 0
    for z in range(WIDE if flows else 0):
        for y in range(WIDE):
            for x in range(WIDE):
                fills[x + WIDE * (y + WIDE * z)] = numbers_of(
                    sums[cell_at(soil.neighbours, index, x - 2, y - 2, z - 2)].amounts
                )[2]
    for number in range(ROWS):
        row, cell = soil.now.rows[index * ROWS + number], index * CELLS + number * SIDE
        a, b, c, d = sums[cell], sums[cell + 1], sums[cell + 2], sums[cell + 3]
        count, mass, volume, loose = transposed(a.amounts, b.amounts, c.amounts, d.amounts)
        friction, cohesion, compaction, compressibility = transposed(a.strengths, b.strengths, c.strengths, d.strengths)
        has_soil = count > 0.0
        by_mass, by_volume = (
            where(has_soil, 1.0 / max(mass, 1e-9), zero),
            where(has_soil, 1.0 / max(volume, 1e-9), zero),
        )
        _take_stress(soil, row, cell, by_mass)
        compaction, crushing = compaction * by_volume + row.crushing, compressibility * by_volume * CRUSHING
        if flows and any_lane(has_soil):
            row.loosening += _mend_looseness(fills, number, loose * by_volume + row.loosening - compaction)
        row.loosening, row.crushing = where(has_soil, row.loosening, zero), where(has_soil, row.crushing, zero)
        row.looseness = loose * by_volume
        room = log2(max(volume, 1e-6)) * -math.log(2.0) + compaction  # a cell that is full has no gap to close
        row.loosening -= max(row.looseness + row.loosening - max(room, LOOSEST), 0.0)
        row.gap = max(row.looseness + row.loosening - LOOSEST, 0.0)
        row.friction = min(max(friction * by_volume, 0.0), 6.0)
        row.cohesion, row.weight = (
            max(cohesion * by_mass, 0.0),
            where(has_soil, max(mass, 1e-9) * min(by_volume, SATURATION), zero),
        )
        row.cohesion *= max(1.0 - row.gap * (1.0 / BREAKING), 0.0)
        row.cohesion += max(1.0 - volume * (1.0 / FRINGE), 0.0) * (norm(soil.constants.gravity) * FRINGE_COHESION)
        row.cap = row.hardening = quads(UNCRUSHABLE)
        if any_lane(crushing > 1e-3):
            first = origin_of(soil.now.blocks[index]) + Vec3(0.0, float(number & 3), float(number >> 2))
            _set_cap(soil, row, first, compaction, crushing)
        filled |= int(any_lane(has_soil)) << number
    soil.now.blocks[index].rows = filled


@stage
def settle_cells(soil: Soil, share: int) -> None:
    first, end = share_of(soil.touched_count, share, soil.shares)
    for rank in range(first, end):
        if soil.now.blocks[soil.touched[rank]].count >= 0:
            _settle_block(soil, soil.touched[rank], soil.workers[share])


@stage
def settle_nodes(soil: Soil, index: int, worker: Worker) -> None:
    """Each has an eighth of each of its cells. It is held still if one of them has soil that sleeps."""
    now, masses, momenta = soil.now, worker.masses, worker.momenta
    side, zero = SIDE + 1, quads(0.0)
    for z in range(side):
        for y in range(side):
            for x in range(side):
                cell, at = cell_at(soil.neighbours, index, x - 1, y - 1, z - 1), x + side * (y + side * z)
                count, mass, _, _ = numbers_of(now.sums[cell].amounts)
                sleeps = count > 0.0 and not now.blocks[cell // CELLS].awake
                masses[at] = quad(max(mass, 1e-9) if count > 0.0 else 0.0, 1.0 if sleeps else 0.0, 0.0, 0.0)
                brought = soil.exchanges[cell].new_momentum
                arrived = numbers_of(brought)[3]
                stayed = clamp(1.0 - arrived / max(mass, 1e-9), 0.0, 1.0)
                momenta[at] = brought - soil.exchanges[cell].velocity * (arrived * stayed)
    for node in range(CELLS):
        at, cells, momentum = (node & 3) + side * ((node >> 2 & 3) + side * (node >> 4)), zero, zero
        for offset in (0, 1, side, side + 1, side * side, side * side + 1, side * side + side, side * side + side + 1):
            cells, momentum = cells + masses[at + offset], momentum + momenta[at + offset]
        mass, sleepers, _, _ = numbers_of(cells)
        is_free, velocity = mass > 0.0 and sleepers == 0.0, now.velocities[index * CELLS + node]
        velocity += (momentum * quad(1.0, 1.0, 1.0, 0.0) - velocity * lane(momentum, 3)) * (1.0 / mass)
        now.velocities[index * CELLS + node] = velocity if is_free else zero
        now.mobilities[index * CELLS + node] = 8.0 / mass if is_free else 0.0
