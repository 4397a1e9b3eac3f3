import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from sim_core.description import load_world

CRANK, COUPLER, ROCKER, GROUND = 0.1, 0.4, 0.3, 0.35
PIN = {
    "name": "pin",
    "type": "hinge",
    "axis": [0, 0, 1],
    "first": "coupler",
    "first_position": [COUPLER, 0, 0],
    "second": "rocker",
    "second_position": [ROCKER, 0, 0],
}


@pytest.fixture
def four_bar(world_file, urdf):
    """Drawn in a straight line along x, which is a singularity, with its joints about z."""

    def read(*loops, limits=None, **joints):
        def bar(name, joint, parent, x):
            limit = '<limit lower="{}" upper="{}"/>'.format(*(limits or {}).get(joint, (-7, 7)))
            return urdf.link(name) + urdf.joint(joint, parent, name, "revolute", f"{x} 0 0", axis="0 0 1", extra=limit)

        text = urdf.robot(
            urdf.link("world", 0),
            bar("crank", "a", "world", 0),
            bar("coupler", "b", "crank", CRANK),
            bar("rocker", "c", "world", GROUND),
            bar("spare", "d", "world", 1),
            urdf.link("tip", 0) + urdf.joint("weld", "coupler", "tip", "fixed", f"{COUPLER} 0 0", "0 0 1"),
        )
        return load_world(world_file(robots=[{"urdf": text, "loops": list(loops), "joints": joints}])).robots[0]

    return read


def starts(robot):
    return {joint.name: joint.start for joint in robot.joints}


def frame(robot, link):
    joint = next((joint for joint in robot.joints if joint.child == link), None)
    if joint is None:
        return np.eye(4)
    motion = np.eye(4)
    if joint.kind == "prismatic":
        motion[:3, 3] = joint.axis * (joint.start or 0)
    else:
        motion[:3, :3] = Rotation.from_rotvec(joint.axis * (joint.start or 0)).as_matrix()
    return frame(robot, joint.parent) @ joint.origin @ motion


def assert_closed(robot):
    for loop, given in ((loop, frame(robot, loop.first) @ loop.first_frame) for loop in robot.loops):
        np.testing.assert_allclose(frame(robot, loop.second) @ loop.second_frame, given, rtol=0, atol=1e-10)


@pytest.mark.parametrize("crank", [0, 1, math.pi, -2.5])
def test_a_four_bar_closes_at_the_angle_of_the_law_of_cosines(four_bar, crank):
    robot = four_bar(PIN, a={"position": crank}, limits={"c": (0, 3.14)})
    to_crank = CRANK * np.exp(1j * crank) - GROUND
    opening = math.acos((ROCKER**2 + abs(to_crank) ** 2 - COUPLER**2) / (2 * ROCKER * abs(to_crank)))
    assert starts(robot)["c"] == pytest.approx(np.angle(to_crank) % math.tau - opening, abs=1e-9)
    assert starts(robot)["a"] == crank and starts(robot)["d"] is None
    assert robot.loops[0].second_frame[:3, 2:] == pytest.approx(np.array([[0, ROCKER], [0, 0], [1, 0]]), abs=1e-10)
    assert_closed(robot)


@pytest.mark.parametrize("kind", ["ball", "hinge", "weld"])
def test_a_loop_with_no_position_given_closes_the_same_way_each_time(four_bar, kind):
    robot = four_bar(PIN | {"type": kind})
    assert_closed(robot)
    assert starts(robot) == starts(four_bar(PIN | {"type": kind}))
    assert robot.loops[0].second_frame[:3, 3] == pytest.approx([ROCKER, 0, 0], abs=1e-10)


def test_limits_choose_the_other_assembly(four_bar):
    robot = four_bar(PIN, a={"position": 0}, limits={"c": (-3, 0)})
    assert starts(robot)["c"] < -1
    assert_closed(robot)


def test_a_loop_closes_through_a_mimic_within_the_followers_limits(four_bar):
    robot = four_bar(PIN, a={"mimic": {"joint": "d", "multiplier": -2, "offset": 0.1}}, limits={"a": (1, 1.5)})
    found = starts(robot)
    assert found["a"] == pytest.approx(-2 * found["d"] + 0.1) and 1 <= found["a"] <= 1.5
    assert_closed(robot)


def test_without_a_second_position_nothing_moves_and_the_point_is_where_the_first_is(four_bar):
    robot = four_bar(PIN | {"second_position": None}, a={"position": math.pi / 2})
    assert (starts(robot)["b"], starts(robot)["c"]) == (None, None)
    assert robot.loops[0].second_frame[:3, 3] == pytest.approx([-GROUND, CRANK + COUPLER, 0])
    assert_closed(robot)


