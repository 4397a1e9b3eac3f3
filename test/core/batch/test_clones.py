from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from builders import cart

from sim_core import Batch, CommandError, Simulation
from sim_core.assembly import memory
from sim_core.assembly.tuning import Scales
from sim_core.batch import families
from sim_core.batch.scaling import Scaler
from sim_core.description import DescriptionError, load_world
from sim_core.host.memory import memory_in_use

SENSORS = [
    {
        "name": "imu",
        "type": "imu",
        "gyroscope_noise": 0.01,
        "gyroscope_turn_on_bias": 0.1,
        "gyroscope_scale_error": 0.02,
    },
    {"name": "scan", "type": "lidar", "position": [0, 0, 0.5], "rpy": [0, 0.5, 0], "samples": 8, "noise": 0.01},
    {"name": "hub", "type": "force_torque", "joint": "fl"},
]
CRATE = {"name": "crate", "box": [0.2] * 3, "mass": 1, "position": [0.7, 0]}
POST = {"name": "post", "box": [0.1] * 3, "position": [3, 3]}
TERRAINS = {"soil": {"soil": "dry_sand", "size": [20, 20]}, "rigid": {"size": [20, 20]}}
COUNT = 5


@pytest.fixture(autouse=True)
def borrowing(monkeypatch):
    monkeypatch.setattr(families, "FEW_WORLDS", 1)


@pytest.fixture
def yard(world_file):
    def write(terrain="rigid", **more):
        rover = {"name": "cart", "urdf": cart(), "position": [0, 0], "sensors": SENSORS}
        return load_world(world_file(terrain=TERRAINS[terrain], robots=[rover], objects=[CRATE, POST], **more))

    return write


def outcome(sim):
    """Calls that make no world's simulation."""
    rover, imu = sim.robots["cart"], sim.robots["cart"].sensors["imu"].read()
    wheel, crate = rover.wheels["fl"], sim.objects["crate"]
    return [
        *(sim.time, sim.get_state(), sim.wind, rover.mass, rover.joint_efforts, rover.link_pose("fl_wheel").quaternion),
        *(crate.position, imu.angular_velocity, wheel.slip, wheel.sinkage, wheel.force, wheel.hub_torque),
        sim.terrain.height(*np.mgrid[-0.5:1:0.03, -0.5:0.5:0.03]),
    ]


def assert_same(batch, alone, read=outcome):
    for together, *each in zip(read(batch), *map(read, alone), strict=True):
        assert np.asarray(together).tobytes() == np.stack(each).tobytes()


@pytest.mark.parametrize(("terrain", "threads"), [("soil", 1), ("rigid", 1), ("rigid", 3)])
def test_clones_match_their_worlds_alone_bit_for_bit_with_no_simulation_made(yard, terrain, threads):
    world = yard(terrain, faults=[{"type": "dead_motor", "joint": "rr", "start": 0.2}])
    worlds = [replace(world, seed=seed) for seed in range(COUNT)]
    batch, alone, random = Batch(worlds, threads), [Simulation(each) for each in worlds], np.random.default_rng(0)
    assert_same(batch, alone)
    for turn, steps in enumerate([1, 300, 0, 7, 200, 100, 50]):
        ahead, push, speeds = (
            random.uniform(0, 1, COUNT),
            random.normal(size=(COUNT, 3)),
            random.normal(size=(COUNT, 4)),
        )
        for sim, pick in [(batch, slice(None)), *((sim, index) for index, sim in enumerate(alone))]:
            rover, sim.wind = sim.robots["cart"], push[pick]
            sim.objects["crate"].apply_wrench(push[pick], duration=0.1)
            if turn % 2:
                rover.command_twist(ahead[pick], 0.2, timeout=0.3)
            else:
                rover.command_velocity(speeds[pick])
            if turn == 3:
                rover.set_joint_state(speeds[pick], {"fl": ahead[pick]})
                rover.set_state(quaternion=[0, 0, 1, 2], linear_velocity=0.1 * push[pick])
            if turn == 5:
                sim.reset()
            sim.step(steps)
        assert_same(batch, alone)
    assert not batch.worlds.made
    assert_same(
        batch, alone, lambda sim: [sim.robots["cart"].sensors["hub"].read().force, sim.robots["cart"].mass_matrix()]
    )
    for sim in (batch, *alone):
        sim.step(20)
    batch.worlds[1].reset()
    alone[1].reset()
    assert_same(batch, alone)


