import gymnasium
import numpy as np
import pytest

pytest.importorskip("stable_baselines3", reason="it brings PyTorch, so it is in no extra")

from stable_baselines3.common.vec_env import DummyVecEnv

from sim_tools.learning.stable_baselines import make_vec_env


def test_the_adapter_gives_what_the_learners_own_vector_of_single_environments_does():
    ours = make_vec_env("grouser/CartPole-v0", 2, max_episode_steps=18)
    theirs = DummyVecEnv(2 * [lambda: gymnasium.make("grouser/CartPole-v0", max_episode_steps=18)])
    ours.seed(4), theirs.seed(4)
    np.testing.assert_equal(ours.reset(), theirs.reset())
    endings = set()
    for _ in range(40):
        (*arrays, infos), (*expected, expected_infos) = (env.step(np.array([[1.0], [0.0]])) for env in (ours, theirs))
        np.testing.assert_equal(arrays, expected)
        for index in np.flatnonzero(arrays[2]):
            np.testing.assert_equal({key: infos[index][key] for key in expected_infos[index]}, expected_infos[index])
            endings.add(infos[index]["TimeLimit.truncated"])
    assert endings == {True, False}
