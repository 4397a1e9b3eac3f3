import numpy as np
import pytest
from builders import arm, cart

from sim_core import Batch, CommandError, Simulation
from sim_core.batch import families

CRATE = {"name": "crate", "box": [0.2] * 3, "mass": 1, "position": [0.6, 0]}


@pytest.fixture
def yard(world_file):
    return lambda **terrain: world_file(
        terrain={"size": [20, 20], **terrain}, robots=[{"name": "cart", "urdf": cart()}], objects=[CRATE]
    )


def played(sim, sequence, command, steps):
    rover, rows = sim.robots["cart"], []
    for row in sequence:
        command(rover, row)
        sim.step(steps)
        poses = rover.pose.quaternion, rover.link_pose("fl_wheel").position, sim.objects["crate"].linear_velocity
        rows.append(np.hstack([sim.time, rover.joint_positions, rover.joint_velocities, rover.joint_efforts, *poses]))
    return rows


def recorded(rollout):
    rover = rollout.robots["cart"]
    poses = rover.pose.quaternion, rover.link_pose("fl_wheel").position, rollout.objects["crate"].linear_velocity
    return np.dstack([rollout.time, rover.joint_positions, rover.joint_velocities, rover.joint_efforts, *poses])


@pytest.mark.parametrize("threads", [1, 3])
def test_a_rollout_from_flat_states_is_what_each_world_does_alone(yard, monkeypatch, threads):
    monkeypatch.setattr(families, "FEW_WORLDS", 1)
    batch, alone, states = Batch.from_file(file := yard(), 4, threads), Simulation.from_file(file), []
    for _ in range(4):
        alone.robots["cart"].command_twist(0.5, 0.2)
        alone.step(100)
        states.append(alone.get_state())
    speeds, efforts = np.random.default_rng(0).normal(4.0, 2.0, (4, 6, 4)), np.linspace(0, 1, 6)
    rollout = batch.rollout(states, velocities=speeds, efforts={"rl": efforts}, steps=20)
    for state, own, found in zip(states, speeds, recorded(rollout), strict=True):
        alone.set_state(state)
        sequence = zip(own, efforts, strict=True)
        expected = played(alone, sequence, lambda rover, row: rover.command(None, row[0], {"rl": row[1]}), 20)
        np.testing.assert_array_equal(found, expected)
    assert not rollout.diverged.any()


def test_a_rollout_from_a_simulation_starts_in_its_ruts_each_time(yard):
    batch, real = Batch.from_file(file := yard(soil="dry_sand"), 3, threads=2), Simulation.from_file(file)
    real.robots["cart"].command_twist(0.6, 0.0)
    real.step(500)
    twists, start = np.random.default_rng(1).uniform(-0.8, -0.2, (3, 4, 2)), real.snapshot()
    first, again = (recorded(batch.rollout(real, twists=twists, steps=100)) for _ in range(2))
    np.testing.assert_array_equal(first, again)
    flat = recorded(batch.rollout(real.get_state(), twists=twists, steps=100))
    for own, found, on_fresh_soil in zip(twists, first, flat, strict=True):
        real.restore(start)
        state = real.get_state()
        np.testing.assert_array_equal(found, played(real, own, lambda rover, row: rover.command_twist(*row), 100))
        real.reset()
        real.set_state(state)
        np.testing.assert_array_equal(
            on_fresh_soil, played(real, own, lambda rover, row: rover.command_twist(*row), 100)
        )
    assert not np.array_equal(first, flat)


def test_a_sample_that_diverges_is_nan_from_there_on_and_starts_again_in_the_next_rollout(world_file):
    file = world_file(robots=[{"name": "arm", "urdf": arm(kind="continuous", effort=1e9, velocity=0)}])
    batch = Batch.from_file(file, 2)
    start, efforts = batch.get_state()[0], np.array([[1.0, 1.0, 1.0], [1.0, 1e9, 1.0]])[..., None]
    rollout = batch.rollout(start, efforts=efforts, steps=50)
    assert rollout.diverged.tolist() == [False, True]
    assert np.isnan(rollout.robots["arm"].joint_positions[..., 0]).tolist() == [[False] * 3, [False, True, True]]
    assert not batch.rollout(start, efforts=efforts[0], steps=50).diverged.any() and not batch.errors


@pytest.mark.parametrize(
    ("commands", "message"),
    [
        ({}, "give a rollout its commands"),
        ({"positions": np.zeros((2, 5, 3))}, r"shape \(2, 5, 3\); give \(2 worlds, periods, 4\)"),
        ({"positions": np.zeros((3, 5, 4))}, r"shape \(3, 5, 4\)"),
        ({"velocities": {"fk": [1.0]}}, "no moving joint 'fk'"),
        ({"efforts": {"fl": [[0, 0], [0, np.inf]]}}, "in period 1 of world 1"),
        ({"efforts": {"fl": [0, 0]}, "twists": np.zeros((3, 2))}, r"\[2, 3\] periods"),
        ({"twists": "ahead"}, "give an array of numbers"),
        ({"twists": [[1, 0]], "robot": "kart"}, "the nearest is 'cart'"),
    ],
)
def test_a_wrong_rollout_is_refused_before_any_world_changes(yard, commands, message):
    batch = Batch.from_file(yard(), 2)
    start = batch.get_state()
    batch.step(3)
    with pytest.raises(CommandError, match=message):
        batch.rollout(start, **commands)
    assert batch.time == pytest.approx([0.003] * 2)


def test_a_rollout_that_pauses_for_ctrl_c_gives_the_same_bytes(yard, monkeypatch):
    world, twists = yard(model="rigid"), np.random.default_rng(0).uniform(-1, 1, (3, 4, 2))
    whole = recorded(Batch.from_file(world, 3).rollout(twists=twists, steps=10))
    monkeypatch.setattr("sim_core.batch.rollout.STEPS_IN_A_CALL", 28)
    assert np.array_equal(recorded(Batch.from_file(world, 3).rollout(twists=twists, steps=10)), whole)


def test_a_list_of_states_may_have_unlike_lengths():
    sim, batch = Simulation.from_file("quadrotor"), Batch.from_file("quadrotor", 2)
    first = sim.get_state()
    sim.step(60)
    assert len(sim.get_state()) == len(first)  # though it has come to stand on a disc
    batch.set_state([first, np.append(sim.get_state(), np.zeros(29))])
    assert batch.time.tolist() == [0.0, sim.time]
