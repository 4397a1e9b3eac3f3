import math

import numpy as np
import pytest
from builders import arm, cart, link, robot

from sim_core import CommandError
from sim_core.description import DescriptionError
from sim_core.realtime import Runner

SENSORS = [{"name": "imu", "type": "imu", "link": "tip", "rate": 100}]
SCAN = {"name": "scan", "type": "lidar", "rate": 20, "samples": 1, "horizontal_fov_deg": [0, 0], "noise": 0}
INERTIA = 2.0 * 0.5**2 + 0.01


@pytest.fixture
def spinner(simulate):
    entry = {"name": "arm", "urdf": arm(kind="continuous", axis=(0, 0, 1), effort=10), "sensors": SENSORS}
    return lambda *faults: simulate(robots=[entry], faults=list(faults))


@pytest.fixture
def approach(simulate):
    """A lidar, and a wall that starts 10 m away and comes at 1 m/s."""
    mast = {"name": "mast", "urdf": robot(link("base", 1)), "fixed_base": True, "position": [0, 0, 0]}
    wall = {"box": [1, 5, 5], "mass": 1, "position": [10.5, 0, 0], "linear_velocity": [-1, 0, 0]}
    world = {"gravity": [0, 0, 0], "robots": [mast | {"sensors": [SCAN]}], "objects": [wall]}
    return lambda *faults: simulate(**world, faults=[{"sensor": "scan"} | fault for fault in faults])


def deliveries(sim, duration, name="scan"):
    """When each reading came, and the reading."""
    found = []
    with Runner(sim, math.inf, duration) as runner:
        while not runner.finished:
            for frame in runner.take(0.1):
                (state,) = frame.robots.values()
                found += [(frame.time, state.readings[name])] if name in state.readings else []
    return found


def table(found):
    return np.array([(came, reading.time, reading.ranges[0, 0]) for came, reading in found])


def test_a_dead_motor_coasts_for_its_time_and_then_pulls_again(spinner):
    sim = spinner({"type": "dead_motor", "joint": "hinge", "start": 0.2, "duration": 0.3})
    sim.robots["arm"].command_effort({"hinge": 1.0})
    sim.step(1000)
    assert sim.robots["arm"].joint_velocities[0] == pytest.approx(0.7 / INERTIA)


@pytest.mark.parametrize(("command", "torque"), [("efforts", 0.25 * 4), ("velocities", 0.25 * 10)])
def test_a_weak_motor_gives_its_share_of_the_command_and_of_the_limit(spinner, command, torque):
    sim = spinner({"type": "weak_motor", "joint": "hinge", "strength": 0.25})
    sim.robots["arm"].command(**{command: {"hinge": 4.0}})
    sim.step(200)
    assert sim.robots["arm"].joint_efforts[0] == pytest.approx(torque)
    assert sim.robots["arm"].joint_velocities[0] == pytest.approx(0.2 * torque / INERTIA)


def test_a_stuck_joint_stays_against_its_motor_and_gravity_until_it_is_freed(simulate):
    sim = simulate(robots=[{"name": "arm", "urdf": arm(effort=5)}])
    lever = sim.robots["arm"]
    lever.command_velocity({"hinge": 3.0})
    sim.step(100)
    name, angle = sim.faults.add(type="stuck_motor", joint="hinge"), lever.joint_positions[0]
    sim.step(20_000)
    assert lever.joint_positions[0] == pytest.approx(angle, abs=1e-4)
    sim.faults.remove(name)
    sim.step(100)
    assert lever.joint_positions[0] > angle + 0.1


def test_a_rover_with_a_stuck_wheel_veers_to_that_side(simulate):
    sim = simulate(
        terrain={}, robots=[{"name": "cart", "urdf": cart()}], faults=[{"type": "stuck_motor", "joint": "fl"}]
    )
    sim.robots["cart"].command_twist(0.5, 0.0)
    sim.step(3000)
    assert abs(sim.robots["cart"].joint_positions[0]) < 1e-4
    assert sim.robots["cart"].pose.position[1] > 0.01


