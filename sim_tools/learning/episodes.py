"""The episodes of a task in a batch. The single and the vector environment are two faces of this."""

import copy
import math
import pkgutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from numpy.typing import ArrayLike, NDArray

from sim_core import Batch
from sim_core.assembly.relocation import Numbers
from sim_core.batch.batch import MOST_WORLDS
from sim_core.batch.scaling import Scaler, with_delay
from sim_core.description.data import Floats

from .randomisation import CAMERA, SCALES, Drawn, Randomisation, Source
from .task import Task

Flags = NDArray[np.bool_]
Observations = NDArray[np.float32]
Columns = dict[str, NDArray[Any]]  # by key, with a row for each world
FLAW_BLOCK = 16  # observations whose noise a world draws at once


@dataclass
class _Chance:
    """One world's streams. They are apart so that, under one seed, randomising moves no start and no goal."""

    starts: np.random.Generator
    draws: Iterator[Drawn]
    flaws: np.random.Generator | None


def _are_finite(values: NDArray[Any]) -> bool:
    return bool(np.count_nonzero(np.isfinite(values)) == values.size)  # which takes half the time of `all`


def _are_in(space: spaces.Space[Any], actions: NDArray[Any]) -> Flags:
    if isinstance(space, spaces.Discrete) and actions.dtype == space.dtype:
        return (actions >= space.start) & (actions < space.start + space.n)
    return np.array([row in space for row in actions])


