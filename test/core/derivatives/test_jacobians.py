import copy
from pathlib import Path

import numpy as np
import pytest
from builders import G, arm, cart, collision, joint, link, robot
from pytest import approx

from benchmarks.derivatives import KINDS, Coordinates, checked_errors, errors_of, one_sided, random_world
from sim_core import CommandError, Simulation, SimulationError
from sim_core.api.simulation import engine_of

H = 1e-3
TETHER = str(Path(__file__).parents[3] / "examples/plugins/tether.py")
FLOOR = {"model": "rigid", "size": [20, 20]}
SAND = {"soil": "dry_sand", "size": [20, 20]}
ROVER = {"name": "r", "description": "package://grouser/urdf/skid_rover.urdf.xacro"}


def is_implicit(sim):
    return engine_of(sim).jacobians.was_implicit


def stored(sim):
    owners = engine_of(sim).assembly.stateful.values()
    return {name: array.tobytes() for owner in owners for name, array in owner.save().items()}


def test_a_damped_pendulum_has_the_jacobians_of_symplectic_euler(simulate):
    sim = simulate(robots=[{"name": "r", "urdf": arm(2.0, 0.5, 0.01), "joints": {"hinge": {"damping": 0.4}}}])
    sim.robots["r"].set_joint_state({"hinge": 0.7}, {"hinge": 1.5})
    inertia = 0.01 + 2.0 * 0.5**2 + H * 0.4
    velocity = np.array([-H * 2.0 * G * 0.5 * np.sin(0.7), inertia - H * 0.4, H]) / inertia
    assert np.hstack(sim.linearise()) == approx(np.array([H * velocity + [1, 0, 0], velocity]), rel=1e-6)


@pytest.mark.parametrize(("target", "share"), [(0.01, 1.0), (2.0, 0.0)])
def test_a_servo_adds_its_gains_until_it_saturates(simulate, target, share):
    joints = {"hinge": {"kp": 100.0, "kd": 3.0}}
    sim = simulate(gravity=[0, 0, 0], robots=[{"name": "r", "urdf": arm(effort=5.0), "joints": joints}])
    sim.robots["r"].command_position({"hinge": target})
    expected = np.array([-H * 100.0 * share, 0.51, H * share]) / (0.51 + share * H * (3.0 + H * 100.0))
    assert np.hstack(sim.linearise())[1] == approx(expected, rel=1e-6, abs=1e-9)


def contact_slopes(mass, stiffness):
    """Of the next velocity, by the position and the velocity, for an implicit spring with 10 ms of relaxation."""
    return np.array([-H * stiffness, mass]) / (mass + H * stiffness * (H + 0.01))


@pytest.mark.parametrize("mass", [1e-3, 50.0])
def test_a_sleeping_ball_has_the_slope_of_its_contact_however_little_it_overlaps(simulate, mass):
    sim = simulate(terrain=FLOOR, objects=[{"name": "ball", "sphere": 0.1, "mass": mass}])
    sim.step(1000)
    a, b = sim.linearise()
    assert sim.objects["ball"].asleep and b.shape == (12, 0)
    assert a[8, [2, 8]] == approx(contact_slopes(mass, 1e8), rel=1e-5, abs=1e-7)


@pytest.mark.parametrize("side", [-1, 1])
def test_a_slider_has_the_slope_of_its_stop_however_little_it_overlaps(simulate, side):
    urdf = arm(1e-3, kind="prismatic", axis=(0, 0, side), lower=-0.01, upper=0.01, effort=1000)
    sim = simulate(robots=[{"name": "r", "urdf": urdf}])
    sim.step(500)
    assert 0.0 < abs(sim.robots["r"].joint_positions[0]) - 0.01 < 1e-9
    assert sim.linearise()[0][1] == approx(contact_slopes(1e-3, 1000 / 1e-5), rel=1e-5, abs=1e-7)


@pytest.mark.parametrize("kind", KINDS)
def test_random_worlds_agree_with_central_differences(kind):
    errors = [each for seed in range(5) if (each := checked_errors(random_world(kind, seed)))]
    assert len(errors) >= 3 and np.median([each.whole for each in errors]) < 1e-5
    assert max(each.block for each in errors) < 1e-4  # between curved shapes, the differences are good to about 5e-5