def test_a_dropout_loses_its_share_of_samples_the_same_way_each_time(spinner):
    fault = {"type": "sensor_dropout", "sensor": "imu", "probability": 0.3}
    first, second = ([came for came, _ in deliveries(spinner(fault), 10.0, "imu")] for _ in range(2))
    assert first == second
    assert len(first) == pytest.approx(700, abs=3 * math.sqrt(1000 * 0.3 * 0.7))


def test_a_sensor_that_has_delivered_nothing_reads_none(approach):
    sim = approach({"type": "sensor_dropout", "duration": 0.1})
    scan = sim.robots["mast"].sensors["scan"]
    sim.step(99)
    assert scan.read() is None
    sim.step(1)
    assert scan.read().ranges[0, 0] == pytest.approx(9.9)


def test_a_bias_is_added_while_it_lasts(spinner, approach):
    sim = spinner({"type": "sensor_bias", "sensor": "imu", "accelerometer": [1, 2, 3], "gyroscope": [0.1, 0, 0]})
    sim.step(100)
    reading = sim.robots["arm"].sensors["imu"].read()
    assert reading.linear_acceleration == pytest.approx([1, 2, 12.81])
    assert reading.angular_velocity == pytest.approx([0.1, 0, 0])
    _, stamp, ranges = table(deliveries(approach({"type": "sensor_bias", "range": 0.5, "duration": 0.3}), 1.0)).T
    assert ranges == pytest.approx(10 - stamp + 0.5 * (stamp < 0.29))


def test_a_frozen_sensor_repeats_its_last_reading_under_new_stamps(approach):
    came, stamp, ranges = table(deliveries(approach({"type": "sensor_freeze", "start": 0.22, "duration": 3}), 4.0)).T
    assert came == pytest.approx(np.arange(81) / 20) and stamp == pytest.approx(came)
    assert ranges == pytest.approx(np.where((came > 0.22) & (came < 3.22), 9.8, 10 - came))


@pytest.mark.parametrize("delay", [0.013, 0.2, 2.0])
def test_a_delayed_reading_comes_late_with_its_own_stamp_and_in_order(approach, delay):
    fault = {"type": "sensor_delay", "delay": delay, "start": 0.5, "duration": 4.5}
    came, stamp, ranges = table(deliveries(approach(fault), 6.0)).T
    assert ranges == pytest.approx(10 - stamp)
    assert came - stamp == pytest.approx(np.where((stamp > 0.49) & (stamp < 4.99), delay, 0.0))
    assert len(stamp) == 121 - math.floor(delay * 20 + 1e-9)  # those on their way when the delay ends are overtaken
    sim = approach(fault)
    sim.step(2000 + round(1000 * delay))
    assert sim.robots["mast"].sensors["scan"].read().ranges[0, 0] == pytest.approx(8.0)


def test_packets_are_lost_at_the_given_rate_and_only_for_that_robot(simulate):
    carts = [{"name": name, "urdf": cart(), "position": [0, y]} for name, y in (("a", 0), ("b", 2))]
    sim = simulate(robots=carts, faults=[{"type": "packet_loss", "robot": "a", "probability": 0.25}])
    assert sum(sim.faults.loses_packet("a") for _ in range(2000)) == pytest.approx(500, abs=60)
    assert not any(sim.faults.loses_packet("b") for _ in range(100))


def test_the_same_packets_are_lost_after_a_restore_and_after_a_reset(spinner):
    sim = spinner({"type": "packet_loss", "probability": 0.5})

    def draws():
        return [sim.faults.loses_packet("arm") for _ in range(40)]

    first, snapshot, second = draws(), sim.snapshot(), draws()
    sim.restore(snapshot)
    assert draws() == second != first
    sim.reset()
    assert draws() == first


