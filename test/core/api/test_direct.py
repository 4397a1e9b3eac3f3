"""Calls that go straight to a stage must give what a frame gives, and take and refuse what Python does."""

import enum
import gc
import sys
import threading
import weakref
from dataclasses import astuple
from fractions import Fraction

import numpy as np
import pytest
from builders import cart

from sim_core import CommandError
from sim_core.api.simulation import engine_of
from sim_core.realtime import Runner

NAMES = ["fl", "fr", "rl", "rr"]
MOTOR = {"voltage": 12, "resistance": 1, "torque_constant": 0.05}


@pytest.fixture
def sim(simulate):
    rover = {"name": "cart", "urdf": cart(), "sensors": [{"type": "imu"}], "joints": {"fr": {"motor": MOTOR}}}
    crate = {"name": "crate", "box": [0.2] * 3, "mass": 1, "position": [0, 3, 1], "angular_velocity": [1, 2, 3]}
    return simulate(terrain={"size": [20, 20]}, robots=[rover], objects=[crate])


def commands(sim):
    return engine_of(sim).assembly.control.commands.array.tolist()


def flat(*things):
    return np.hstack([np.hstack(astuple(each)) if hasattr(each, "position") else each for each in things])


@pytest.mark.parametrize("method", ["command_position", "command_velocity", "command_effort", "command"])
def test_an_array_of_any_kind_commands_as_the_dict_does(sim, method):
    robot, values = sim.robots["cart"], [1.0, -2.0, 0.0, 4.0]
    getattr(robot, method)(dict(zip(NAMES, values, strict=True)))
    expected, wide = commands(sim), np.repeat(values[::-1], 2)
    arrays = [np.array(values, dtype) for dtype in ("f8", "f4", "f2", ">f8", "i8", "i1", object)]
    for given in (values, tuple(values), [1, -2, False, Fraction(4)], wide[::-2], *arrays):
        robot.command(velocities=[9] * 4, accelerations=[9] * 4)
        getattr(robot, method)(given)
        assert commands(sim) == expected, given
    assert robot.joint_names == NAMES


def test_a_wrong_array_is_refused_with_nothing_changed(sim):
    robot = sim.robots["cart"]
    robot.command_velocity([1, 2, 3, 4])
    state = sim.get_state()
    shapes = [[], [1.0] * 3, np.ones(5), np.ones((1, 4)), np.ones((4, 1)), 1.0, "1234", [[1], 2, 3, 4], iter([1] * 4)]
    numbers = [[0, 0, 0, wrong] for wrong in (np.nan, -np.inf, 1e13, 10**400, None, "1", 1j)]
    for wrong in (*shapes, *numbers, np.array([0, np.nan, 0, 0]), np.full(4, np.inf, "f4"), {"fl": 1.0, "fr": np.nan}):
        for call in (robot.command_position, robot.set_joint_state, lambda given: robot.command([0] * 4, given)):
            with pytest.raises(CommandError):
                call(wrong)
    with pytest.raises(CommandError, match="4 numbers in the order of `joint_names`"):
        robot.command_effort([1, 2])
    assert np.array_equal(sim.get_state(), state)


def test_voltages_go_by_the_joints_and_thrusts_by_the_thrusters(sim, simulate):
    robot = sim.robots["cart"]
    robot.command_voltage({"fr": 6.0})
    expected = commands(sim)
    for call, given in ((robot.command_voltage, [0, 6, 0, 0]), (robot.command_pwm, np.array([0, 0.5, 0, 0], "f2"))):
        robot.release(["fr"])
        call(given)
        assert commands(sim) == expected
    with pytest.raises(CommandError, match="no joint with a DC motor 'fl'"):
        robot.command_pwm([0.5] * 4)
    thrusters = [{"name": name, "link": "base_link", "axis": [1, 0, 0], "max_thrust": 9} for name in ("b", "a")]
    boat = simulate(robots=[{"name": "boat", "urdf": cart(), "thrusters": thrusters}])
    robot = boat.robots["boat"]
    robot.command_thrust({"a": 2, "b": 1})
    expected = commands(boat)
    for given in ([1, 2], np.array([1, 2], "i2")):
        robot.command_thrust([0, 0])
        robot.command_thrust(given)
        assert commands(boat) == expected and robot.thruster_names == ["b", "a"]


