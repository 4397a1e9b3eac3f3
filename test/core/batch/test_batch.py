import itertools
from dataclasses import replace

import numpy as np
import pytest
from builders import arm, cart
from laid_beds import bed

from sim_core import Batch, CommandError, Simulation
from sim_core.assembly import memory
from sim_core.description import DescriptionError, load_entity, load_world
from sim_core.grains import beds
from sim_core.terrain import tiles

SENSORS = [
    {"name": "imu", "type": "imu", "gyroscope_noise": 0.01},
    {"name": "scan", "type": "lidar", "position": [0, 0, 0.5], "rpy": [0, 0.5, 0], "samples": 8, "noise": 0.01},
]
CRATE = {"name": "crate", "box": [0.2] * 3, "mass": 1, "position": [0.8, 0]}
SAND = {"soil": "dry_sand", "size": [20, 20]}
WHEELS = ["fl", "fr", "rl", "rr"]


@pytest.fixture
def yard(world_file):
    def write(terrain=SAND, mass=20.0, **more):
        rover = {"name": "cart", "urdf": cart(mass), "position": [0, 0], "sensors": SENSORS}
        return world_file(terrain=terrain, robots=[rover], objects=[CRATE], **more)

    return write


def outcome(sim):
    """The same calls serve a simulation and a batch."""
    rover, crate = sim.robots["cart"], sim.objects["crate"]
    imu, wheel = rover.sensors["imu"].read(), rover.link_pose("fl_wheel")
    return [
        *(sim.time, rover.mass, rover.joint_positions, rover.joint_velocities, rover.joint_efforts),
        *(wheel.position, wheel.quaternion, wheel.linear_velocity, crate.position, crate.angular_velocity),
        *(imu.time, imu.angular_velocity, imu.linear_acceleration, rover.sensors["scan"].read().ranges),
        *(sim.terrain.height(*np.mgrid[-0.5:1:0.03, -0.5:0.5:0.03]), sim.terrain.height(0.0, 0.3)),
        *(rover.wheels["fl"].slip, rover.mass_matrix(), rover.contact_force("fl_wheel").force),
    ]


def assert_same(batch, alone):
    rows = [outcome(sim) for sim in alone]
    for together, *each in zip(outcome(batch), *rows, strict=True):
        assert np.asarray(together).tobytes() == np.stack(each).tobytes()


@pytest.mark.parametrize("terrain", [SAND, {"size": [20, 20]}], ids=["soil", "rigid"])
@pytest.mark.parametrize("threads", [1, 3])
def test_each_world_matches_the_same_world_alone_bit_for_bit(yard, terrain, threads):
    worlds = [load_world(yard(terrain, 15.0 + 3 * n, seed=n, gravity=[0, 0, -3.0 - n])) for n in range(5)]
    batch, alone, random = Batch(worlds, threads), [Simulation(world) for world in worlds], np.random.default_rng(0)
    for turn, steps in enumerate([1, 300, 0, 7, 500, 400]):
        ahead, force = random.uniform(0, 1, 5), random.normal(size=(5, 3))
        for sim, pick in [(batch, slice(None)), *((sim, index) for index, sim in enumerate(alone))]:
            rover = sim.robots["cart"]
            rover.apply_wrench("base_link", force[pick], duration=0.1)
            if turn % 2:
                rover.command_twist(ahead[pick], 0.2, timeout=0.3)
            else:
                rover.command({"fl": ahead[pick]}, {"fr": 2.0}, {"rl": ahead[pick], "fr": 0.1})
            sim.step(steps)
        assert_same(batch, alone)


def test_worlds_that_need_more_room_get_it_and_still_match(yard, monkeypatch):
    alone = Simulation.from_file(file := yard())
    monkeypatch.setattr(tiles, "COMPACT_TILES", 1)
    monkeypatch.setattr(memory, "FIRST_CONTACTS", 1)
    batch = Batch.from_file(file, count=3, threads=2)
    for sim in (batch, alone):
        sim.robots["cart"].command_twist(0.8, 0.1)
        sim.step(1500)
    assert_same(batch, [alone] * 3)


