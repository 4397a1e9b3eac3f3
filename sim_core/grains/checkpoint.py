"""Keeps what a step of the world overwrites, so that `listing.roll_back` can undo a step that fails.

The lists themselves are not kept, since they follow from the bed as it was at the last listing. A slab's motions are
copied by the first substep, which has to read them anyway.
"""

from sim_core.grains.data import Grains
from sim_core.grains.histories import free_taken
from sim_core.grains.walls import unpack_walls
from sim_core.jit.stages import stage
from sim_core.jit.structs import copy_range, copy_table
from sim_core.maths.lanes import any_lane


@stage
def open_checkpoint(grains: Grains) -> None:
    kept = grains.checkpoint
    kept.is_open = kept.lacks_slabs = True
    kept.substep, kept.listed_at, kept.extent = grains.substep, grains.listed_at, grains.extent
    kept.listings = grains.listings
    grains.histories.epoch = grains.histories.epoch % (2**31 - 1) + 1
    copy_table(grains.obstacles, kept.obstacles)
    copy_range(grains.contacts, kept.contacts, 0, grains.contact_count)
    copy_range(grains.clumps, kept.clumps, 0, grains.clump_count)


@stage
def close_checkpoint(grains: Grains) -> None:
    grains.checkpoint.is_open = grains.checkpoint.lacks_slabs = False
    free_taken(grains.histories)


@stage
def keep_slab(grains: Grains, number: int) -> None:
    kept, slab, after = grains.checkpoint, grains.slabs[number], grains.slabs[number + 1]
    spheres, motions, batches, all_springs = grains.spheres, kept.motions, grains.batches, kept.springs
    for index in range(slab.first_slot, after.first_slot):
        sphere, motion = spheres[index], motions[index]
        motion.shift, motion.velocity, motion.spin = sphere.shift, sphere.velocity, sphere.spin
    for index in range(slab.first_batch, after.first_batch):
        batch, springs = batches[index], all_springs[index]
        springs.circle = batch.circle
        if any_lane(batch.circle > 0.0):
            springs.spring, springs.roll = batch.spring, batch.roll
    unpack_walls(grains, number, number + 1)
    copy_range(grains.wall_contacts, kept.wall_contacts, slab.first_wall_contact, after.first_wall_contact)


@stage
def keep_listed(grains: Grains) -> None:
    """Before a listing."""
    kept, sleep = grains.checkpoint, grains.sleep
    for slab in range(grains.slab_count if kept.lacks_slabs else 0):
        keep_slab(grains, slab)
    kept.lacks_slabs = False
    if grains.listings == kept.listings:
        copy_table(sleep.tiles, kept.tiles)
    for index in range(sleep.listed_count):
        number = sleep.listed[index]
        if grains.bed[number].awake and grains.bed[number].epoch != grains.histories.epoch:
            kept.bed[number] = grains.bed[number]
            grains.bed[number].epoch = grains.histories.epoch


@stage
def put_back_bed(grains: Grains) -> None:
    """All that the lists were made from."""
    kept = grains.checkpoint
    grains.substep, grains.listed_at, grains.extent = kept.substep, kept.listed_at, kept.extent
    copy_table(kept.obstacles, grains.obstacles)
    if grains.listings != kept.listings:
        copy_table(kept.tiles, grains.sleep.tiles)
    for number in range(len(grains.bed)):
        if grains.bed[number].epoch == grains.histories.epoch:
            grains.bed[number] = kept.bed[number]


@stage
def put_back_motions(grains: Grains) -> None:
    """Into lists that have been made again, with no history."""
    kept, ends = grains.checkpoint, grains.slabs[grains.slab_count]
    for index in range(ends.first_slot):
        sphere, motion = grains.spheres[index], kept.motions[index]
        sphere.shift, sphere.velocity, sphere.spin = motion.shift, motion.velocity, motion.spin
    for index in range(ends.first_batch):
        batch, springs = grains.batches[index], kept.springs[index]
        if any_lane(springs.circle > 0.0):
            batch.circle, batch.spring, batch.roll = springs.circle, springs.spring, springs.roll
    copy_range(kept.wall_contacts, grains.wall_contacts, 0, ends.first_wall_contact)
    copy_range(kept.contacts, grains.contacts, 0, grains.contact_count)
    copy_range(kept.clumps, grains.clumps, 0, grains.clump_count)