def test_branches_that_are_displaced_together_are_told_apart(simulate):
    ball = collision('sphere radius="0.05"', (0.2, 0, 0))
    parts = [link("base", 3.0)]
    for leg in range(3):
        parts += [link(f"thigh{leg}", 0.5, centre=(0.1, 0, 0)), link(f"shin{leg}", 0.3, centre=(0.1, 0, 0), extra=ball)]
        parts += [joint(f"hip{leg}", "revolute", "base", f"thigh{leg}", rpy=(0, 0.5, 2.1 * leg))]
        parts += [joint(f"knee{leg}", "revolute", f"thigh{leg}", f"shin{leg}", (0.2, 0, 0), (0, 0.6, 0))]
    sim = simulate(terrain=FLOOR, robots=[{"name": "r", "urdf": robot(*parts)}])
    sim.robots["r"].command_position(dict.fromkeys(sim.robots["r"].joint_names, 0.0))
    sim.step(300)
    assert checked_errors(sim).block < 1e-5
    assert is_implicit(sim) and engine_of(sim).jacobians.own.colouring.count == 6 + 2


@pytest.mark.parametrize(
    ("world", "implicit"), [("four_bar", False), ("kinematic", False), ("mecanum", True), ("quadruped", True)]
)
def test_shipped_worlds_agree_with_central_differences(world, implicit):
    sim = Simulation.from_file(world)
    for each in (each for each in sim.robots.values() if each.description.drive):
        each.command_twist(0.4, 0.2)
    sim.step(300)
    assert errors_of(np.hstack(sim.linearise()), one_sided(sim).mean(axis=0)).whole < 1e-5
    assert is_implicit(sim) == implicit


def test_a_plugin_force_is_differentiated(simulate):
    tether = {"force": TETHER, "object": "ball", "anchor": [0, 0, 2], "length": 0.9, "stiffness": 50, "damping": 2}
    ball = {"name": "ball", "sphere": 0.1, "mass": 2.0, "position": [0, 0, 1]}
    a, _ = simulate(objects=[ball], plugins=[tether]).linearise()
    assert a[6, 0] == approx(-H * 50 * 0.1 / 2.0, rel=1e-2)  # a pendulum under that tension
    assert a[8, 2] == approx(-H * 50 / (2.0 + H * 2 + H * H * 50 / 4), rel=1e-6)


def test_a_controller_that_crosses_two_arms_is_differentiated(simulate, tmp_path):
    (tmp_path / "cross.py").write_text(
        "from sim_core.api.plugins import Controller, command_effort\n"
        "class Cross(Controller):\n"
        "    def update(self, state, robot, commands):\n"
        "        command_effort(commands, 0, 3.0 * robot.joint_positions[1] + 2.0 * robot.requested[1].effort)\n"
    )
    sliders = [joint(name, "prismatic", "world", name) for name in "ab"]
    urdf = robot(link("world"), link("a", 1.0), link("b", 4.0), *sliders)
    sim = simulate(robots=[{"name": "r", "urdf": urdf}], plugins=[{"controller": "cross.py"}])
    sim.robots["r"].set_joint_state({"b": 0.1})
    assert np.hstack(sim.linearise())[2:] == approx(np.array([[0, 3 * H, 1, 0, 0, 2 * H], [0, 0, 0, 1, 0, H / 4]]))


def test_soil_with_its_history_held_agrees_with_central_differences(simulate):
    """As nearly as its single precision allows."""
    sim = simulate(terrain=SAND, robots=[ROVER])
    sim.robots["r"].command_twist(0.4, 0.2)
    sim.step(400)
    (a, b), expected = sim.linearise(), one_sided(sim, (1e-6, 1e-4, 1e-4)).mean(axis=0)
    assert a[:, :10] == approx(expected[:, :10], abs=0.05)
    assert a[:, 10:] == approx(expected[:, 10:20], abs=2e-3)
    assert b == approx(expected[:, 20:], abs=1e-8)
    assert is_implicit(sim)


