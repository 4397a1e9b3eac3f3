"""One substep, shared among threads so that the result is the same with any number of them.

A slab's links push its own spheres and the next slab's. Every even slab is pressed before the odd slabs on its two
sides, whichever threads have them, so each sphere's forces are always summed in one order. A sphere is moved as soon
as its last force is in, while it is still in the cache.
"""

from sim_core.grains.data import WALLS, Crew, Grains
from sim_core.grains.forces import press_obstacles, press_pairs, press_walls
from sim_core.jit.atomics import add_to, give_way, load_acquire, swap
from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage
from sim_core.maths.lanes import quad_of, singles, total, vector_of
from sim_core.maths.rotations import matrix_of, turned
from sim_core.maths.vectors import ZERO, Mat3, Vec3, cross, into, scaled

PATIENCE = 2000  # looks at a barrier before a thread starts to give way


@inline
def _meet(crew: Crew) -> None:
    """Wait until every thread has come here."""
    if crew.size == 1:
        return
    round_, looks = load_acquire(crew, "round"), 0
    if add_to(crew, "arrived", 1) == crew.size - 1:
        crew.arrived = 0
        swap(crew, "round", round_ + 1)
    while load_acquire(crew, "round") == round_:
        looks += 1
        if looks > PATIENCE:
            give_way()


@stage
def _move_spheres(grains: Grains, slab: int) -> None:
    spheres, timestep, fall = grains.spheres, grains.timestep, quad_of(grains.gravity * grains.timestep)
    farthest, zero, spoilt = 0.0, singles(0.0), singles(0.0)
    for index in range(grains.slabs[slab].first_slot, grains.slabs[slab + 1].first_slot):
        sphere = spheres[index]
        kick = sphere.inverse_mass * timestep
        velocity = sphere.velocity + sphere.force * kick + fall * min(kick * 1e30, 1.0)
        shift, spin = sphere.shift + velocity * timestep, sphere.spin + sphere.torque * (2.5 * kick)
        sphere.shift, sphere.velocity, sphere.spin, sphere.force, sphere.torque = shift, velocity, spin, zero, zero
        farthest, spoilt = max(farthest, total(shift * shift)), spoilt + (shift + spin) * zero
    grains.slabs[slab].farthest = farthest + total(spoilt)


@inline
def spin_of(grains: Grains, axes: Mat3, momentum: Vec3, mass: float, size: float) -> Vec3:
    return axes @ scaled(into(axes, momentum), grains.mobility) * (1.0 / (mass * size * size))


@stage
def _move_clumps(grains: Grains, thread: int) -> None:
    spheres, count, timestep, farthest = grains.spheres, len(grains.pattern), grains.timestep, 0.0
    share, zero = (len(grains.clumps) - 1) // grains.crew.size + 1, singles(0.0)
    for index in range(thread * share, min((thread + 1) * share, len(grains.clumps))):
        clump, force, torque = grains.clumps[index], ZERO, ZERO
        axes = matrix_of(clump.orientation)
        for member in range(count):
            slot = grains.members[index * count + member]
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
            slot, arm = grains.members[index * count + member], axes @ grains.pattern[member] * clump.size
            sphere = spheres[slot]
            sphere.shift = quad_of(clump.position + arm - grains.slots[slot].origin - Vec3(0.0, grains.laps[slot], 0.0))
            sphere.velocity = quad_of(clump.velocity + cross(spin, arm))
            sphere.spin, sphere.force, sphere.torque = quad_of(spin * grains.slots[slot].radius), zero, zero
            moved = total(sphere.shift * sphere.shift)
            farthest = max(farthest, moved) + 0.0 * moved
    grains.slabs[thread].farthest = farthest


@stage
def _do_share(grains: Grains, thread: int) -> None:
    first, end = grains.crew.first_slabs[thread], grains.crew.first_slabs[thread + 1]
    if first < end:
        press_pairs(grains, first)
    _meet(grains.crew)
    for even in range(first, end, 2):
        if even + 2 < end:
            press_pairs(grains, even + 2)
        press_pairs(grains, even + 1)
        for slab in range(even + 1, even + 3):
            press_walls(grains, slab)
            if len(grains.pattern) == 0:
                _move_spheres(grains, slab)
    _meet(grains.crew)
    if len(grains.pattern) > 0:
        _move_clumps(grains, thread)
        _meet(grains.crew)


@stage
def serve(grains: Grains, thread: int) -> None:
    """The work of each thread but the first, until it is dismissed."""
    while True:
        _meet(grains.crew)
        if grains.crew.dismissed:
            return
        _do_share(grains, thread)


@stage
def dismiss(grains: Grains) -> None:
    grains.crew.dismissed = True
    _meet(grains.crew)


@stage
def needs_listing(grains: Grains) -> bool:
    """Whether something may touch that is in no list, or a grain is no longer finite."""
    for slab in range(grains.slab_count):
        if not grains.slabs[slab].farthest <= (0.5 * grains.skin) ** 2:
            return True
    for index in range(WALLS, len(grains.obstacles)):
        if grains.obstacles[index].travel > grains.obstacles[index].allowance:
            return True
    return grains.substep >= grains.listed_until


@stage
def move_grains(grains: Grains) -> None:
    """Finish a substep that `press_obstacles` began."""
    _meet(grains.crew)
    _do_share(grains, 0)
    grains.substep += 1


@stage
def take_substeps(grains: Grains, until: int) -> None:
    """Among obstacles that stand still. Stops early when the neighbours must be listed again."""
    while grains.substep < until and not needs_listing(grains):
        press_obstacles(grains)
        move_grains(grains)
