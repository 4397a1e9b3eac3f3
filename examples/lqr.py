"""Balances the cart-pole with a linear-quadratic regulator, and plots its recovery: python lqr.py [PLOT.png]"""

import sys

import matplotlib.pyplot as plt
import numpy as np
from scipy.linalg import solve_discrete_are

from sim_core import Simulation

LEANS = np.array([0.1, 0.3, 0.5])  # rad, at the start
STATE_COST = np.diag([10.0, 30.0, 1.0, 1.0])  # of the cart's and the pole's positions, and then of their velocities
EFFORT_COST = np.array([[0.1]])
SECONDS = 4.0


def balance(lean):
    """The time, the cart's position, the pole's angle and the effort at each step."""
    sim = Simulation.from_file("pendulum")
    pendulum = sim.robots["pendulum"]
    pendulum.set_joint_state({"pole_joint": 0.0})
    upright, (a, b) = sim.get_state(), sim.linearise()
    b = b[:, [pendulum.joint_names.index("cart_joint")]]  # the pole has no motor
    value = solve_discrete_are(a, b, STATE_COST, EFFORT_COST)
    gain = np.linalg.solve(EFFORT_COST + b.T @ value @ b, b.T @ value @ a)[0]

    pendulum.set_joint_state({"pole_joint": lean})
    history = []
    while sim.time < SECONDS:
        pendulum.command_effort({"cart_joint": -gain @ sim.state_difference(sim.get_state(), upright)})
        sim.step()
        history.append([sim.time, *pendulum.joint_positions, pendulum.joint_efforts[0]])
    return np.array(history)


def main(file=None):
    figure, axes = plt.subplots(1, 3, figsize=(10, 3), layout="constrained")
    for lean in LEANS:
        time, *curves = balance(lean).T
        cart, pole, _ = np.abs(curves)
        print(
            f"from {lean:.1f} rad: within 0.01 rad after {time[pole > 0.01][-1]:.2f} s, on {cart.max():.2f} m of rail"
        )
        for own, curve, label in zip(axes, curves, ["cart, m", "pole, rad", "effort, N"], strict=True):
            own.plot(time, curve, label=f"{lean:.1f} rad")
            own.set(xlabel="time, s", ylabel=label)
    axes[1].legend()
    if file:
        figure.savefig(file)
    else:
        plt.show()


if __name__ == "__main__":
    main(*sys.argv[1:2])
