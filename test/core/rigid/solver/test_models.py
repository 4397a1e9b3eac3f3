import numpy as np
import pytest
from builders import G, cart
from scipy.special import beta

from sim_core import SimulationError
from sim_core.api.simulation import engine_of

MODELS = ["convex", "penalty", "complementarity"]
CRATE = {"name": "thing", "box": [0.4, 0.3, 0.1], "mass": 3, "position": [0, 0]}
BALL = {"name": "thing", "sphere": 0.1, "mass": 2, "position": [0, 0]}


@pytest.fixture(params=MODELS)
def model(request):
    return request.param


@pytest.fixture
def scene(simulate):
    def build(model, thing, physics=None, timestep=0.001, **ground):
        physics = {"contact": model, "sleep": False, **(physics or {})}
        sim = simulate(timestep=timestep, physics=physics, terrain={"friction": 0.5, **ground}, objects=[thing])
        return sim, sim.objects["thing"]

    return build


def test_a_box_below_the_friction_angle_stays_for_a_minute(scene, model):
    sim, box = scene(model, CRATE, slope_deg=25)
    start = box.position
    sim.step(60_000)
    assert np.linalg.norm(box.position - start) < 1e-3


def test_a_braked_robot_below_the_friction_angle_stays_for_a_minute(simulate, model):
    rover = {"name": "cart", "urdf": cart(), "position": [0, 0]}
    sim = simulate(
        physics={"contact": model, "sleep": False}, terrain={"friction": 0.5, "slope_deg": 22}, robots=[rover]
    )
    sim.robots["cart"].command_twist(0, 0)
    sim.step(1000)
    start = sim.robots["cart"].link_pose("base_link").position
    sim.step(60_000)
    assert np.linalg.norm(sim.robots["cart"].link_pose("base_link").position - start) < 1e-4


def test_a_box_above_the_friction_angle_slides_as_coulomb_says(scene, model):
    sim, box = scene(model, CRATE, slope_deg=35)
    sim.step(500)
    speed, angle = np.linalg.norm(box.linear_velocity), np.radians(35)
    sim.step(1000)
    assert np.linalg.norm(box.linear_velocity) - speed == pytest.approx(
        G * (np.sin(angle) - 0.5 * np.cos(angle)), rel=1e-3
    )


def test_a_sliding_ball_ends_up_rolling_at_five_sevenths_of_its_speed(scene, model):
    sim, ball = scene(model, {**BALL, "linear_velocity": [2, 1, 0]})
    sim.step(1500)
    assert ball.linear_velocity == pytest.approx([10 / 7, 5 / 7, 0], abs=2e-3)


@pytest.mark.parametrize("mass", [0.01, 2, 1000])
@pytest.mark.parametrize("restitution", [0.7, 0.95])
def test_a_ball_bounces_to_the_square_of_its_restitution(scene, model, restitution, mass):
    sim, ball = scene(model, {**BALL, "mass": mass, "position": [0, 0, 1.1], "restitution": restitution})
    sim.step(500)
    highest = max(sim.step(2) or ball.position[2] for _ in range(250))
    assert highest - 0.1 == pytest.approx(restitution**2, abs=0.02 if model == "penalty" else 0.006)


def test_a_bouncing_ball_comes_to_rest(scene, model):
    sim, ball = scene(model, {**BALL, "position": [0, 0, 0.3], "restitution": 0.8})
    sim.step(5000)
    assert np.linalg.norm(ball.linear_velocity) < 1e-5


@pytest.mark.parametrize("model", ["convex", "complementarity"])
def test_friction_acts_within_a_bounce(scene, model):
    thrown = {**BALL, "position": [0, 0, 0.15], "linear_velocity": [10, 0, -2], "restitution": 0.5}
    sim, ball = scene(model, thrown, friction=0.2)
    sim.step(60)
    normal_change = ball.linear_velocity[2] + 2 + G * 0.06
    assert 10 - ball.linear_velocity[0] == pytest.approx(0.2 * normal_change, rel=1e-3)


