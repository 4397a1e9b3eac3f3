"""Boards on a running loop. Whatever is asserted exactly is in lockstep, so the machine's speed plays no part."""

import math
import os
import socket
import subprocess
import time
from dataclasses import replace

import numpy as np
import pytest
from builders import cart
from controllers import EFFORT, EXAMPLES, HELLO, PATIENCE, PENDULUM, UNUSED, commands, compile_c

from sim_core import Simulation
from sim_core.api.simulation import engine_of
from sim_core.description import load_entity, load_world
from sim_core.realtime import Runner
from sim_core.realtime.board.ports import BoardError
from sim_core.replay import Journal, Replay

FREE = (UNUSED, 0.0)
IMU = {"type": "imu", "link": "pole_link", "rate": 1000, "gyroscope_noise": 0.01}


@pytest.fixture(scope="module")
def balance(tmp_path_factory):
    return compile_c(EXAMPLES / "balance.c", tmp_path_factory.mktemp("balance"), "-O2")


@pytest.fixture
def launch(balance, cleanup):
    def start(board):
        port = board.port
        arguments = ["udp", port.host, str(port.port)] if hasattr(port, "host") else ["serial", port.name]
        process = cleanup.enter_context(subprocess.Popen([balance, *arguments]))
        cleanup.callback(process.kill)
        return process

    return start


@pytest.fixture
def run(simulate, cleanup):
    def start(board, speed=math.inf, duration=None, others=(), faults=()):
        sim = simulate(robots=[*others, PENDULUM | {"board": board, "sensors": [IMU]}], faults=list(faults))
        runner = cleanup.enter_context(Runner(sim, speed, duration, rates=[100]))
        return sim, runner, runner.boards["pendulum"]

    return start


def wait_until(runner, done):
    deadline = time.monotonic() + PATIENCE
    while not done():
        assert time.monotonic() < deadline
        runner.take(0.01)


def joints_of(sim):
    return sim.robots["pendulum"].joint_positions


def answer(controller, count, effort=1.0):
    """Returns the frames answered."""
    frames = []
    for _ in range(count):
        frames.append(controller.receive())
        controller.send(commands(frames[-1].sequence, (EFFORT, effort), FREE))
    return frames


def test_the_shipped_pendulum_falls_by_itself_and_has_no_port():
    sim = Simulation.from_file("pendulum")
    sim.step(800)
    assert joints_of(sim)[1] > math.pi / 2
    assert not Runner(sim).boards


def test_the_c_controller_balances_the_pendulum_just_as_its_law_does_between_plain_steps(port, launch, run):
    sim, runner, board = run(port | {"lockstep": True}, duration=4)
    launch(board)
    wait_until(runner, lambda: runner.finished)
    assert joints_of(sim) == pytest.approx([0, 0], abs=0.005)
    assert (board.counters["accepted"], board.counters["missed"], board.counters["watchdog_trips"]) == (4000, 0, 0)

    plain = Simulation(sim.world)
    robot, state = plain.robots["pendulum"], engine_of(plain).assembly.state
    for _ in range(4000):
        (x, angle), (speed, spin) = state.positions.array.tolist(), state.velocities.array.astype("f4").tolist()
        robot.command_effort({"cart_joint": 10.0 * x + 9.8 * speed + 59.6 * angle + 13.2 * spin})
        plain.step()
    assert joints_of(sim) == pytest.approx(joints_of(plain), abs=1e-12)  # a C compiler may fuse multiplies and adds


def test_killing_the_c_controller_trips_the_watchdog_and_another_can_take_over(port, launch, run, caplog):
    sim, runner, board = run(port | {"wait": True}, speed=1.0)
    controller = launch(board)
    wait_until(runner, lambda: board.counters["accepted"] > 20)
    controller.kill()
    controller.wait()
    wait_until(runner, lambda: board.tripped and abs(joints_of(sim)[1]) > 1.0)
    runner.take()
    assert "pendulum: the watchdog tripped" in caplog.text
    assert "watchdog tripped, motors brake" in board.summary
    accepted = board.counters["accepted"]
    launch(board)
    wait_until(runner, lambda: board.counters["accepted"] > accepted + 20)


def test_lockstep_gives_the_same_bytes_with_a_slow_controller_pauses_and_lost_packets(port, run, connect):
    def final_state(hesitates):
        loss = {"type": "packet_loss", "robot": "pendulum", "probability": 0.3}
        sim, runner, board = run(port | {"lockstep": True}, duration=0.3, faults=[loss])
        controller, heard = connect(board), []
        controller.send(HELLO)
        while not runner.finished:
            runner.take()
            try:
                if not (frame := controller.receive(0.01)) or frame.sequence > 300:
                    continue
                heard.append((frame.sequence, frame.imus))
                if hesitates and len(heard) % 40 == 0:
                    time.sleep(0.03)
                    with runner.hold():
                        assert sim.time == pytest.approx(1e-9 * frame.time_ns)
                controller.send(commands(frame.sequence, (EFFORT, 50 * frame.joints[1][0] + frame.imus[0][6]), FREE))
            except (EOFError, OSError):  # the run has ended, and closed its pseudo-terminal
                continue
        assert 170 < len(heard) < 250
        assert 0.6 < board.counters["accepted"] / len(heard) < 0.8
        return heard, joints_of(sim).tobytes()

    assert final_state(hesitates=False) == final_state(hesitates=True)


def test_the_clock_waits_for_the_controller_and_the_wait_is_not_lateness(run, connect):
    sim, runner, board = run({"udp": 0, "wait": True}, speed=1.0, duration=0.01)
    started = time.monotonic()
    time.sleep(0.2)
    assert sim.time == 0
    assert "the clock waits for a controller" in board.summary
    controller = connect(board)
    controller.send(HELLO)
    answer(controller, 1)
    wait_until(runner, lambda: runner.finished)
    statistics = runner.statistics
    assert max(statistics.wall_time, statistics.worst_lateness) < time.monotonic() - started - 0.1


