"""The inputs that a user's plug-in declares, and controllers that work on demand."""

import numpy as np
import pytest
from builders import arm

from sim_core import CommandError, Simulation
from sim_core.batch import Batch
from sim_core.description import DescriptionError

COUNTER = """
from sim_core.api.plugins import *

class Counter(Controller):
    on_demand = {on_demand}
    add: bool = button()
    double: bool = switch()
    size: float = slider(0.5, 0, 2, "N m")
    ahead: float = cmd_vel("linear.x", 0.25)

    class State:
        presses: int

    {mark}
    def update(self, state, robot, commands):
        state.presses += self.add
        command_effort(commands, 0, state.presses * self.size * (2 if self.double else 1) + self.ahead)
"""


@pytest.fixture
def counting(simulate, tmp_path):
    def make(mark="", on_demand=True, text=COUNTER, **keys):
        (tmp_path / "counter.py").write_text(text.format(mark=mark, on_demand=on_demand))
        lever = {"name": "arm", "urdf": arm(kind="continuous", axis=(0, 0, 1), effort=100)}
        sim = simulate(robots=[lever], plugins=[{"controller": "counter.py", "rate": 100, **keys}])
        return sim, sim.robots["arm"], lambda: (sim.step(25), sim.robots["arm"].joint_efforts[0])[1]

    return make


@pytest.mark.parametrize(("mark", "on_demand"), [("", True), ("@kernel", True), ("", False)])
def test_each_kind_of_input_reaches_the_plug_in(counting, mark, on_demand):
    sim, robot, effort = counting(mark, on_demand)
    sim.step(3)
    for presses in (1, 2):
        robot.send("counter/add")
        assert effort() == pytest.approx(0.5 * presses)
    robot.send("counter/double", True)
    robot.send("counter/size", 2)
    robot.command_twist(9.0, 0.0, timeout=0.03)
    assert robot.sent("cmd_vel") == robot.twist_limits == {"linear.x": 0.25}
    assert (effort(), effort()) == pytest.approx((8.25, 8.0))
    assert robot.sent("cmd_vel") == {"linear.x": 0.0} and robot.sent("counter/size") == {"data": 2.0}
    with pytest.raises(CommandError, match=r"counter/size is 2\.5; give from 0 to 2 N m"):
        robot.send("counter/size", 2.5)


def test_the_newest_of_a_message_and_a_joint_command_wins(counting):
    sim, robot, effort = counting()
    robot.command_effort([3.0])
    assert effort() == pytest.approx(3.0)
    robot.send("counter/add")
    assert effort() == pytest.approx(0.5)
    assert robot.lent_joints == ["hinge"]
    snapshot = sim.snapshot()
    robot.command_effort([3.0])  # the same as before
    assert robot.lent_joints == []
    assert effort() == pytest.approx(3.0)
    sim.restore(snapshot)
    assert effort() == pytest.approx(0.5)
    sim.reset()
    assert effort() == 0.0


def test_a_world_sets_an_input_s_first_value(counting):
    assert counting(add=True, size=1.5)[2]() == pytest.approx(1.5)
    with pytest.raises(DescriptionError, match="size"):
        counting(size=3)
    with pytest.raises(DescriptionError, match="`size: float`"):
        counting(text=COUNTER.replace("size: float = slider(0.5", "size: int = slider(1"))


def test_one_world_of_a_batch_is_switched_on():
    batch, alone = Batch.from_file("four_bar", 3), Simulation.from_file("four_bar")
    for sim in (batch.worlds[1], alone):
        sim.robots["linkage"].send("crank/turn", True)
    batch.step(500)
    alone.step(500)
    speeds = batch.robots["linkage"].joint_velocities
    assert np.array_equal(speeds[1], alone.robots["linkage"].joint_velocities)
    assert speeds[1, 0] == pytest.approx(4.0, abs=0.05) and speeds[0, 0] == speeds[2, 0] != speeds[1, 0]


def test_the_jacobians_follow_a_controller_that_is_switched_on():
    """Its four poles lie at -3.5 /s."""
    sim = Simulation.from_file("pendulum")
    sim.robots["pendulum"].set_joint_state([0.0, 0.0])
    assert np.abs(np.linalg.eigvals(sim.linearise()[0])).max() > 1.004
    sim.robots["pendulum"].send("swing_up/balance", True)
    by_state, by_effort = sim.linearise()
    assert np.log(np.linalg.eigvals(by_state)).real.mean() / 0.001 == pytest.approx(-3.5, abs=0.1)
    assert not by_effort[:, 0].any()
