"""Resets a batch's worlds, starts them from one another, and gets and sets their flat states."""

from collections import Counter
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from sim_core.api.direct.ports import Live
from sim_core.api.simulation import engine_of
from sim_core.assembly.relocation import Numbers
from sim_core.batch.jobs import BATCHES, DECLINED, Start, WorldData, followed
from sim_core.batch.worlds import Faults, Worlds, starting_from
from sim_core.description.data import Floats
from sim_core.errors import CommandError
from sim_core.jit.addresses import WORD, start_of
from sim_core.jit.stages import stage_of
from sim_core.jit.structs import Struct, Table, copy_table
from sim_core.rigid.model.workspace import OK
from sim_core.snapshot import Snapshot, flat
from sim_core.snapshot.image import load_image


@stage_of(BATCHES)
def restart(start: Start, world: WorldData, live: Live, with_faults: bool) -> bool:
    """False, and nothing changes, if a table has too little room. The change has yet to be followed."""
    if not load_image(start.spans, start_of(start.image), world.owners):
        return False
    if with_faults:
        copy_table(start.faults, live.control.faults)
        live.control.fault_count = len(start.faults)
    for index in range(len(live.running.edge.items)):
        live.running.edge.items[index].is_off = False
    world.stopped, live.tally.resets = False, live.tally.resets + 1
    return True


@stage_of(BATCHES)
def _reset_world(keeps_faults: int, world: WorldData, live: Live, _index: int, _thread: int) -> int:
    restart(world.start, world, live, keeps_faults == 0)
    return followed(live)


@stage_of(BATCHES)
def _copy_world(start: Start, world: WorldData, live: Live, _index: int, _thread: int) -> int:
    return followed(live) if restart(start, world, live, True) else DECLINED


def _leave(worlds: Worlds, numbers: Numbers, faults: Faults | None, *, keep_faults: bool = False) -> None:
    """Python's part, before a kernel starts these worlds again. With no faults given, they are the description's."""
    for index in worlds.among(worlds.made, numbers):
        simulation = worlds.made[index]
        worlds.leave_to_scans(index)
        if not keep_faults:
            own = faults or Faults(simulation.world.faults, Counter())
            simulation.faults.all, simulation.faults.packets = own.all, own.packets.copy()
    if not keep_faults:
        worlds.faults[numbers] = faults and (lambda _index: faults)
    for index in worlds.among(worlds.errors, numbers):
        del worlds.errors[index]


def _restore_each(worlds: Worlds, numbers: list[int], snapshot_for: Callable[[int], Snapshot]) -> None:
    for index in numbers:
        worlds[index].restore(snapshot_for(index))
        worlds.table.array["stopped"][index] = False
        worlds.errors.pop(index, None)


def prepare_reset(worlds: Worlds, numbers: Numbers, *, keep_faults: bool = False) -> Numbers:
    """Returns the worlds in which a task must now call `restart`. The others have been reset."""
    for index in worlds.among(worlds.moved, numbers):
        faults = worlds[index].faults.all
        worlds[index].reset()
        if keep_faults:
            worlds[index].faults.replace(faults)
    if with_particles := worlds.among(worlds.snapshots, numbers):
        faults_of = {index: worlds[index].faults.all for index in with_particles if keep_faults}
        _restore_each(worlds, with_particles, worlds.snapshots.__getitem__)
        for index, faults in faults_of.items():
            worlds[index].faults.replace(faults)
        numbers = np.setdiff1d(numbers, with_particles)
    _leave(worlds, numbers, None, keep_faults=keep_faults)
    return numbers


def reset(worlds: Worlds, numbers: Numbers, *, keep_faults: bool = False) -> None:
    worlds.run(_reset_world, keep_faults, prepare_reset(worlds, numbers, keep_faults=keep_faults))


def restore_each(worlds: Worlds, numbers: Numbers, snapshots: list[Snapshot]) -> None:
    _restore_each(worlds, numbers.tolist(), snapshots.__getitem__)