def test_a_loop_that_waits_for_an_answer_can_be_paused_stepped_and_stopped(port, run, connect, tmp_path):
    sim, runner, board = run(port | {"lockstep": True})
    controller = connect(board)
    controller.send(HELLO)
    answer(controller, 5)
    waiting = controller.receive()
    runner.paused = True
    with runner.hold():
        controller.send(commands(waiting.sequence, FREE, FREE))
    assert controller.receive(0.05) is None
    runner.step(3, wait=False)
    assert [frame.sequence for frame in answer(controller, 2)] == [7, 8]
    wait_until(runner, lambda: sim.time > 0.0075)
    runner.paused = False
    assert runner.stop(PATIENCE)
    assert sim.time == pytest.approx(0.008)
    assert not os.path.lexists(tmp_path / "board")


def test_in_lockstep_a_controller_that_restarts_gets_the_frame_that_was_left_unanswered(run, connect):
    _, _, board = run({"udp": 0, "lockstep": True})
    first, second = connect(board), connect(board)
    first.send(HELLO)
    answer(first, 5)
    for _ in range(10 * PATIENCE):
        second.send(HELLO)
        if frame := second.receive(0.1):
            break
    assert frame.sequence == 6


def test_a_link_follows_its_robot_through_deletes_spawns_and_resets(run, connect):
    other = {"name": "other", "urdf": cart(), "position": [5, 0, 1], "fixed_base": True, "sensors": [{"type": "imu"}]}
    sim, runner, board = run({"udp": 0, "lockstep": True}, others=[other])
    controller = connect(board)
    controller.send(HELLO)
    first = answer(controller, 20)

    def change(action):
        frame = controller.receive()
        with runner.hold():
            action()
        controller.send(commands(frame.sequence, (EFFORT, 1.0), FREE))

    change(lambda: sim.delete("other"))
    change(lambda: sim.spawn(load_entity(sim.world, text=cart(), name="late", position=(9, 0, 1))))
    first += [None, None, *answer(controller, 8)]
    change(sim.reset)
    again = answer(controller, 30)
    assert [frame.sequence for frame in again] == list(range(32, 62))
    for before, after in zip(first, again, strict=True):
        if before:
            assert before.time_ns == after.time_ns
            assert np.hstack(before.joints + before.imus) == pytest.approx(np.hstack(after.joints + after.imus))

    change(lambda: sim.delete("pendulum"))
    wait_until(runner, lambda: sim.time > 0.2)
    assert "its robot is deleted" in board.summary
    with runner.hold():
        sim.reset()
    assert [frame.joints for frame in answer(controller, 5)] == [frame.joints for frame in again[:5]]


def test_a_frame_holds_the_imu_as_its_faults_leave_it(run, connect):
    dropout = {"type": "sensor_dropout", "robot": "pendulum", "sensor": "imu", "start": 0.005, "duration": 0.003}
    _, _, board = run({"udp": 0, "lockstep": True}, faults=[dropout])
    controller = connect(board)
    controller.send(HELLO)
    assert [frame.imus[0][0] for frame in answer(controller, 10)] == [0, 0, 0, 0, 0, 1000, 2000, 3000, 0, 0]


def test_a_port_that_is_taken_stops_the_start_and_the_port_is_free_after_a_run(cleanup):
    world, squatter = load_world("pendulum_board"), cleanup.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    squatter.bind(("127.0.0.1", 0))
    (robot,) = world.robots
    board = replace(robot.board, port=replace(robot.board.port, port=squatter.getsockname()[1]))
    sim = Simulation(replace(world, robots=(replace(robot, board=board),)))
    with pytest.raises(BoardError, match="Address already in use"):
        Runner(sim).start()
    squatter.close()
    for _ in range(2):
        with Runner(sim) as runner:
            assert runner.boards["pendulum"].port == board.port


def test_a_runner_made_while_its_robot_is_deleted_serves_the_board_after_a_reset(simulate, connect):
    sim = simulate(robots=[PENDULUM | {"board": {"udp": 0, "lockstep": True}}])
    sim.delete("pendulum")
    with Runner(sim, math.inf) as runner:
        wait_until(runner, lambda: runner.statistics.steps > 0)
        with runner.hold():
            sim.reset()
        controller = connect(runner.boards["pendulum"])
        controller.send(HELLO)
        assert [frame.time_ns for frame in answer(controller, 3)] == [0, 1_000_000, 2_000_000]


def test_a_link_takes_no_other_robot_of_the_same_name_for_its_own(run, world_file):
    sim, runner, board = run({"udp": 0, "lockstep": True})
    (namesake,) = load_world(world_file(robots=[{"name": "pendulum", "urdf": cart(), "board": {"udp": 0}}])).robots
    with runner.hold():
        sim.delete("pendulum")
        sim.spawn(namesake)
    assert "its robot is deleted" in board.summary


def test_what_a_board_commands_in_real_time_replays_bit_for_bit_without_it(simulate, launch, tmp_path):
    sim, journal = simulate(robots=[PENDULUM | {"board": {"udp": 0}, "sensors": [IMU]}]), Journal(tmp_path)
    with Runner(sim, rates=[100], journal=journal) as runner:
        launch(board := runner.boards["pendulum"])
        wait_until(runner, lambda: board.counters["accepted"] > 100)
    journal.close()
    replay = Replay(tmp_path)
    replay.seek(replay.length)

    assert replay.difference is None
    assert joints_of(replay.sim).tobytes() == joints_of(sim).tobytes()
