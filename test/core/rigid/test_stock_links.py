"""Gazebo's plug-ins that move a base, push a link or report a true pose, against closed forms."""

import math

import builders
import numpy as np
import pytest
from builders import collision, joint, link, yaw_of

from sim_core import Simulation
from sim_core.description.world.robots import load_entity

BOX = link("base", 20.0, (0.5, 0.5, 0.8), centre=(0.05, 0, 0), extra=collision('box size="0.6 0.4 0.1"'))


def plugin(library, inner=""):
    return f'<gazebo><plugin name="own" filename="{library}">{inner}</plugin></gazebo>'


def body(*parts, **keys):
    return {"name": "r", "urdf": builders.robot(BOX, *parts), **keys}


def test_planar_move_drags_a_base_round_a_circle_whatever_its_friction(simulate):
    sim = simulate(terrain={}, robots=[body(plugin("libgazebo_ros_planar_move.so"))])
    robot = sim.robots["r"]
    robot.command_twist(0.0, 0.5, lateral=0.3)
    sim.step(2000)
    assert yaw_of(robot.pose) == pytest.approx(1.0, abs=0.01)
    assert robot.pose.position[:2] == pytest.approx([0.6 * (math.cos(1.0) - 1), 0.6 * math.sin(1.0)], abs=0.01)
    odometry = robot.sensors["odom"].read()
    assert (*odometry.linear_velocity, odometry.angular_velocity[2]) == pytest.approx((0, 0.3, 0, 0.5), abs=1e-3)


def test_a_wall_stops_a_planar_base_which_then_backs_away(simulate):
    wall = {"box": [0.2, 3, 1], "position": [0.6, 0, 0.5]}
    sim = simulate(terrain={}, robots=[body(plugin("libgazebo_ros_planar_move.so"), position=[0, 0])], objects=[wall])
    robot = sim.robots["r"]
    robot.command_twist(0.5, 0.0)
    sim.step(1500)
    assert robot.pose.position == pytest.approx([0.2, 0, 0.05], abs=0.005)
    robot.command_twist(-0.5, 0.0, timeout=0.4)
    sim.step(1000)
    assert robot.pose.position[0] == pytest.approx(0.0, abs=0.01)


def test_a_top_heavy_planar_base_climbs_a_rough_ramp_without_tripping(simulate):
    mast = link("mast", 10.0), joint("pole", "fixed", "base", "mast", (0, 0, 1))
    ramp, moving = (
        {"box": [3, 3, 0.1], "position": [2, 0, 0.21], "rpy": [0, -0.18, 0]},
        plugin("libgazebo_ros_planar_move.so"),
    )
    sim = simulate(terrain={}, robots=[body(*mast, moving, position=[0, 0])], objects=[ramp])
    sim.robots["r"].command_twist(0.5, 0.0)
    sim.step(4000)
    assert sim.robots["r"].pose.position[0] == pytest.approx(2.0, abs=0.1)
    assert sim.robots["r"].pose.quaternion[1] == pytest.approx(math.sin(-0.09), abs=0.005)


def test_a_drive_in_the_world_file_replaces_planar_move(simulate):
    sim = simulate(terrain={}, robots=[body(plugin("libgazebo_ros_planar_move.so"), drive="unicycle")])
    assert sim.world.robots[0].kinematic
    assert not sim.world.robots[0].plugins


def test_velocity_control_flies_a_model_in_its_own_axes_and_sinks_by_one_step_of_gravity(simulate):
    flying = plugin("ignition-gazebo-velocity-control-system", "<initial_linear>0.5 0 0.2</initial_linear>")
    sim = simulate(robots=[body(flying, position=[0, 0, 1], rpy=[0, 0, math.pi / 2])])
    robot = sim.robots["r"]
    sim.step(100)
    assert robot.pose.linear_velocity == pytest.approx([0, 0.5, 0.2 - 9.81e-3], abs=1e-6)
    robot.send("cmd_vel", {"angular.z": 1.0, "linear.z": 9.81e-3})
    sim.step(100)
    assert [*robot.pose.linear_velocity, *robot.pose.angular_velocity] == pytest.approx([0, 0, 0, 0, 0, 1], abs=1e-3)


@pytest.mark.parametrize(("axes", "direction"), [("world", [1, 0, 0]), ("link", [0, 1, 0])])
def test_classics_force_acts_at_the_centre_of_mass(simulate, axes, direction):
    pushing = plugin("libgazebo_ros_force.so", f"<link_name>base</link_name><force_frame>{axes}</force_frame>")
    sim = simulate(gravity=[0, 0, 0], robots=[body(pushing, position=[0, 0, 1], rpy=[0, 0, math.pi / 2])])
    sim.robots["r"].send("gazebo_ros_force", [10, 0, 0, 0, 0, 0])
    sim.step(1000)
    assert sim.robots["r"].pose.linear_velocity == pytest.approx(0.5 * np.array(direction), abs=1e-6)


