"""Draws a radar's detections and an RFID reader's field, and checks them against the radar equation and Friis's law."""

import argparse
import math
import time

import numpy as np

from benchmarks.sensors.pictures import new_figure, save
from benchmarks.sensors.stands import gather, stand
from benchmarks.worlds import Keys, say_verdict

RADAR = {"type": "radar", "link": "head"}


def street() -> None:
    objects: list[Keys] = [{"cylinder": [0.15, 3], "position": [x, 7]} for x in range(10, 60, 8)]
    objects += [{"box": [25, 0.3, 2], "position": [25, -9]}]
    for position, speed in (([30, 3.5], -8), ([18, -1], 9)):
        objects.append(
            {"box": [4, 1.8, 1.4], "mass": 1e3, "friction": 0, "position": position, "linear_velocity": [speed, 0, 0]}
        )
    sim = stand([RADAR], "prismatic", 5.0, terrain={"size": [200, 200]}, objects=objects)
    reading, figure = gather(sim, 1, 100)["radar"][0], new_figure(3.8)
    start = time.process_time()
    gather(sim, 10, 100)
    print(f"A radar's reading and 100 steps: {100 * (time.process_time() - start):.1f} ms")
    plan, doppler = figure.subplots(1, 2)
    x, y, _ = reading.points().T
    dots = plan.scatter(x, y, 8, reading.velocities, cmap="coolwarm", vmin=-14, vmax=14, edgecolors="none")
    plan.set(aspect="equal", xlim=(0, 60), ylim=(-25, 25), xlabel="x [m]", ylabel="y [m]", facecolor="0.25")
    figure.colorbar(dots, label="radial velocity [m/s]", shrink=0.8)
    dots = doppler.scatter(np.degrees(reading.azimuths), reading.velocities, 8, reading.snr_db, edgecolors="none")
    doppler.set(xlabel="azimuth [deg]", ylim=(-16, 8))
    figure.colorbar(dots, label="over the noise [dB]", shrink=0.8)
    figure.suptitle("At 5 m/s between poles and a wall, with one car ahead and one oncoming")
    save(figure, "radar")


def detection() -> bool:
    """Of a sphere of 1 m^2, which fades as in Swerling's case 1."""
    sensor = RADAR | {"rate": 1000, "range": [1, 300], "range_resolution": 2, "gain_dbi": 12, "ray_spacing_deg": 0.05}
    sensor |= {"horizontal_fov_deg": 5, "vertical_fov_deg": 5, "false_alarm_probability": 1e-6}
    worst, radius = 0.0, math.pi**-0.5
    for distance in (40, 60, 80, 100):
        sim = stand([sensor], objects=[{"sphere": radius, "position": [distance + 2 / 3 * radius, 0, 1]}])
        found = np.mean([not each.is_false.all() for each in gather(sim, 600, 1)["radar"]])
        ratio = 10 ** ((12 + 2 * 12 + 135) / 10) * (299_792_458 / 77e9) ** 2 / ((4 * math.pi) ** 3 * distance**4)
        ratio *= 0.25 ** (0.5 * (radius / distance / math.radians(2.5)) ** 2)  # the beam's mean over the sphere
        expected = 1e-6 ** (1 / (1 + ratio))
        print(f"1 m^2 at {distance} m: found in {found:.3f} of the readings, against {expected:.3f}")
        worst = max(worst, abs(found - expected))
    return say_verdict("A radar's chance of detection within 0.05 of Swerling's", f"{worst:.3f}", worst < 0.05)


def rfid() -> bool:
    xs, ys = np.arange(-2, 18, 0.25), np.arange(-6, 6.1, 0.25)
    tags = [{"id": f"{x} {y}", "position": [x, y, 1]} for y in ys.tolist() for x in xs.tolist()]
    boxes = [
        {"box": [0.4, 1, 2], "position": [3.1, y, 1], "radio_loss_db": loss} for y, loss in ((1.4, 4), (-1.4, 100))
    ]
    readings = gather(stand([{"type": "rfid", "rate": 1000}], rfid_tags=tags, objects=boxes), 200, 1)["rfid"]
    shares = np.mean([[tag["id"] in each.tags for tag in tags] for each in readings], axis=0).reshape(len(ys), -1)
    panel = (figure := new_figure(4.2)).subplots()
    figure.colorbar(panel.pcolormesh(xs, ys, shares), label="share of readings that have the tag")
    for y, name in ((1.4, "4 dB"), (-1.4, "metal")):
        panel.fill([2.9, 3.3, 3.3, 2.9], [y - 0.5, y - 0.5, y + 0.5, y + 0.5], "r")
        panel.text(3.5, y - 0.15, name, color="r")
    panel.set(aspect="equal", xlabel="x [m]", ylabel="y [m]")
    save(figure, "rfid")
    reach = 0.25 * (shares[len(ys) // 2, xs > 0].sum() + 0.5)
    expected = 299_792_458 / 915e6 / (4 * math.pi) * 10 ** (51 / 20) * math.exp(0.5 * (0.1 * math.log(10)) ** 2)
    claim = f"An RFID reader's mean reach within 2% of {expected:.2f} m"
    return say_verdict(claim, f"{reach:.2f} m", abs(reach / expected - 1) < 0.02)


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    street()
    raise SystemExit(0 if all([detection(), rfid()]) else 1)


if __name__ == "__main__":
    main()
