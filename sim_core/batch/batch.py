"""The public face of a batch."""

import operator
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from os import PathLike

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sim_core.api.engine import SLOW_STRIDE
from sim_core.api.simulation import Simulation, engine_of
from sim_core.batch.entities import Each, Objects, Robots, Terrains
from sim_core.batch.worlds import Chosen, StepJob, WorldArrays, advance_worlds, read_steps
from sim_core.description import data, load_world
from sim_core.errors import SimulationError
from sim_core.jit.structs import Table
from sim_core.snapshot import Snapshot

MOST_WORLDS = 65_536
MOST_THREADS = 1024
STEPS_IN_A_TURN = 64  # at least, so that threads seldom meet at the counter
STEPS_IN_A_CALL = 100_000  # on each thread, since Python sees no Ctrl-C within a call


def _checked_count(value: int, meaning: str, most: int) -> int:
    if not 1 <= operator.index(value) <= most:
        raise ValueError(f"{meaning} is {value}; give from 1 to {most:,}")
    return value


class Batch:
    """Worlds with the same robots and objects, each with its own parameters, state and time. For one thread at a time.

    It takes a simulation's calls. Arrays gain a leading axis, and a command may have a value for each world.
    """

    def __init__(self, worlds: Sequence[data.World], threads: int = 1) -> None:
        self.threads = _checked_count(threads, "the number of threads", MOST_THREADS)
        self.arrays = WorldArrays(_checked_count(len(worlds), "the number of worlds", MOST_WORLDS))
        self.worlds = [Simulation(world, share=partial(self.arrays.share, index)) for index, world in enumerate(worlds)]
        self.timestep = worlds[0].timestep
        self.errors: dict[int, SimulationError] = {}  # by the number of each world that has diverged
        self.robots = {robot.name: Robots(self.worlds, self.arrays, robot) for robot in worlds[0].robots}
        self.objects = {
            name: Objects(self.worlds, self.arrays, thing.description) for name, thing in self.worlds[0].objects.items()
        }
        self.terrain = Terrains(self.worlds, self.arrays) if worlds[0].terrain else None
        self._starts = self.snapshot()
        has_substeps = any(engine_of(world).assembly.has_substeps for world in self.worlds)
        self._stride = SLOW_STRIDE if has_substeps else max(STEPS_IN_A_CALL * threads // len(worlds), STEPS_IN_A_TURN)
        self._job, self._pool = StepJob(worlds=self.arrays.worlds), ThreadPoolExecutor(threads, "grouser-batch")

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
        read_steps(self.arrays.worlds, steps)
        return steps.array * self.timestep

    @property
    def diverged(self) -> NDArray[np.bool_]:
        """Such a world stands at its last good state until it is reset or restored."""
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
        if operator.index(count) < 0:
            raise ValueError(f"cannot take {count} steps; to go back, restore a snapshot")
        while count > self._stride:
            self._advance(self._stride)
            count -= self._stride
        self._advance(count)

    def _advance(self, count: int) -> None:
        job, threads = self._job, min(self.threads, len(self))
        job.steps, job.taken = count, 0
        job.turn = max(min(STEPS_IN_A_TURN // max(count, 1), len(self) // (4 * threads)), 1)
        others = [self._pool.submit(advance_worlds, job) for _ in range(threads - 1)]
        try:
            advance_worlds(job)
        finally:
            for other in others:
                other.result()
        if unfinished := np.flatnonzero(self.arrays.worlds.array["status"]).tolist():
            list(self._pool.map(self._finish, unfinished))

    def reset(self, worlds: Chosen = None, descriptions: Sequence[data.World] | None = None) -> None:
        """Start some worlds again, at time zero. With a description for each, they are built anew from those."""
        numbers = self.arrays.numbers(worlds)
        if descriptions is None:
            return self.restore(self._starts, numbers)
        if len(descriptions) != len(numbers):
            raise ValueError(f"there are {len(descriptions)} descriptions for {len(numbers)} worlds; give one for each")
        for index, world in zip(numbers, descriptions, strict=True):
            self.worlds[index] = Simulation(world, share=partial(self.arrays.share, index))
            self._starts[index] = self.worlds[index].snapshot()
            self._revive(index)

    def snapshot(self) -> list[Snapshot]:
        return [world.snapshot() for world in self.worlds]

    def restore(self, snapshots: Snapshot | Sequence[Snapshot], worlds: Chosen = None) -> None:
        """From a snapshot for each world of the batch, or from one for all."""
        each = [snapshots] * len(self) if isinstance(snapshots, Snapshot) else snapshots
        if len(each) != len(self):
            raise ValueError(
                f"there are {len(each)} snapshots for {len(self)} worlds; give one, or one for each, chosen or not"
            )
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
            engine.step(world.until - engine.assembly.state.step)
        except SimulationError as error:
            world.stopped, self.errors[index] = True, error