def test_some_worlds_are_reset_or_rebuilt_while_the_rest_go_on(yard):
    light, heavy = load_world(yard()), load_world(yard(mass=40.0))
    batch, alone = Batch([light] * 4, threads=2), [Simulation(world) for world in (light, light, heavy, light)]
    for sim in (batch, alone[0]):
        sim.robots["cart"].command_twist(0.5, 0.2)
        sim.step(400)
    batch.reset([False, True, False, False])
    batch.reset([2], [heavy])
    batch.worlds[3].reset()
    batch.reset([])
    for sim in (batch, *alone):
        sim.robots["cart"].command_twist(0.3, 0.0)
        sim.step(200)
    assert batch.time == pytest.approx([0.6, 0.2, 0.2, 0.2])
    assert_same(batch, alone)


def test_one_snapshot_starts_every_world(yard):
    alone, batch = Simulation.from_file(file := yard()), Batch.from_file(file, count=2)
    alone.robots["cart"].command_twist(0.5, 0.2)
    alone.step(300)
    batch.restore(alone.snapshot())
    for sim in (batch, alone):
        sim.step(300)
    assert_same(batch, [alone] * 2)


def test_a_world_that_diverges_is_flagged_and_the_rest_go_on(world_file, caplog):
    file = world_file(robots=[{"name": "arm", "urdf": arm(kind="continuous", effort=1e7, velocity=0)}])
    batch, alone = Batch.from_file(file, count=3, threads=2), Simulation.from_file(file)
    batch.robots["arm"].command_effort({"hinge": [1.0, 1e7, 1.0]})
    alone.robots["arm"].command_effort({"hinge": 1.0})
    for sim in (batch, alone, batch, alone):
        sim.step(500)
    assert batch.diverged.tolist() == [False, True, False]
    assert "link 'arm'" in str(batch.errors[1]) and batch.time[1] < 0.5
    assert caplog.text.count("World 1 stands still until it is reset: the simulation diverged") == 1
    assert np.isfinite(batch.robots["arm"].joint_velocities).all()
    assert np.array_equal(batch.robots["arm"].joint_positions[2], alone.robots["arm"].joint_positions)
    batch.reset(batch.diverged)
    batch.step(10)
    assert batch.time == pytest.approx([1.01, 0.01, 1.01]) and not batch.errors


def test_states_and_faults_are_set_world_by_world(yard):
    batch = Batch.from_file(yard(), count=3, seeds=[0, 1, 0])
    rover = batch.robots["cart"]
    spins = rover.sensors["imu"].read().angular_velocity
    assert np.array_equal(spins[0], spins[2]) and not np.array_equal(spins[0], spins[1])
    rover.set_joint_state(positions={"fl": [1, 2, 3]}, worlds=[0, 2])
    batch.objects["crate"].set_state(position=np.arange(9).reshape(3, 3), linear_velocity=[1, 0, 0])
    assert rover.joint_positions[:, 0].tolist() == [1, 0, 3]
    assert batch.objects["crate"].position == pytest.approx(np.arange(9).reshape(3, 3))
    batch.worlds[1].faults.add(type="dead_motor", joint="fl")
    rover.command_effort(dict.fromkeys(WHEELS, 1.0))
    batch.step(300)
    assert rover.joint_efforts[:, 0] == pytest.approx([1, 0, 1])
    assert (batch.terrain.height_each([[0.2], [9], [0.2]], [[0.3], [9], [-0.3]])[:, 0] < 0).tolist() == [
        True,
        False,
        True,
    ]


