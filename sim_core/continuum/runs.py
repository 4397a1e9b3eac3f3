"""Puts the contacts that have been found in order: pooled on the ground, and in a run for each block and shape."""

from sim_core.continuum.data import LOCAL, NO_ROOM, RADIUS, ROWS, SIDE, SLACK, UP, Block, Contact, Soil, Worker
from sim_core.continuum.obstacles import FLOOR
from sim_core.jit.kernel import inline, kernel
from sim_core.jit.stages import stage
from sim_core.jit.structs import Table
from sim_core.maths.lanes import quads, total
from sim_core.rigid.model.model import NONE

LIGHTEST = 1.5  # the most that the masses of a body's contacts may sum to, over its own
FILED = -2  # in place of the shape of a contact that a worker found


@kernel
def join_pool(soil: Soil, worker: Worker, contact: Contact, space: int) -> bool:
    """Particles on the ground between the same cells share one contact. Whether this has joined another's."""
    pool, reach = worker.pools[space * -FLOOR - 1 - contact.obstacle], RADIUS + SLACK
    if pool.old != NONE:
        reach = max(reach, soil.now.contacts[pool.old].distance + 0.01)
    if contact.distance > reach and contact.overlap <= 0.0:
        return False
    contact.particle, contact.overlap = NONE, max(contact.overlap, 0.0)
    if pool.new == NONE:
        pool.new = worker.found_count
        if pool.old != NONE:
            old = soil.now.contacts[pool.old]
            contact.overlap += max(old.overlap, 0.0) * old.stiffness / contact.stiffness
            contact.spring += old.spring - contact.normal * total(old.spring * contact.normal)
        return False
    shared = worker.found[pool.new]
    shared.stiffness, shared.adhesion = shared.stiffness + contact.stiffness, shared.adhesion + contact.adhesion
    share, shared.distance = contact.stiffness / shared.stiffness, max(shared.distance, contact.distance)
    shared.overlap += (contact.overlap - shared.overlap) * share
    shared.weights += (contact.weights - shared.weights) * quads(share)
    shared.spring += contact.spring
    return True


@inline
def find_pools(soil: Soil, block: Block, worker: Worker) -> None:
    for number in range(len(worker.pools)):
        worker.pools[number].old = worker.pools[number].new = NONE
    for run in range(block.first_run, block.end_run):
        for number in range(soil.now.runs[run].first, soil.now.runs[run].end):
            old = soil.now.contacts[number]
            if old.particle == NONE:
                space = old.corner % LOCAL + SIDE * (old.corner // LOCAL % LOCAL) + ROWS * (old.corner // UP)
                worker.pools[space * -FLOOR - 1 - old.obstacle].old = number


@inline
def _file_run(soil: Soil, found: Table[Contact], first: int, end: int) -> None:
    """Those from `first` on that have its shape."""
    now, shape = soil.now, found[first].shape
    run, mass = now.runs[min(now.run_count, len(now.runs) - 1)], 0.0
    run.shape, run.first = shape, now.contact_count
    for index in range(first, end):
        contact = found[index]
        if contact.shape == shape:
            contact.sibling = NONE
            if contact.particle != NONE:
                particle = now.particles[contact.particle]
                contact.sibling, particle.contact = particle.contact, now.contact_count
            now.contacts[now.contact_count] = contact
            now.contact_count, contact.shape, mass = now.contact_count + 1, FILED, mass + contact.stiffness
    run.end, run.firmness, now.run_count = now.contact_count, mass, now.run_count + 1


@stage
def file_contacts(soil: Soil) -> None:
    """Take what the workers have found, block by block and shape by shape."""
    now, count = soil.now, 0
    for share in range(soil.shares):
        count += soil.workers[share].found_count
    if count > len(now.contacts):
        soil.status, soil.room.contacts = NO_ROOM, count
        return
    now.contact_count = now.run_count = 0
    for share in range(soil.shares):
        worker = soil.workers[share]
        for rank in range(worker.first, worker.end):
            block, marks = now.blocks[now.awake[rank]], soil.marks[now.awake[rank]]
            block.first_run = now.run_count
            for index in range(marks.first_found, marks.end_found):
                if worker.found[index].shape != FILED:
                    _file_run(soil, worker.found, index, marks.end_found)
            block.end_run = now.run_count
    if now.run_count > len(now.runs):
        soil.status, soil.room.runs = NO_ROOM, now.run_count
        return
    for body in range(len(soil.loads)):
        soil.loads[body] = 0.0
    for index in range(now.run_count):
        run = now.runs[index]
        if run.shape != NONE:
            soil.loads[soil.bodies[run.shape]] += run.firmness * soil.inverse_masses[run.shape]
    for index in range(now.run_count):
        run = now.runs[index]
        run.firmness = 1.0 if run.shape == NONE else LIGHTEST / max(soil.loads[soil.bodies[run.shape]], LIGHTEST)
