"""One substep, shared among threads so that the result is the same with any number of them.

A slab's pairs push its own spheres and the next slab's. Every even slab is pressed before the odd slabs on its two
sides, whichever threads have them, so each sphere's forces are always summed in one order. A sphere is moved as soon
as its last force is in, while it is still in the cache.
"""

import math

from sim_core.grains.checkpoint import keep_slab
from sim_core.grains.data import LISTED, Grains
from sim_core.grains.forces import press_edges, press_obstacles
from sim_core.grains.listing import list_again, needs_listing, spin_of
from sim_core.grains.pairs import press_pairs
from sim_core.grains.walls import press_walls
from sim_core.jit.kernel import inline
from sim_core.jit.stages import address_of, stage
from sim_core.jit.structs import Table
from sim_core.jit.thread_pool import run_shares
from sim_core.maths.lanes import lane, quad_of, quads, total, vector_of
from sim_core.maths.rotations import matrix_of, turned
from sim_core.maths.vectors import ZERO, Vec3, cross


@stage
def _move_spheres(grains: Grains, slab: int) -> None:
    spheres, timestep, fall = grains.spheres, grains.timestep, quad_of(grains.gravity * grains.timestep)
    zero = spoilt = quads(0.0)
    least, most = quads(math.inf), quads(-math.inf)
    for index in range(grains.slabs[slab].first_slot, grains.slabs[slab + 1].first_slot):
        sphere = spheres[index]
        kick = lane(sphere.spin, 3) * timestep
        velocity = sphere.velocity + sphere.force * kick + fall * min(kick * 1e30, 1.0)
        shift, spin = sphere.shift + velocity * timestep, sphere.spin + sphere.torque * (2.5 * kick)
        sphere.shift, sphere.velocity, sphere.spin, sphere.force, sphere.torque = shift, velocity, spin, zero, zero
        least, most, spoilt = min(least, shift), max(most, shift), spoilt + (shift + spin) * zero
    farthest = max(max(most, -least), 0.0)
    grains.slabs[slab].farthest = total(farthest * farthest + spoilt)
    grains.slabs[slab].least_shift, grains.slabs[slab].most_shift = vector_of(least), vector_of(most)


@stage
def _move_clumps(grains: Grains, share: int) -> None:
    spheres, count, timestep, farthest = grains.spheres, len(grains.pattern), grains.timestep, 0.0
    each, zero = (grains.clump_count - 1) // grains.shares + 1, quads(0.0)
    for index in range(share * each, min((share + 1) * each, grains.clump_count)):
        clump, force, torque = grains.clumps[index], ZERO, ZERO
        axes = matrix_of(clump.orientation)
        for member in range(count):
            slot = grains.members[clump.grain * count + member]
            own = vector_of(spheres[slot].force)
            force += own
            torque += cross(axes @ grains.pattern[member] * clump.size, own)
            torque += vector_of(spheres[slot].torque) * grains.slots[slot].radius
        clump.velocity += (force * (1.0 / clump.mass) + grains.gravity) * timestep
        clump.momentum += torque * timestep
        spin = spin_of(grains, axes, clump.momentum, clump.mass, clump.size)
        halfway = matrix_of(turned(clump.orientation, spin * (0.5 * timestep)))
        spin = spin_of(grains, halfway, clump.momentum, clump.mass, clump.size)
        clump.position += clump.velocity * timestep
        clump.orientation = turned(clump.orientation, spin * timestep)
        axes = matrix_of(clump.orientation)
        for member in range(count):
            slot, arm = grains.members[clump.grain * count + member], axes @ grains.pattern[member] * clump.size
            sphere = spheres[slot]
            sphere.shift = quad_of(clump.position + arm - grains.slots[slot].origin - Vec3(0.0, grains.laps[slot], 0.0))
            sphere.velocity = quad_of(clump.velocity + cross(spin, arm))
            sphere.spin, sphere.force, sphere.torque = quad_of(spin * grains.slots[slot].radius), zero, zero
            moved = total(sphere.shift * sphere.shift)
            farthest = max(farthest, moved) + 0.0 * moved
    grains.slabs[share].farthest = farthest


@inline
def _press_slab(grains: Grains, slab: int) -> None:
    if grains.checkpoint.lacks_slabs:
        keep_slab(grains, slab)
    press_pairs(grains, slab)


@stage
def _press_edge(grains: Grains, share: int) -> None:
    """A share's first slab, for which the share before it must wait."""
    if grains.first_slabs[share] < grains.first_slabs[share + 1]:
        _press_slab(grains, grains.first_slabs[share])


@stage
def _step_slabs(grains: Grains, share: int) -> None:
    first, end = grains.first_slabs[share], grains.first_slabs[share + 1]
    for even in range(first, end, 2):
        if even + 2 < end:
            _press_slab(grains, even + 2)
        _press_slab(grains, even + 1)
        for slab in range(even + 1, even + 3):
            press_walls(grains, slab)
            if grains.spills:
                press_edges(grains, slab)
            if len(grains.pattern) == 0:
                _move_spheres(grains, slab)


def tasks() -> Table[int]:
    """The parts of a substep, each of which must end before the next begins."""
    return Table.of(int, [address_of(task) for task in (_press_edge, _step_slabs, _move_clumps)])


@stage
def move_grains(grains: Grains) -> None:
    """Finish a substep that `press_obstacles` began."""
    if grains.sleep.listed_count > 0:
        for task in range(3 if len(grains.pattern) > 0 else 2):
            run_shares(grains.pool, grains.tasks[task], grains.shares)
    grains.checkpoint.lacks_slabs = False
    grains.substep += 1


@stage
def take_substeps(grains: Grains, until: int) -> int:
    """Among obstacles that stand still. Stops early if a listing fails."""
    while grains.substep < until:
        status = list_again(grains) if needs_listing(grains) else LISTED
        if status != LISTED:
            return status
        press_obstacles(grains)
        move_grains(grains)
    return LISTED
