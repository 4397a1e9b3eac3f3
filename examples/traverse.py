"""Optimises a rover's twists up and across a sandy slope, and plots its paths: python traverse.py [PLOT.png]

The first plan would reach the goal if the wheels did not slip. The optimiser follows the gradient of the trajectory's
cost, through the soil, until the rover does reach it, facing up the slope.
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from scipy.optimize import minimize
from scipy.spatial.transform import Rotation

from sim_core import Simulation

GOAL = np.array([3.0, 1.0])  # m
PERIODS, PERIOD = 10, 0.6  # and the seconds for which each twist is held
LIMITS = (0.0, 1.0), (-1.0, 1.0)  # m/s and rad/s
EFFORT_COST = 1e-5  # for each (N m)^2 in a wheel at the end of a period
ITERATIONS = 15
SCALES = "mass", "soil_stiffness", "soil_friction"


def command(sim, twist):
    sim.robots["rover"].command_twist(*twist)


def miss(sim):
    """From the goal: along x and y in m, and in heading in rad."""
    pose = sim.robots["rover"].pose
    return np.append(pose.position[:2] - GOAL, Rotation.from_quat(pose.quaternion).as_euler("ZYX")[0])


def cost(sim, period):
    running = EFFORT_COST * np.sum(sim.robots["rover"].joint_efforts ** 2)
    return running + np.sum(miss(sim) ** 2) if period == PERIODS - 1 else running


def progress(sim, period):
    """Beyond the goal at the end, in m."""
    return miss(sim)[:2] @ GOAL / np.linalg.norm(GOAL) if period == PERIODS - 1 else 0.0


def first_plan():
    """Two arcs of a circle, as an S."""
    turn = 2.0 * np.arctan2(GOAL[1], GOAL[0])
    length = np.linalg.norm(GOAL) * 0.5 * turn / np.sin(0.5 * turn)
    return np.repeat([[length, 2.0 * turn], [length, -2.0 * turn]], PERIODS // 2, axis=0) / (PERIODS * PERIOD)


def optimise(sim, twists, steps):
    def cost_and_gradient(flat):
        gradient = sim.gradient(command, cost, flat.reshape(-1, 2), steps)
        return gradient.cost, gradient.commands.ravel()

    options = {"maxfun": ITERATIONS, "maxls": 3}
    return minimize(cost_and_gradient, twists.ravel(), jac=True, bounds=LIMITS * PERIODS, options=options).x


def drive(sim, twists, steps):
    """The miss at every tenth of a period."""
    start, misses = sim.snapshot(), [miss(sim)]
    for twist in np.repeat(twists, 10, axis=0):
        command(sim, twist)
        sim.step(steps // 10)
        misses.append(miss(sim))
    sim.restore(start)
    return np.array(misses)


def main(file=None):
    sim = Simulation.from_file(Path(__file__).with_suffix(".yaml"))
    steps = round(PERIOD / sim.world.timestep)
    sim.step(steps)  # it settles
    plans = {"as if nothing slipped": first_plan(), "optimised": optimise(sim, first_plan(), steps).reshape(-1, 2)}
    figure, (plan, commands) = plt.subplots(1, 2, figsize=(10, 3.5), width_ratios=[3, 2], layout="constrained")
    for number, (name, twists) in enumerate(plans.items()):
        misses = drive(sim, twists, steps)
        print(f"{name}: {np.hypot(*misses[-1, :2]):.2f} m and {abs(misses[-1, 2]):.2f} rad from the goal")
        plan.plot(*(misses[:, :2] + GOAL).T, label=name)
        for values, style in zip(twists.T, ("-", "--"), strict=True):
            commands.stairs(values, PERIOD * np.arange(PERIODS + 1), baseline=None, color=f"C{number}", linestyle=style)
    for name, slope in sim.gradient(command, progress, twists, steps, scales=SCALES).scales.items():
        print(f"10% more {name} takes it {10 * slope:+.1f} cm farther")
    plan.plot(*GOAL, "k+", markersize=12, label="goal")
    plan.set(xlabel="x, up the slope, m", ylabel="y, m", aspect="equal")
    commands.set(xlabel="time, s", ylabel="m/s, and rad/s dashed")
    plan.legend()
    if file:
        figure.savefig(file)
    else:
        plt.show()


if __name__ == "__main__":
    main(*sys.argv[1:2])
