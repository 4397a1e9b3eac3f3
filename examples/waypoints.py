"""Drives a car through waypoints at several speeds at once, and plots its paths: python waypoints.py [PLOT.png]

Pure pursuit circles for ever round a waypoint that is inside the car's turning circle. This car drives straight on
until the waypoint is outside that circle, and only then turns.
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from scipy.spatial.transform import Rotation

from sim_core import Batch

WAYPOINTS = np.array([[4.0, 0.0], [4.2, 0.9], [1.0, -2.0], [0.0, 2.0]])  # m; the second is too near the first
SPEEDS = np.array([0.5, 1.0, 1.5, 2.0, 2.5])  # m/s
RADIUS = 1.0  # m, of the car's tightest turn
REACHED = 0.2  # m from a waypoint
MARGIN = 0.3  # m outside the circle, which leaves time to steer
LOOK_AHEAD = 1.5  # m; a farther waypoint is steered to as if it were this near
PERIOD = 0.04  # s between commands


def steer(ahead, left, escaping):
    """The curvature to drive, towards a waypoint in the car's frame, and whether it is too near to turn to."""
    outside = np.hypot(ahead, np.abs(left) - RADIUS) - RADIUS
    escaping = outside < np.where(escaping, MARGIN, -REACHED)
    bearing = np.clip(np.arctan2(left, ahead), -np.pi / 2, np.pi / 2)  # so that one behind it is turned to at full lock
    pursuit = 2 * np.sin(bearing) / np.clip(np.hypot(ahead, left), REACHED, LOOK_AHEAD)
    return np.where(escaping, 0.0, pursuit), escaping


def drive(speeds, steer=steer, time_limit=60.0):
    """For each speed, the time that the route took (NaN if it was not finished), and the path."""
    batch = Batch.from_file(Path(__file__).with_suffix(".yaml"), count=len(speeds))
    car, steps = batch.robots["car"], round(PERIOD / batch.worlds[0].world.timestep)
    target, escaping = np.zeros(len(speeds), int), np.zeros(len(speeds), bool)
    times, paths = np.full(len(speeds), np.nan), []
    while np.isnan(times).any() and batch.time[0] < time_limit:
        pose = car.link_pose("base_link")  # at the middle of the rear axle
        paths.append(pose.position[:, :2])
        reached = np.linalg.norm(WAYPOINTS[target] - paths[-1], axis=1) < REACHED
        times = np.where(reached & (target == len(WAYPOINTS) - 1), np.fmin(times, batch.time), times)
        target = np.minimum(target + reached, len(WAYPOINTS) - 1)

        offset = np.column_stack([WAYPOINTS[target] - paths[-1], np.zeros(len(speeds))])
        ahead, left, _ = Rotation.from_quat(pose.quaternion).inv().apply(offset).T
        curvature, escaping = steer(ahead, left, escaping)
        speed = np.where(np.isnan(times), speeds, 0.0)
        car.command_twist(speed, speed * curvature)
        batch.step(steps)
    return times, np.stack(paths, axis=1)


def main(file=None):
    times, paths = drive(SPEEDS)
    figure, (plan, sweep) = plt.subplots(1, 2, figsize=(10, 4), width_ratios=[2, 1], layout="constrained")
    for speed, time, path in zip(SPEEDS, times, paths, strict=True):
        print(f"{speed:.1f} m/s: {time:.1f} s")
        plan.plot(*path.T, label=f"{speed:g} m/s")
    plan.plot(*WAYPOINTS.T, "ko", label="waypoints")
    plan.set(xlabel="x, m", ylabel="y, m", aspect="equal")
    plan.legend()
    sweep.plot(SPEEDS, times, "o-")
    sweep.set(xlabel="speed, m/s", ylabel="time for the route, s", ylim=(0, None))
    if file:
        figure.savefig(file)
    else:
        plt.show()


if __name__ == "__main__":
    main(*sys.argv[1:])