class Episodes:
    def __init__(
        self,
        task: type[Task] | str,
        count: int,
        *,
        threads: int = 1,
        render_mode: str | None = None,
        world: str | Path | None = None,
        changes: Mapping[str, Any] | None = None,
        randomise: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> None:
        """The task may be named as `module:Class`. The options go to it."""
        task = pkgutil.resolve_name(task) if isinstance(task, str) else task
        if not (isinstance(task, type) and issubclass(task, Task)):
            raise TypeError(f"the task is {task!r}; give a subclass of Task, and not an instance")
        if render_mode not in (None, "rgb_array"):
            raise ValueError(f"render_mode is {render_mode!r}; give 'rgb_array', or leave it out")
        if not 1 <= count <= MOST_WORLDS:
            raise ValueError(f"num_envs is {count}; give from 1 to {MOST_WORLDS:,}")
        plugins: dict[str, Any] = {} if world or task.keeps_plugins else {"plugins": []}
        changes = {**plugins, **task.changes, **(changes or {})}
        self._source = Source(task, world or task.world, changes, watched=render_mode is not None)
        self._randomisation = Randomisation({} if randomise is None else randomise, self._source)
        timestep, delay = self._source.world.timestep, self._randomisation.longest_delay
        self._steps = round(task.period / timestep)
        if self._steps < 1 or abs(self._steps * timestep - task.period) > 1e-9:
            raise ValueError(
                f"{task.__name__} acts every {task.period:g} s, which is no whole number of steps of {timestep:g} s; "
                "change its `period` or the world's `timestep`"
            )
        self.batch = Batch([with_delay(self._source.world, delay)] * count, threads)
        self._scaler, self._count = Scaler(self.batch, delay), count
        self.task = task(self.batch, **options)
        self.action_space = copy.deepcopy(self.task.action_space)  # it has a generator of its own
        self._seen = np.zeros(self._true_observations().shape, np.float32)
        limit = self.task.observation_limit
        self.observation_space = spaces.Box(-limit, limit, self._seen.shape[1:], np.float32)
        self._chances: dict[int, _Chance] = {}
        self._noises, self._dropouts = np.zeros(count), np.zeros(count)
        self._has_flaws = "noise" in (names := self._randomisation.names) or "dropout" in names
        self._flaws = np.zeros((count * self._has_flaws, FLAW_BLOCK, len(self._seen.T) + 1))  # the last is uniform
        self._flaws_used = np.full(count, FLAW_BLOCK)
        self._shape = count, *(self.action_space.shape or ())
        self._is_box = isinstance(self.action_space, spaces.Box)

    def start(self, worlds: Numbers, randoms: Sequence[np.random.Generator]) -> dict[str, list[float]]:
        """Begin an episode in some worlds, and return what was drawn. All chance follows from their generators."""
        each = [next(self._chance(*pair).draws) for pair in zip(worlds.tolist(), randoms, strict=True)]
        drawn, paths = {name: [own[name] for own in each] for name in each[0]}, self._randomisation.paths
        descriptions = [self._source.load({path: own[path] for path in paths}) for own in each] if paths else None
        seeds = [int(random.integers(2**31)) for random in randoms]
        self._scaler.reset_many(worlds, {name: drawn[name] for name in SCALES if name in drawn}, seeds, descriptions)
        if self._has_flaws:
            self._noises[worlds], self._dropouts[worlds] = drawn.get("noise", 0.0), drawn.get("dropout", 0.0)
        if type(self.task).start is Task.start and "start" not in vars(self.task):
            self.task.start_many(worlds, randoms)
        else:
            for index, random in zip(worlds.tolist(), randoms, strict=True):
                self.task.start(index, random)
        return drawn

    def _chance(self, index: int, random: np.random.Generator) -> _Chance:
        if index not in self._chances or self._chances[index].starts is not random:
            draws, flaws = random.integers(2**63, size=2)
            own = np.random.default_rng(flaws) if self._has_flaws else None
            self._chances[index] = _Chance(random, self._randomisation.episodes(draws), own)
            self._flaws_used[index] = FLAW_BLOCK
        return self._chances[index]

    def advance(self, actions: ArrayLike, worlds: Flags | None = None) -> tuple[Floats, Flags, Flags, Columns]:
        """One period, in all worlds or some: the rewards, which have ended, which have diverged, and the info."""
        if len(self._chances) < self._count:
            raise ResetNeeded("call reset before step")
        checked = self._checked(actions)
        self.task.act(checked)
        self.batch.step(self._steps, worlds)
        reward, end, info = self.task.judge(checked)
        rewards, ended = self._for_each(reward, "reward", float), self._for_each(end, "ended", bool)
        diverged = self.batch.diverged if self.batch.errors else np.zeros(self._count, bool)
        if self.batch.errors:
            rewards[diverged], ended[diverged] = 0.0, False
        if not _are_finite(rewards):
            raise ValueError(f"{type(self.task).__name__}.judge gave a reward that is not finite: {rewards}")
        columns = {key: self._for_each(value, key) for key, value in info.items()}
        columns["diverged"] = diverged
        return rewards, ended, diverged, columns

    def observe(self, fresh: Flags | None, started: Flags | None) -> Observations:
        """Worlds that are not fresh show what they last showed. An episode's first observation is never lost.

        None stands for all as `fresh`, and for none as `started`.
        """
        values, limit = self._true_observations(), self.task.observation_limit
        if not _are_finite(values):
            self._check_observations(values, fresh)
        if self._has_flaws:
            fresh = self._add_flaws(values, np.ones(self._count, bool) if fresh is None else fresh.copy(), started)
        if limit < math.inf:
            np.minimum(np.maximum(values, -limit, out=values), limit, out=values)
        if fresh is None:
            self._seen[...] = values
        else:
            self._seen[fresh] = values[fresh]
        return self._seen.copy()

    def _check_observations(self, values: Floats, fresh: Flags | None) -> None:
        sound = np.isfinite(values.clip(-self.task.observation_limit, self.task.observation_limit))
        if not (sound := sound if fresh is None else sound | ~fresh[:, None]).all():
            world, entry = np.argwhere(~sound)[0]
            raise ValueError(
                f"{type(self.task).__name__}.observe gave {values[world, entry]} as entry {entry} in world {world}; "
                "give finite numbers, or an `observation_limit` to clip infinite ones to"
            )

    def _add_flaws(self, values: Floats, fresh: Flags, started: Flags | None) -> Flags:
        """Returns those that are fresh and not lost."""
        worlds = (fresh & (self._noises + self._dropouts > 0.0)).nonzero()[0]
        for index in worlds[self._flaws_used[worlds] == FLAW_BLOCK].tolist():
            random, block = self._chances[index].flaws, self._flaws[index]
            assert random is not None
            random.standard_normal(out=block)
            block[:, -1], self._flaws_used[index] = random.random(FLAW_BLOCK), 0
        flaws = self._flaws[worlds, self._flaws_used[worlds]]
        self._flaws_used[worlds] += 1
        values[worlds] += self._noises[worlds, None] * flaws[:, :-1]
        fresh[worlds] = flaws[:, -1] >= self._dropouts[worlds]
        return fresh if started is None else fresh | started

    def picture(self, index: int) -> NDArray[np.uint8]:
        robot = self.batch.worlds[index].robots[self._source.world.robots[0].name]
        return robot.sensors[CAMERA].read().colour  # type: ignore[no-any-return]

    def _true_observations(self) -> Floats:
        values = np.array(self.task.observe(), float)
        if values.ndim != 2 or len(values) != self._count:
            raise ValueError(
                f"{type(self.task).__name__}.observe gave the shape {values.shape}; "
                f"give a row of numbers for each of the {len(self.batch)} worlds"
            )
        return values

    def _for_each(self, value: ArrayLike, meaning: str, kind: type | None = None) -> NDArray[Any]:
        """With no kind, each world's may be an array."""
        values, count = np.array(value, kind), self._count
        if values.ndim and (len(values) != count or (values.ndim > 1 and kind)):
            raise ValueError(
                f"{type(self.task).__name__}.judge gave {meaning!r} the shape {values.shape}; "
                f"give one value, or one for each of the {count} worlds"
            )
        return values if values.ndim else np.full(count, values)

    def _checked(self, given: ArrayLike) -> NDArray[Any]:
        actions, shape = np.asarray(given), self._shape
        space: Any = self.action_space
        if actions.shape != shape:
            raise ValueError(
                f"the actions have the shape {actions.shape}; give {shape[1:]} for each of {shape[0]} worlds"
            )
        if self._is_box and _are_finite(actions):
            return np.minimum(np.maximum(actions, space.low), space.high, dtype=float)  # type: ignore[no-any-return]
        if not (sound := np.isfinite(actions) if self._is_box else _are_in(space, actions)).all():
            world = np.argwhere(~sound)[0, 0]
            raise ValueError(f"the action is {actions[world]} in world {world}; give one of {space}")
        return actions
