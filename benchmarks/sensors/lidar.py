"""Draws what each lidar sees at the outpost, and times a scan with its message on one core."""

import argparse
import os
import time
from dataclasses import replace

import numpy as np
import yaml
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.sensors.pictures import save
from benchmarks.worlds import Keys, build_world, say_verdict
from sim_core import Simulation
from sim_core.description.data import Weather
from sim_core.description.files.packages import own_share
from sim_core.description.world.loading import find_world
from sim_core.sensors.lidar import LidarReading
from sim_ros import messages
from sim_ros.sensors.lidar import channels

PRESETS = ("lms200", "vlp16", "os1_64")
BUDGET = 0.012  # s, for a VLP-16
DUST = Weather(visibility=60.0)


def outpost(weather: Weather | None = None, **sensors: Keys) -> Simulation:
    keys = yaml.safe_load(find_world("outpost").read_text(encoding="utf-8"))
    (rover,) = keys.pop("robots")
    rover["sensors"] = [{"name": name, "type": "lidar", "link": "lidar_link"} | own for name, own in sensors.items()]
    return Simulation(replace(build_world(own_share(), rover, **keys), weather=weather or Weather()))


def drive(sim: Simulation, linear: float, angular: float, seconds: float) -> dict[str, LidarReading]:
    sim.robots["rover"].command_twist(linear, angular)
    sim.step(round(seconds / sim.world.timestep))
    return {name: sensor.read() for name, sensor in sim.robots["rover"].sensors.items()}


def costs(sim: Simulation, scans: int = 40) -> dict[str, float]:
    """The median seconds of CPU from a sample to its serialized message, while the rover drives."""
    spent: dict[str, list[float]] = {}
    sensors = sim.robots["rover"].sensors
    topics = {name: channels(sensor.description, name)[0] for name, sensor in sensors.items()}
    for _ in range(scans):
        sim.step(100)
        for name, sensor in sensors.items():
            start = time.process_time()
            messages.serialize(topics[name].build(sensor.read()))
            spent.setdefault(name, []).append(time.process_time() - start)
    return {name: float(np.median(times)) for name, times in spent.items()}


def from_above(axes: Axes, reading: LidarReading, title: str, size: float = 0.4) -> None:
    x, y, _ = (reading.points() - reading.positions[0]).T
    axes.scatter(x, y, size, reading.intensities[np.isfinite(reading.ranges)], cmap="turbo", vmin=0, vmax=70, lw=0)
    axes.set(title=title, xlim=(-14, 26), ylim=(-16, 16), aspect="equal", xlabel="m")


def draw(clear: dict[str, LidarReading], dusty: LidarReading) -> None:
    figure = Figure(figsize=(10.5, 5.4), layout="constrained")
    panels = figure.subplot_mosaic("abc;ddd;eee", height_ratios=(3.4, 1, 1))
    from_above(panels["a"], clear["lms200"], "LMS 200", size=6.0)
    from_above(panels["b"], clear["vlp16"], "VLP-16, coloured by intensity", size=1.0)
    from_above(panels["c"], dusty, f"VLP-16 in dust, {DUST.visibility:g} m of visibility", size=1.0)
    ouster = clear["os1_64"]
    for key, name, image, most in (("d", "range", ouster.ranges, 40), ("e", "intensity", ouster.intensities, 70)):
        shown = np.where(np.isfinite(ouster.ranges), image, np.nan)[::-1, ::-1]
        panels[key].imshow(shown, cmap="turbo", vmin=0, vmax=most, aspect="auto", interpolation="nearest")
        panels[key].set(title=f"OS1-64, {name}", xticks=[], yticks=[])
    save(figure, "lidar")


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    sim = outpost(**{name: {"preset": name} for name in PRESETS})
    draw(drive(sim, 1.0, 0.0, 4.0), drive(outpost(DUST, vlp16={"preset": "vlp16"}), 1.0, 0.0, 4.0)["vlp16"])
    spent = costs(sim)
    for name, seconds in spent.items():
        print(f"{name}: {1e3 * seconds:.2f} ms")
    figure = f"{1e3 * spent['vlp16']:.1f} ms"
    raise SystemExit(
        0 if say_verdict("A VLP-16's scan and message under 12 ms", figure, spent["vlp16"] < BUDGET) else 1
    )


if __name__ == "__main__":
    main()
