"""A receiver in the open and in streets, for a day: its satellites, its error, and the covariance that it reports.

Draws docs/images/sensors/gnss.png.
"""

import numpy as np

from benchmarks.sensors.imu import STAND
from benchmarks.worlds import Keys, build_world, say_verdict
from sim_core import Simulation
from sim_core.description.data import Floats
from sim_core.sensors.gnss import GnssReading

LOCATION = {"latitude_deg": 47.37, "longitude_deg": 8.54, "altitude": 450}
ANTENNA = np.array([0.0, 0.0, 1.0])
WIDTH = 20.0  # m, of a street that runs east
HEIGHTS = 0, 8, 15, 30  # m, of its buildings
DAY = 86_400.0  # s


def watch(height: float, count: int, seconds: float = DAY, **keys: object) -> list[GnssReading]:
    """Readings at even intervals, in the middle of the street."""
    sensor: Keys = {"type": "gnss", "rate": count / seconds, **keys}
    walls = [{"box": [4000, 10, height], "position": [0, side * (WIDTH / 2 + 5), height / 2]} for side in (-1, 1)]
    robot = {"urdf": STAND, "position": ANTENNA.tolist(), "sensors": [sensor]}
    sim = Simulation(build_world(robot=robot, objects=walls if height else [], timestep=0.1, location=LOCATION))
    readings = []
    for _ in range(count):
        sim.step(round(seconds / count / sim.world.timestep))
        readings.append(sim.robots["robot"].sensors["fix"].read())
    return readings


def errors_of(readings: list[GnssReading]) -> Floats:
    return np.array([reading.position - ANTENNA for reading in readings if reading.has_fix])


def whitened(readings: list[GnssReading]) -> Floats:
    """Each error over the root of its own covariance. If that is honest, these have a covariance of one."""
    roots = np.linalg.cholesky([reading.covariance for reading in readings if reading.has_fix])
    return np.asarray(np.linalg.solve(roots, errors_of(readings)[:, :, None])[:, :, 0], float)


def draw(days: dict[int, list[GnssReading]]) -> None:
    from matplotlib.figure import Figure

    from benchmarks.sensors.pictures import save

    figure = Figure(figsize=(10, 4.1), layout="constrained")
    sky = figure.add_subplot(1, 3, 1, projection="polar")
    ground = figure.add_subplot(1, 3, 2, aspect=1, xlim=(-15, 15), ylim=(-15, 15), title="Fixes")
    counts = figure.add_subplot(1, 3, 3, xlabel="time [h]", ylabel="satellites", title="No fix under four")
    for height, layer in ((0, 3), (15, 2)):
        readings, label = days[height], f"{height} m buildings" if height else "open sky"
        east, north, up = np.vstack([line for reading in readings for line in reading.satellites.values()]).T
        sky.plot(np.arctan2(north, east), np.degrees(np.arccos(up)), ".", markersize=1)
        ground.plot(*errors_of(readings)[:, :2].T, ".", markersize=2, label=label, zorder=layer)
        counts.plot([r.time / 3600 for r in readings], [len(r.satellites) for r in readings], linewidth=0.8)
    sky.set(xticks=np.radians([0, 90, 180, 270]), xticklabels=list("ENWS"), ylim=(0, 90), yticks=[])
    sky.set_title("Satellites in sight, over a day")
    ground.set(xlabel="east [m]", ylabel="north [m]")
    ground.legend(markerscale=4)
    counts.axhline(3.5, color="k", linewidth=0.8)
    save(figure, "gnss")


def main() -> None:
    days, verdicts, before = {height: watch(height, 2880) for height in HEIGHTS}, [], (np.inf, 0.0)
    for height, readings in days.items():
        seen, errors = float(np.mean([len(reading.satellites) for reading in readings])), errors_of(readings)
        median, ratios = float(np.median(np.hypot(*errors[:, :2].T))), np.sqrt(np.mean(whitened(readings) ** 2, axis=0))
        figure = f"{seen:.1f} satellites, a fix {len(errors) / len(readings):.0%} of the time, {median:.1f} m median"
        verdicts.append(say_verdict(f"{height} m buildings: worse", figure, seen < before[0] and median > before[1]))
        before = seen, median
        if len(errors) > len(readings) / 4:  # the slow error leaves too few independent fixes otherwise
            figure = ", ".join(f"{ratio:.2f}" for ratio in ratios)
            verdicts.append(say_verdict("  scatter over reported, within 15%", figure, all(abs(ratios - 1) < 0.15)))
    draw(days)
    raise SystemExit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()
