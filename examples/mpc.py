"""Drives a rover to a goal by sampling MPC, and plots its path and its plans: python mpc.py [PLOT.png]

The planner is MPPI (Williams et al. 2017). It is told nothing of the dust but what its rollouts meet.
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from sim_core import Batch, Simulation

WORLD = Path(__file__).with_suffix(".yaml")
GOAL, ARRIVED = np.array([4.0, 0.0]), 0.3  # m
SAMPLES, PERIODS, STEPS = 48, 8, 40  # each sample is 8 twists, each held for 40 steps
LIMITS = np.array([1.0, 3.0])  # m/s and rad/s
SPREAD = 0.5 * LIMITS
SINKAGE_COST = 60.0  # metres from the goal that a metre of sinkage is worth
TEMPERATURE = 0.05  # m, of cost


def drive(plans=30):
    """The rover's places, and the paths of each plan's samples."""
    real, batch = Simulation.from_file(WORLD), Batch.from_file(WORLD, SAMPLES, threads=2)
    rover, random = real.robots["rover"], np.random.default_rng(0)
    plan, places, fans = np.tile([0.5, 0.0], (PERIODS, 1)), [rover.pose.position], []
    while len(fans) < plans and np.linalg.norm(places[-1][:2] - GOAL) > ARRIVED:
        twists = (plan + SPREAD * random.normal(size=(SAMPLES, PERIODS, 2))).clip(-LIMITS, LIMITS)
        paths = batch.rollout(real, twists=twists, steps=STEPS).robots["rover"].pose.position
        costs = np.linalg.norm(paths[..., :2] - GOAL, axis=2) + SINKAGE_COST * (places[0][2] - paths[..., 2])
        costs = np.nan_to_num(costs.mean(axis=1), nan=np.inf)
        plan = np.average(twists, axis=0, weights=np.exp((costs.min() - costs) / TEMPERATURE))
        rover.command_twist(*plan[0])
        real.step(STEPS)
        plan = np.vstack([plan[1:], plan[-1:]])
        places.append(rover.pose.position)
        fans.append(paths)
    return np.array(places), np.array(fans), real


def main(file=None):
    places, fans, real = drive()
    print(f"{np.linalg.norm(places[-1, :2] - GOAL):.2f} m from the goal after {real.time:.1f} s")
    figure, axes = plt.subplots(figsize=(7, 4), layout="constrained")
    x, y = np.mgrid[-0.5:5:0.02, -1.8:1.8:0.02]
    axes.contourf(x, y, real.terrain.soil_index(x, y), [0.5, 1.5], colors="wheat")
    for paths in fans[::4]:
        axes.plot(paths[..., 0].T, paths[..., 1].T, color="grey", linewidth=0.3)
    axes.plot(*places[:, :2].T, "o-", label="driven")
    axes.plot(*GOAL, "*", markersize=14, label="goal")
    axes.set(xlabel="x, m", ylabel="y, m", aspect="equal", xlim=(-0.5, 5), ylim=(-1.8, 1.8))
    axes.legend()
    if file:
        figure.savefig(file)
    else:
        plt.show()


if __name__ == "__main__":
    main(*sys.argv[1:2])
