import math

import numpy as np
import pytest

from sim_core import Simulation
from sim_core.batch import Batch
from sim_core.description import DescriptionError, load_entity

RADIUS = 0.1
ROVER = "package://grouser/urdf/skid_rover.urdf.xacro"


def tower(**tags):
    """Its centre of mass is 0.5 m up on a wheelbase of 0.3 m, so it tips beyond 3 m/s^2."""

    def link(name, mass, shape, origin):
        inertia = f'<inertia ixx="{mass / 99}" iyy="{mass / 99}" izz="{mass / 99}" ixy="0" ixz="0" iyz="0"/>'
        inertial = f'<inertial><origin {origin}/><mass value="{mass}"/>{inertia}</inertial>'
        collision = f"<collision><origin {origin}/><geometry>{shape}</geometry></collision>"
        return f'<link name="{name}">{inertial}{collision}</link>'

    parts, named = [link("base", 15, '<box size="0.3 0.3 1"/>', 'xyz="0 0 0.5"')], ""
    for name, x, y in (("a", 0.15, 0.2), ("b", -0.15, 0.2), ("c", 0.15, -0.2), ("d", -0.15, -0.2)):
        parts += link(name, 0.5, f'<cylinder radius="{RADIUS}" length="0.04"/>', 'rpy="1.5707963 0 0"')
        parts += f'<joint name="{name}j" type="continuous"><parent link="base"/><child link="{name}"/>'
        parts += f'<origin xyz="{x} {y} 0"/><axis xyz="0 1 0"/></joint>'
        named += "<{0}_joint>{1}j</{0}_joint>".format("left" if y > 0 else "right", name)
    named += "".join(f"<{tag}>{value}</{tag}>" for tag, value in tags.items())
    plugin = f'<gazebo><plugin name="drive" filename="gz-sim-diff-drive-system">{named}</plugin></gazebo>'
    return f'<robot name="tower">{"".join(parts)}{plugin}</robot>'


@pytest.fixture
def spun(simulate):
    """On a stand, where its wheels do exactly as they are told."""

    def spun(**tags):
        robot = {"urdf": tower(**tags), "fixed_base": True, "drive": {"wheel_separation": 0.4}}
        sim = simulate(robots=[robot])
        return sim, sim.robots["tower"]

    return spun


def rims(sim, robot, seconds):
    sim.step(round(seconds / sim.world.timestep))
    return RADIUS * robot.joint_velocities[[0, 2]]


def test_a_tall_robot_ramps_up_and_its_timeout_brakes_as_gently(simulate):
    sim = simulate(terrain={}, robots=[{"urdf": tower(max_linear_acceleration=0.5)}])
    robot, speeds, tilts = sim.robots["tower"], [], []
    robot.command_twist(1.0, 0.0, timeout=3.0)
    for _ in range(12):
        sim.step(500)
        speeds.append(robot.pose.linear_velocity[0])
        tilts.append(abs(robot.pose.quaternion[1]))
    assert speeds == pytest.approx([0.25, 0.5, 0.75, 1, 1, 1, 0.75, 0.5, 0.25, 0, 0, 0], abs=0.01)
    assert max(tilts) < 0.002


def test_each_motion_and_each_sign_has_its_own_limit(spun):
    sim, robot = spun(max_acceleration=1, min_linear_acceleration=-0.25, max_angular_acceleration=2)
    robot.command_twist(0.5, 3.0)
    assert rims(sim, robot, 1.0) == pytest.approx([0.5 - 0.2 * 2, 0.5 + 0.2 * 2], abs=2e-3)
    robot.command_twist(-1.0, 0.0)
    assert rims(sim, robot, 1.0) == pytest.approx([0.25, 0.25], abs=2e-3)


def test_a_limit_on_jerk_gives_an_s_curve_that_does_not_overshoot(spun):
    sim, robot = spun(max_acceleration=1, min_acceleration=-1, max_jerk=2, min_jerk=-2)
    robot.command_twist(1.0, 0.0)
    speeds = [rims(sim, robot, 0.25)[0] for _ in range(8)]
    assert speeds == pytest.approx([0.0625, 0.25, 0.5, 0.75, 0.9375, 1, 1, 1], abs=2e-3)


def test_classics_limit_is_on_each_sides_rims(spun):
    sim, robot = spun(max_wheel_acceleration=0.5)
    robot.command_twist(0.6, 2.0)
    assert rims(sim, robot, 0.2) == pytest.approx([0.1, 0.1], abs=2e-3)
    assert rims(sim, robot, 0.8) == pytest.approx([0.2, 0.5], abs=2e-3)


def test_joint_commands_are_not_limited_and_the_next_twist_ramps_from_the_robots_speed(simulate):
    sim = simulate(terrain={}, robots=[{"description": ROVER, "drive": {"acceleration_limits": [-0.1, 0.1]}}])
    (robot,) = sim.robots.values()
    robot.command_velocity(
        {wheel.joint: 0.4 * wheel.direction / wheel.radius for wheel in robot.description.drive.wheels}
    )
    sim.step(1000)
    robot.command_twist(0.0, 0.0)
    sim.step(1000)
    assert robot.pose.linear_velocity[0] == pytest.approx(0.3, abs=0.01)


def test_a_kinematic_robot_ramps_too(simulate):
    drive = {"type": "unicycle", "turn_acceleration_limits": [-1, 0.5]}
    sim = simulate(terrain={}, robots=[{"urdf": tower(), "drive": drive}])
    sim.robots["tower"].command_twist(0.0, 2.0)
    sim.step(1000)
    assert sim.robots["tower"].pose.angular_velocity[2] == pytest.approx(0.5, abs=1e-3)


def test_a_ramp_goes_on_through_a_snapshot_and_a_spawn_and_in_a_batch(world_file):
    file = world_file(terrain={}, robots=[{"urdf": tower(max_acceleration=0.5)}])
    sim, other, batch = Simulation.from_file(file), Simulation.from_file(file), Batch.from_file(file, 2)
    sim.robots["tower"].command_twist(1.0, 0.0)
    sim.step(400)
    other.restore(sim.snapshot())
    other.spawn(load_entity(other.world, text=tower(max_acceleration=2), name="second", position=(0, 3)))
    other.step(400)
    assert other.robots["tower"].pose.linear_velocity[0] == pytest.approx(0.4, abs=0.01)
    batch.robots["tower"].command_twist(np.array([1.0, 0.2]), 0.0)
    batch.step(800)
    assert batch.robots["tower"].pose.linear_velocity[:, 0] == pytest.approx([0.4, 0.2], abs=0.01)


def test_a_limit_that_forbids_a_stop_is_refused_in_a_world_and_left_out_of_a_plugin(simulate, spun):
    with pytest.raises(DescriptionError, match=r"acceleration_limits.*to start and to stop"):
        simulate(robots=[{"urdf": tower(), "drive": {"acceleration_limits": [0, 1]}}])
    robot = spun(min_acceleration=1, max_acceleration=1)[1].description
    assert robot.drive.acceleration_limits == (-math.inf, 1) and "<min_acceleration>" in str(robot.notes)