def test_grains_step_in_a_batch_as_they_do_alone(world_file, monkeypatch, tmp_path):
    monkeypatch.setattr(beds, "cache_root", lambda: tmp_path)
    file = world_file(terrain=bed((0.1, 0.1)), objects=[{"name": "ball", "sphere": 0.02, "mass": 0.1}])
    batch, alone = Batch.from_file(file, count=2, threads=2), Simulation.from_file(file)
    for sim in (batch, alone):
        sim.step(30)
    assert np.array_equal(batch.terrain.grain_positions, [alone.terrain.grain_positions] * 2)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ([1, 2], "each of the 3 worlds"),
        ([1], "shape"),
        ([0, np.nan, 0], "in world 1"),
        ("2", "a number"),
        (None, "a number"),
    ],
)
def test_a_wrong_command_is_refused_whole(yard, value, message):
    batch = Batch.from_file(yard(), count=3)
    with pytest.raises(CommandError, match=message):
        batch.robots["cart"].command_effort({"fl": 5.0, "fr": value})
    batch.step()
    assert not batch.robots["cart"].joint_efforts.any()


def test_worlds_of_another_make_and_absurd_sizes_are_refused(yard):
    world = load_world(file := yard())
    with pytest.raises(ValueError, match="world 1 has other objects"):
        Batch([world, replace(world, objects=())])
    for count, threads in ((0, 1), (10**9, 1), (1, 0)):
        with pytest.raises(ValueError, match="give from 1"):
            Batch.from_file(file, count, threads)
    with pytest.raises(CommandError, match="in a batch"):
        Batch([world]).worlds[0].spawn(load_entity(world, text=cart(), name="other"))


def test_a_long_step_is_taken_in_strides_that_change_nothing(yard, monkeypatch):
    monkeypatch.setattr("sim_core.api.engine.FEWEST_STEPS", 200)
    whole = Batch.from_file(yard(), count=2)
    monkeypatch.undo()
    strided = Batch.from_file(yard(), count=2)
    for batch in (whole, strided):
        batch.robots["cart"].command_twist(0.5, 0.0, timeout=[0.05, 1.0])
        batch.step(200)
    assert strided.time == pytest.approx([0.2, 0.2])
    stopped, driving = strided.robots["cart"].joint_velocities[:, 0]
    assert abs(stopped) < 0.1 * driving
    assert np.array_equal(whole.robots["cart"].joint_velocities, strided.robots["cart"].joint_velocities)


def test_a_zero_quaternion_in_one_world_moves_none(yard):
    crates = Batch.from_file(yard(), count=2).objects["crate"]
    before = crates.position
    with pytest.raises(CommandError, match="zero in world 1"):
        crates.set_state(position=[1, 1, 1], quaternion=[[0, 0, 0, 1], [0, 0, 0, 0]])
    assert np.array_equal(crates.position, before)


@pytest.mark.parametrize("terrain", [SAND, {"size": [20, 20]}])
def test_a_batch_that_would_not_fit_is_refused_long_before_it_fills_the_memory(yard, monkeypatch, terrain):
    sizes = itertools.count(10**9, 10**7)
    monkeypatch.setattr("sim_core.batch.memory.memory_in_use", lambda: (0, next(sizes)))
    monkeypatch.setattr("sim_core.batch.memory.memory_at_hand", lambda: 2e9)
    world = load_world(yard(terrain))
    with pytest.raises(DescriptionError, match=r"300 worlds of .* need at least 3\S* GB of memory, and 2 GB are"):
        Batch([replace(world, gravity=(0.0, 0.0, -0.1 * n)) for n in range(300)])
    assert next(sizes) < 1.1e9


def test_the_soil_under_a_batchs_bodies_counts_towards_its_memory(world_file, monkeypatch):
    monkeypatch.setattr("sim_core.batch.memory.memory_at_hand", lambda: 2e8)
    slab = {"name": "slab", "box": [10, 10, 0.2], "mass": 4e4}
    with pytest.raises(DescriptionError, match="4 worlds of"):
        Batch.from_file(world_file(terrain=SAND, objects=[slab]), 4)
    Batch.from_file(world_file(terrain=SAND, objects=[slab | {"position": [0, 0, 50]}]), 4).step(1)