def test_two_loops_that_share_joints_close_together(four_bar):
    brace = {"first": "spare", "first_position": [0.75, 0, 0], "second": "rocker", "second_position": [ROCKER, 0, 0]}
    robot = four_bar(PIN, brace)
    assert [loop.name for loop in robot.loops] == ["pin", "loop_1"]
    assert robot.loops[1].second_frame[:3, 3] == pytest.approx([ROCKER, 0, 0], abs=1e-10)
    assert_closed(robot)


def test_a_hinge_keeps_its_axis_where_a_ball_could_tilt_it(four_bar):
    robot = four_bar(PIN, a={"position": 1}, b={"type": "spherical"})
    assert robot.loops[0].second_frame[:3, 2] == pytest.approx([0, 0, 1], abs=1e-10)
    assert_closed(robot)


def test_a_fine_screw_makes_as_many_turns_as_the_loop_needs(four_bar):
    lift = {"first": "spare", "first_position": [0, 0, 0.3], "second": "world", "second_position": [1, 0, 0]}
    robot = four_bar(lift, d={"type": "helical", "pitch": 0.001}, limits={"d": (-1e4, 1e4)})
    assert (starts(robot)["d"], starts(robot)["d_slide"]) == pytest.approx((-300 * math.tau, -0.3))


def test_a_stewart_platforms_legs_take_the_lengths_between_their_ends(world_file, urdf):
    feet = [np.array([math.cos(a), math.sin(a), 0]) for a in np.radians([10, 110, 130, 230, 250, 350])]
    tops = [0.5 * np.array([math.cos(a), math.sin(a), 0]) for a in np.radians([50, 70, 170, 190, 290, 310])]
    parts = [urdf.link("world", 0), urdf.link("top"), urdf.joint("pose", "world", "top", "floating")]
    for n, foot in enumerate(feet):
        parts += [urdf.link(f"tube{n}"), urdf.link(f"rod{n}")]
        parts.append(urdf.joint(f"hip{n}", "world", f"tube{n}", "spherical", " ".join(map(str, foot))))
        parts.append(urdf.joint(f"leg{n}", f"tube{n}", f"rod{n}", "prismatic", "0 0 1", axis="0 0 1"))
    loops = [
        {"first": "top", "first_position": top.tolist(), "second": f"rod{n}", "second_position": [0, 0, 0]}
        for n, top in enumerate(tops)
    ]
    joints = {"pose": {"position": 0}, "pose_z": {"position": 0.9}}
    (robot,) = load_world(world_file(robots=[{"urdf": urdf.robot(*parts), "loops": loops, "joints": joints}])).robots
    lengths = np.linalg.norm(np.subtract(tops, feet) + np.array([0, 0, 0.9]), axis=1)
    assert [1 + starts(robot)[f"leg{n}"] for n in range(6)] == pytest.approx(lengths, abs=1e-9)
    assert_closed(robot)


def test_a_loop_that_cannot_close_is_named_with_its_links_and_least_gap(four_bar, refusal):
    message = refusal(four_bar, PIN | {"first_position": [1, 0, 0]})
    assert "robots[0].loops[0]: loop 'pin' cannot close" in message
    assert f"'coupler' and 'rocker' stay {1 - CRANK - ROCKER - GROUND:.3g} m apart" in message


def test_given_positions_are_never_moved_to_close_a_loop(four_bar, refusal):
    message = refusal(lambda: four_bar(PIN, **{name: {"position": 0} for name in "abc"}))
    assert "0.15 m apart" in message and "leave out the `position` of a, b, c" in message


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"second": "tip"}, "loop 'pin' has both ends on one rigid body"),
        ({"second": "roker"}, "loops[0].second: 'roker' is not a link of the robot. Did you mean 'rocker'?"),
        ({"axis": None}, "loops[0].axis: is required for a hinge"),
        ({"axis": [0, 0, 0]}, "loops[0].axis: [0, 0, 0] has no direction"),
        ({"type": None}, "add `type: hinge`"),
        ({"second_position": [ROCKER, 0, 0.002]}, "0.002 m apart"),
    ],
)
def test_a_wrong_loop_is_named(four_bar, refusal, change, expected):
    assert expected in refusal(four_bar, PIN | change)


def test_two_loops_cannot_share_a_name(four_bar, refusal):
    assert "loops[1].name: another loop is named 'pin'" in refusal(four_bar, PIN, PIN)
