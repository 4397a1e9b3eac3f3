import numpy as np
import pytest

from sim_core import Simulation
from sim_core.description import load_world
from sim_core.description.world.loading import shipped_worlds
from sim_core.grains import beds


def test_the_grains_world_loads_with_nothing_repaired_or_ignored():
    world = load_world("grains")
    (rover,) = world.robots
    assert world.notes == () and [note for note in rover.notes if note.kind != "assumed"] == []
    assert sum(link.inertial.mass for link in rover.links) == pytest.approx(3)
    assert sum(bool(shape.grousers) for link in rover.links for shape in link.collisions) == 4


def test_the_scout_drives_over_the_grains_and_wakes_only_those_near_it(tmp_path, monkeypatch):
    monkeypatch.setattr(beds, "cache_root", lambda: tmp_path)
    file = tmp_path / "grains.yaml"
    file.write_text(shipped_worlds()["grains"].read_text().replace("  grains:\n", "  grains:\n    threads: 1\n"))
    sim = Simulation.from_file(file)
    rover, before = sim.robots["rover"], sim.terrain.grain_positions
    start = rover.link_pose("base_link").position
    rover.command_twist(0.2, 0.0)
    sim.step(750)
    x, y, z = rover.link_pose("base_link").position
    assert 0.25 < x - start[0] < 0.42 and abs(y) < 0.05 and 0.05 < z < 0.1
    moved = np.linalg.norm(sim.terrain.grain_positions - before, axis=1)
    assert (moved > 0.005).sum() > 10 and not moved[before[:, 0] > 1.2].any()
    assert np.isfinite(rover.sensors["scan"].read().ranges).mean() > 0.7
    assert np.isfinite(rover.sensors["imu"].read().linear_acceleration).all()