def test_rolling_friction_slows_a_ball_evenly_and_then_holds_it(scene, model):
    rolling = {**BALL, "linear_velocity": [1, 0, 0], "angular_velocity": [0, 10, 0], "rolling_friction": 0.005}
    sim, ball = scene(model, rolling)
    sim.step(1000)
    assert 1 - ball.linear_velocity[0] == pytest.approx(5 / 7 * 0.005 / 0.1 * G, rel=0.01)
    sim.step(4000)
    assert np.linalg.norm(ball.linear_velocity) < 1e-4


def test_spinning_friction_slows_a_top_evenly(scene, model):
    sim, ball = scene(model, {**BALL, "angular_velocity": [0, 0, 10]}, spinning_friction=0.002)
    sim.step(1000)
    assert 10 - ball.angular_velocity[2] == pytest.approx(0.002 * G / (0.4 * 0.1**2), rel=0.01)


@pytest.mark.parametrize(("push", "friction"), [((1, 1, 0), 0.4), ((-1, 1, 0), 0.1)])
def test_friction_with_a_direction_has_one_limit_along_it_and_another_across(scene, model, push, friction):
    push = np.array(push) / np.sqrt(2)
    ski = {**CRATE, "rpy": [0, 0, np.pi / 4], "friction": 0.4, "cross_friction": 0.1, "friction_direction": [1, 0, 0]}
    sim, box = scene(model, {**ski, "linear_velocity": (3 * push).tolist()})
    sim.step(500)
    assert box.linear_velocity == pytest.approx((3 - friction * G * 0.5) * push, abs=0.01)


def test_each_object_has_its_own_material(simulate):
    things = [
        {**CRATE, "name": name, "material": name, "position": [0, y], "linear_velocity": [2, 0, 0]}
        for name, y in (("ice", 0), ("rubber", 1))
    ]
    sim = simulate(materials={"ice": {"friction": 0.05}, "rubber": {"friction": 1.5}}, terrain={}, objects=things)
    sim.step(200)
    assert sim.objects["ice"].linear_velocity[0] == pytest.approx(2 - 0.05 * G * 0.2, abs=0.01)
    assert sim.objects["rubber"].linear_velocity[0] == pytest.approx(2 - 0.8 * G * 0.2, abs=0.02)


def test_complementarity_does_not_give_under_any_load(scene):
    sim, box = scene("complementarity", {**CRATE, "mass": 5000})
    sim.step(1000)
    assert box.position[2] == pytest.approx(0.05, abs=1e-9)


def test_complementarity_keeps_every_force_in_its_own_steps_cone(scene):
    tossed = {**CRATE, "position": [0, 0, 0.4], "rpy": [0.4, 0.7, 0], "linear_velocity": [2, 1, 0]}
    sim, _ = scene("complementarity", tossed)
    contacts, slid = engine_of(sim).assembly.state.contacts, 0
    for _ in range(1500):
        sim.step()
        items = contacts.items.array[: contacts.count]
        friction, normal = np.linalg.norm(items["friction_impulse"], axis=1), items["normal_impulse"]
        assert np.all(friction <= 0.5 * normal + 1e-4 * normal.sum())
        slid += np.any(friction > 0.499 * normal + 1e-9)
    assert slid > 50


@pytest.mark.parametrize("exponent", [1.0, 1.5])
def test_penalty_rests_at_the_depth_of_its_power_law(scene, exponent):
    sim, ball = scene("penalty", BALL, {"penalty": {"stiffness": 1e5, "exponent": exponent}})
    sim.step(3000)
    assert 0.1 - ball.position[2] == pytest.approx((2 * G / 1e5) ** (1 / exponent), rel=1e-3)


def test_an_undamped_penalty_impact_lasts_as_long_as_hertz_says(simulate):
    physics = {"contact": "penalty", "penalty": {"stiffness": 1e8, "exponent": 1.5, "damping_ratio": 0}}
    ball = {**BALL, "position": [0, 0, 0.1], "linear_velocity": [0, 0, -1]}
    sim = simulate(timestep=1e-5, gravity=[0, 0, 0], physics=physics, terrain={}, objects=[ball])
    sim.step()
    while sim.objects["thing"].position[2] < 0.1:
        sim.step()
    deepest = (1.25 * 2 / 1e8) ** 0.4
    assert sim.time == pytest.approx(0.8 * beta(0.4, 0.5) * deepest, rel=0.01)
    assert sim.objects["thing"].linear_velocity[2] == pytest.approx(1.0, rel=1e-3)