def test_odometry_is_of_the_offset_frame_in_its_own_axes_and_p3d_of_a_link_in_the_worlds(simulate):
    tags = "<dimensions>3</dimensions><xyz_offset>1 0 0</xyz_offset><rpy_offset>0 0 1.5707963268</rpy_offset>"
    p3d = "<bodyName>tip</bodyName><topicName>tip</topicName><xyzOffsets>0 0 2</xyzOffsets>"
    tip = link("tip"), joint("rod", "fixed", "base", "tip", (0, 0.5, 0))
    plugins = plugin("gz-sim-odometry-publisher-system", tags), plugin("libgazebo_ros_p3d.so", p3d)
    sim = simulate(gravity=[0, 0, 0], robots=[body(*tip, *plugins, position=[3, 0, 1], rpy=[0, 0, math.pi / 2])])
    robot = sim.robots["r"]
    robot.set_state(angular_velocity=[0, 0, 2], linear_velocity=[0, 0, 0.1])
    odometry, truth = robot.sensors["odom"].read(), robot.sensors["tip"].read()
    assert [*odometry.position, *np.abs(odometry.quaternion)] == pytest.approx([3, 1, 1, 0, 0, 1, 0], abs=1e-9)
    assert odometry.linear_velocity == pytest.approx([2, 0, 0.1], abs=1e-9)
    assert [*truth.position, *truth.linear_velocity] == pytest.approx([2.5, 0, 3, 0, -1, 0.1])


def test_odometrys_noise_is_on_its_velocities_alone(simulate):
    noisy = plugin("gz-sim-odometry-publisher-system", "<gaussian_noise>0.2</gaussian_noise>")
    sim, readings = simulate(gravity=[0, 0, 0], robots=[body(noisy, position=[1, 2, 3])]), []
    for _ in range(300):
        sim.step(20)
        readings.append(sim.robots["r"].sensors["odom"].read())
    assert np.std([(*each.linear_velocity, *each.angular_velocity) for each in readings]) == pytest.approx(
        0.2, rel=0.06
    )
    assert readings[-1].position == pytest.approx([1, 2, 0])


def model(name, y):
    return f"""<model name="{name}"><pose>0 {y} 1 0 0 0</pose><link name="part"><pose>0 0.3 0 0 0 0</pose>
        <inertial><mass>2</mass></inertial></link></model>"""


def test_persistent_wrenches_add_up_at_a_links_origin_and_wait_for_a_spawn(tmp_path):
    entries = "".join(
        f"<persistent><entity_name>{name}</entity_name><entity_type>link</entity_type><force>1 0 0</force></persistent>"
        for name in ("a", "a::part", "late::part")
    )
    (tmp_path / "w.sdf").write_text(f"""<sdf version="1.9"><world name="w"><gravity>0 0 0</gravity>{model("a", 0)}
        <plugin filename="gz-sim-apply-link-wrench-system" name="w">{entries}</plugin></world></sdf>""")
    sim = Simulation.from_file(tmp_path / "w.sdf")
    sim.step(500)
    late = sim.spawn(load_entity(sim.world, text=f'<sdf version="1.9">{model("late", 3)}</sdf>'))
    sim.step(500)
    assert [sim.objects["a"].linear_velocity[0], late.linear_velocity[0]] == pytest.approx([1.0, 0.25])
    assert late.angular_velocity == pytest.approx([0, 0, 0], abs=1e-9)


@pytest.mark.parametrize(
    ("angle", "lift", "drag"), [(0.1, 4 * 0.1, 0.5 * 0.1), (0.5, 4 * 0.3 - 2 * 0.2, 0.5 * 0.3 + 0.2)]
)
def test_an_aerofoil_has_its_coefficients_before_and_after_the_stall(simulate, angle, lift, drag):
    tags = (
        "<link_name>base</link_name><cla>4</cla><cda>0.5</cda><cla_stall>-2</cla_stall><alpha_stall>0.3</alpha_stall>"
    )
    wing = plugin("gz-sim-lift-drag-system", f"{tags}<cp>0.05 0 0</cp>")
    sim = simulate(gravity=[0, 0, 0], wind=[-10, 0, 0], robots=[body(wing, position=[0, 0, 1], rpy=[0, -angle, 0])])
    sim.step(1)
    pressure = 0.5 * 1.2041 * 10**2
    assert 20 * sim.robots["r"].pose.linear_velocity / 1e-3 == pytest.approx([-pressure * drag, 0, pressure * lift])


@pytest.mark.parametrize("mode", ["", "<velocity_control>true</velocity_control>"])
def test_a_thruster_pushes_at_once_and_spins_its_propeller_to_match(simulate, mode):
    screw = link("screw", 0.5, (1e-3,) * 3), joint("shaft", "continuous", "base", "screw", axis=(1, 0, 0))
    tags = "<joint_name>shaft</joint_name><thrust_coefficient>0.005</thrust_coefficient>"
    tags += "<propeller_diameter>0.2</propeller_diameter>"
    sim = simulate(
        gravity=[0, 0, 0], robots=[body(*screw, plugin("gz-sim-thruster-system", tags + mode), position=[0, 0, 1])]
    )
    robot = sim.robots["r"]
    robot.send("joint/shaft/cmd_thrust", 20.0)
    sim.step(500)
    assert robot.pose.linear_velocity[0] == pytest.approx(20 * 0.5 / 20.5)
    assert robot.sensors["joint_shaft_ang_vel"].read().data == pytest.approx(
        math.sqrt(20 / (0.005 * 1000 * 0.2**4)), rel=1e-3
    )
