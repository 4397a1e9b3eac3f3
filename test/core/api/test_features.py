import pytest

from sim_core import Simulation
from sim_core.api.features import features_of
from sim_core.description import load_world
from sim_core.jit import stages


@pytest.mark.parametrize(
    ("name", "feature"), [("four_bar", "loops"), ("kinematic", "kinematic"), ("quadrotor", "forces"), ("dunes", "imu")]
)
def test_a_step_calls_no_stage_of_a_feature_that_the_world_is_thought_to_lack(name, feature, monkeypatch):
    sim = Simulation(world := load_world(name))
    used = features_of(world)
    assert feature in used and "rk4" not in used
    sim.step()
    called = []
    for each in stages.engine_stages:
        if each.feature not in {None, *used}:  # as if no other world had loaded it
            monkeypatch.setattr(each._slot, "value", 0)
            monkeypatch.setattr(each, "load", lambda own=each: called.append(own.symbol) or stages.Stage.load(own))
    sim.step(100)
    assert not called
