"""The public face of a batch."""

import operator
import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sim_core.api.edge import Reports
from sim_core.api.engine import Strides
from sim_core.api.simulation import Share, Simulation, engine_of, retire
from sim_core.assembly.world import Assembly
from sim_core.batch.entities import Each, Objects, Robots, Terrains
from sim_core.batch.worlds import Chosen, StepJob, WorldArrays, advance_worlds, read_steps
from sim_core.description import DescriptionError, data, load_world
from sim_core.errors import SimulationError
from sim_core.host.memory import memory_at_hand, memory_in_use
from sim_core.host.threads import Pool
from sim_core.jit.structs import Table
from sim_core.snapshot import Snapshot

MOST_WORLDS = 65_536
MOST_THREADS = 1024
STEPS_IN_A_TURN = 64  # at least, so that threads seldom meet at the counter
CLEAR_GROWTH = 32 << 20  # bytes; less may be the allocator's doing, and not the worlds'


def _checked_count(value: int, meaning: str, most: int) -> int:
    if not 1 <= operator.index(value) <= most:
        raise ValueError(f"{meaning} is {value}; give from 1 to {most:,}")
    return value


class _MemoryWatch:
    """Foresees what all of a batch's worlds will need, from those that have been built."""

    def __init__(self, count: int) -> None:
        self._count, self._at_hand, self._first, self._soil = count, memory_at_hand(), 0, 0.0

    def note(self, built: int, parts: Assembly) -> None:
        resident = memory_in_use()[1]
        self._first = self._first or resident  # the first world also pays for the compiled code
        self._soil += parts.soil.memory_at_start(parts.work.solids) if parts.soil else 0.0  # not resident yet
        grown = resident - self._first
        each = self._soil / built + (grown / (built - 1) if grown > CLEAR_GROWTH else 0.0)
        if each * self._count > self._at_hand:
            raise DescriptionError(
                f"{self._count:,} worlds of {parts.world.name!r} need at least {1e-9 * each * self._count:.3g} GB of "
                f"memory, and {1e-9 * self._at_hand:.3g} GB are available. Make a batch of fewer than "
                f"{int(self._at_hand / each) + 1:,}"
            )


