"""The topics of Gazebo's stock plug-ins."""

import builders
import numpy as np
import pytest
from builders import collision, link
from direct_bus import HEADER, DirectBus, twist

from sim_core import Simulation
from sim_core.realtime import Runner
from sim_ros import messages
from sim_ros.commands.wrenches import ENTITY, ENTITY_WRENCH, subscribe_to_wrenches
from sim_ros.messages import Vector3

BOX = link("base", 20.0, (0.5, 0.5, 0.8), extra=collision('box size="0.6 0.4 0.1"'))
GATE = """<model name="gate"><pose>5 0 1 0 0 0</pose><link name="leaf"/>
  <joint name="hinge" type="revolute"><parent>world</parent><child>leaf</child><axis><xyz>0 0 1</xyz></axis></joint>
  <plugin filename="{}" name="own">{}</plugin></model>"""
GAINS = "<position_p_gain>900</position_p_gain><position_d_gain>60</position_d_gain>"


@pytest.fixture
def world(tmp_path):
    def load(content):
        (tmp_path / "w.sdf").write_text(
            f'<sdf version="1.9"><world name="w"><gravity>0 0 0</gravity>{content}</world></sdf>'
        )
        return Simulation.from_file(tmp_path / "w.sdf")

    return load


def trajectory(*points):
    """Each is a time, and lists of the hinge's position, velocity and effort."""
    kind, none = messages.message_class("trajectory_msgs/msg/JointTrajectoryPoint"), np.zeros(0)
    made = [
        kind(np.array(at, float), np.array(speed, float), none, np.array(effort, float), messages.Duration(time, 0))
        for time, at, speed, effort in points
    ]
    return messages.JointTrajectory(HEADER, ["hinge"], made)


def topic_of(bus, ending):
    (name,) = (name for name in {*bus.receivers, *bus.advertised} if f"/{name}".endswith(f"/{ending}"))
    return name


def test_a_gate_of_a_world_takes_positions(world):
    sim = world(
        GATE.format(
            "gz-sim-joint-position-controller-system",
            "<joint_name>hinge</joint_name><p_gain>100</p_gain><d_gain>20</d_gain><i_gain>0</i_gain>",
        )
    )
    bus = DirectBus(sim)
    bus.send(topic_of(bus, "joint/hinge/cmd_pos"), messages.Float64(0.7))
    bus.run(2)
    assert sim.robots["gate"].joint_positions[0] == pytest.approx(0.7, abs=1e-4)


def test_velocity_control_takes_all_six_parts_of_cmd_vel_with_no_timeout(world):
    sim = world('<model name="a"><link name="l"/><plugin filename="gz-sim-velocity-control-system" name="v"/></model>')
    bus = DirectBus(sim, stamped_cmd_vel=True)
    climbing = messages.Twist(Vector3(0.1, 0, 0.3), Vector3(0, 0, 0))
    bus.send(topic_of(bus, "cmd_vel"), messages.TwistStamped(HEADER, climbing))
    bus.run(1)
    assert sim.robots["a"].pose.linear_velocity == pytest.approx([0.1, 0, 0.3])


def test_a_nested_models_topic_has_gazebos_name(world):
    inner = GATE.format("gz-sim-joint-controller-system", "<joint_name>hinge</joint_name>")
    (robot,) = world(f'<model name="fence">{inner}</model>').world.robots
    assert robot.gazebo_topics == (("/model/gate/joint/hinge/cmd_vel", "model/gate/joint/hinge/cmd_vel"),)


def test_gz_sims_trajectory_controller_aims_at_each_point_until_its_time_and_reports_progress(world):
    sim = world(
        GATE.format("gz-sim-joint-trajectory-controller-system", f"{GAINS}<initial_position>-0.3</initial_position>")
    )
    bus, positions = DirectBus(sim), []
    for message in (None, trajectory((1, [0.5], [], []), (2, [0.2], [], []), (3, [], [], [90])), None, None):
        if message:
            bus.send(topic_of(bus, "joint_trajectory"), message)
        bus.run(0.98)
        positions.append(sim.robots["gate"].joint_positions[0])
    assert positions == pytest.approx([-0.3, 0.5, 0.2, 0.2 + 90 / 900], abs=1e-3)
    assert [each.data for each in bus.heard[topic_of(bus, "joint_trajectory_progress")]] == pytest.approx(
        [1 / 3, 2 / 3, 1]
    )


