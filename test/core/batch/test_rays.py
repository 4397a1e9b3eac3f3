from dataclasses import replace

import numpy as np
import pytest
from builders import cart

from sim_core import Batch, Simulation
from sim_core.description import load_world

LOOKING = {"position": [0, 0, 0.5], "rpy": [0, 0.5, 0], "noise": 0.01}
SENSORS = [
    {"name": "plane", "type": "lidar", "samples": 40, "latency": 0.05, **LOOKING},
    {
        "name": "sweep",
        "type": "lidar",
        "samples": 60,
        "channels": 3,
        "vertical_fov_deg": [-20, 20],
        "sweep": True,
        **LOOKING,
    },
    {"name": "sonar", "type": "sonar", "position": [0.3, 0, 0], "noise": 0.01},
    {"name": "infrared", "type": "infrared", "position": [0.3, 0, 0], "rpy": [0, 0.8, 0]},
]
BALL = {"name": "ball", "sphere": 0.2, "mass": 1, "position": [1.2, -0.5, 0.3], "linear_velocity": [0, 1, 0]}
MEMBERS = {
    "lidar": ["time", "ranges", "intensities", "items", "faces", "offsets", "positions", "rotations", "labels"],
    "sonar": ["time", "range", "variance"],
    "infrared": ["time", "range", "variance"],
}


@pytest.mark.parametrize("threads", [1, 2])
def test_ray_sensors_read_in_one_call_what_they_read_alone(world_file, threads):
    rover, terrain = {"name": "cart", "urdf": cart(), "sensors": SENSORS}, {"soil": "dry_sand", "size": [20, 20]}
    world = load_world(world_file(terrain=terrain, robots=[rover], objects=[BALL]))
    worlds = [*(replace(world, seed=seed) for seed in range(3)), replace(world, gravity=(0.0, 0.0, -3.0))]
    batch, alone, speeds = Batch(worlds, threads), [Simulation(each) for each in worlds], np.linspace(-0.8, 0.8, 4)
    for steps in (60, 250, 10, 0, 130):
        for sim, speed in [(batch, speeds), *zip(alone, speeds, strict=True)]:
            sim.robots["cart"].command_twist(speed, 0.5)
            sim.step(steps) if steps else sim.reset()
        for sensor in SENSORS[steps == 0 :]:
            together, *each = (sim.robots["cart"].sensors[sensor["name"]].read() for sim in (batch, *alone))
            for member in MEMBERS[sensor["type"]]:
                np.testing.assert_array_equal(getattr(together, member), [getattr(own, member) for own in each])
    sweeps = batch.robots["cart"].sensors["sweep"].read()
    assert (sweeps.labels > 1).any() and not batch.worlds.made
    np.testing.assert_array_equal(sweeps.points()[1], alone[1].robots["cart"].sensors["sweep"].read().points())


def test_readings_come_as_a_list_while_a_world_has_yet_to_deliver_one(world_file):
    batch = Batch.from_file(
        world_file(terrain={}, robots=[{"name": "cart", "urdf": cart(), "sensors": SENSORS[:1]}]), 2
    )
    assert batch.robots["cart"].sensors["plane"].read() is None
    batch.step(60, worlds=[1])
    early, late = batch.robots["cart"].sensors["plane"].read()
    assert early is None and late.ranges.shape == (1, 40)