class Batch:
    """Worlds with the same robots and objects, each with its own parameters, state and time.

    It takes a simulation's calls, from any thread. Arrays gain a leading axis, and a command may have a value for each
    world. A `quiet` one does not log that a world has diverged, or that a body has left the terrain.
    """

    def __init__(self, worlds: Sequence[data.World], threads: int = 1, *, quiet: bool = False) -> None:
        self.threads = _checked_count(threads, "the number of threads", MOST_THREADS)
        self.arrays = WorldArrays(_checked_count(len(worlds), "the number of worlds", MOST_WORLDS))
        self._lock, self._reports, memory = self.arrays.lock, Reports(quiet=quiet), _MemoryWatch(len(worlds))
        self.worlds: list[Simulation] = []
        self._starts: list[Snapshot] = []
        for index, world in enumerate(worlds):
            self.worlds.append(simulation := self._build(index, world))
            self._starts.append(simulation.snapshot())
            memory.note(index + 1, engine_of(simulation).assembly)
        self.timestep = worlds[0].timestep
        self.errors: dict[int, SimulationError] = {}  # by the number of each world that has diverged
        self.robots = {robot.name: Robots(self.worlds, self.arrays, robot) for robot in worlds[0].robots}
        self.objects = {
            name: Objects(self.worlds, self.arrays, thing.description) for name, thing in self.worlds[0].objects.items()
        }
        self.terrain = Terrains(self.worlds, self.arrays) if worlds[0].terrain else None
        self._job, self._strides, helpers = StepJob(worlds=self.arrays.worlds), Strides(self._lock), self._lock.helpers
        self._pool = Pool(threads, "grouser-batch", lambda: helpers.add(threading.get_ident()))

    def _build(self, index: int, world: data.World) -> Simulation:
        simulation = Simulation(world, share=Share(self._lock, partial(self.arrays.share, index)))
        engine = engine_of(simulation)
        engine.reports, engine.where = self._reports, f" in world {index}"
        return simulation

    def __reduce__(self) -> NoReturn:
        raise TypeError("a batch cannot be pickled or copied; make another, and restore this one's snapshots into it")

    @classmethod
    def from_file(
        cls, world: str | PathLike[str], count: int, threads: int = 1, seeds: Sequence[int] | None = None
    ) -> "Batch":
        """The worlds are alike, sensors' noise included, unless each is given a seed for that."""
        _checked_count(count, "the number of worlds", MOST_WORLDS)
        if seeds is not None and len(seeds) != count:
            raise ValueError(f"there are {len(seeds)} seeds for {count} worlds; give one for each")
        loaded = load_world(str(world))
        return cls([loaded] * count if seeds is None else [replace(loaded, seed=int(seed)) for seed in seeds], threads)

    def __len__(self) -> int:
        return len(self.arrays.worlds)

    @property
    def time(self) -> data.Floats:
        steps = Table(int, len(self))
        with self._lock:
            read_steps(self.arrays.worlds, steps)
        return steps.array * self.timestep

    @property
    def diverged(self) -> NDArray[np.bool_]:
        """Such a world stands at its last good state until it is reset or restored."""
        with self._lock:
            return self.arrays.worlds.array["stopped"].copy()

    @property
    def faults(self) -> Each:
        """Those of every world. For one world's own, go through `worlds`."""
        return Each([world.faults for world in self.worlds])

    @property
    def wind(self) -> data.Floats:
        return np.stack([world.wind for world in self.worlds])

    @wind.setter
    def wind(self, velocity: ArrayLike) -> None:
        for world, own in zip(self.worlds, np.broadcast_to(velocity, (len(self), 3)), strict=True):
            world.wind = own

    def step(self, count: int = 1) -> None:
        """Take some steps in every world, in compiled code on each thread."""
        self._strides.take(count, self._stride)

    def _stride(self, count: int) -> None:
        job, threads = self._job, min(self.threads, len(self))
        job.steps, job.taken = count, 0
        job.turn = max(min(STEPS_IN_A_TURN // max(count, 1), len(self) // (4 * threads)), 1)
        self._lock.is_lent, work, worlds = True, partial(advance_worlds, job), self.arrays.worlds.array
        try:
            self._pool.share(work, threads - 1)
            unfinished = worlds["status"].nonzero()[0].tolist()
            if unfinished:
                self._pool.run(partial(self._finish, index) for index in unfinished)
        finally:
            self._lock.is_lent = False
        for index in unfinished:
            if error := self.errors.get(index):
                self._reports.warn("worlds that stopped", f"World {index} stands still until it is reset: {error}.")
        for world in self.worlds if engine_of(self.worlds[0]).assembly.sensors.elements.drives else ():
            engine_of(world).report_twists()

    def reset(self, worlds: Chosen = None, descriptions: Sequence[data.World] | None = None) -> None:
        """Start some worlds again, at time zero. With a description for each, they are built anew from those."""
        numbers = self.arrays.numbers(worlds)
        if descriptions is None:
            return self.restore(self._starts, numbers)
        if len(descriptions) != len(numbers):
            raise ValueError(f"there are {len(descriptions)} descriptions for {len(numbers)} worlds; give one for each")
        for index, world in zip(numbers, descriptions, strict=True):
            with self._lock:
                earlier, self.worlds[index] = self.worlds[index], self._build(index, world)
                retire(earlier, f"world {index} of the batch has been built anew; look it up again in `batch.worlds`")
                self._starts[index] = self.worlds[index].snapshot()
                self._revive(index)

    def snapshot(self) -> list[Snapshot]:
        with self._lock:
            return [world.snapshot() for world in self.worlds]

    def restore(self, snapshots: Snapshot | Sequence[Snapshot], worlds: Chosen = None) -> None:
        """From a snapshot for each world of the batch, or from one for all."""
        each = [snapshots] * len(self) if isinstance(snapshots, Snapshot) else snapshots
        if len(each) != len(self):
            raise ValueError(
                f"there are {len(each)} snapshots for {len(self)} worlds; give one, or one for each, chosen or not"
            )
        with self._lock:
            for index in self.arrays.numbers(worlds):
                self.worlds[index].restore(each[index])
                self._revive(index)

    def _revive(self, index: int) -> None:
        self.arrays.worlds[index].stopped = False
        self.errors.pop(index, None)

    def _finish(self, index: int) -> None:
        """A world whose step did not succeed goes on as it would alone."""
        engine, world = engine_of(self.worlds[index]), self.arrays.worlds[index]
        try:
            engine.answer(world.status)
            engine.advance(world.until)
        except SimulationError as error:
            world.stopped, self.errors[index] = True, error