def restore_all(worlds: Worlds, numbers: Numbers, snapshot: Snapshot) -> None:
    """One world of each family reads the snapshot, and the others copy that one."""
    while len(numbers):
        first, numbers = int(numbers[0]), numbers[1:]
        _restore_each(worlds, [first], lambda _: snapshot)
        source, leader = worlds.sources[first], worlds[first]
        if source is not (parts := engine_of(leader).assembly):
            is_kin = np.array([worlds.sources[index] is source for index in numbers.tolist()], bool)
            kin, numbers, start = numbers[is_kin], numbers[~is_kin], starting_from(parts)
            _leave(worlds, kin, Faults(leader.faults.all, leader.faults.packets.copy()))
            _restore_each(
                worlds, worlds.run(_copy_world, start.address, kin, len(start.image) >> 16), lambda _: snapshot
            )


class _States(Struct):
    layouts: Table[flat.FlatLayout]  # for each world
    values: Table[float]
    length: int  # of a row
    places: Table[int]  # of each world's row
    statuses: Table[int]  # for each world


@stage_of(BATCHES)
def _longest_state(worlds: Table[WorldData], layouts: Table[flat.FlatLayout]) -> int:
    longest = 0
    for index in range(len(worlds)):
        longest = max(longest, flat.state_length(layouts[index], worlds[index].owners))
    return longest


@stage_of(BATCHES)
def _pack_states(worlds: Table[WorldData], layouts: Table[flat.FlatLayout], values: Table[float]) -> None:
    for index in range(len(worlds)):
        place = start_of(values) + WORD * index * (len(values) // len(worlds))
        flat.pack_state(layouts[index], worlds[index].owners, place)


def get_state(worlds: Worlds) -> Floats:
    layouts = worlds.rows(flat.flat_layout_of)
    values = Table(float, len(worlds) * _longest_state(worlds.table, layouts))
    _pack_states(worlds.table, layouts, values)
    return values.array.reshape(len(worlds), -1)


@stage_of(BATCHES)
def _check_world(states: _States, world: WorldData, _live: Live, index: int, _thread: int) -> int:
    values = start_of(states.values) + WORD * states.places[index]
    states.statuses[index] = flat.check_state(states.layouts[index], values, states.length, world.owners)
    return OK


@stage_of(BATCHES)
def _unpack_world(states: _States, world: WorldData, live: Live, index: int, _thread: int) -> int:
    if states.statuses[index] == flat.LACKS_ROOM:
        return DECLINED
    flat.unpack_state(states.layouts[index], start_of(states.values) + WORD * states.places[index], world.owners)
    world.stopped, live.tally.resets = False, live.tally.resets + 1
    return followed(live)


def set_state(worlds: Worlds, numbers: Numbers, given: ArrayLike, *, afresh: bool = False) -> None:
    """One that is refused changes nothing. `afresh` also resets the soil and the sensors."""
    values = flat.as_states(given)
    if values.ndim != 1 and (values.ndim != 2 or len(values) not in (len(worlds), len(numbers))):
        raise CommandError(f"the state has the shape {values.shape}; give one row, or one for each of {len(worlds)}")
    places, statuses, length = Table(int, len(worlds)), Table(int, len(worlds)), values.shape[-1]
    if values.ndim == 2:
        places.array[numbers] = length * (np.arange(len(numbers)) if len(values) == len(numbers) else numbers)
    states = _States(values=Table.over(float, values.ravel()), length=length, places=places, statuses=statuses)
    states.layouts = worlds.rows(flat.flat_layout_of)
    worlds.run(_check_world, states.address, numbers)
    for index in statuses.array.nonzero()[0].tolist():
        if statuses[index] != flat.LACKS_ROOM:
            raise CommandError(f"the state for world {index} {flat.FAULTS[statuses[index]]}")
    first = worlds.sources[0]
    if afresh and (first.media or first.sensors.all or worlds.assemblies > 1):  # or all are clones with no other state
        reassembled = worlds.among(worlds.moved, numbers)
        reset(worlds, numbers, keep_faults=True)
        states.layouts, statuses.array[reassembled] = worlds.rows(flat.flat_layout_of), flat.LACKS_ROOM
    statuses.array[worlds.among(worlds.snapshots, numbers)] = flat.LACKS_ROOM  # Python moves particles' clocks
    for index in worlds.run(_unpack_world, states.address, numbers):
        worlds[index].set_state(states.values.array[places[index] :][:length])
        worlds.table.array["stopped"][index] = False
    for index in worlds.among(worlds.errors, numbers):
        del worlds.errors[index]
