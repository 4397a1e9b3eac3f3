"""A bed of grains through spawns, resets and snapshot files."""

import numpy as np
import pytest
from laid_beds import bed, laid, lattice

from sim_core.description import load_world
from sim_core.snapshot import Snapshot

SIZE = (0.2, 0.2)
BALL = {"name": "ball", "sphere": 0.03, "mass": 0.3, "position": [0.003, 0.002, 0.04]}


@pytest.fixture
def make(world_file):
    file = world_file(terrain=bed(SIZE), objects=[BALL])
    return lambda: laid(file, lattice(SIZE))


def test_a_file_holds_the_grains_and_saving_it_disturbs_nothing(make, tmp_path):
    saved, calm, first, second = (make() for _ in range(4))
    saved.step(80)
    snapshot, grains = saved.snapshot(), saved.terrain.grain_positions
    saved.step(20)
    snapshot.save(tmp_path / "bed")
    for sim in (first, second):
        sim.restore(Snapshot.load(tmp_path / "bed"))
        assert np.array_equal(sim.terrain.grain_positions, grains)
        sim.step(30)
    saved.step(10)
    calm.step(110)
    assert np.array_equal(saved.terrain.grain_positions, calm.terrain.grain_positions)
    assert np.array_equal(first.terrain.grain_positions, second.terrain.grain_positions)
    assert first.objects["ball"].position == pytest.approx(calm.objects["ball"].position, abs=2e-3)


def test_the_grains_carry_what_is_spawned_and_a_reset_lays_them_again(make, world_file):
    sim = make()
    sim.step(100)
    grains, plate = sim.terrain.grain_positions, {"name": "plate", "box": [0.05, 0.05, 0.01], "mass": 0.05}
    spawned = sim.spawn(load_world(world_file(objects=[plate | {"position": [0.07, 0.07]}])).objects[0])
    assert np.array_equal(sim.terrain.grain_positions, grains)
    sim.step(200)
    assert -0.02 < spawned.position[2] < 0.03
    sim.reset()
    assert sim.terrain.grain_positions == pytest.approx(lattice(SIZE))
