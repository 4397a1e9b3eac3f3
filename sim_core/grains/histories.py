"""Keeps the contacts' history from one listing of neighbours to the next, and while their grains sleep."""

from sim_core.grains.data import Grains, Histories, ObstacleContact
from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage
from sim_core.jit.structs import Table
from sim_core.maths.lanes import WIDTH, any_lane, quad_of, singles_of, vector_of
from sim_core.maths.vectors import ZERO, Vec3, square


@inline
def _free(histories: Histories, place: int) -> None:
    history = histories.items[place - 1]
    history.owner, history.next, histories.free = -1, histories.free, place


@inline
def _take(histories: Histories, owner: int, other: int) -> tuple[Vec3, Vec3, float]:
    place, before = histories.heads[owner], 0
    while place != 0:
        history = histories.items[place - 1]
        if history.other == other:
            if before == 0:
                histories.heads[owner] = history.next
            else:
                histories.items[before - 1].next = history.next
            if history.epoch == histories.epoch:
                _free(histories, place)
            else:
                history.next, histories.taken = histories.taken, place
            return vector_of(history.spring), vector_of(history.roll), 1.0 * history.circle
        place, before = history.next, place
    return ZERO, ZERO, 0.0


@inline
def _store(histories: Histories, owner: int, other: int, spring: Vec3, roll: Vec3, circle: float) -> None:
    place = histories.free
    if place == 0:
        place = histories.count = histories.count + 1
    else:
        histories.free = histories.items[place - 1].next
    history = histories.items[place - 1]
    history.owner, history.other, history.next, histories.heads[owner] = owner, other, histories.heads[owner], place
    history.spring, history.roll, history.circle, history.epoch = (
        quad_of(spring),
        quad_of(roll),
        circle,
        histories.epoch,
    )


@inline
def _name(grains: Grains, contact: ObstacleContact) -> int:
    return -1 - (contact.obstacle + contact.triangle * len(grains.obstacles)) % 2**31


@stage
def count_listed(grains: Grains) -> int:
    """The most histories that `store_histories` may add."""
    ends = grains.slabs[grains.slab_count]
    return WIDTH * ends.first_batch + ends.first_wall_contact + grains.contact_count


@stage
def _store_contacts(grains: Grains, contacts: Table[ObstacleContact], count: int, target: Histories) -> None:
    for index in range(count):
        contact = contacts[index]
        if contact.circle > 0.0:
            owner = grains.slots[contact.slot].sphere
            _store(target, owner, _name(grains, contact), contact.spring, contact.roll, contact.circle)


@stage
def store_histories(grains: Grains, target: Histories, every: bool) -> None:
    """Copy the histories of the listed contacts that touch, or of every pair of spheres that has one."""
    pairs = grains.grid.touching
    for slab in range(grains.slab_count):
        for index in range(grains.slabs[slab].first_batch, grains.slabs[slab + 1].first_batch):
            batch, four = grains.batches[index], singles_of(pairs, 0)
            if not any_lane(batch.circle > 0.0):
                continue
            four.spring, four.roll, four.circle = batch.spring, batch.roll, batch.circle
            four.separation, four.reach = batch.separation, batch.reach
            for lane in range(WIDTH):
                pair, one, another = pairs[lane], batch.first[lane], batch.second[lane]
                apart = pair.separation + vector_of(grains.spheres[one].shift - grains.spheres[another].shift)
                if pair.circle > 0.0 and (every or square(apart) < pair.reach**2):
                    first, second = grains.slots[one].sphere, grains.slots[another].sphere
                    owner, other, sign = min(first, second), max(first, second), 1.0 if first < second else -1.0
                    if index >= grains.slabs[slab].first_apart:  # it was not looked for, and may have an old one
                        _take(target, owner, other)
                    _store(target, owner, other, pair.spring * sign, pair.roll * sign, pair.circle)
    if not every:
        _store_contacts(grains, grains.wall_contacts, grains.slabs[grains.slab_count].first_wall_contact, target)
        _store_contacts(grains, grains.contacts, grains.contact_count, target)


@stage
def _recall_contacts(grains: Grains, contacts: Table[ObstacleContact], count: int, source: Histories) -> None:
    for index in range(count):
        contact = contacts[index]
        contact.spring, contact.roll, contact.circle = _take(
            source, grains.slots[contact.slot].sphere, _name(grains, contact)
        )


@stage
def recall_histories(grains: Grains, source: Histories, every: bool) -> None:
    """Move histories into new lists: for the contacts that nearly touch, or for every pair of spheres."""
    pairs = grains.grid.touching
    for slab in range(grains.slab_count):
        end = grains.slabs[slab + 1].first_batch if every else grains.slabs[slab].first_apart
        for index in range(grains.slabs[slab].first_batch, end):
            batch, four = grains.batches[index], singles_of(pairs, 0)
            for lane in range(WIDTH):  # a lane that only fills the batch repeats a pair, and so finds nothing
                first, second = grains.slots[batch.first[lane]].sphere, grains.slots[batch.second[lane]].sphere
                spring, roll, pairs[lane].circle = _take(source, min(first, second), max(first, second))
                pairs[lane].spring, pairs[lane].roll = (spring, roll) if first < second else (-spring, -roll)
            batch.spring, batch.roll, batch.circle = four.spring, four.roll, four.circle
    _recall_contacts(grains, grains.wall_contacts, grains.slabs[grains.slab_count].first_wall_contact, source)
    _recall_contacts(grains, grains.contacts, grains.contact_count, source)


@stage
def chain_histories(histories: Histories) -> None:
    """Chain those that are older than the present epoch, and free the rest."""
    for sphere in range(len(histories.heads)):
        histories.heads[sphere] = 0
    histories.free = histories.taken = 0
    for index in range(histories.count):
        history = histories.items[index]
        if history.owner >= 0 and history.epoch < histories.epoch:
            history.next, histories.heads[history.owner] = histories.heads[history.owner], index + 1
        else:
            _free(histories, index + 1)


@stage
def free_taken(histories: Histories) -> None:
    while histories.taken != 0:
        place = histories.taken
        histories.taken = histories.items[place - 1].next
        _free(histories, place)
