"""An IMU's Allan deviation, by allantools, against its settings. Draws docs/images/sensors/imu.png."""

import argparse
import math

import numpy as np

from benchmarks.worlds import Keys, build_world, say_verdict
from sim_core import Simulation
from sim_core.api.simulation import engine_of
from sim_core.description.data import Floats
from sim_core.description.sensors.common import LONGEST_LATENCY
from sim_core.rigid.sampling.imu import ANGULAR_VELOCITY, PERIOD
from sim_core.rigid.sampling.queues import held_samples

STAND = '<robot name="stand"><link name="world"/></robot>'
RATE = 400.0  # Hz, so that periods are two and three steps long by turns
PARTS = {"gyroscope": slice(0, 3), "accelerometer": slice(3, 6)}
UNITS = {"gyroscope": (math.degrees(3600), "deg/h"), "accelerometer": (1e6 / 9.80665, "µg")}
# As a datasheet gives them, and in SI
DENSITIES = {"gyroscope": ("0.3 deg/sqrt(h)", math.radians(0.3) / 60), "accelerometer": ("100 ug/sqrt(Hz)", 9.80665e-4)}
WALKS = {"gyroscope": ("600 deg/h/sqrt(h)", math.radians(600) / 60**3), "accelerometer": (6e-4, 6e-4)}
FLOORS = {"gyroscope": ("8 deg/h", math.radians(8) / 3600), "accelerometer": ("40 ug", 40 * 9.80665e-6)}


def record(seconds: float, **keys: object) -> Floats:
    """(samples, 6) of an IMU at rest. A long latency holds its samples in the ring, to be taken hundreds at a time."""
    sensor: Keys = {"type": "imu", "rate": RATE, "latency": LONGEST_LATENCY, **keys}
    sim = Simulation(build_world(robot={"urdf": STAND, "position": [0, 0, 0], "sensors": [sensor]}))
    blocks = []
    while sim.time < seconds:
        sim.step(round(LONGEST_LATENCY / sim.world.timestep))
        blocks.append(
            held_samples(engine_of(sim).assembly.model, engine_of(sim).assembly.state, 0)[2][
                1:, ANGULAR_VELOCITY:PERIOD
            ]
        )
    return np.vstack(blocks)


def fit(times: Floats, deviations: Floats) -> Floats:
    """N and K in: variance = N^2 / t + K^2 t / 3. Each time counts by the root of how often it fits in the record."""
    weights = 1 / (deviations**2 * np.sqrt(times))
    terms = np.column_stack([1 / times, times / 3]) * weights[:, None]
    return np.sqrt(np.linalg.lstsq(terms, deviations**2 * weights, rcond=None)[0])


def allan(samples: Floats, longest: float) -> tuple[Floats, Floats]:
    """The times, and a column of overlapping Allan deviations for each axis."""
    import allantools

    times = np.geomspace(4 / RATE, longest, 24)
    curves = [allantools.oadev(axis - axis.mean(), RATE, "freq", times) for axis in samples.T]
    return curves[0][0], np.column_stack([curve[1] for curve in curves])


def settings(**tables: dict[str, tuple[object, float]]) -> Keys:
    return {f"{part}_{key}": table[part][0] for key, table in tables.items() for part in PARTS}


def draw(times: Floats, walking: Floats, flickering: Floats) -> None:
    from matplotlib.figure import Figure

    from benchmarks.sensors.pictures import save

    figure = Figure(figsize=(9, 3.6), layout="constrained")
    for plot, (part, axes) in zip(figure.subplots(1, 2), PARTS.items(), strict=True):
        (scale, unit), white = UNITS[part], DENSITIES[part][1] ** 2 / times
        for curves, slow, label in (
            (walking, WALKS[part][1] ** 2 * times / 3, "with a random walk"),
            (flickering, FLOORS[part][1] ** 2, "with a bias instability"),
        ):
            plot.loglog(np.repeat(times, 3), scale * curves[:, axes].ravel(), ".", label=label)
            (line,) = plot.loglog(times, scale * np.sqrt(white + slow), "k", linewidth=0.8)
        line.set_label("the settings")
        plot.set(title=part.capitalize(), xlabel="averaging time [s]", ylabel=f"Allan deviation [{unit}]")
        plot.legend()
    save(figure, "imu")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=7200.0, help="of each record")
    seconds, verdicts = parser.parse_args().seconds, []
    times, walking = allan(record(seconds, **settings(noise_density=DENSITIES, random_walk=WALKS)), seconds / 50)
    _, flickering = allan(record(seconds, **settings(noise_density=DENSITIES, bias_instability=FLOORS)), seconds / 50)
    for part, axes in PARTS.items():
        densities, walks = np.array([fit(times, curve) for curve in walking[:, axes].T]).T
        flat = (times > 5) & (times < 50)
        floors = np.sqrt(np.mean(flickering[flat, axes] ** 2 - DENSITIES[part][1] ** 2 / times[flat, None], axis=0))
        for name, found, table in (
            ("density", densities, DENSITIES),
            ("walk", walks, WALKS),
            ("floor", floors, FLOORS),
        ):
            errors = found / table[part][1] - 1
            figure = ", ".join(f"{error:+.1%}" for error in errors)
            verdicts.append(say_verdict(f"{part}, {name} within 10%", figure, bool(np.all(abs(errors) < 0.1))))
    draw(times, walking, flickering)
    raise SystemExit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()