def test_clones_share_a_model_until_one_is_scaled_and_then_only_that_one_changes():
    batch, alone = Batch.from_file("pendulum", 3), Simulation.from_file("pendulum")
    Scaler(batch).reset(1, Scales(mass=2.0), seed=0)
    for sim, efforts in (batch, [[5, 0], [10, 0], [5, 0]]), (alone, [5, 0]):
        sim.robots["pendulum"].command_effort(efforts)
        sim.step(1)
    first, heavy, last = batch.robots["pendulum"].joint_velocities[:, 0]
    assert first == last == alone.robots["pendulum"].joint_velocities[0] == pytest.approx(heavy, rel=1e-3)
    assert batch.robots["pendulum"].mass == pytest.approx(np.multiply([1, 2, 1], alone.robots["pendulum"].mass))
    assert not batch.worlds.made
    assert batch.worlds[1].robots["pendulum"].mass == 2 * alone.robots["pendulum"].mass


def test_a_world_scaled_before_it_has_a_simulation_keeps_its_seed_its_weak_motors_and_what_its_sensors_weigh(yard):
    world = yard()
    batch, scales = Batch([world] * 2), Scales(mass=2.0, motor_strength=0.5)
    early, scaler = batch.worlds[0], Scaler(batch)
    scaler.reset_many([0, 1], {"mass": [2.0, 2.0], "motor_strength": 0.5}, [7, 7])
    single = Batch([replace(world, seed=7)])
    Scaler(single).reset(0, scales, seed=7)
    for sim in (batch, single):
        sim.robots["cart"].command_effort({"fl": 1.0})
        sim.step(300)
    assert_same(batch, [single.worlds[0]] * 2)
    late = batch.worlds[1]
    assert late.world.seed == 7 and [fault.values for fault in late.faults.all] == [(0.5,)] * 4
    assert late.robots["cart"].joint_efforts[0] == pytest.approx(0.5)
    plain = Simulation(world)
    plain.step(300)
    hubs = [np.linalg.norm(sim.robots["cart"].sensors["hub"].read().force) for sim in (late, plain)]
    assert hubs[0] == pytest.approx(2 * hubs[1], rel=0.05)
    with pytest.raises(CommandError, match="built anew"):
        early.step()


def test_borrowed_workspaces_and_clones_tables_grow_as_a_worlds_own_do(yard, monkeypatch):
    alone = Simulation(world := yard())
    monkeypatch.setattr(memory, "FIRST_PAIRS", 1)
    batch = Batch([world] * 3, threads=2)
    monkeypatch.setattr(memory, "FIRST_CONTACTS", 2)
    cramped = Batch([world] * 3, threads=2)
    for sim in (batch, cramped, alone):
        sim.robots["cart"].command_twist(0.8, 0.0)
        sim.step(900)
    assert_same(batch, [alone] * 3)
    assert_same(cramped, [alone] * 3)
    assert not batch.worlds.made


def test_a_static_object_moves_in_one_clone_and_is_back_after_a_reset(yard):
    batch, alone = Batch([world := yard()] * 3), Simulation(world)
    batch.objects["post"].set_state([0.5, 0, 0.05], worlds=[1])
    assert batch.objects["post"].position[:, 0] == pytest.approx([3, 0.5, 3])
    batch.step(20)
    batch.reset()
    assert batch.objects["post"].position[:, 0] == pytest.approx([3, 3, 3])
    for sim in (batch, alone):
        sim.step(50)
    assert_same(batch, [alone] * 3)