def test_names_and_numbers_of_unusual_types_serve_as_the_plain_ones_do(sim):
    robot, names = sim.robots["cart"], enum.Enum("Names", {"JOINT": "fl", "LINK": "fl_wheel"}, type=str)
    start, results = sim.get_state(), []
    for joint, link, kind in (("fl", "fl_wheel", float), (names.JOINT, names.LINK, np.float32)):
        sim.set_state(start)
        robot.command_twist(kind(0.5), kind(0.25), timeout=kind(2))
        robot.command_effort({joint: kind(1)})
        robot.apply_wrench(link, torque=np.array([0, 1, 0], "i4") * kind(1), duration=kind(1))
        robot.set_joint_state(velocities={joint: kind(3)})
        robot.set_state(linear_velocity=[kind(1), 0, 0])
        sim.step(np.int32(3))
        read = robot.link_pose(link), robot.jacobian(link, range(3)).ravel(), *robot.contact_force(link)
        results.append(flat(sim.get_state(), *read, *robot.joint_wrench(joint)))
    assert np.array_equal(*results)


def test_reads_are_the_frames_after_any_step_or_change_and_never_change_themselves(sim, monkeypatch):
    robot, crate, kept = sim.robots["cart"], sim.objects["crate"], []
    robot.command_twist(0.5, 0.4)
    changes = lambda: robot.set_joint_state([1, 2, 3, 4]), lambda: crate.set_state([0, 2, 2]), sim.reset
    for change in (lambda: sim.step(40), sim.step, *changes, sim.step):
        change()
        with monkeypatch.context() as patch:
            patch.delattr("sim_core.api.engine.Frame")
            wheels, imu = robot.wheels, robot.sensors["imu"].read()
            joints = robot.joint_positions, robot.joint_velocities, robot.joint_efforts
            read = *joints, robot.link_pose("rr_wheel"), crate.pose, crate.quaternion, imu.linear_acceleration
        frame = sim.frame()
        own, pose = frame.robots["cart"], frame.objects["crate"]
        joints = own.joint_positions, own.joint_velocities, own.joint_efforts
        expected = flat(
            *joints, own.link_pose("rr_wheel"), pose, pose.quaternion, own.latest("imu").linear_acceleration
        )
        assert flat(*read) == pytest.approx(expected, rel=1e-12, abs=1e-14) and imu.time == own.latest("imu").time
        for (name, wheel), (other, framed) in zip(wheels.items(), own.wheels.items(), strict=True):
            assert (name, wheel.joint, wheels[wheel.joint]) == (other, framed.joint, wheel)
            assert np.hstack(astuple(wheel)[1:]) == pytest.approx(np.hstack(astuple(framed)[1:]), abs=1e-9)
        kept.append((read, flat(*read)))
    assert all(np.array_equal(flat(*read), then) for read, then in kept)


def test_calls_keep_no_reference_to_what_they_take_or_give(sim):
    robot, given = sim.robots["cart"], np.ones(4)

    def calls():
        robot.command_velocity(given)
        sim.step(1)
        return (
            robot.pose,
            robot.wheels["fl"],
            robot.mass_matrix(),
            robot.contact_force("fl_wheel").force,
            sim.get_state(),
        )

    results = [weakref.ref(each) for each in calls()]
    sim.frame()
    gc.collect()
    sys._clear_type_cache()
    counts = sys.getallocatedblocks(), *map(sys.getrefcount, (given, None, NotImplemented))
    for _ in range(1000):
        calls()
        sim.frame()  # which shuts the ports
    gc.collect()
    sys._clear_type_cache()
    later = sys.getallocatedblocks(), *map(sys.getrefcount, (given, None, NotImplemented))
    assert np.abs(np.subtract(later, counts)).max() < 200 and gc.isenabled() and not any(each() for each in results)


def test_a_direct_call_waits_for_the_locks_holder_and_follows_a_runner(sim):
    robot, seen = sim.robots["cart"], []
    for _ in range(2):
        robot.set_joint_state([1, 1, 1, 1]), robot.joint_positions, sim.step(0)
    with engine_of(sim).changing_state("turn the wheels") as state:
        (reader := threading.Thread(target=lambda: seen.append(robot.joint_positions))).start()
        reader.join(0.1)
        state.positions.array[7:11] = 2.0
    reader.join()
    assert seen[0].tolist() == [2.0] * 4
    with Runner(sim, speed=np.inf, duration=0.5) as runner:
        robot.command_velocity(np.full(4, 3.0))
        while not runner.finished:
            runner.take(0.01)
    assert sim.time == pytest.approx(0.5) and robot.joint_velocities[0] == pytest.approx(3.0, abs=0.1)
