import math
import time

import numpy as np
import pytest
from builders import arm, cart

from sim_core import SimulationError
from sim_core.realtime import Runner


@pytest.fixture
def make_rover(simulate):
    sensors = [
        {"name": "imu", "type": "imu", "link": "base_link", "rate": 40, "accelerometer_noise": 0.1},
        {"name": "scan", "type": "lidar", "link": "base_link", "position": [0, 0, 0.3], "rate": 4, "samples": 8},
    ]
    entry = {"name": "cart", "urdf": cart(), "position": [0, 0], "sensors": sensors}
    return lambda: simulate(terrain={"model": "bekker", "soil": "dry_sand"}, robots=[entry])


def all_frames(runner):
    frames = []
    with runner:
        while not runner.finished:
            frames += runner.take(0.1)
    return frames


def frames_until(runner, done):
    deadline = time.monotonic() + 30
    while time.monotonic() < deadline:
        for frame in runner.take(0.1):
            if done(frame):
                return frame
    pytest.fail("no such frame came")


@pytest.mark.parametrize("speed", [5.0, math.inf])
def test_a_run_gives_the_same_bytes_as_stepping_and_loses_no_frame(make_rover, speed):
    paced, stepped = make_rover(), make_rover()
    for sim in (paced, stepped):
        sim.robots["cart"].command_twist(0.5, 0.3)
    frames = all_frames(Runner(paced, speed, duration=2.003, rates=[100]))
    assert [frame.step for frame in frames] == sorted({*range(0, 2001, 10), *range(0, 2001, 25), 2003})
    assert sum("scan" in frame.robots["cart"].readings for frame in frames) == 9
    stepped.step(2003)
    ours, theirs = paced.robots["cart"], stepped.robots["cart"]
    assert np.array_equal(frames[-1].robots["cart"].joint_positions, theirs.joint_positions)
    assert np.array_equal(
        ours.sensors["imu"].read().linear_acceleration, theirs.sensors["imu"].read().linear_acceleration
    )


@pytest.mark.parametrize("speed", [0.25, 1.0, 20.0])
def test_the_simulation_never_runs_ahead_of_the_clock(make_rover, speed):
    runner = Runner(make_rover(), speed, duration=0.2 * speed)
    start = time.monotonic()
    all_frames(runner)
    assert time.monotonic() - start >= runner.statistics.wall_time >= 0.2 - 1e-6
    assert runner.statistics.steps == round(200 * speed)


def test_a_speed_that_no_machine_can_keep_is_counted_as_overruns(make_rover):
    runner = Runner(make_rover(), 1e6, duration=5.0)
    all_frames(runner)
    assert runner.statistics.overruns == 5  # every tick of 1,000 steps
    assert runner.statistics.worst_lateness > 0.0


def test_a_command_reaches_the_running_loop_and_times_out(make_rover):
    sim = make_rover()
    with Runner(sim, 2.0, rates=[100]) as runner:
        sim.robots["cart"].command_twist(0.3, 0.0, timeout=2.0)
        frames_until(runner, lambda frame: np.allclose(frame.robots["cart"].joint_velocities, 2.0, atol=0.01))
        stopped = frames_until(runner, lambda frame: np.abs(frame.robots["cart"].joint_velocities).max() < 0.01)
    assert stopped.time > 2.0


def test_a_paused_runner_stands_still_and_then_goes_on(make_rover):
    sim = make_rover()
    runner = Runner(sim, rates=[100])
    runner.paused = True
    with runner:
        time.sleep(0.1)
        assert sim.time == 0.0
        with pytest.raises(RuntimeError, match="runner"):
            sim.step()
        runner.paused = False
        frames_until(runner, lambda frame: frame.time > 0.05)
    sim.step()


def test_divergence_is_raised_after_the_good_frames(simulate):
    sim = simulate(robots=[{"name": "arm", "urdf": arm(kind="continuous", effort=1e7)}])
    sim.robots["arm"].command_effort({"hinge": 1e7})
    with Runner(sim, math.inf, rates=[100]) as runner:
        frames_until(runner, lambda frame: frame.step == 50)
        with pytest.raises(SimulationError, match="link 'arm'"):
            frames_until(runner, lambda frame: False)


def test_a_runner_runs_once_and_leaves_the_simulation_usable(make_rover):
    sim = make_rover()
    runner = Runner(sim, math.inf, duration=0.01)
    all_frames(runner)
    with pytest.raises(RuntimeError, match="runs once"):
        runner.start()
    sim.step()
    assert sim.frame().step == 11
