"""Keeps particles apart as the soil is strained.

Carried by the grid alone, they would be drawn into sheets with voids between, and the soil would lose volume. So two
that come too near glance off each other, as grains do. That moves them, and changes no velocity or stress.
"""

import math

from sim_core.continuum.data import CELLS, RADIUS, ROWS, SIDE, Block, Member, Particle, Soil, Worker
from sim_core.continuum.grid import Ticks
from sim_core.continuum.obstacles import FLOOR
from sim_core.continuum.runs import find_pools
from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage
from sim_core.jit.structs import Table
from sim_core.maths.lanes import quad, quads, total
from sim_core.maths.vectors import norm
from sim_core.rigid.model.model import NONE

REACH = 1.5 * RADIUS  # from a particle's centre. These two are generous, as only pairs in one space are compared.
REBOUND = 3.0  # how far a pair is parted, over how far the strain has closed it
SLANT = 0.5  # of that parting, from the line between them
SETTLING = 0.07  # the speed of closing that parts none, over sqrt(gravity * cell)
FEW = 3  # particles in a space, which are left as they lie so that the surface stays smooth
MEMBERS = 24  # the most particles that are compared in one space between cells
LONGEST_SHIFT = 0.15  # in one remap; less than a particle with no contact can be from a surface


@inline
def _aslant(first: int, second: int) -> float:
    """A vector that is as good as random, so that a straight row of particles buckles."""
    bits = (first * 0x9E3779B1 + second) * 0x85EBCA6B
    return quad(float(bits >> 16 & 255), float(bits >> 24 & 255), float(bits >> 32 & 255), 127.5) * (1.0 / 127.5) - 1.0


@inline
def join_space(worker: Worker, particle: Particle, number: int, held: Ticks, step: float) -> None:
    """Note a particle that has taken its step."""
    space = (held.x >> 4) + SIDE * (held.y >> 4) + ROWS * (held.z >> 4)
    count = worker.crowds[space]
    if count < MEMBERS:
        member, worker.crowds[space] = worker.members[space * MEMBERS + count], count + 1
        member.position, member.step, member.particle = particle.position, step, number


@inline
def _meet(soil: Soil, members: Table[Member], first: int, end: int, least: float) -> None:
    """Each pair of a space. Those that have closed by less than `least` are settling, and are left to."""
    for slot in range(first, end):
        own, shift = members[slot], quads(0.0)
        particle = soil.now.particles[own.particle]
        size = min(8.0 * particle.mass * soil.materials[particle.material].volume, 1.0)
        own.radius = REACH * size / (1.0 + particle.compaction)
        for earlier in range(first, slot):
            other = members[earlier]
            apart, reach = own.position - other.position, own.radius + other.radius
            square = total(apart * apart) + 1e-12
            closing = total((other.step - own.step) * apart) * reach - least * square  # times that square
            if min(closing, reach * reach - square) > 0.0:
                inverse = 1.0 / math.sqrt(square)
                push = 0.5 * min(REBOUND * closing * inverse * inverse, reach - square * inverse)
                away = (apart * inverse + _aslant(own.particle, other.particle) * SLANT) * push
                shift, other.shift = shift + away, other.shift - away
        own.shift = shift


@inline
def _along(shift: float, normal: float) -> float:
    return shift - normal * min(total(shift * normal), 0.0)


@inline
def _clear_of_surfaces(soil: Soil, worker: Worker, particle: Particle, space: int, shift: float) -> float:
    contacts, number = soil.now.contacts, particle.contact
    for pool in range(space * -FLOOR, (space + 1) * -FLOOR):
        if worker.pools[pool].old != NONE:
            shift = _along(shift, contacts[worker.pools[pool].old].normal)
    while number != NONE:
        shift, number = _along(shift, contacts[number].normal), contacts[number].sibling
    number = particle.contact
    while number != NONE:
        if total(shift * contacts[number].normal) < -1e-6:  # in a corner
            return quads(0.0)
        number = contacts[number].sibling
    return shift


@stage
def shift_apart(soil: Soil, block: Block, worker: Worker) -> None:
    """Once all of a block's particles have joined their spaces."""
    has_contacts, now = block.first_run < block.end_run, soil.now
    least = SETTLING * math.sqrt(norm(soil.constants.gravity)) * (now.substep - now.remapped_at)
    if has_contacts:
        find_pools(soil, block, worker)
    for space in range(CELLS):
        first, count, worker.crowds[space] = space * MEMBERS, worker.crowds[space], 0
        if count <= FEW:
            continue
        _meet(soil, worker.members, first, first + count, least)
        for slot in range(first, first + count):
            shift = worker.members[slot].shift
            square = total(shift * shift)
            if square > 0.0:
                particle = soil.now.particles[worker.members[slot].particle]
                shift *= min(LONGEST_SHIFT / math.sqrt(square), 1.0)
                if has_contacts and not particle.is_free:
                    shift = _clear_of_surfaces(soil, worker, particle, space, shift)
                particle.position += shift
