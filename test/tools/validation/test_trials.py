import math
from dataclasses import replace
from types import SimpleNamespace

import pytest

from benchmarks.platforms import CARTS, Cart
from sim_core.description import DescriptionError, load_world
from sim_tools.validation import Course, dash, stairs, step
from sim_tools.validation.obstacles import highest
from sim_tools.validation.slopes import climb
from sim_tools.validation.suite import measure

CART = Cart()


@pytest.fixture(scope="module")
def course():
    return Course.of(CART.world(timestep=0.005))


def test_the_measures_are_those_that_the_cart_was_built_with(course):
    measures = measure(course.robot)
    assert measures.mass == pytest.approx(CART.mass)
    assert measures.centre_of_gravity == pytest.approx((0.0, 0.0, CART.height - CART.radius))
    assert measures.centre_height == pytest.approx(CART.height)
    assert measures.size == pytest.approx((0.9, 0.9, 0.3))
    assert {(j.lower, j.upper, j.effort_limit, j.velocity_limit) for j in measures.joints} == {(None, None, 50, 10)}


@pytest.mark.parametrize("name", CARTS)
def test_a_climb_fails_within_half_a_degree_of_the_closed_form_and_for_its_reason(name):
    course, (limit, reason) = Course.of(CARTS[name].world(timestep=0.005)), CARTS[name].steepest()
    assert [climb(course, limit + math.radians(more)).outcome for more in (-0.5, 0.5)] == ["passed", reason]


def test_a_dash_at_the_top_speed_takes_the_time_that_friction_allows(course):
    run = dash(course, 0.25, distance=2.0)
    assert run.time == pytest.approx(CART.dash_time(0.25, 1.5, 2.0), rel=0.01)
    assert run.final_speed == pytest.approx(1.5, rel=0.001)


def test_a_dash_up_too_steep_a_slope_has_a_cause_and_no_time(course):
    run = dash(course.robot, 0.9)
    assert (run.outcome, run.time, run.mean_speed) == ("slip", None, None)


def test_a_dc_motors_free_speed_is_the_top_speed(world_file):
    motor = {"voltage": 12, "resistance": 1, "torque_constant": 0.1, "gear_ratio": 30}
    world = load_world(world_file(robots=[{"urdf": CART.urdf(), "joints": {"rear_left": {"motor": motor}}}]))
    assert Course.of(world).top_speed == pytest.approx(12 / (0.1 * 30) * CART.radius)


@pytest.mark.parametrize("rolling", [True, False])
def test_a_slow_cart_climbs_the_step_that_statics_allows_and_then_its_rear_wheels_stop_it(course, rolling):
    limit = CART.highest_step(rolling)
    low, high = (step(course, height, 0.05, rolling) for height in (limit - 0.002, limit + 0.008))
    assert low.passed
    assert (high.outcome, high.blocked_at) == ("slip", ("rear_left_wheel", "rear_right_wheel"))


def test_stairs_tilt_the_cart_by_the_two_or_three_rises_between_its_axles(course):
    run = stairs(course, 0.02, 0.5)
    assert run.passed
    assert 2 * 0.02 < CART.wheelbase * math.sin(run.pitches.max()) < 3 * 0.02
    assert run.pitches[-1] == pytest.approx(0.0, abs=0.001)


def test_rises_go_up_by_five_centimetres_and_the_last_is_bisected():
    found = highest(lambda height: SimpleNamespace(passed=height < 0.1234))
    assert (found.height, list(found.trials)) == (0.123, [0.05, 0.1, 0.15])
    assert highest(lambda height: SimpleNamespace(passed=True), most=0.21).height == 0.2


def test_a_world_with_several_robots_needs_a_name(course):
    world = replace(course.world, robots=(course.robot, replace(course.robot, name="other")))
    assert Course.of(world, "other").robot.name == "other"
    with pytest.raises(DescriptionError, match=r"several robots.*robot, other"):
        dash(world)
