"""A task as one Gymnasium environment, or as a vector environment whose worlds step in one compiled call."""

import math
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.utils import EzPickle, seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from sim_core.description.data import Floats

from .episodes import Columns, Episodes, Flags, Observations
from .task import Task

YES, FIRST = np.array([True]), np.array([0])
Info = dict[str, Any]


class TaskEnv(gymnasium.Env[Observations, Any], EzPickle):
    """A copy or a pickle of it is a new environment with the same arguments."""

    metadata: dict[str, Any] = {"render_modes": ["rgb_array"]}  # noqa: RUF012

    def __init__(self, task: type[Task] | str, render_mode: str | None = None, **options: Any) -> None:
        EzPickle.__init__(self, task, render_mode, **options)
        self._episodes = Episodes(task, 1, render_mode=render_mode, **options)
        self.task, self.render_mode = self._episodes.task, render_mode
        self.action_space, self.observation_space = self._episodes.action_space, self._episodes.observation_space
        self.metadata = self.metadata | {"render_fps": 1.0 / self.task.period}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, dict[str, Any]]:
        if options:
            raise ValueError(f"reset takes no options; found {list(options)}")
        super().reset(seed=seed)
        drawn = self._episodes.start(FIRST, [self.np_random])
        return self._episodes.observe(None, YES)[0], {"drawn": {name: own[0] for name, own in drawn.items()}}

    def step(self, action: ArrayLike) -> tuple[Observations, float, bool, bool, dict[str, Any]]:
        rewards, ended, diverged, columns = self._episodes.advance(np.asarray(action)[None])
        info = {key: column[0] if column.ndim > 1 else column.item() for key, column in columns.items()}
        if self.task.batch.errors:
            info["error"] = str(self.task.batch.errors[0])
        return self._episodes.observe(None, None)[0], rewards.item(), ended.item(), diverged.item(), info

    def render(self) -> NDArray[np.uint8] | None:  # type: ignore[override]
        return self._episodes.picture(0) if self.render_mode else None


def _masked(columns: Columns, mask: Flags) -> Info:
    """As Gymnasium lays out info: `_key` says which worlds have `key`, and the others hold zero."""
    info: Info = {}
    count = np.count_nonzero(mask)
    for key, column in columns.items() if count else ():
        info[key], info[f"_{key}"] = column.copy(), mask.copy()
        if count < len(mask):
            info[key][~mask] = np.zeros((), column.dtype)
    return info


class TaskVectorEnv(VectorEnv[Observations, Any, Any], EzPickle):
    """World i under the seed s gives what a single environment gives under s + i."""

    def __init__(
        self,
        task: type[Task] | str,
        num_envs: int = 1,
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        EzPickle.__init__(self, task, num_envs, max_episode_steps, autoreset_mode, render_mode, **options)
        if max_episode_steps is not None and max_episode_steps < 1 and max_episode_steps != -1:
            raise ValueError(f"max_episode_steps is {max_episode_steps}; give 1 or more, or -1 for no limit")
        self._mode = AutoresetMode(autoreset_mode)
        self._most_steps = math.inf if max_episode_steps in (None, -1) else max_episode_steps
        self._episodes = episodes = Episodes(task, num_envs, render_mode=render_mode, **options)
        self.task, self.num_envs, self.render_mode = episodes.task, num_envs, render_mode
        self.metadata = {
            "autoreset_mode": self._mode,
            "render_modes": ["rgb_array"],
            "render_fps": 1.0 / self.task.period,
        }
        self.single_action_space, self.single_observation_space = episodes.action_space, episodes.observation_space
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self._randoms = [seeding.np_random()[0] for _ in range(num_envs)]
        self._ages, self._over = np.zeros(num_envs, int), np.zeros(num_envs, bool)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, Info]:
        """`options={"reset_mask": flags}` resets only those worlds."""
        options = dict(options or {})
        mask = np.array(options.pop("reset_mask", np.ones(self.num_envs, bool)))
        if options:
            raise ValueError(f"reset takes no option but reset_mask; found {list(options)}")
        if mask.dtype != bool or mask.shape != (self.num_envs,):
            raise ValueError(f"reset_mask is {mask}; give True or False for each of the {self.num_envs} worlds")
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
            seed = range(seed, seed + self.num_envs)
        if seed is not None and len(seed) != self.num_envs:
            raise ValueError(f"there are {len(seed)} seeds for {self.num_envs} worlds; give one, or one for each")
        for index, own in enumerate(() if seed is None else seed):
            if own is not None and mask[index]:
                self._randoms[index] = seeding.np_random(int(own))[0]
        info = self._start(mask)
        return self._episodes.observe(mask, mask), info

    def step(self, actions: ArrayLike) -> tuple[Observations, Floats, Flags, Flags, Info]:
        due, stepped, any_due = self._over, ~self._over, np.count_nonzero(self._over)
        if self._mode == AutoresetMode.DISABLED and any_due:
            raise ResetNeeded(f"the episodes of worlds {np.flatnonzero(due)} are over; reset those by `reset_mask`")
        rewards, ended, diverged, columns = self._episodes.advance(actions, stepped if any_due else None)
        self._ages += 1
        truncated = diverged | (self._ages >= self._most_steps)
        if any_due:
            rewards[due], ended[due], truncated[due] = 0.0, False, False
        self._over = ended | truncated
        errors = {index: str(error) for index, error in self.task.batch.errors.items()}

        def told(mask: Flags) -> Info:
            info = _masked(columns, mask)
            for index in errors:
                info = self._add_info(info, {"error": errors[index]}, index) if mask[index] else info
            return info

        if self._mode != AutoresetMode.SAME_STEP:
            info = told(stepped) | self._start(due) if any_due else told(stepped)
            return self._episodes.observe(None, due), rewards, ended, truncated, info
        over, observations = self._over.copy(), self._episodes.observe(None, None)
        info = told(~over)
        if np.count_nonzero(over):
            finals = np.full(self.num_envs, None)
            for index in over.nonzero()[0].tolist():
                finals[index] = observations[index]
            info |= {"final_obs": finals, "_final_obs": over.copy()}
            info |= {"final_info": told(over), "_final_info": over.copy()} | self._start(over)
            observations = self._episodes.observe(over, over)
        return observations, rewards, ended, truncated, info

    def render(self) -> tuple[NDArray[np.uint8], ...] | None:  # type: ignore[override]
        return tuple(map(self._episodes.picture, range(self.num_envs))) if self.render_mode else None

    def _start(self, mask: Flags) -> Info:
        if not len(worlds := mask.nonzero()[0]):
            return {}
        drawn = self._episodes.start(worlds, [self._randoms[index] for index in worlds.tolist()])
        columns = {name: np.zeros(self.num_envs) for name in drawn}
        for name, values in drawn.items():
            columns[name][worlds] = values
        self._ages[worlds], self._over[worlds] = 0, False
        return {"drawn": _masked(columns, mask), "_drawn": mask.copy()}
