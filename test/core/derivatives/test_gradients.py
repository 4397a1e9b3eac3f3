from pathlib import Path

import numpy as np
import pytest
from builders import G, arm
from pytest import approx

from benchmarks.derivatives import GROUND, drive_gradient, rover_on
from sim_core import CommandError, Simulation

H = 1e-3
BOTH_WAYS = pytest.mark.parametrize("method", ["adjoint", "differences"])
HEADING_HOLD = str(Path(__file__).parents[3] / "examples/plugins/heading_hold.py")


def push(sim, effort):
    sim.robots["r"].command_effort({"hinge": effort})


def at_the_end(periods, read):
    return lambda sim, index: read(sim) if index == periods - 1 else 0.0


@BOTH_WAYS
@pytest.mark.parametrize("delay", [0, 4])
def test_a_pushed_slider_has_the_closed_forms_gradient(simulate, method, delay):
    entry = {"name": "r", "urdf": arm(2.0, kind="prismatic", axis=(1, 0, 0)), "joints": {"hinge": {"delay": delay * H}}}
    sim, efforts = simulate(robots=[entry]), np.array([1.0, -2.0, 0.0, 4.0])
    cost = at_the_end(4, lambda own: own.robots["r"].joint_positions[0])
    gradient = sim.gradient(push, cost, efforts, 10, scales=["mass", "mass/r/arm"], start=True, method=method)
    reach = (np.maximum(40 - delay - np.arange(40), 0) * H * H / 2.0).reshape(4, 10).sum(axis=1)
    assert gradient.cost == approx(reach @ efforts)
    assert gradient.commands == approx(reach, rel=1e-5)
    assert gradient.scales == approx({"mass": -gradient.cost, "mass/r/arm": -gradient.cost}, rel=1e-6)
    assert gradient.start == approx([1.0, 40 * H], rel=1e-6)
    assert sim.time == 0.0


@BOTH_WAYS
def test_a_sliding_box_is_slowed_by_the_load_that_it_had(simulate, method):
    """A press raises the normal impulse, which limits friction a step later, and so in the next period."""
    box = {"name": "box", "box": [0.4, 0.4, 0.1], "mass": 2.0, "friction": 0.3, "linear_velocity": [2, 0, 0]}
    sim = simulate(terrain=GROUND, objects=[box])
    sim.step(100)
    gradient = sim.gradient(
        lambda own, press: own.objects["box"].apply_wrench([0, 0, -press]),
        at_the_end(8, lambda own: own.objects["box"].linear_velocity[0]),
        np.ones(8),
        scales=["friction"],
        method=method,
    )
    assert gradient.commands[:3] == approx(-0.3 * H / 2.0, rel=0.01)
    assert gradient.scales["friction"] == approx(-0.3 * H * (8 * G + 7 / 2.0), rel=0.01)


def test_the_adjoint_carries_wheels_integrals_and_frictions_springs():
    sim = rover_on(GROUND)
    adjoint, whole = (drive_gradient(sim, start=True, method=method) for method in ("adjoint", "differences"))
    assert adjoint.commands == approx(whole.commands, abs=1e-4)
    assert adjoint.start == approx(whole.start, abs=1e-4)


def test_the_adjoint_carries_a_plugins_state(simulate):
    rover = {"name": "r", "description": "package://grouser/urdf/skid_rover.urdf.xacro", "rpy": [0, 0, 0.1]}
    sim = simulate(timestep=0.004, terrain=GROUND, robots=[rover], plugins=[{"controller": HEADING_HOLD, "ki": 30}])
    sim.step(20)

    def twist(own, torque):
        own.robots["r"].apply_wrench("base_link", torque=[0, 0, torque])

    arguments = twist, lambda own, _: own.robots["r"].pose.quaternion[2], np.full(3, 5.0), 10
    adjoint, whole = (sim.gradient(*arguments, method=method).commands for method in ("adjoint", "differences"))
    assert adjoint == approx(whole, rel=1e-3)


def test_the_gradient_on_soil_predicts_a_world_built_with_other_soil():
    soil = {
        "kc": 990,
        "kphi": 1.5e6,
        "n": 1.1,
        "cohesion": 0,
        "shear_modulus": 0.01,
        "density": 1600,
        "repose_angle_deg": 25,
    }

    def rover(angle):
        return rover_on({"soil": soil | {"friction_angle_deg": angle}, "cell": 0.04, "slope_deg": 15}, settling=0)

    angles = np.degrees(np.arctan(np.tan(np.radians(25)) * np.array([0.9, 1.1])))
    weaker, stronger = (drive_gradient(rover(float(angle)), size=0.01).cost for angle in angles)
    slope = drive_gradient(rover(25), scales=["soil_friction"], size=0.1).scales["soil_friction"]
    assert slope == approx((stronger - weaker) / 0.2, rel=0.2)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"commands": []}, "a row for each period"),
        ({"commands": [np.inf]}, "must be finite"),
        ({"steps": 0.02}, "whole number of steps"),
        ({"scales": ["mas"]}, "the nearest is 'mass'"),
        ({"method": "exact"}, "'adjoint' or 'differences'"),
        ({"size": 0}, "between 0 and 1"),
        ({"cost": lambda sim, index: None}, "the cost of period 0 is None"),
    ],
)
def test_wrong_arguments_are_refused(keys, words):
    arguments = {"command": lambda sim, row: None, "cost": lambda sim, index: 0.0, "commands": [1.0]}
    with pytest.raises(CommandError, match=words):
        Simulation.from_file("pendulum").gradient(**arguments | keys)


def test_commanding_the_original_in_place_of_the_copy_is_refused(simulate):
    sim = simulate(robots=[{"name": "r", "urdf": arm()}])
    with pytest.raises(CommandError, match="must act on the copy"):
        sim.gradient(lambda _, effort: push(sim, effort), lambda own, _: own.time, [1.0])