def test_a_fault_that_would_be_over_already_is_refused(spinner):
    sim = spinner()
    sim.step(3000)
    with pytest.raises(CommandError, match="would have ended at 3 s, and the time is 3 s"):
        sim.faults.add(type="dead_motor", joint="hinge", start=1, duration=2)
    sim.faults.add(type="dead_motor", joint="hinge", start=1, duration=2.5)
    assert len(sim.faults.active) == 1


def test_a_gust_gives_the_impulse_of_its_profile(simulate):
    sail = {"name": "sail", "sphere": 0.1, "mass": 1000, "position": [0, 0, 0], "drag": {"area": 2.0}}
    sim = simulate(gravity=[0, 0, 0], objects=[sail])
    sim.step(100)
    sim.faults.add_text("{type: gust, velocity: [0, 10, 0], duration: 0.4}")
    sim.step(1000)
    impulse = 0.5 * 1.225 * 2.0 * 10**2 * 0.4 * 3 / 8  # the mean of sin^4 is 3/8
    assert sim.objects["sail"].linear_velocity == pytest.approx([0, impulse / 1000, 0], rel=0.005)
    assert sim.faults.active == []


def test_a_fault_reaches_a_running_loop(spinner):
    sim = spinner()
    sim.robots["arm"].command_effort({"hinge": 1.0})
    runner = Runner(sim)
    runner.paused = True
    with runner:
        runner.step(100)
        sim.faults.add(type="dead_motor", joint="hinge")
        runner.step(100)
    assert sim.robots["arm"].joint_velocities[0] == pytest.approx(0.1 / INERTIA)


def test_after_a_time_reset_scheduled_faults_come_again_and_added_ones_keep_their_time_left(spinner):
    sim = spinner({"type": "dead_motor", "name": "scheduled", "joint": "hinge", "start": 0.3, "duration": 0.1})
    sim.step(500)
    sim.faults.add(type="packet_loss", name="added", duration=0.3)
    sim.step(100)
    sim.reset(state=False)
    seen = [(sim.step(steps), [fault.name for fault in sim.faults.active])[1] for steps in (199, 1, 100)]
    assert seen == [["added"], [], ["scheduled"]]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"type": "dead_moter"}, "Did you mean 'dead_motor'"),
        ({"type": "dead_motor"}, "joint: is required"),
        ({"type": "dead_motor", "joint": "hing"}, "Did you mean 'hinge'"),
        ({"type": "dead_motor", "joint": "hinge", "robot": "leg"}, "there is no robot 'leg'"),
        ({"type": "dead_motor", "joint": "hinge", "strength": 0.5}, "strength: is not for a dead_motor"),
        ({"type": "sensor_delay", "sensor": "imu", "delay": 3}, "at most 2"),
        ({"type": "sensor_bias", "sensor": "imu", "range": 1}, "accelerometer or gyroscope"),
        ({"type": "sensor_freeze", "sensor": "gps"}, "no sensor 'gps'"),
        ({"type": "packet_loss", "duration": 1e-5}, "shorter than a step"),
        ({"type": "gust", "velocity": [1, 0, 0], "duration": 1}, "`drag`"),
    ],
)
def test_a_wrong_fault_is_refused_by_name_in_a_file_and_while_running(spinner, keys, message):
    with pytest.raises(DescriptionError, match=rf"faults\[0\].*{message}"):
        spinner(keys)
    sim = spinner()
    with pytest.raises(CommandError, match=message):
        sim.faults.add(**keys)
    assert sim.faults.all == ()


def test_faults_that_have_ended_make_room_and_too_many_are_refused(spinner):
    sim = spinner()
    for _ in range(256):
        sim.faults.add(type="packet_loss", duration=0.01)
    with pytest.raises(CommandError, match="limit"):
        sim.faults.add(type="packet_loss")
    sim.step(10)
    assert sim.faults.add(type="packet_loss") == "packet_loss_0"
