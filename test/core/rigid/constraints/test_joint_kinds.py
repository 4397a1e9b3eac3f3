import numpy as np
import pytest
from builders import G, arm, joint, link, robot, rotation_of
from scipy.integrate import solve_ivp
from scipy.spatial.transform import Rotation


def held(simulate, kind, centre=(0, 0, 0), moments=(0.02, 0.03, 0.04), settings=None, **world):
    """A 2 kg body on one joint `j` of the given type, whose axis is z."""
    urdf = robot(
        link("world"), link("body", 2.0, moments, centre), joint("j", "continuous", "world", "body", axis=(0, 0, 1))
    )
    sim = simulate(robots=[{"name": "r", "urdf": urdf, "joints": {"j": {"type": kind, **(settings or {})}}}], **world)
    return sim, sim.robots["r"]


def test_a_planar_joint_slides_and_turns_in_its_plane_only(simulate):
    sim, puck = held(simulate, "planar", gravity=[1, 2, -9])
    puck.set_joint_state(velocities={"j_yaw": 3.0})
    sim.step(1000)
    assert puck.link_pose("body").linear_velocity == pytest.approx([1, 2, 0])
    assert puck.link_pose("body").angular_velocity == pytest.approx([0, 0, 3])


def test_a_cylindrical_joint_slides_and_turns_about_one_axis(simulate):
    sim, sleeve = held(simulate, "cylindrical", gravity=[1, 2, -9])
    sleeve.command_effort({"j_turn": 0.2})
    sim.step(500)
    assert sleeve.link_pose("body").linear_velocity == pytest.approx([0, 0, -4.5])
    assert sleeve.link_pose("body").angular_velocity == pytest.approx([0, 0, 0.2 / 0.04 * 0.5])


def test_a_nut_runs_down_a_helical_joint(simulate):
    sim, nut = held(simulate, "helical", settings={"pitch": 0.5})
    lead = 0.5 / (2 * np.pi)
    sim.step(1000)
    speed = -G / (1 + 0.04 / (2.0 * lead**2))
    assert nut.link_pose("body").linear_velocity[2] == pytest.approx(speed, rel=1e-4)
    assert nut.link_pose("body").angular_velocity[2] == pytest.approx(speed / lead, rel=1e-4)


@pytest.mark.parametrize("spin", [(0.3, 6.0, 0.2), (0.0, 5.0, 0.0), (3.0, -2.0, 4.0)])
def test_a_top_on_a_spherical_joint_follows_eulers_equations_through_any_pose(simulate, spin):
    centre = np.array([0.0, 0.0, 0.2])
    inertia = np.diag([0.02, 0.03, 0.04]) + 2.0 * np.diag([0.04, 0.04, 0.0])

    def rates(_, state):
        turn, own = state[:9].reshape(3, 3), state[9:]
        torque = np.cross(centre, turn.T @ [0, 0, -2.0 * G]) - np.cross(own, inertia @ own)
        return [*(turn @ np.cross(np.eye(3), own)).ravel(), *np.linalg.solve(inertia, torque)]

    expected = solve_ivp(rates, (0, 2), [*np.eye(3).ravel(), *spin], rtol=1e-11, atol=1e-12, method="DOP853").y[:, -1]
    sim, top = held(simulate, "spherical", centre, physics={"integrator": "rk4"})
    top.set_joint_state(velocities=dict(zip(top.joint_names, spin, strict=True)))
    sim.step(2000)
    assert rotation_of(top.link_pose("body")).as_matrix().ravel() == pytest.approx(expected[:9], abs=1e-6)
    assert Rotation.from_euler("XYZ", top.joint_positions).as_matrix().ravel() == pytest.approx(expected[:9], abs=1e-6)


def test_a_body_on_a_floating_joint_falls_as_a_free_one_does(simulate):
    urdf = robot(link("base", 5.0), link("body", 2.0, (0.02, 0.03, 0.04)), joint("j", "continuous", "base", "body"))
    entry = {
        "name": "r",
        "urdf": urdf,
        "fixed_base": True,
        "position": [0, 0, 0],
        "joints": {"j": {"type": "floating"}},
    }
    sim = simulate(physics={"integrator": "rk4"}, robots=[entry])
    sim.robots["r"].set_joint_state(velocities={"j_x": 1.0, "j_rx": 1.0, "j_ry": 4.0})
    sim.step(1000)
    pose = sim.robots["r"].link_pose("body")
    own = rotation_of(pose).inv().apply(pose.angular_velocity)
    assert pose.position == pytest.approx([1, 0, -G / 2])
    assert rotation_of(pose).apply(own * [0.02, 0.03, 0.04]) == pytest.approx([0.02, 0.12, 0], abs=1e-8)


def test_a_joint_spring_swings_at_its_frequency_and_keeps_its_amplitude(simulate):
    settings = {"hinge": {"stiffness": 0.51 * (2 * np.pi) ** 2, "rest_position": 0.2}}
    sim = simulate(gravity=[0, 0, 0], robots=[{"name": "r", "urdf": arm(), "joints": settings}])
    sim.step(20_500)
    assert sim.robots["r"].joint_positions[0] == pytest.approx(0.4, abs=1e-4)