@pytest.mark.parametrize("physics", [{}, {"contact": "complementarity"}])
def test_linearising_leaves_no_trace(simulate, tmp_path, physics):
    (tmp_path / "counter.py").write_text(
        "from sim_core.api.plugins import Force, Vec3\n"
        "class Counter(Force):\n"
        "    class State:\n"
        "        calls: int = 0\n"
        "    def compute(self, state, site, load):\n"
        "        state.calls += 1\n"
        "        load.force = Vec3(0.1 * state.calls, 0.0, 0.0)\n"
    )
    entry = {"name": "r", "urdf": cart(), "joints": {"fl": {"delay": 0.003}}}
    sim = simulate(terrain=SAND, physics=physics, robots=[entry], plugins=[{"force": "counter.py"}])
    sim.robots["r"].command_velocity(dict.fromkeys(sim.robots["r"].joint_names, 5.0))
    untouched = copy.deepcopy(sim)
    for _ in range(8):
        sim.linearise()
        assert stored(sim) == stored(untouched)
        sim.step(25), untouched.step(25)


def test_tables_grow_for_many_contacts(simulate):
    boxes = [
        {"name": f"b{at}", "box": [0.2, 0.2, 0.2], "mass": 1, "position": [at / 4 - 9, 0, 0.1]} for at in range(70)
    ]
    sim = simulate(terrain=FLOOR, objects=boxes)
    sim.step(200)
    assert np.diag(sim.linearise()[0], -420)[2::6] == approx(contact_slopes(1.0, 4e8)[0], rel=1e-5)


def test_a_world_with_nothing_that_moves_has_empty_jacobians(simulate):
    assert [each.shape for each in simulate(terrain=FLOOR).linearise()] == [(0, 0), (0, 0)]


def test_a_step_that_would_fail_says_so(simulate):
    physics = {"contact": "penalty", "penalty": {"stiffness": 1e12}}
    sim = simulate(terrain=FLOOR, physics=physics, objects=[{"name": "ball", "sphere": 0.1, "mass": 1.0}])
    sim.objects["ball"].set_state(position=[0, 0, 0.099])
    with pytest.raises(SimulationError, match=r"too large for the penalty stiffness under .*ball"):
        sim.linearise()


def test_particles_are_refused(simulate):
    sim = simulate(terrain={"model": "mpm", "soil": "dry_sand", "size": [0.4, 0.4], "depth": 0.1, "cell": 0.05})
    with pytest.raises(CommandError, match="continuum soil has no derivatives"):
        sim.linearise()


def test_tangents_follow_the_names_and_the_world_frame(simulate):
    urdf = robot(link("base", 2.0, centre=(0.3, 0.1, 0)), link("arm", 1.0), joint("hinge", "revolute", "base", "arm"))
    ball = {"name": "ball", "sphere": 0.1, "mass": 1.0, "position": [5, 0, 0]}
    sim = simulate(robots=[{"name": "r", "urdf": urdf, "rpy": [0.3, 0.2, 1.0]}], objects=[ball])
    assert sim.dof_names[2:8] == [
        *(f"r/root/{x}" for x in ("z", "about_x", "about_y", "about_z")),
        "r/hinge",
        "ball/root/x",
    ]
    coordinates, state, tangent = Coordinates(sim), sim.get_state(), np.random.default_rng(0).normal(0.0, 0.5, 26)
    before = coordinates.read()
    sim.set_state(sim.displace_state(state, tangent))
    assert coordinates.between(before, coordinates.read()) == approx(tangent, abs=1e-12)
    assert sim.state_difference(sim.get_state(), state) == approx(tangent, abs=1e-12)


def test_a_predicts_the_step_from_a_displaced_state():
    sim = random_world("in the air", 1)
    (a, _), start, ends = sim.linearise(), sim.get_state(), []
    tangent = np.random.default_rng(0).normal(0.0, 1e-8, len(a))
    for amount in (0.0, 1.0):
        sim.set_state(sim.displace_state(start, amount * tangent))
        sim.step()
        ends.append(sim.get_state())
    assert sim.state_difference(*ends[::-1]) == approx(a @ tangent, rel=1e-4, abs=1e-13)


@pytest.mark.parametrize("tangent", [[0.0] * 3, [np.nan] * 4, "far", [[0.0] * 4]])
def test_a_wrong_tangent_is_refused(tangent):
    sim = Simulation.from_file("pendulum")
    with pytest.raises(CommandError, match="tangent"):
        sim.displace_state(sim.get_state(), tangent)
