"""A bed of grains through spawns, resets and snapshot files."""

from dataclasses import replace

import numpy as np
import pytest
from builders import link, robot
from laid_beds import RADIUS, bed, laid, lattice

from sim_core import Simulation, SimulationError
from sim_core.description import load_world
from sim_core.description.data import Clump
from sim_core.grains.packing import Packing
from sim_core.snapshot import Snapshot

SIZE = (0.2, 0.2)
BALL = {"name": "ball", "sphere": 0.03, "mass": 0.3, "position": [0.003, 0.002, 0.04]}


@pytest.fixture
def make(world_file):
    file = world_file(terrain=bed(SIZE), objects=[BALL])
    return lambda: laid(file, lattice(SIZE))


def as_bytes(sim):
    return {name: np.asarray(array).tobytes() for name, array in sim.snapshot().portable()[1].items()}


@pytest.fixture(params=["spheres", "clumps"])
def stirred(request, world_file):
    """A ball thrown along a bed whose far end falls asleep, under a lidar whose scans come late."""
    scan = {"name": "scan", "type": "lidar", "link": "base", "rpy": [1.57, 0, 0], "rate": 40, "latency": 0.03}
    mast = {"name": "mast", "urdf": robot(link("base", 1)), "fixed_base": True, "position": [-0.3, 0.01, 0.3]}
    ball = BALL | {"position": [-0.35, 0.002, 0.04], "linear_velocity": [0.5, 0, -1]}
    world = load_world(world_file(terrain=bed((0.8, 0.12)), objects=[ball], robots=[mast | {"sensors": [scan]}]))
    places = lattice((0.8, 0.12))
    if request.param == "clumps":
        pair = Clump(np.array([[-1.0, 0, 0], [1.0, 0, 0]]), np.ones(2), 8 * np.pi / 3, (0.4, 1.4, 1.4))
        world = replace(world, terrain=replace(world.terrain, grains=replace(world.terrain.grains, clump=pair)))
        places = places.reshape(20, 2, -1, 3).mean(axis=1)
    return lambda: Simulation(world, Packing(places, RADIUS))


@pytest.mark.parametrize("steps", [0, 37, 900])
def test_a_file_replays_the_grains_bit_for_bit_and_saving_it_disturbs_nothing(stirred, tmp_path, steps):
    saved, calm, other = (stirred() for _ in range(3))
    saved.step(steps)
    snapshot, then = saved.snapshot(), as_bytes(saved)
    saved.step(20)
    snapshot.save(tmp_path / "bed")
    other.step(3)
    other.restore(Snapshot.load(tmp_path / "bed"))
    assert as_bytes(other) == then
    saved.step(60), other.step(80), calm.step(steps + 80)
    assert as_bytes(saved) == as_bytes(other) == as_bytes(calm)
    scans = [sim.robots["mast"].sensors["scan"].read().ranges.tobytes() for sim in (other, calm)]
    assert scans[0] == scans[1]
    assert (len(calm.terrain.bed.system.awake) < len(calm.terrain.grain_radii)) == (steps == 900)


@pytest.mark.parametrize("change", ["spawn", "delete", "reset"])
def test_a_snapshot_replays_bit_for_bit_across_a_change_of_the_world(stirred, world_file, change):
    sim = stirred()
    sim.step(50)
    snapshot = sim.snapshot()
    sim.step(40)
    expected = as_bytes(sim)
    plate = load_world(world_file(objects=[{"name": "plate", "box": [0.05] * 3, "mass": 0.1, "position": [0, 0]}]))
    {"spawn": lambda: sim.spawn(plate.objects[0]), "delete": lambda: sim.delete("ball"), "reset": sim.reset}[change]()
    sim.step(25)
    changed = sim.snapshot()
    sim.step(30)
    after = as_bytes(sim)
    sim.restore(snapshot)
    sim.step(40)
    assert as_bytes(sim) == expected
    sim.restore(changed)
    sim.step(30)
    assert as_bytes(sim) == after


def test_the_room_that_the_tables_start_with_changes_nothing(stirred, monkeypatch):
    roomy = stirred()
    monkeypatch.setattr("sim_core.grains.system.RESERVED_HISTORIES", 0)
    monkeypatch.setattr("sim_core.grains.system.RESERVED_PAIRS", 0)
    cramped = stirred()
    room = len(cramped.terrain.bed.system.grains.histories.items)
    roomy.step(150), cramped.step(150)
    assert len(cramped.terrain.bed.system.grains.histories.items) > room
    assert as_bytes(cramped) == as_bytes(roomy)


def test_a_grain_that_escapes_leaves_the_last_good_step(world_file):
    slab = {
        "name": "slab",
        "box": [0.1, 0.1, 0.05],
        "mass": 500,
        "position": [0, 0, 0.1],
        "linear_velocity": [0, 0, -30],
    }
    failed, good = (laid(world_file(terrain=bed(SIZE), objects=[slab]), lattice(SIZE)) for _ in range(2))
    with pytest.raises(SimulationError, match="has escaped"):
        failed.step(100)
    good.step(failed.frame().step)
    assert np.abs(good.terrain.grain_positions - lattice(SIZE)).max() > RADIUS
    assert as_bytes(failed) == as_bytes(good)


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
