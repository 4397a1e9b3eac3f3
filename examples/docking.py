"""Docks a rover at several speeds at once, and plots how well each arrives: python docking.py [PLOT.png]

The rover steers onto the dock's axis, which is the x axis, slows to a creep, and stops when it touches. It learns its
pose late, as from a camera, so the faster it goes the more it weaves.
"""

import sys
from collections import deque
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from scipy.spatial.transform import Rotation

from sim_core import Batch

SPEEDS = np.array([0.25, 0.5, 0.75, 1.0, 1.5])  # m/s, before it slows
NOSE = 0.27  # m from base_link to the rover's front
LOOK_AHEAD = 0.6  # m along the axis, to the point that it heads for
STEERING = 5.0  # curvature for each radian off that heading, in 1/m
BRAKING = 0.5  # m/s^2
CREEP = 0.05  # m/s
CREEP_ZONE = 0.15  # m before the dock
PERIOD = 0.04  # s between commands
DELAY = 5  # periods, from a pose to the command that uses it


def command(x, y, heading, top_speed):
    """The speed and the turn rate, from the rover's pose in the dock's frame."""
    braking_room = np.maximum(-x - NOSE - CREEP_ZONE, 0.0)
    speed = np.minimum(top_speed, np.sqrt(CREEP**2 + 2 * BRAKING * braking_room))
    return speed, speed * STEERING * (np.arctan2(-y, LOOK_AHEAD) - heading)


def dock(speeds, time_limit=30.0):
    """For each speed, the time, offset, heading and speed just before the touch (NaN with none), and the path."""
    batch = Batch.from_file(Path(__file__).with_suffix(".yaml"), count=len(speeds))
    rover, steps = batch.robots["rover"], round(PERIOD / batch.worlds[0].world.timestep)
    arrivals, docked, paths = np.full((len(speeds), 4), np.nan), np.zeros(len(speeds), bool), []
    sightings = deque(maxlen=DELAY + 1)
    while not docked.all() and batch.time[0] < time_limit:
        pose = rover.link_pose("base_link")
        x, y, _ = pose.position.T
        heading = Rotation.from_quat(pose.quaternion).as_euler("xyz")[:, 2]
        paths.append(pose.position[:, :2])
        sightings.append((x, y, heading))

        speed, turn_rate = command(*sightings[0], np.where(docked, 0.0, speeds))
        rover.command_twist(speed, turn_rate)
        before = np.column_stack([batch.time, y, heading, pose.linear_velocity[:, 0]])
        batch.step(steps)
        touched = ~docked & batch.objects["dock"].contact_force().force.any(axis=1)
        arrivals[touched] = before[touched]
        docked |= touched
    return arrivals, np.stack(paths, axis=1)


def main(file=None):
    arrivals, paths = dock(SPEEDS)
    layout = [["plan"] * 3, ["time", "offset", "heading"]]
    figure, panels = plt.subplot_mosaic(layout, figsize=(10, 6), layout="constrained")
    for speed, (time, offset, heading, impact), path in zip(SPEEDS, arrivals, paths, strict=True):
        errors = f"{1000 * offset:.1f} mm and {np.degrees(heading):.2f} deg off"
        print(f"{speed:.2f} m/s: {time:.1f} s, {errors}, touching at {impact:.3f} m/s")
        panels["plan"].plot(*path.T, label=f"{speed:g} m/s")
    panels["plan"].plot([0, 0], [-0.15, 0.15], "k", linewidth=4, label="dock")
    panels["plan"].set(xlabel="x, m", ylabel="y, m", aspect="equal")
    panels["plan"].legend(ncols=2)
    times, offsets, headings, _ = arrivals.T
    results = [("time", "s", times), ("offset", "mm", 1000 * offsets), ("heading", "deg", np.degrees(headings))]
    for name, unit, values in results:
        panels[name].plot(SPEEDS, values, "o-")
        panels[name].set(xlabel="speed, m/s", ylabel=f"{name}, {unit}")
    if file:
        figure.savefig(file)
    else:
        plt.show()


if __name__ == "__main__":
    main(*sys.argv[1:])
