"""Draws a sonar's view of a room and an infrared ranger's of two walls, and checks them."""

import argparse
import math

import numpy as np

from benchmarks.sensors.pictures import new_figure, save
from benchmarks.sensors.stands import gather, stand
from benchmarks.worlds import say_verdict

HALF_ROOM = 2.0, 1.5  # m


def sonar() -> bool:
    x, y = HALF_ROOM
    walls = [{"box": [0.2, 4, 2], "position": [side * (x + 0.1), 0, 1]} for side in (-1, 1)]
    walls += [{"box": [5, 0.2, 2], "position": [0, side * (y + 0.1), 1]} for side in (-1, 1)]
    sensor = {"type": "sonar", "link": "head", "rate": 100, "fov_deg": 20, "max_incidence_deg": 10, "range": [0.02, 6]}
    pole = {"cylinder": [0.08, 2], "position": [-0.8, -0.7, 1]}
    ranges = np.array(
        [each.range for each in gather(stand([sensor], speed=math.tau / 3.6, objects=[*walls, pole]), 360, 10)["sonar"]]
    )
    bearings, figure = np.radians(np.arange(1, 361)), new_figure(3.8)
    plan, trace = figure.subplots(1, 2)
    heard = np.where(np.isfinite(ranges), ranges, np.nan)
    plan.plot([-x, x, x, -x, -x], [-y, -y, y, y, -y], "k", [-0.8], [-0.7], "ko", [0], [0], "r+")
    plan.plot(heard * np.cos(bearings), heard * np.sin(bearings), ".", markersize=3)
    plan.set(aspect="equal", xlabel="x [m]", ylabel="y [m]", title="One turn in a room with a pole")
    trace.plot(np.degrees(bearings), heard, ".", markersize=3)
    trace.set(xlabel="bearing [deg]", ylabel="range [m]", ylim=(0, 6), title="Gaps: no echo")
    save(figure, "sonar")
    wall = np.abs(ranges[80:99] - y).max()
    corner = abs(ranges[round(math.degrees(math.atan2(y, x))) - 1] - math.hypot(x, y))
    return say_verdict(
        "A sonar within 2 mm", f"{wall:.1g} m at a wall, {corner:.1g} m at a corner", max(wall, corner) < 2e-3
    )


def infrared() -> bool:
    sensor = {"type": "infrared", "link": "head", "rate": 100, "range": [0.1, 1.5]}
    sensor |= {"noise_at_1_m": 0.02, "range_at_10_percent": 1.0}
    panel, reaches = (figure := new_figure()).subplots(), []
    for reflectivity in (0.9, 0.05):
        wall = {"box": [0.2, 2, 2], "position": [0.15, 0, 1], "reflectivity": reflectivity}
        readings = gather(stand([sensor], "prismatic", -0.4, objects=[wall]), 400, 10)["infrared"]
        true, ranges = np.array([(0.05 + 0.4 * each.time, each.range) for each in readings]).T
        panel.plot(true, ranges, ".", markersize=3, label=f"a wall of reflectivity {reflectivity:g}")
        reaches.append(true[np.isfinite(ranges)].max())
    panel.set(xlabel="distance [m]", ylabel="range [m]", xlim=(0, 1.7))
    panel.legend()
    save(figure, "infrared")
    return say_verdict(
        "Infrared loses a dark wall at 0.707 m", f"{reaches[1]:.3f} m", abs(reaches[1] - 0.5**0.5) < 0.005
    )


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    raise SystemExit(0 if all([sonar(), infrared()]) else 1)


if __name__ == "__main__":
    main()
