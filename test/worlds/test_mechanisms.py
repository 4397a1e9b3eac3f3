import math

import numpy as np
import pytest
from builders import G, rotation_of, yaw_of

from sim_core import Simulation
from sim_core.description import load_world

MASSES = {
    **{"ackermann": 15, "corner_steering": 47, "mecanum": 16, "tracked": 30, "kinematic": 10},
    **{"quadruped": 12, "arm": 7, "four_bar": 6.8, "quadrotor": 1},
}
HOVER = math.sqrt(1.0 * G / (4 * 1.2e-5))  # rad/s
SPINS = {"front_left": -1, "front_right": 1, "rear_left": 1, "rear_right": -1}


@pytest.mark.parametrize("name", MASSES)
def test_a_world_loads_with_nothing_repaired_missing_or_ignored(name):
    world = load_world(name)
    (robot,) = world.robots
    assert [note for note in world.notes + robot.notes if note.kind != "assumed"] == []
    assert sum(link.inertial.mass for link in robot.links) == pytest.approx(MASSES[name])


@pytest.mark.parametrize("name", [name for name in MASSES if name != "four_bar"])
def test_with_no_command_a_world_stays_as_it_starts(name):
    sim = Simulation.from_file(name)
    (robot,) = sim.robots.values()
    parts = lambda: [*(robot.link_pose(link.name) for link in robot.description.links), *sim.objects.values()]  # noqa: E731
    start = np.array([part.position for part in parts()])
    sim.step(3000)
    assert np.array([part.position for part in parts()]) == pytest.approx(start, abs=0.08)


def test_a_track_has_the_inertia_of_its_shape():
    track = next(link for link in load_world("tracked").robots[0].links if link.name == "left_track_link")
    points = np.random.default_rng(0).uniform(-1, 1, (400_000, 3)) * (0.36, 0.055, 0.1)
    inside = points[np.hypot(np.maximum(np.abs(points[:, 0]) - 0.26, 0), points[:, 2]) < 0.1]
    moments = 4.0 * np.cov(inside.T)
    assert track.inertial.tensor == pytest.approx(np.trace(moments) * np.eye(3) - moments, abs=5e-4)


def test_the_quadruped_stands_and_crouches_at_the_height_of_its_legs():
    sim = Simulation.from_file("quadruped")
    dog = sim.robots["quadruped"]
    sim.step(2000)
    assert dog.link_pose("base_link").position[2] == pytest.approx(0.4 * math.cos(0.7) + 0.022, abs=1e-3)
    for angle in np.linspace(0.7, 1.1, 50):
        bends = {"hip": 0.0, "thigh": angle, "shin": -2 * angle}
        dog.command_position({joint: bends[joint.split("_")[2]] for joint in dog.joint_names})
        sim.step(20)
    sim.step(500)
    assert dog.link_pose("base_link").position[2] == pytest.approx(0.4 * math.cos(1.1) + 0.022, abs=1e-3)


def reach(sim, distance, height, waist=0.0):
    """Takes the arm's grasp point there in a straight line, above the table, with the gripper pointing down."""
    arm = sim.robots["arm"]
    x, y, z = arm.link_pose("grasp_link").position
    for out, up, turn in np.linspace((math.hypot(x, y), z - 0.4, math.atan2(y, x)), (distance, height, waist), 100):
        # The wrist is as far above the grasp point as the shoulder is above the table.
        elbow = 2 * math.acos(math.hypot(out, up) / 0.6)
        shoulder = math.atan2(out, up) - elbow / 2
        angles = {"waist": turn, "shoulder": shoulder, "elbow": elbow, "wrist": math.pi - shoulder - elbow}
        arm.command_position({f"{name}_joint": angle for name, angle in angles.items()})
        sim.step(10)
    sim.step(300)


