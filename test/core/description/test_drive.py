import pytest


def sides(drive):
    return [wheel.joint for wheel in drive.left], [wheel.joint for wheel in drive.right]


def with_drive(keys):
    return f"robots:\n  - description: cart.urdf\n    drive: {keys}"


def test_wheels_on_rockers_are_inferred_with_their_directions(urdf, read_robot):
    limit = '<limit lower="-0.3" upper="0.3"/>'
    text = urdf.robot(
        urdf.link("base_link"),
        urdf.link("rocker", shape='<sphere radius="0.1"/>'),
        urdf.joint("pivot", "base_link", "rocker", "revolute", xyz="0 0.2 0", extra=limit),
        urdf.wheel("left", 0.3, 0.1, parent="rocker"),
        urdf.wheel("right", 0.3, -0.3, axis="0 0 1"),
    )
    drive = read_robot(text).drive
    assert sides(drive) == (["left"], ["right"]) and drive.separation == pytest.approx(0.6)
    assert (drive.left[0].direction, drive.right[0].direction) == (1, -1)
    assert drive.left[0].radius == pytest.approx(0.1)


def test_casters_raised_reels_and_square_paddles_are_not_driven(urdf, read_robot):
    text = urdf.cart(
        urdf.link("fork") + urdf.joint("swivel", "base_link", "fork", xyz="0.6 0.2 0", axis="0 0 1"),
        urdf.wheel("caster", -0.03, 0, parent="fork"),
        urdf.wheel("reel", 0, 0.25, z=0.4),
        urdf.link("paddle", shape='<box size="0.2 0.05 0.2"/>'),
        urdf.joint("stir", "base_link", "paddle", xyz="0 -0.25 0"),
    )
    assert sides(read_robot(text).drive) == (["a", "b"], ["c", "d"])


def test_a_robot_with_a_steered_wheel_gets_no_drive(urdf, read_robot):
    knuckle = urdf.link("knuckle") + urdf.joint("steer", "base_link", "knuckle", xyz="0.6 0 0", axis="0 0 1")
    assert read_robot(urdf.cart(knuckle, urdf.wheel("front", 0, 0, parent="knuckle"))).drive is None


def test_a_worlds_drive_overrides_what_is_inferred(read_world):
    keys = "{left: [b], right: [d], wheel_radius: 0.2, wheel_separation: 0.4, separation_multiplier: 2}"
    drive = read_world(with_drive(keys)).robots[0].drive
    assert (sides(drive), drive.left[0].radius, drive.separation) == ((["b"], ["d"]), 0.2, 0.8)
    assert read_world(with_drive("{separation_multiplier: 1.5}")).robots[0].drive.separation == pytest.approx(0.75)
    assert read_world(with_drive("none")).robots[0].drive is None


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("{left: [a], right: [cc]}", "drive.right[0]: 'cc' is not a revolute or continuous joint. Did you mean 'c'?"),
        ("{left: [a]}", "drive.right: needs at least one wheel"),
        ("{left: [a], right: [a]}", "drive.left[0]: 'a' is listed twice"),
        ("{left: [c], right: [a]}", "swap the sides"),
        ("{left: [a], right: [b]}", "give wheel_separation"),
        ("{type: ackermann}", "drive.type: 'ackermann' is not available"),
    ],
)
def test_a_wrong_drive_is_named(read_world, refusal, keys, expected):
    message = refusal(read_world, with_drive(keys))
    assert "world.yaml:3" in message and expected in message
