"""Hands a running world's state on to a new assembly, in which entities have come, gone or been moved."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from sim_core.assembly.extents import Extents, Indices, extents_of
from sim_core.assembly.memory import make_room
from sim_core.assembly.world import Assembly, assemble, with_grains
from sim_core.description import data
from sim_core.jit.structs import Table
from sim_core.maths.vectors import Vec3
from sim_core.rigid.model.ground import TILE_CELLS, Touch
from sim_core.rigid.model.model import NONE
from sim_core.rigid.model.shapes import GROUND
from sim_core.rigid.model.state import NEVER
from sim_core.rigid.sampling.queues import held_samples, put_samples

if TYPE_CHECKING:
    from sim_core.grains.packing import Packing

GONE = -2  # in place of a new index


def move_clock(parts: Assembly, step: int) -> None:
    """Call the present another step, and keep every wait and age as it is."""
    state, ruts, control = parts.state, parts.state.ruts, parts.control
    jump, tiles = step - int(state.step), ruts.tiles.array[: ruts.tile_count]
    state.step, state.delivery_step, ruts.watched_step = step, state.delivery_step + jump, ruts.watched_step + jump
    for stamps in (
        state.imus.array["step"],
        ruts.cells.array["held"][: ruts.tile_count * TILE_CELLS],
        ruts.changes.array["step"][: ruts.change_count + 1],
        ruts.spoils.array["step"],
        ruts.walls.array["step"],
        *(state.samples.array[field] for field in ("due", "stamp", "source")),
    ):
        stamps += jump
    tiles["changed"] = np.maximum(tiles["changed"] + jump, 0)
    for expiries in (control.commands.array["expires"], control.pushes.array["expires"]):
        expiries[expiries != NEVER] += jump
    for channel in parts.model.channels.array:
        queue = state.queues.array[channel.queue :][: channel.delay + 1]
        queue[:] = np.roll(queue, jump)


def afresh(old: Assembly, world: data.World, grains: "Packing | None", *, compact: bool) -> Assembly:
    """A world as it starts, at the old one's time. Its terrain is the old one's object, with new soil."""
    new = assemble(world, old.model.ground, compact=compact)
    move_clock(new, int(old.state.step))
    new = with_grains(new, grains)
    if old.terrain is not None and new.terrain is not None:
        old.terrain.take_over(new.terrain)
    return replace(new, terrain=old.terrain)


def carried_on(old: Assembly, world: data.World, kept: list[str]) -> Assembly:
    """A world in which the soil and the entities named go on as they were, and all others are as they start."""
    new = replace(assemble(world, old.model.ground, old.terrain, compact=True), terrain=old.terrain)
    move_clock(new, int(old.state.step))
    source, target = extents_of(old, kept), extents_of(new, kept)
    _carry_state(old, new, source, target)
    _carry_contacts(old, new, _renumbering(len(old.model.shapes), source.shapes, target.shapes))
    _carry_samples(old, new, source, target)
    _carry_control(old, new, source, target)
    _carry_soil(old, new, source, target)
    new.work.placed = False
    return with_grains(new, old.bed.system.packing() if old.bed else None)


def _renumbering(count: int, source: Indices, target: Indices) -> Indices:
    """New indices by old ones. Looked up at NONE or GROUND, it gives the same back."""
    numbers = np.append(np.full(count, GONE), NONE)
    numbers[source] = target
    return numbers


def _carry_state(old: Assembly, new: Assembly, source: Extents, target: Extents) -> None:
    """Sleepers are left awake, since what they rest on may have gone."""
    for table, extent in {
        "positions": "coordinates",
        "velocities": "dofs",
        "accelerations": "dofs",
        "joints": "joints",
        "queues": "queues",
        "slewed": "channels",
        "thrusts": "thrusters",
        "soil_wrenches": "mounts",
        "other_wrenches": "mounts",
        "imus": "imus",
        "sensor_memories": "memories",
    }.items():
        getattr(new.state, table)[getattr(target, extent)] = getattr(old.state, table)[getattr(source, extent)]


def _carry_contacts(old: Assembly, new: Assembly, shapes: Indices) -> None:
    contacts = old.state.contacts.items.array[: old.state.contacts.count].copy()
    contacts["first"], contacts["second"] = shapes[contacts["first"]], shapes[contacts["second"]]
    contacts = contacts[np.minimum(contacts["first"], contacts["second"]) >= GROUND]
    make_room(new.model, new.state, new.work, contacts=len(contacts))
    new.state.contacts.items.array[: len(contacts)], new.state.contacts.count = contacts, len(contacts)


def _carry_samples(old: Assembly, new: Assembly, source: Extents, target: Extents) -> None:
    before = np.append(source.coordinates, len(old.state.positions) + source.dofs)
    after = np.append(target.coordinates, len(new.state.positions) + target.dofs)
    present = np.append(new.state.positions.array, new.state.velocities.array)
    for earlier, later in zip(source.sensors, target.sensors, strict=True):
        delivered, samples, values = held_samples(old.model, old.state, earlier)
        if old.model.sensors[earlier].is_view:
            views = np.tile(present, (len(samples), 1))
            views[:, after] = values[:, before]
            values = np.hstack([views, values[:, len(old.state.positions) + len(old.state.velocities) :]])
        put_samples(new.model, new.state, later, (delivered, samples, values))


def _carry_control(old: Assembly, new: Assembly, source: Extents, target: Extents) -> None:
    new.control.commands.array[target.commands] = old.control.commands.array[source.commands]
    pushes = old.control.pushes.array[: old.control.push_count].copy()
    pushes["link"] = _renumbering(len(old.model.mounts), source.mounts, target.mounts)[pushes["link"]]
    pushes = pushes[pushes["link"] != GONE]
    new.control.pushes.array[: len(pushes)], new.control.push_count = pushes, len(pushes)
    new.control.wind = Vec3(*old.control.wind)


def _carry_soil(old: Assembly, new: Assembly, source: Extents, target: Extents) -> None:
    """The ruts stay the same struct, which the terrain and earlier frames point to."""
    ruts, fresh = old.state.ruts, new.state.ruts
    for table, extent in {"spoils": "shapes", "hurries": "shapes", "walls": "walls"}.items():
        if len(getattr(ruts, table)):
            getattr(fresh, table)[getattr(target, extent)] = getattr(ruts, table)[getattr(source, extent)]
        setattr(ruts, table, getattr(fresh, table))
    if len(ruts.changes) == 0:
        ruts.changes, ruts.watched_step = fresh.changes, fresh.watched_step
    trees = ruts.grips.array["tree"][: ruts.grip_count]
    trees[:] = np.maximum(_renumbering(len(old.model.trees), source.trees, target.trees)[trees], NONE)
    new.state.ruts, new.work.touches.items = ruts, Table(Touch, len(ruts.grips))