def test_states_go_between_a_simulation_and_some_of_a_batchs_worlds(yard):
    batch, alone = Batch([world := yard()] * 4), Simulation(world)
    start = alone.get_state()
    alone.robots["cart"].command_twist(0.5, 0.3)
    alone.step(200)
    batch.set_state(alone.get_state(), worlds=[1, 3])
    batch.step(100, worlds=[3, 1])
    alone.step(100)
    np.testing.assert_array_equal(batch.get_state(), [start, alone.get_state()] * 2)
    batch.set_state(batch.get_state()[::-1])
    batch.set_state([start], worlds=[2])
    assert batch.time == pytest.approx([0.3, 0, 0, 0])
    spoilt = np.tile(start, (4, 1))
    spoilt[2, 1] = np.nan
    for state, message in (spoilt, "for world 2 has a number that is not finite"), (spoilt[:3], "one for each of 4"):
        with pytest.raises(CommandError, match=message):
            batch.set_state(state)
    assert batch.time == pytest.approx([0.3, 0, 0, 0])


def test_one_snapshot_gives_clones_its_ruts_and_its_faults(yard):
    batch, alone = Batch([world := yard("soil")] * 3), Simulation(world)
    alone.robots["cart"].command_twist(0.5, 0.2)
    name = alone.faults.add(type="dead_motor", joint="fl")
    alone.step(300)
    batch.restore(alone.snapshot())
    for sim in (batch, alone):
        sim.step(100)
    assert_same(batch, [alone] * 3)
    assert [fault.name for fault in batch.worlds[2].faults.all] == [name]
    batch.reset()
    assert batch.worlds[1].faults.all == batch.worlds[2].faults.all == ()


@pytest.mark.parametrize(
    ("name", "count", "most"), [("quadruped", 4096, 1e5), ("dunes", 256, 4e9 / 4096), ("outpost", 128, 4e5)]
)
def test_a_clone_takes_little_memory(name, count, most):
    Batch.from_file(name, 2).step(1)
    before = memory_in_use()[1]
    batch = Batch.from_file(name, count)
    batch.step(10)
    assert memory_in_use()[1] - before < most * count


def test_too_many_clones_are_refused_before_any_is_made(monkeypatch):
    monkeypatch.setattr("sim_core.batch.memory.memory_at_hand", lambda: 2e9)
    with pytest.raises(DescriptionError, match="65,536 worlds of 'dunes' need at least"):
        Batch.from_file("dunes", 65_536)


def test_the_friction_of_one_clones_shapes_is_scaled_and_no_others(world_file):
    floor = {"name": "floor", "box": [9, 9, 1], "position": [0, 0, -0.5], "friction": 0.5}
    puck = CRATE | {"box": [0.2, 0.2, 0.05], "position": [0, 0, 0.025], "linear_velocity": [2, 0, 0], "friction": 0.5}
    batch = Batch.from_file(world_file(objects=[floor, puck]), 3)
    Scaler(batch).reset_many([0, 1], {"friction": [0.2, 0.6]}, [0, 0])
    batch.step(200)
    slowing = (2.0 - batch.objects["crate"].linear_velocity[:, 0]) / 0.2
    assert slowing == pytest.approx(0.5 * 9.81 * np.array([0.2, 0.6, 1.0]), rel=0.02)


def test_compiled_plug_ins_keep_a_state_and_a_noise_for_each_clone(world_file):
    examples = Path(__file__).parents[3] / "examples" / "plugins"
    plugins = [
        {"force": str(examples / "tether.py"), "robot": "cart", "anchor": [-0.2, 0, 0.2], "length": 0.3},
        {"sensor": str(examples / "thermometer.py"), "robot": "cart", "rate": 50, "vent": [1, 0, 0]},
    ]
    world = load_world(world_file(terrain={}, robots=[{"name": "cart", "urdf": cart()}], plugins=plugins))
    worlds, speeds = [replace(world, seed=seed) for seed in range(3)], np.array([0.2, 0.5, 0.9])
    batch, alone = Batch(worlds, threads=2), [Simulation(each) for each in worlds]
    for sim, speed in [(batch, speeds), *zip(alone, speeds, strict=True)]:
        sim.robots["cart"].command_twist(speed, 0.0)
        sim.step(600)
    assert not batch.worlds.made
    assert_same(batch, alone, lambda sim: [sim.get_state(), sim.robots["cart"].sensors["thermometer"].read().celsius])
