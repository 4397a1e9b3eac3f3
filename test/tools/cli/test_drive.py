import pytest

from sim_core import Simulation
from sim_tools.running.drive import SteadyDrive


def test_a_steady_drive_goes_on_after_a_reset():
    sim = Simulation.from_file("room")
    drive = SteadyDrive(sim, 0.3, 0.0)
    sim.reset()
    drive.follow(sim.frame())
    sim.step(1000)
    assert sim.robots["rover"].pose.linear_velocity[0] == pytest.approx(0.3, abs=0.01)
