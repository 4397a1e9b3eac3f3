"""`get_state`, `set_state`, and the reset that copies a state."""

import numpy as np
import pytest
from builders import arm, cart

from sim_core import CommandError

COUNTER = """
from sim_core.api.plugins import Controller, command_effort, kernel

class Counter(Controller):
    class State:
        seed: int = 2**61 + 12345
        least: float = float("inf")

    @kernel
    def update(self, state, robot, commands):
        state.seed = state.seed * 6364136223846793005 + 1442695040888963407
        command_effort(commands, 0, 1e-3 * (state.seed >> 54))
"""
SENSORS = [{"type": "imu", "latency": 0.02}, {"type": "lidar", "name": "scan", "link": "base_link", "samples": 8}]


def boxes(count):
    return [{"name": f"box{n}", "box": [0.2] * 3, "mass": 1, "position": [3, 0, 0.1 + 0.21 * n]} for n in range(count)]


@pytest.fixture
def busy(simulate, tmp_path):
    """With warm starts, a sleeper, delay lines, timeouts, a push, a plug-in's state, a fault and sensors."""
    (tmp_path / "counter.py").write_text(COUNTER)
    rover = {"name": "cart", "urdf": cart(), "sensors": SENSORS, "joints": {"fl": {"delay": 0.007, "rate_limit": 30}}}
    lever = {"name": "arm", "urdf": arm(), "position": [0, 3, 1]}
    plugins = [{"controller": "counter.py", "robot": "arm", "rate": 70}]
    faults = [{"type": "weak_motor", "robot": "cart", "joint": "rr", "strength": 0.01, "start": 1.1}]

    def make(**terrain):
        return simulate(
            terrain={"size": [20, 20], **terrain},
            robots=[rover, lever],
            objects=boxes(2),
            faults=faults,
            plugins=plugins,
        )

    return make


def stir(sim):
    sim.robots["cart"].command_twist(0.4, 0.3, timeout=1.2)
    sim.robots["cart"].apply_wrench("base_link", [3, 0, 0], duration=1.15)
    sim.wind = [1, 2, 0]
    sim.step(round(1.003 / sim.world.timestep))
    return sim


def stored(sim):
    return {name: array.tobytes() for name, array in sim.snapshot().portable()[1].items()}


def test_steps_repeat_bit_for_bit_from_a_state_here_and_in_another_simulation(busy):
    sim, other = stir(busy()), busy()
    assert sim.objects["box1"].asleep
    state, force = sim.get_state(), sim.robots["cart"].contact_force("fl_wheel").force
    sim.step(400)
    expected = sim.get_state()
    sim.robots["cart"].release()
    sim.objects["box0"].apply_wrench([50, 0, 0])
    sim.step(33)
    for each, given in ((sim, state), (other, state.tolist())):
        each.set_state(given)
        assert np.array_equal(each.robots["cart"].contact_force("fl_wheel").force, force)
        assert each.time == pytest.approx(1.003, abs=sim.world.timestep) and each.objects["box1"].asleep
        each.step(400)
        assert each.get_state().tobytes() == expected.tobytes()
    assert state.dtype == float and state.shape == expected.shape == busy().get_state().shape


def test_it_starts_with_the_step_the_positions_and_the_velocities(simulate):
    sim = simulate(robots=[{"name": "arm", "urdf": arm()}])
    sim.step(7)
    robot, state = sim.robots["arm"], sim.get_state()
    assert state[:3].tolist() == [7, *robot.joint_positions, *robot.joint_velocities]
    state[1] = 0.25
    sim.set_state(state)
    assert robot.joint_positions == sim.frame().robots["arm"].joint_positions == 0.25


def test_sensors_and_soil_go_on_from_a_state_of_another_time(busy, tmp_path):
    sim = busy(soil="dry_sand")
    sim.step(30)
    state, imu = sim.get_state(), stir(sim).robots["cart"].sensors["imu"]
    age, rut = sim.time - imu.read().time, sim.terrain.height(0.2, 0.3)
    sim.set_state(state)
    assert sim.time - imu.read().time == pytest.approx(age) and sim.terrain.height(0.2, 0.3) == rut < 0.0
    assert sim.terrain.last_change <= 30
    sim.step(100)
    assert 0.0 <= sim.time - imu.read().time <= 0.04 and np.isfinite(imu.read().linear_acceleration).all()
    sim.snapshot().save(tmp_path / "sound.npz")
    sim.restore(type(sim.snapshot()).load(tmp_path / "sound.npz"))


def test_a_state_with_more_contacts_than_it_has_room_for_is_longer_and_fits_a_new_simulation(simulate, monkeypatch):
    monkeypatch.setattr("sim_core.snapshot.flat.CONTACTS_OF_OBJECT", 1)
    crates = [{"name": f"b{n}", "box": [0.2] * 3, "mass": 1, "position": [0.3 * n - 10, 0]} for n in range(70)]
    sim, other = (simulate(terrain={"size": [40, 40]}, objects=crates) for _ in range(2))
    sim.step(5)
    state = sim.get_state()
    assert len(state) > len(other.get_state())
    other.set_state(state)
    for each in (sim, other):
        each.step(5)
    assert np.array_equal(sim.get_state(), other.get_state())


def test_a_foreign_or_damaged_state_is_refused_with_nothing_changed_or_else_is_safe_to_step(busy, simulate):
    sim, random = stir(busy()), np.random.default_rng(0)
    state, foreign = sim.get_state(), simulate(terrain={"size": [9, 9]}, objects=boxes(9)).get_state()
    turned = state.copy()
    turned[4:8] = 0.0
    for wrong in (
        foreign,
        state[:-1],
        state[None],
        [],
        None,
        "state",
        state + 1j,
        state + np.nan,
        np.zeros_like(state),
        turned,
    ):
        with pytest.raises(CommandError, match="the state"):
            sim.set_state(wrong)
        assert np.array_equal(sim.get_state(), state)
    refused = 0
    for place in np.flatnonzero(state):
        damaged = state.copy()
        damaged[place] = random.choice([-2.0, 1e4, -1e9, 1e18, 1e300, np.nan])
        try:
            sim.set_state(damaged)
            sim.step(2)
        except CommandError:
            refused += 1
        except RuntimeError as error:
            assert "diverged" in str(error) or "plug-in" in str(error)
    assert refused > np.count_nonzero(state) / 4


@pytest.mark.parametrize("terrain", [{}, {"soil": "dry_sand"}], ids=["rigid", "soil"])
def test_a_reset_is_as_a_new_simulation_and_builds_nothing(busy, terrain, monkeypatch):
    sim, new = stir(busy(**terrain)), busy(**terrain)
    scan = sim.robots["cart"].sensors["scan"].read()
    ranges = scan.ranges.copy()
    sim.faults.clear()
    monkeypatch.delattr("sim_core.assembly.transfer.assemble")
    sim.reset()
    assert stored(sim) == stored(new) and sim.faults.all == new.faults.all and np.array_equal(scan.ranges, ranges)
    for each in (sim, new):
        stir(each).step(200)
    assert stored(sim) == stored(new)