def test_its_two_pids_add_up(world):
    sim = world(
        GATE.format("gz-sim-joint-trajectory-controller-system", f"{GAINS}<velocity_p_gain>30</velocity_p_gain>")
    )
    bus = DirectBus(sim)
    bus.send(topic_of(bus, "joint_trajectory"), trajectory((0, [0.1], [3], [])))
    bus.run(2)
    assert sim.robots["gate"].joint_positions[0] == pytest.approx(0.1 + 30 * 3 / 900, abs=1e-4)


def test_classics_pose_trajectory_stays_at_each_point_for_its_time(world):
    sim = world(GATE.format("libgazebo_ros_joint_pose_trajectory.so", ""))
    bus, positions = DirectBus(sim), []
    bus.send(topic_of(bus, "set_joint_trajectory"), trajectory(*((1, [at], [], []) for at in (0.1, 0.2, 0.3))))
    for _ in range(3):
        bus.run(0.98)
        positions.append(sim.robots["gate"].joint_positions[0])
    assert positions == pytest.approx([0.1, 0.2, 0.3], abs=1e-3)


def test_planar_move_takes_cmd_vel_and_gives_the_true_pose_as_odom_and_tf(simulate):
    tags = "<ros><remapping>odom:=odom/raw</remapping></ros><publish_rate>10</publish_rate>"
    urdf = builders.robot(
        BOX, f'<gazebo><plugin name="m" filename="libgazebo_ros_planar_move.so">{tags}</plugin></gazebo>'
    )
    sim = simulate(terrain={}, robots=[{"urdf": urdf, "position": [1, 2]}])
    bus = DirectBus(sim, cmd_vel_timeout=0)
    bus.send("cmd_vel", twist(0.0, 0.2))
    bus.run(1)
    last, placed = bus.heard["odom/raw"][-1], bus.transforms()["base"]
    assert len(bus.heard["odom/raw"]) == 10
    assert (last.header.frame_id, last.child_frame_id, placed.header.frame_id) == ("odom", "base", "odom")
    assert (last.pose.pose.position.x, last.pose.pose.position.y) == pytest.approx((1, 2.2), abs=0.003)
    assert placed.transform.translation.y == pytest.approx(last.pose.pose.position.y)
    assert last.twist.covariance[[0, 14, 35]] == pytest.approx([1e-5, 1e12, 1e-3])


def test_a_wrench_for_one_step_never_misses_a_running_loop_and_leaves_a_persistent_one(world):
    sim = world('<model name="a"><link name="l"/></model><plugin filename="gz-sim-apply-link-wrench-system" name="w"/>')
    bus, entity = DirectBus(sim), messages.message_class(ENTITY)(0, "a", 2)

    def wrench(*force):
        return messages.message_class(ENTITY_WRENCH)(HEADER, entity, messages.Wrench(Vector3(*force), Vector3(0, 0, 0)))

    runner = Runner(sim)
    subscribe_to_wrenches(sim, bus, runner.resting)
    bus.send("wrench/persistent", wrench(0, 0.5, 0))
    with runner:
        for _ in range(20):
            bus.send("wrench", wrench(100, 0, 0))
    sim.step(1)
    sim.restore(sim.snapshot())
    bus.send("wrench/clear", entity)
    seconds = sim.time
    sim.step(100)
    assert sim.objects["a"].linear_velocity == pytest.approx([20 * 100 * 1e-3, 0.5 * seconds, 0])


def test_with_gazebos_names_the_odometry_publisher_has_its_frames_and_a_topic_for_its_transform(world):
    odometry = '<plugin filename="gz-sim-odometry-publisher-system" name="o"/>'
    sim = world(
        f'<model name="a"><pose>1 2 3 0 0 0</pose><link name="l"><pose>0.5 0 0 0 0 0</pose></link>{odometry}</model>'
    )
    bus = DirectBus(sim, gazebo_names=True)
    bus.run(0.1)
    (placed,) = bus.transforms(topic_of(bus, dict(sim.world.robots[0].gazebo_topics)["/model/{model}/pose"])).values()
    assert (placed.header.frame_id, placed.child_frame_id) == ("a/odom", "a/base_footprint")
    assert placed.transform.translation == Vector3(1, 2, 0)
    assert "l" not in bus.transforms()


def test_a_users_plug_in_has_topics_and_its_twist_times_out():
    sim = Simulation.from_file("quadrotor")
    bus, drone = DirectBus(sim, cmd_vel_timeout=0.5), sim.robots["quadrotor"]
    bus.send("fly/height", messages.Float64(0.6))
    bus.send("fly/take_off", messages.message_class("std_msgs/msg/Empty")(0))
    bus.run(3)
    bus.send("cmd_vel", twist(-1.0))
    bus.run(3)
    assert drone.pose.position == pytest.approx([-0.5, 0, 0.6], abs=0.03)
