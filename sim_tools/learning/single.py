"""A task as one Gymnasium environment."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils import EzPickle
from numpy.typing import ArrayLike, NDArray

from .episodes import Episodes, Observations
from .task import Task

YES, NO = np.array([True]), np.array([False])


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
        drawn = self._episodes.start(0, self.np_random)
        return self._episodes.observe(NO, YES)[0], {"drawn": drawn}

    def step(self, action: ArrayLike) -> tuple[Observations, float, bool, bool, dict[str, Any]]:
        rewards, ended, diverged, columns = self._episodes.advance(np.asarray(action)[None])
        info = {key: column[0] if column.ndim > 1 else column.item() for key, column in columns.items()}
        if diverged[0]:
            info["error"] = str(self.task.batch.errors[0])
        return self._episodes.observe(YES, NO)[0], rewards.item(), ended.item(), diverged.item(), info

    def render(self) -> NDArray[np.uint8] | None:  # type: ignore[override]
        return self._episodes.picture(0) if self.render_mode else None
