"""A step and a reset of each Gymnasium environment, alone and as a vector, with its episodes randomised."""

import time
from collections.abc import Iterator
from pathlib import Path

import gymnasium
import numpy as np

from benchmarks.speed.table import Row, race

RANDOMISE = {"mass": [0.8, 1.2], "friction": [0.8, 1.2], "motor_strength": [0.8, 1.2], "delay": [0, 0.02]}

# Policies under which episodes last about as long as a learner's do
POLICIES = {
    "Rover": lambda seen: np.column_stack([seen[:, 0].clip(0.0), np.arctan2(seen[:, 1], seen[:, 0])]),
    "Quadruped": lambda seen: 0.3 * np.sin(7.0 * seen[:, -12:] + np.arange(12)),
    "CartPole": lambda seen: seen @ np.array([[0.1], [4.0], [0.25], [0.8]]),
}
STEPS = {"Rover": 48, "Quadruped": 100, "CartPole": 100}  # of each world; for the rover, an episode at its longest
FEWEST = 1500  # steps, of all the worlds together


def _single(name: str) -> tuple[float, float]:
    env = gymnasium.make(f"sim_tools.learning:grouser/{name}-v0", randomise=RANDOMISE)
    env.reset(seed=0)
    env.step(env.action_space.sample())  # which loads its kernels
    (seen, _), spent = env.reset(seed=0), 0.0
    for _ in range(FEWEST):
        action, began = POLICIES[name](seen[None])[0], time.thread_time()
        seen, _, ended, truncated, _ = env.step(action)
        if ended or truncated:
            seen, _ = env.reset()
        spent += time.thread_time() - began
    return spent / FEWEST, race(env.reset)[0]


def _vector(name: str, count: int) -> tuple[float, float]:
    env = gymnasium.make_vec(f"sim_tools.learning:grouser/{name}-v0", count, randomise=RANDOMISE)
    (seen, _), spent, steps = env.reset(seed=0), 0.0, max(STEPS[name], FEWEST // count)
    for _ in range(steps):
        actions, began = POLICIES[name](seen), time.thread_time()
        seen = env.step(actions)[0]
        spent += time.thread_time() - began
    return spent / (count * steps), race(env.reset, rounds=3)[0] / count


def rows(_robots: Path | None) -> Iterator[Row]:
    for name in POLICIES:
        for count in (1, 16, 256):
            step, reset = _single(name) if count == 1 else _vector(name, count)
            worlds = "alone" if count == 1 else f"for each of {count} worlds"
            yield Row(f"{name}, a step with its share of resets, {worlds}", step, interface="Gymnasium")
            if count != 16:
                yield Row(f"{name}, a reset, {worlds}", reset, interface="Gymnasium")