def test_penalty_holds_by_static_friction_and_slides_by_kinetic(scene):
    crate = {**CRATE, "friction": 0.5, "kinetic_friction": 0.3}
    sim, box = scene("penalty", crate)
    sim.step(500)
    for share in np.linspace(0, 0.42, 43):
        box.apply_wrench(force=[share * 3 * G, 0, 0], position=[0, 0, -0.05])
        sim.step(30)
    assert abs(box.linear_velocity[0]) < 1e-3
    box.set_state(linear_velocity=[1, 0, 0])
    sim.step(1000)
    assert box.linear_velocity[0] == pytest.approx(1 + (0.42 - 0.3) * G, rel=0.01)


def test_a_step_too_large_for_the_penalty_stiffness_is_named_with_one_that_works(scene):
    stiff = {"penalty": {"stiffness": 1e8}}
    tilted = {**CRATE, "rpy": [0.3, 0.2, 0]}
    sim, _ = scene("penalty", tilted, stiff)
    with pytest.raises(SimulationError, match=r"`timestep`.*object 'thing'.*physics.penalty.stiffness") as raised:
        sim.step(100)
    advised = float(str(raised.value).split("Lower it to ")[1].split()[0])
    sim, box = scene("penalty", tilted, stiff, timestep=advised)
    sim.step(round(2 / advised))
    assert np.linalg.norm(box.linear_velocity) < 1e-5


def heap(top_mass=1.0):
    random = np.random.default_rng(0)
    places = [(x + 0.5 * z, y + 0.5 * z, z) for z in range(4) for x in range(5 - z) for y in range(5 - z)]
    return [
        {
            "name": f"b{index}",
            "box": [0.2] * 3,
            "mass": top_mass if z == 3 else 1.0,
            "position": [0.22 * x, 0.22 * y, 0.1 + 0.201 * z],
            "rpy": [0, 0, random.normal(0, 0.02)],
        }
        for index, (x, y, z) in enumerate(places)
    ]


@pytest.mark.parametrize("top_mass", [1.0, 2000.0])
def test_a_pyramid_of_boxes_stands_and_the_ground_carries_its_weight(simulate, top_mass):
    boxes = heap(top_mass)
    sim = simulate(physics={"sleep": False}, terrain={}, objects=boxes)
    sim.step(600)
    assert engine_of(sim).assembly.work.sweeps > 0
    for box in boxes:
        x, y, z = box["position"]
        assert sim.objects[box["name"]].position == pytest.approx(
            [x, y, 0.1 + 0.2 * round((z - 0.1) / 0.201)], abs=5e-4
        )
    contacts = engine_of(sim).assembly.state.contacts.items.array[: engine_of(sim).assembly.state.contacts.count]
    carried = contacts["normal_impulse"][contacts["second"] < 0].sum() / 0.001
    assert carried == pytest.approx(sum(box["mass"] for box in boxes) * G, rel=0.01)


@pytest.mark.parametrize("model", ["convex", "complementarity"])
def test_a_box_wedged_in_too_narrow_a_gap_stays_there(simulate, model):
    walls = [{"name": f"wall{side}", "box": [0.2, 1, 1], "position": [side * 0.19975, 0, 0]} for side in (-1, 1)]
    box = {"name": "box", "box": [0.2] * 3, "mass": 1, "position": [0, 0, 0]}
    sim = simulate(physics={"contact": model, "sleep": False}, objects=[*walls, box])
    sim.step(1000)
    assert sim.objects["box"].position == pytest.approx([0, 0, 0], abs=1e-4)


@pytest.mark.parametrize("integrator", ["implicit_euler", "explicit_euler", "rk4"])
def test_a_disc_holds_on_a_slope_under_every_integrator(scene, model, integrator):
    disc = {"name": "thing", "cylinder": [0.2, 0.05], "mass": 1, "position": [0, 0]}
    sim, thing = scene(model, disc, {"integrator": integrator}, slope_deg=20)
    start = thing.position
    sim.step(5000)
    assert np.linalg.norm(thing.position - start) < 1e-3