def test_a_spring_far_too_stiff_for_the_step_stays_bounded(simulate):
    sim = simulate(robots=[{"name": "r", "urdf": arm(), "joints": {"hinge": {"stiffness": 1e10}}}])
    assert max(abs(sim.step(7) or sim.robots["r"].joint_positions[0]) for _ in range(300)) < 1e-6


def test_a_gear_follows_under_load_passes_force_back_and_is_still_damped(simulate):
    urdf = robot(
        link("world"),
        link("pinion", 1.0),
        link("wheel", 1.0),
        joint("a", "continuous", "world", "pinion"),
        joint("b", "continuous", "world", "wheel", (1, 0, 0), extra='<dynamics damping="40"/>'),
    )
    gear = {"b": {"mimic": {"joint": "a", "multiplier": -0.25}}}
    sim = simulate(robots=[{"name": "r", "urdf": urdf, "joints": gear}])
    gears = sim.robots["r"]
    gears.command_effort({"a": 30.0, "b": 20.0})
    sim.step(2000)
    assert gears.joint_positions[1] == pytest.approx(-0.25 * gears.joint_positions[0], abs=1e-3)
    assert gears.joint_velocities[0] == pytest.approx((30.0 - 0.25 * 20.0) / (40 * 0.25**2), rel=1e-3)


def parallelogram(kind):
    """Two hanging 0.5 m rods of 1 kg, 1 m apart, whose ends carry a 3 kg bar."""
    rod = {"mass": 1.0, "moments": (0.02, 0.02, 0.001), "centre": (0, 0, -0.25)}
    urdf = robot(
        link("world"),
        link("left", **rod),
        link("right", **rod),
        link("bar", 3.0, centre=(0.5, 0, 0)),
        joint("a", "continuous", "world", "left"),
        joint("b", "continuous", "left", "bar", (0, 0, -0.5)),
        joint("c", "continuous", "world", "right", (1, 0, 0)),
    )
    loop = {"name": "pin", "type": kind, "first": "bar", "first_position": [1, 0, 0], "second": "right"}
    loop |= {"second_position": [0, 0, -0.5]} | ({"axis": [0, 1, 0]} if kind == "hinge" else {})
    return {"name": "r", "urdf": urdf, "loops": [loop], "joints": {"a": {"position": 1.0}, "c": {"position": 1.0}}}


def gap(linkage):
    bar, right = linkage.link_pose("bar"), linkage.link_pose("right")
    ends = bar.position + rotation_of(bar).apply([1, 0, 0]), right.position + rotation_of(right).apply([0, 0, -0.5])
    return np.linalg.norm(ends[0] - ends[1])


@pytest.mark.parametrize("kind", ["ball", "hinge"])
def test_a_closed_loop_swings_as_one_pendulum_and_never_opens(simulate, kind):
    sim = simulate(robots=[parallelogram(kind)])
    linkage, rate = sim.robots["r"], G * (2 * 0.25 + 3 * 0.5) / (2 * (0.02 + 0.25**2) + 3 * 0.5**2)
    expected = solve_ivp(lambda _, y: [y[1], -rate * np.sin(y[0])], (0, 3), [1, 0], rtol=1e-10, atol=1e-12).y[0, -1]
    sim.step(3000)
    assert linkage.joint_positions[0] == pytest.approx(expected, abs=5e-3)
    widest = highest = 0.0
    for _ in range(2000):
        sim.step(30)
        widest, highest = max(widest, gap(linkage)), max(0.999 * highest, linkage.joint_positions[0])
    assert widest < 1e-8
    assert highest == pytest.approx(1.0, abs=0.05)


@pytest.mark.parametrize("integrator", ["implicit_euler", "explicit_euler", "rk4"])
def test_a_closed_loop_stays_closed_under_the_other_integrators(simulate, integrator):
    sim = simulate(physics={"integrator": integrator}, robots=[parallelogram("hinge")])
    assert max(sim.step(50) or gap(sim.robots["r"]) for _ in range(100)) < 1e-7


def test_a_weld_locks_a_loop(simulate):
    entry = parallelogram("weld") | {"joints": {}}
    sim = simulate(gravity=[5, 0, -9], robots=[entry])
    sim.step(2000)
    assert sim.robots["r"].joint_positions == pytest.approx(0.0, abs=1e-6)


def test_a_spring_on_a_spherical_joint_keeps_its_energy(simulate):
    sim, ball = held(
        simulate, "spherical", settings={"stiffness": 0.2}, gravity=[0, 0, 0], physics={"integrator": "rk4"}
    )
    ball.set_joint_state(velocities={"j_rx": 4.0, "j_ry": 2.8, "j_rz": -2.0})
    for _ in range(30):
        sim.step(100)
        assert ball.energy == pytest.approx(0.5 * (0.02 * 4.0**2 + 0.03 * 2.8**2 + 0.04 * 2.0**2))