@pytest.mark.parametrize(("margin", "height"), [(1.5, 0.625), (0.7, 0.425)])
def test_the_arm_lifts_the_block_only_if_its_grip_gives_enough_friction(margin, height):
    sim = Simulation.from_file("arm")
    reach(sim, 0.4, 0.025)
    # The one motor pushes both pads, so its force is the sum of their normal forces.
    sim.robots["arm"].command_effort({"left_finger_joint": -margin * 0.2 * G / 0.8})
    sim.step(500)
    reach(sim, 0.4, 0.225)
    lifted = sim.objects["red_block"].position
    sim.step(5000)
    assert lifted[2] == pytest.approx(height, abs=0.02)  # so light a grip slips a little at each jolt
    assert sim.objects["red_block"].position == pytest.approx(lifted, abs=1e-5)


def test_the_arm_carries_the_block_and_sets_it_down():
    sim = Simulation.from_file("arm")
    fingers = lambda gap: (sim.robots["arm"].command_position({"left_finger_joint": gap}), sim.step(500))  # noqa: E731
    reach(sim, 0.4, 0.025)
    fingers(0.0)
    reach(sim, 0.4, 0.2)
    reach(sim, 0.3, 0.2, waist=1.2)
    reach(sim, 0.3, 0.026, waist=1.2)
    fingers(0.04)
    assert sim.objects["red_block"].position == pytest.approx(
        (0.3 * math.cos(1.2), 0.3 * math.sin(1.2), 0.425), abs=2e-3
    )


def rocker_angle(crank):
    """By the law of cosines, in the assembly that lies above the pivots. Angles about y turn x downwards."""
    to_crank_pin = -0.4 + 0.15 * np.exp(-1j * crank)
    opening = math.acos((0.3**2 + abs(to_crank_pin) ** 2 - 0.45**2) / (2 * 0.3 * abs(to_crank_pin)))
    return opening - np.angle(to_crank_pin) % math.tau


@pytest.mark.parametrize(("speed", "least_travel"), [(None, 3.0), (4.0, 15.0)])
def test_the_rocker_follows_the_crank_whether_it_swings_or_is_driven(speed, least_travel):
    sim = Simulation.from_file("four_bar")
    linkage, cranks = sim.robots["linkage"], []
    if speed:
        linkage.command_velocity({"crank_joint": speed})
    for _ in range(80):
        sim.step(50)
        crank, _, rocker = linkage.joint_positions
        cranks.append(crank)
        assert rocker == pytest.approx(rocker_angle(crank), abs=1e-4)
    assert np.abs(np.diff(cranks)).sum() > least_travel


def spin(sim, seconds, thrust, yaw_share=0.0):
    """`thrust` is in weights. Rotors that turn forwards take `yaw_share` of it more, and the others less."""
    speeds = {name: sign * HOVER * math.sqrt(thrust * (1 + sign * yaw_share)) for name, sign in SPINS.items()}
    sim.robots["quadrotor"].command_velocity({f"{name}_rotor_joint": speed for name, speed in speeds.items()})
    sim.step(round(seconds / sim.world.timestep))
    return sim.robots["quadrotor"].link_pose("base_link")


def test_the_quadrotor_lifts_off_only_above_its_hover_speed():
    sim = Simulation.from_file("quadrotor")
    assert spin(sim, 1.0, 0.98).position[2] == pytest.approx(0.08, abs=1e-3)
    pose = spin(sim, 1.0, 1.1)
    assert pose.linear_velocity == pytest.approx((0, 0, 0.1 * G), abs=0.03)
    assert rotation_of(pose).magnitude() < 1e-3


def test_the_quadrotor_yaws_against_its_faster_rotors():
    sim = Simulation.from_file("quadrotor")
    spin(sim, 1.0, 1.1)
    pose = spin(sim, 1.0, 1.0, yaw_share=0.05)
    assert yaw_of(pose) < -0.1
    assert rotation_of(pose).apply([0, 0, 1]) == pytest.approx((0, 0, 1), abs=1e-3)
