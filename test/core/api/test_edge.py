import math

import pytest
from builders import cart

from sim_core.realtime import Runner

REPORT = "cart has reached the edge of the 6 x 3 m terrain"


@pytest.fixture
def sim(simulate):
    robots = [{"name": "cart", "urdf": cart(), "position": [2, 0]}, {"name": "parked", "urdf": cart()}]
    sim = simulate(terrain={"model": "rigid", "size": [6, 3]}, robots=robots)
    sim.robots["cart"].command_twist(0.5, 0.0)
    return sim


@pytest.mark.parametrize("count", [1, 3000])
def test_a_robot_that_drives_over_the_edge_is_reported_once(sim, caplog, count):
    while sim.time < 5.0:
        sim.step(count)
    assert caplog.text.count(REPORT) == caplog.text.count("edge of") == 1
    assert [record.name for record in caplog.records if REPORT in record.message] == ["grouser"]


def test_it_is_reported_when_its_front_wheels_pass_the_edge_and_not_before(sim, caplog):
    while REPORT not in caplog.text:
        sim.step(1)
        assert sim.time < 5.0
    assert 3.0 < sim.robots["cart"].link_pose("fl_wheel").position[0] < 3.11


def test_a_second_crossing_is_reported_again(sim, caplog):
    start = sim.snapshot()
    for crossings in (1, 2):
        sim.step(3000)
        assert caplog.text.count(REPORT) == crossings
        sim.restore(start)


def test_it_is_reported_under_a_runner(sim, caplog):
    with Runner(sim, speed=math.inf, duration=4.0, rates=[10]) as runner:
        while not runner.finished:
            runner.take(1.0)
    sim.step(500)
    assert caplog.text.count(REPORT) == 1
