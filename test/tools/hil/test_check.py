from dataclasses import replace

import numpy as np
import pytest
from builders import cart

from sim_core.description import load_world
from sim_core.realtime import Scheduling, Statistics
from sim_tools.hil.check import Trial, judge, report


def timing(overruns, worst):
    return Statistics(10_000, 10.0, 10.0, overruns, worst, 0.0, 0, np.array([10_000]))


PUNCTUAL, LATE, STALLED = timing(100, 2e-3), timing(101, 20e-3), timing(99, 0.1)
FIFO = Scheduling(priority=80)


@pytest.fixture(scope="module")
def trial():
    return Trial(load_world("pendulum_board"), Scheduling(), 20e-6, PUNCTUAL, PUNCTUAL, None, "no")


def test_a_machine_within_the_allowance_can_hold_the_world(trial):
    assert judge(trial, 0.01) == []
    text = report(trial, [])
    assert text.endswith("This machine can hold pendulum_board at 1000 Hz.")
    assert "20 us, 2.0% of the timestep" in text
    assert "SCHED_FIFO permitted, not in use Locked memory not permitted" in " ".join(text.split())


@pytest.mark.parametrize(
    ("changes", "advice"),
    [
        ({"step_cost": 1.5e-3}, "Raise `timestep` to 0.0019"),
        ({"loop": LATE}, "1.01% of the steps overran, and 1.00% may. Check and run with --priority 80"),
        ({"loop": LATE, "priority_refusal": "Grant it"}, "Grant it. Then check and run with --priority 80"),
        ({"loop": LATE, "scheduling": FIFO}, "some steps cost far more"),
        ({"loop": LATE, "sleep": LATE, "scheduling": FIFO}, "the machine is the cause"),
        ({"loop": STALLED}, "would have tripped the 0.1 s watchdog of pendulum's board"),
    ],
)
def test_a_miss_says_what_to_change(trial, changes, advice):
    assert advice in " ".join(judge(replace(trial, **changes), 0.01))


def test_the_command_neither_opens_nor_waits_for_a_board(command, world_file):
    robot = {"urdf": cart(), "board": {"serial": "absent", "lockstep": True}}
    world = world_file(timestep=0.002, terrain={}, robots=[robot])
    status, output, _ = command("hil", "check", world, "--seconds", 0.2, "--overruns", 100)
    assert status == 0
    assert "an empty sleep loop" in output
    assert "can hold world_0 at 500 Hz" in output


def test_a_world_that_no_machine_could_hold_exits_with_1(command, world_file):
    world = world_file(timestep=1e-6, terrain={}, robots=[{"urdf": cart()}])
    status, output, _ = command("hil", "check", world, "--seconds", 0.1)
    assert status == 1
    assert "cannot hold" in output


def test_a_trial_of_under_a_hundred_steps_gives_no_verdict(command):
    status, output, errors = command("hil", "check", "pendulum", "--seconds", 0.0001)
    assert (status, output) == (1, "")
    assert "Give 0.1 (100 steps) or more" in errors


def test_scheduling_that_is_refused_ends_the_check_with_the_reason(command):
    status, _, errors = command("hil", "check", "pendulum", "--cpu", 100000)
    assert status == 1
    assert "cannot pin the loop to CPU 100000" in errors
