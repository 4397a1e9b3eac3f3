import numpy as np
import pytest
from builders import collision, joint, link, robot
from scipy.spatial.distance import pdist, squareform

from sim_core.api.simulation import engine_of


def test_a_gas_of_balls_has_a_contact_wherever_brute_force_finds_one(simulate):
    random = np.random.default_rng(0)
    radii = random.uniform(0.02, 0.12, 216)
    places = np.mgrid[:6, :6, :6].reshape(3, -1).T * 0.25
    balls = [
        {"sphere": radius, "mass": 1, "restitution": 1, "position": place, "linear_velocity": velocity}
        for radius, place, velocity in zip(
            radii.tolist(), places.tolist(), random.normal(0, 2, (216, 3)).tolist(), strict=True
        )
    ]
    sim = simulate(gravity=[0, 0, 0], objects=balls)
    contacts, met = engine_of(sim).assembly.state.contacts, 0
    for _ in range(300):
        gaps = squareform(pdist([ball.position for ball in sim.frame().objects.values()])) - radii - radii[:, None]
        near = {(first, second) for first, second in np.argwhere(gaps < 4e-4).tolist() if first > second}
        sim.step()
        assert near <= set(contacts.items.array[["first", "second"]][: contacts.count].tolist())
        met += len(near)
    assert met > 20


@pytest.mark.parametrize(
    ("asked", "exclusions", "expected"), [(True, [], 0.2), (False, [], -0.5), (True, [["upper", "lower"]], -0.5)]
)
def test_a_robots_links_meet_only_if_asked_to_and_not_excluded(simulate, asked, exclusions, expected):
    ball = collision('sphere radius="0.1"')
    urdf = robot(
        link("world"),
        link("lower", 1.0, extra=ball),
        link("upper", 1.0, extra=ball),
        joint("a", "prismatic", "world", "lower", axis=(0, 0, 1), lower=0, upper=1),
        joint("b", "prismatic", "world", "upper", (0, 0, 1), axis=(0, 0, 1), lower=-1.5, upper=1),
    )
    sim = simulate(robots=[{"name": "pair", "urdf": urdf, "self_collision": asked, "collision_exclusions": exclusions}])
    sim.step(1000)
    assert sim.robots["pair"].link_pose("upper").position[2] == pytest.approx(expected, abs=1e-4)


def test_links_on_either_side_of_a_ball_joint_may_overlap(simulate):
    ball = collision('sphere radius="0.1"')
    urdf = robot(
        link("a", 1.0, extra=ball), link("b", 1.0, extra=ball), joint("j", "continuous", "a", "b", (0.05, 0, 0))
    )
    entry = {
        "name": "r",
        "urdf": urdf,
        "position": [0, 0, 0],
        "self_collision": True,
        "joints": {"j": {"type": "spherical"}},
    }
    sim = simulate(robots=[entry])
    sim.step()
    assert engine_of(sim).assembly.state.contacts.count == 0


def test_links_that_overlap_at_the_start_are_named_and_left_alone(simulate, caplog):
    ball = collision('sphere radius="0.1"')
    urdf = robot(
        link("world"),
        link("left", 1.0, extra=ball),
        link("right", 1.0, extra=ball),
        joint("a", "prismatic", "world", "left"),
        joint("b", "prismatic", "world", "right", (0, 0.15, 0)),
    )
    sim = simulate(robots=[{"name": "pair", "urdf": urdf, "self_collision": True}])
    sim.step(100)
    assert "'left' and 'right'" in caplog.text
    assert sim.robots["pair"].joint_positions == pytest.approx(0.0)
