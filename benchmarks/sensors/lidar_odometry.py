"""KISS-ICP, with its default settings, follows a weaving drive through the outpost from a recording of its VLP-16."""

import argparse
import math
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.spatial.transform import Rotation

from benchmarks.sensors.pictures import save
from benchmarks.worlds import say_verdict
from sim_core import Simulation
from sim_core.description import load_world
from sim_core.description.data import Floats
from sim_ros.buses.bus import Bus
from sim_ros.buses.recording import RecordingBus
from sim_ros.publishers.world import WorldPublisher
from sim_ros.settings import Settings

SPEED = 1.0  # m/s
WEAVE, WAVELENGTH, LOOK_AHEAD = 1.5, 25.0, 2.0  # m
MOST_ERROR = 0.02


def distance_along(path: Floats) -> float:
    return float(np.linalg.norm(np.diff(path, axis=0), axis=1).sum())


def record_drive(folder: Path, distance: float, seed: int) -> Floats:
    """The lidar's true position at the end of each sweep, in its own frame at the end of the first."""
    world = load_world("outpost")
    lidar = tuple(sensor for sensor in world.robots[0].sensors if sensor.name == "points")
    sim = Simulation(replace(world, seed=seed, robots=(replace(world.robots[0], sensors=lidar),)))
    rover, steps = sim.robots["rover"], round(0.1 / sim.world.timestep)
    start, poses, driven = rover.pose.position, [], 0.0
    with closing(RecordingBus(Bus(), folder)) as bus:
        outputs = WorldPublisher(sim.world, bus, Settings())
        while driven < distance:
            if sim.time > 10.0 + 3.0 * distance / SPEED:
                raise SystemExit(f"The rover is stuck after {driven:.1f} m.")
            x, y, _ = rover.pose.position - start
            bearing = math.atan2(WEAVE * math.sin(math.tau * (x + LOOK_AHEAD) / WAVELENGTH) - y, LOOK_AHEAD)
            heading = Rotation.from_quat(rover.pose.quaternion).as_euler("ZYX")[0]
            rover.command_twist(*min(sim.time, 1.0) * np.array([SPEED, bearing - heading]))
            sim.step(steps)
            outputs.publish(sim.frame())
            poses.append(rover.link_pose("lidar_link"))
            driven += distance_along(np.array([pose.position for pose in poses[-2:]]))
        outputs.finish()
    return Rotation.from_quat(poses[0].quaternion).inv().apply([pose.position - poses[0].position for pose in poses])


def follow(folder: Path) -> Floats:
    """KISS-ICP opens the recording with its own reader. Its poses are those at the end of each sweep."""
    from kiss_icp.config import load_config
    from kiss_icp.datasets.rosbag import RosbagDataset
    from kiss_icp.kiss_icp import KissICP

    clouds, odometry, path = RosbagDataset(folder, "/points"), KissICP(load_config(None)), []
    for index in range(len(clouds)):
        odometry.register_frame(*clouds[index])
        path.append(odometry.last_pose[:3, 3])
    return np.array(path)


def true_and_followed(distance: float, seed: int = 0) -> tuple[Floats, Floats]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name) / "drive"
        return record_drive(folder, distance, seed), follow(folder)


def draw(truth: Floats, followed: Floats) -> None:
    figure = Figure(figsize=(9, 4), layout="constrained")
    for axes, axis in zip(figure.subplots(2, sharex=True), (1, 2), strict=True):
        axes.plot(truth[:, 0], truth[:, axis], color="#555555", label="true")
        axes.plot(followed[:, 0], followed[:, axis], color="#d55e00", label="KISS-ICP")
        axes.set_ylabel(f"{'xyz'[axis]}, m")
    axes.set_xlabel("x, m, in the lidar's first frame")
    axes.legend()
    save(figure, "lidar_odometry")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="of the lidar's noise; the picture is drawn for 0")
    seed = parser.parse_args().seed
    truth, followed = true_and_followed(100.0, seed)
    distance, errors = distance_along(truth), np.linalg.norm(followed - truth, axis=1)
    print(f"{len(truth)} clouds over {distance:.1f} m")
    if seed == 0:
        draw(truth, followed)
    verdicts = [
        say_verdict(f"{name} under 2%", f"{error:.2f} m, {error / distance:.2%}", error < MOST_ERROR * distance)
        for name, error in (("Final drift", errors[-1]), ("Worst position error", errors.max()))
    ]
    raise SystemExit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()
