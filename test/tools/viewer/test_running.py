import logging
import math
import re
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest

from sim_core import Simulation
from sim_core.replay import Journal
from sim_core.replay.contents import Contents
from sim_core.replay.replay import rerun_of
from sim_tools.viewer.twists import commanded_twist

ROVER = {"name": "rover", "description": "package://grouser/urdf/skid_rover.urdf.xacro"}


def test_steps_snapshots_and_a_reset_from_the_page_replay_bit_for_bit(simulate, play, open_page, tmp_path):
    sim = simulate(terrain={"model": "bekker", "size": [8, 8]}, robots=[ROVER])
    start = sim.frame().positions[0]
    with closing(Journal(tmp_path)) as journal:
        viewer, clock = play(sim, paused=True, journal=journal)
        page = open_page(viewer.url)

        def press(label, step):
            page.click(label)
            page.until(lambda: clock.frame.step == step)
            return clock.frame.positions

        page.click("Restore")
        page.until(lambda: "no snapshot yet" in page.text())
        page.set("Speed, m/s", 1.0)
        page.until(lambda: commanded_twist(sim, sim.robots["rover"])["linear.x"] > 0.9)
        press("Step", 1)
        page.set("Steps at a time", 100)
        press("Step", 101)
        page.click("Save snapshot")
        later = press("Step", 201)
        assert press("Reset", 0)[0] == start < later[0]
        page.until(lambda: page.widget("Speed, m/s")["value"] == 0.0)
        press("Restore", 101)
        page.until(lambda: page.widget("Speed, m/s")["value"] == 1.0)
        assert np.array_equal(press("Step", 201), later)
        page.click("Put back at its start")
        page.until(lambda: clock.frame.positions[0] == pytest.approx(start))
        press("Step", 301)
        clock._runner.stop()
    rerun = rerun_of(Contents.read(tmp_path))
    while not rerun.at_end:
        rerun.advance()
    assert rerun.length == 401 and not rerun.difference and not rerun.soil_differs


def test_the_speed_changes_while_the_clock_runs(simulate, play, open_page):
    viewer, clock = play(simulate(timestep=0.01), speed=0.001)
    page = open_page(viewer.url)
    page.set("Speed", "flat out")
    page.until(lambda: clock.frame.time > 5.0)
    page.set("Speed", "0.1x")
    page.until(lambda: clock.speed == 0.1 and clock._runner.statistics_at_speed.steps >= 3)
    assert clock._runner.statistics_at_speed.real_time_factor < 0.2


@pytest.mark.parametrize(
    ("world", "twist"),
    [
        ("ackermann", (0.8, 0.2, 0.0)),
        ("corner_steering", (0.2, -0.1, 0.0)),
        ("mecanum", (0.3, 0.2, -0.1)),
        ("kinematic", (0.5, 0.4, 0.0)),
    ],
)
def test_a_twist_is_read_back_from_the_commands_until_it_times_out(world, twist):
    sim = Simulation.from_file(world)
    robot = next(iter(sim.robots.values()))
    robot.command_twist(twist[0], twist[1], timeout=0.01, lateral=twist[2])
    read = commanded_twist(sim, robot)
    assert (read["linear.x"], read["angular.z"], read.get("linear.y", 0.0)) == pytest.approx(twist)
    sim.step(20)
    assert not any(commanded_twist(sim, robot).values())


def test_a_key_adds_to_a_command_from_elsewhere_and_a_silent_gamepad_stops_the_robot(simulate, view, open_page):
    sim = simulate(terrain={}, robots=[ROVER])
    sim.robots["rover"].command_twist(0.8, 0.0)
    page = open_page(view(sim)[0].url)

    def is_commanded(speed, turn):
        return list(commanded_twist(sim, sim.robots["rover"]).values()) == pytest.approx([speed, turn])

    page.until(lambda: page.widget("Speed, m/s")["value"] == 0.8)
    page.press("J")
    page.until(lambda: is_commanded(0.8, 0.2))
    page.set("Reports", "sticks 1 0.25 0")
    page.until(lambda: is_commanded(0.0, -0.5))
    page.until(lambda: is_commanded(0.0, 0.0))


def test_a_flier_takes_its_twist_from_the_keys(view, open_page):
    sim = Simulation.from_file("quadrotor")
    page, flier = open_page(view(sim)[0].url), next(iter(sim.robots.values()))
    page.press("Y")
    page.press("O")
    wanted = {"linear.x": 0.0, "linear.y": -0.2, "linear.z": 0.2, "angular.z": 0.0}
    page.until(lambda: flier.sent(flier.twist_input) == wanted)


def test_a_robot_that_falls_off_the_world_is_reported_and_can_be_put_back(simulate, play, open_page, caplog):
    sim = simulate(terrain={"size": [2, 2]}, robots=[ROVER])
    sim.robots["rover"].command_twist(1.5, 0.0)
    viewer, clock = play(sim, speed=5.0)
    page = open_page(viewer.url)
    page.until(lambda: "has reached the edge" in page.text() and "has fallen off the world" in page.text())
    assert [record.levelno for record in caplog.records if "fallen off" in record.message] == [logging.WARNING]
    page.click("Put back at its start")
    page.until(lambda: math.dist(clock.frame.entity(sim.world.robots[0]).position, (0, 0, 0)) < 0.3)
    assert not any(commanded_twist(sim, sim.robots["rover"]).values())


def test_a_run_tells_the_page_its_first_warnings_and_why_it_ended(world_file, open_page):
    world = world_file(robots=[{"urdf": '<robot name="r"><link name="a"/></robot>'}], gravity=[0, 0, 0])
    arguments = "run", world, "--bus", "none", "--paused", "--duration", "0.1"
    with subprocess.Popen([sys.executable, "-um", "sim_tools", *arguments], stdout=subprocess.PIPE, text=True) as run:
        try:
            page = open_page(re.search(r"http\S+", run.stdout.readline())[0])
            page.until(lambda: "no link has a &lt;collision&gt;" in page.text())
            page.click("Resume")
            page.until(lambda: "The run has ended: it has run for its --duration of 0.1 s." in page.text())
            assert run.wait(30) == 0
        finally:
            run.kill()
