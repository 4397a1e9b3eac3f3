"""Keeps the contacts' history from one listing of neighbours to the next, and while their grains sleep."""

from sim_core.grains.data import Brush, Grains, Link, Memories
from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage
from sim_core.jit.structs import Table
from sim_core.maths.lanes import WIDTH, quad_of, singles_of, vector_of
from sim_core.maths.vectors import ZERO, Vec3, square


@inline
def _store(memories: Memories, owner: int, other: int, spring: Vec3, roll: Vec3, circle: float) -> None:
    place = memories.free
    if place == 0:
        place = memories.count = memories.count + 1
    else:
        memories.free = memories.items[place - 1].next
    memory = memories.items[place - 1]
    memory.owner, memory.other, memory.next, memories.heads[owner] = owner, other, memories.heads[owner], place
    memory.spring, memory.roll, memory.circle = quad_of(spring), quad_of(roll), circle


@inline
def _take(memories: Memories, owner: int, other: int) -> tuple[Vec3, Vec3, float]:
    place, before = memories.heads[owner], 0
    while place != 0:
        memory = memories.items[place - 1]
        if memory.other == other:
            if before == 0:
                memories.heads[owner] = memory.next
            else:
                memories.items[before - 1].next = memory.next
            memory.owner, memory.next, memories.free = -1, memories.free, place
            return vector_of(memory.spring), vector_of(memory.roll), 1.0 * memory.circle
        place, before = memory.next, place
    return ZERO, ZERO, 0.0


@inline
def _name(grains: Grains, brush: Brush) -> int:
    return -1 - (brush.obstacle + brush.triangle * len(grains.obstacles)) % 2**31


@inline
def recall_link(grains: Grains, link: Link) -> None:
    first, second = grains.slots[link.first].sphere, grains.slots[link.second].sphere
    spring, roll, link.circle = _take(grains.memories, min(first, second), max(first, second))
    link.spring, link.roll = (spring, roll) if first < second else (-spring, -roll)


@stage
def recall_brushes(grains: Grains, brushes: Table[Brush], count: int) -> None:
    for index in range(count):
        brush = brushes[index]
        brush.spring, brush.roll, brush.circle = _take(
            grains.memories, grains.slots[brush.slot].sphere, _name(grains, brush)
        )


@inline
def _remember_brushes(grains: Grains, brushes: Table[Brush], count: int) -> None:
    for index in range(count):
        brush = brushes[index]
        if brush.circle > 0.0:
            owner = grains.slots[brush.slot].sphere
            _store(grains.memories, owner, _name(grains, brush), brush.spring, brush.roll, brush.circle)


@stage
def remember_contacts(grains: Grains, links: Table[Link]) -> None:
    """Move the history of every listed contact into the memories, which must have room. The links are scratch."""
    ends = grains.slabs[grains.slab_count]
    for index in range(ends.first_batch):
        batch, four = grains.batches[index], singles_of(links, 0)
        four.spring, four.roll, four.circle = batch.spring, batch.roll, batch.circle
        four.separation, four.reach = batch.separation, batch.reach
        for lane in range(WIDTH):
            link, one, another = links[lane], batch.first[lane], batch.second[lane]
            apart = link.separation + vector_of(grains.spheres[one].shift - grains.spheres[another].shift)
            if link.circle > 0.0 and square(apart) < link.reach**2:
                first, second = grains.slots[one].sphere, grains.slots[another].sphere
                sign = 1.0 if first < second else -1.0
                owner, other = min(first, second), max(first, second)
                _store(grains.memories, owner, other, link.spring * sign, link.roll * sign, link.circle)
    _remember_brushes(grains, grains.wall_brushes, ends.first_brush)
    _remember_brushes(grains, grains.brushes, grains.brush_count)


@stage
def chain_memories(memories: Memories) -> None:
    """Chain the memories that Python has written."""
    for index in range(memories.count):
        memory = memories.items[index]
        memory.next, memories.heads[memory.owner] = memories.heads[memory.owner], index + 1
