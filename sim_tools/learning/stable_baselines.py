"""Stable-Baselines3 has a vector interface of its own. This gives it one of ours."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers.vector import DictInfoToList
from numpy.typing import NDArray

from sim_tools.common.extras import needing_learner

with needing_learner():
    from stable_baselines3.common.vec_env import VecEnv, VecMonitor


def make_vec_env(name: str, num_envs: int, **options: Any) -> VecEnv:
    """As `gymnasium.make_vec`, with the episodes' returns kept for the learner's log."""
    return VecMonitor(_Adapter(gymnasium.make_vec(name, num_envs, autoreset_mode=AutoresetMode.SAME_STEP, **options)))


class _Adapter(VecEnv):
    def __init__(self, env: gymnasium.vector.VectorEnv[Any, Any, Any]) -> None:
        self.env = DictInfoToList(env)
        super().__init__(env.num_envs, env.single_observation_space, env.single_action_space)

    def reset(self) -> Any:
        observations, self.reset_infos = self.env.reset(seed=self._seeds)  # type: ignore[arg-type]
        self._reset_seeds()
        return observations

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = actions

    def step_wait(self) -> Any:
        observations, rewards, ended, truncated, infos = self.env.step(self._actions)
        for index in np.flatnonzero(ended | truncated):
            info = self.reset_infos[index] = infos[index]
            last = {"terminal_observation": info.pop("final_obs"), "TimeLimit.truncated": not ended[index]}
            infos[index] = info.pop("final_info") | last
        return observations, rewards.astype(np.float32), ended | truncated, infos

    def close(self) -> None:
        self.env.close()

    def get_images(self) -> Any:
        return self.env.render()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        """The worlds share their attributes and methods."""
        return [getattr(self.env.unwrapped, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        setattr(self.env.unwrapped, attr_name, value)

    def env_method(self, method_name: str, *arguments: Any, indices: Any = None, **keys: Any) -> list[Any]:
        answer = getattr(self.env.unwrapped, method_name)(*arguments, **keys)
        return [answer for _ in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
