"""What a step and a reset of each vector environment cost, and how much of that is physics. On one thread."""

import argparse
import time

import gymnasium
import numpy as np

RANDOMISE = {"mass": [0.8, 1.2], "friction": [0.8, 1.2], "motor_strength": [0.8, 1.2], "delay": [0, 0.02]}

# Policies under which episodes last about as long as a learner's do
POLICIES = {
    "Rover": lambda seen: np.column_stack([seen[:, 0].clip(0.0), np.arctan2(seen[:, 1], seen[:, 0])]),
    "Quadruped": lambda seen: 0.3 * np.sin(7.0 * seen[:, -12:] + np.arange(12)),
    "CartPole": lambda seen: seen @ np.array([[0.1], [4.0], [0.25], [0.8]]),
}


def measure(name: str, count: int, seconds: float) -> str:
    env = gymnasium.make_vec(f"sim_tools.learning:grouser/{name}-v0", count, randomise=RANDOMISE)
    batch, physics = env.task.batch, []
    advance = batch.step

    def timed(steps: int) -> None:
        began = time.process_time()
        advance(steps)
        physics.append(time.process_time() - began)

    batch.step = timed
    env.reset(seed=0)
    began = time.process_time()
    observations, _ = env.reset()
    reset, spent = (time.process_time() - began) / count, 0.0
    while spent < seconds:
        actions, began = POLICIES[name](observations), time.process_time()
        observations = env.step(actions)[0]
        spent += time.process_time() - began
    return f"{name:10}{count:7}{count * len(physics) / spent:12,.0f}{sum(physics) / spent:9.0%}{1e3 * reset:11.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=1.5, help="of CPU, for each line")
    seconds = parser.parse_args().seconds
    print(f"{'':10}{'worlds':>7}{'steps/s':>12}{'physics':>9}{'reset, ms':>11}")
    for name in POLICIES:
        for count in (16, 128):
            print(measure(name, count, seconds), flush=True)


if __name__ == "__main__":
    main()
