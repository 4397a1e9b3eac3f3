import numpy as np
import pytest
from builders import G, cart, yaw_of
from scipy.spatial.transform import Rotation

FLOOR = {"model": "rigid", "friction": 0.5}


def on_slope(simulate, degrees, **shape):
    thing = {"name": "thing", "mass": 3, "position": [0, 0], "friction": 0.9, **shape}
    sim = simulate(terrain={**FLOOR, "slope_deg": degrees}, objects=[thing])
    return sim, sim.objects["thing"]


@pytest.mark.parametrize(
    ("shape", "share"), [({"sphere": 0.2}, 5 / 7), ({"cylinder": [0.2, 0.3], "rpy": [np.pi / 2, 0, 0]}, 2 / 3)]
)
def test_a_round_body_rolls_without_slipping(simulate, shape, share):
    sim, body = on_slope(simulate, 15, **shape)
    sim.step(2000)
    assert np.linalg.norm(body.linear_velocity) == pytest.approx(share * G * np.sin(np.radians(15)) * 2, rel=1e-3)


@pytest.mark.parametrize("heading", [0.0, 0.4, np.pi / 4])
def test_a_sliding_box_stops_after_the_same_distance_in_any_direction(simulate, heading):
    direction = np.array([np.cos(heading), np.sin(heading), 0.0])
    sim, box = on_slope(simulate, 0, box=[0.4, 0.3, 0.1], linear_velocity=(3 * direction).tolist())
    sim.step(1000)
    assert box.position - [0, 0, 0.05] == pytest.approx(9 / (2 * 0.5 * G) * direction, abs=4e-3)


def test_a_collision_keeps_momentum(simulate):
    ball = {"name": "ball", "sphere": 0.1, "mass": 2, "position": [-1, 0.05, 0], "linear_velocity": [4, 0, 0]}
    sim = simulate(
        gravity=[0, 0, 0], objects=[ball, {"name": "box", "box": [0.3] * 3, "mass": 5, "position": [0, 0, 0]}]
    )
    sim.step(500)
    assert sim.objects["box"].linear_velocity[0] > 1.0
    total = 2 * sim.objects["ball"].linear_velocity + 5 * sim.objects["box"].linear_velocity
    assert total == pytest.approx([8, 0, 0], abs=1e-5)


@pytest.mark.parametrize("shape", [{"box": [1, 1, 1]}, {"sphere": 0.5}])
@pytest.mark.parametrize("heavy", [1e4, 1e6])
def test_five_light_bodies_carry_one_ten_thousand_times_their_mass(simulate, shape, heavy):
    masses = [heavy / 1e4] * 5 + [heavy]
    stack = [{"name": f"b{i}", "mass": mass, "position": [0, 0, 0.5 + i], **shape} for i, mass in enumerate(masses)]
    sim = simulate(physics={"sleep": False}, terrain=FLOOR, objects=stack)
    assert min(sim.step(10) or sim.objects["b5"].position[2] for _ in range(300)) > 5.5 - 2e-3
    assert sim.objects["b5"].position == pytest.approx([0, 0, 5.5], abs=1e-3)


def drive(simulate, terrain, yaw, linear, angular, steps):
    sim = simulate(terrain=terrain, robots=[{"name": "cart", "urdf": cart(), "position": [0, 0], "rpy": [0, 0, yaw]}])
    sim.robots["cart"].command_twist(linear, angular)
    sim.step(steps)
    return sim.robots["cart"].link_pose("base_link")


@pytest.mark.parametrize(("terrain", "tolerance"), [(FLOOR, 1e-3), ({"model": "bekker", "soil": "dry_sand"}, 0.03)])
def test_turning_the_scene_turns_a_skid_steered_path(simulate, terrain, tolerance):
    plain, turned = (drive(simulate, terrain, yaw, 0.5, 0.6, 3000) for yaw in (0.0, np.pi / 4))
    assert yaw_of(plain) > 0.5
    assert Rotation.from_euler("z", np.pi / 4).apply(plain.position) == pytest.approx(turned.position, abs=tolerance)
    assert yaw_of(turned) - yaw_of(plain) == pytest.approx(np.pi / 4, abs=tolerance)


def test_a_symmetric_robot_spins_on_the_spot(simulate):
    pose = drive(simulate, FLOOR, 0.0, 0.0, 2.0, 20_000)
    assert pose.angular_velocity[2] * 20 > 3 * 2 * np.pi
    assert np.linalg.norm(pose.position[:2]) < 0.01
