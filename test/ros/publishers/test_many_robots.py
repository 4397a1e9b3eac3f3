"""Namespaces and frames, and topics that follow robots as they come, go and are reset."""

import math

import pytest
from direct_bus import DirectBus, twist

from sim_core.description import load_entity, load_world
from sim_ros import messages

GROUND = {"model": "rigid", "size": [20, 20]}
URI = "package://grouser/urdf/skid_rover.urdf.xacro"
ROVER = {"name": "a", "description": URI, "sensors": [{"type": "imu", "rate": 50}]}
TWO = [ROVER, ROVER | {"name": "b", "position": [0, 3]}]
BARE = {"wheel_rate": 0, "terrain_tf": False}


def root_of(frame, transforms):
    while frame in transforms:
        frame = transforms[frame].header.frame_id
    return frame


def travelled(bus, topic):
    return bus.heard[topic][-1].pose.pose.position.x


def test_two_copies_of_a_robot_have_separate_topics_and_frames_and_one_clock_and_commands_do_not_cross(simulate):
    bus = DirectBus(simulate(terrain=GROUND, robots=TWO), **BARE)
    bus.send("b/cmd_vel", twist(0.5))
    bus.run(0.4)

    own = ("joint_states", "odom", "ground_truth", "robot_description", "imu")
    assert bus.advertised == {"/clock", "/tf", "/tf_static"} | {f"{name}/{topic}" for name in "ab" for topic in own}
    assert {topic[:2] for topic in bus.receivers} == {"a/", "b/"}
    assert len(bus.heard["/clock"]) == 40
    transforms = bus.transforms()
    assert all(root_of(frame, transforms) == f"{frame[0]}/odom" for frame in transforms)
    assert [bus.heard[f"{name}/imu"][0].header.frame_id for name in "ab"] == ["a/imu", "b/imu"]
    for topic in ("odom", "ground_truth"):
        assert abs(travelled(bus, f"a/{topic}")) < 1e-3 < 0.1 < travelled(bus, f"b/{topic}")


def test_a_robot_may_choose_its_namespace_and_frame_prefix(simulate):
    bus = DirectBus(simulate(terrain=GROUND, robots=[ROVER | {"namespace": "fleet/one", "frame_prefix": "one_"}]))
    bus.run()
    (odom,) = bus.heard["fleet/one/odom"]
    assert (odom.header.frame_id, odom.child_frame_id) == ("one_odom", "one_base_link")
    assert {"fleet/one/cmd_vel", "fleet/one/wheels/markers"} <= {*bus.receivers, *bus.advertised}
    assert {root_of(frame, bus.transforms()) for frame in bus.transforms()} == {"one_odom"}
    assert min(odom.pose.covariance[::7]) > 0 < min(odom.twist.covariance[::7])


def test_with_namespaced_tf_each_robot_has_its_own_tree_with_plain_names(simulate):
    bus = DirectBus(simulate(terrain=GROUND, robots=TWO), namespaced_tf=True)
    bus.run()
    assert "/tf" not in bus.advertised
    for name in "ab":
        assert (
            root_of(bus.heard[f"{name}/imu"][0].header.frame_id, bus.transforms(f"{name}/tf", f"{name}/tf_static"))
            == "odom"
        )


def test_a_drive_plugin_names_odometrys_topic_rate_and_frames_and_no_link_gets_a_second_parent(simulate):
    extra = """<link name="nose"/><joint name="nose_joint" type="fixed"><parent link="base_link"/><child link="nose"/>
      <origin xyz="0.5 0 -0.1" rpy="0 0 1.5707963268"/></joint>
    <gazebo><plugin filename="gz-sim-diff-drive-system" name="gz::sim::systems::DiffDrive">
      <left_joint>front_left_wheel_joint</left_joint><right_joint>front_right_wheel_joint</right_joint>
      <topic>go</topic><odom_topic>wheel/odom</odom_topic><odom_publish_frequency>20</odom_publish_frequency>
      <frame_id>start</frame_id><child_frame_id>nose</child_frame_id></plugin></gazebo></robot>"""
    urdf = load_world("room").robots[0].urdf.replace("</robot>", extra)
    bus = DirectBus(simulate(gravity=[0, 0, 0], robots=[{"urdf": urdf, "position": [0, 0, 1]}]), cmd_vel_timeout=0)
    bus.send("go", twist(0.0, turn=0.5))
    bus.run(1.0)

    odom, transforms = bus.heard["wheel/odom"][-1], bus.transforms()
    assert len(bus.heard["wheel/odom"]) == 21
    assert (odom.header.frame_id, odom.child_frame_id) == ("start", "nose")
    assert (transforms["nose"].header.frame_id, transforms["base_link"].header.frame_id) == ("base_link", "start")
    # The nose points left, and goes round the drive's centre, which lies on its y axis.
    pose, radius = odom.pose.pose, 0.5 - bus.sim.world.robots[0].drive.centre[0]
    yaw = 2 * math.atan2(pose.orientation.z, pose.orientation.w)
    assert yaw == pytest.approx(0.5, abs=0.03)
    expected = (radius * math.sin(yaw), radius * (1 - math.cos(yaw)), 0)
    assert (pose.position.x, pose.position.y, pose.position.z) == pytest.approx(expected, abs=1e-3)
    assert (odom.twist.twist.linear.x, odom.twist.twist.linear.y) == pytest.approx((0.5 * radius, 0), abs=0.01)


def test_topics_and_frames_come_and_go_with_a_robot_and_the_other_keeps_its_odometry(simulate):
    sim = simulate(terrain=GROUND, robots=[ROVER])
    bus = DirectBus(sim, cmd_vel_timeout=0)
    before = set(bus.advertised), set(bus.receivers)
    bus.send("cmd_vel", twist(0.5))
    bus.run(0.5)
    sim.spawn(load_entity(sim.world, uri=URI, name="b", position=(0, 3)))
    bus.run()
    bus.send("b/cmd_vel", twist(-0.5))
    bus.run(0.5)
    assert (travelled(bus, "odom"), travelled(bus, "b/odom")) == pytest.approx((0.5, -0.25), abs=0.06)
    assert len(bus.heard["robot_description"]) == len(bus.heard["b/robot_description"]) == 1
    assert {"imu", "b/wheels/front_left"} <= {t.child_frame_id for t in bus.heard["/tf_static"][-1].transforms}

    sim.delete("b")
    bus.run()
    assert (bus.advertised, set(bus.receivers)) == before
    assert not any(t.child_frame_id.startswith("b/") for t in bus.heard["/tf_static"][-1].transforms)


@pytest.mark.parametrize(("scope", "place", "time"), [("state", 0.0, 0.6), ("time", 0.3, 0.1)])
def test_a_state_reset_restarts_odometry_and_a_time_reset_does_not(scope, place, time, simulate):
    bus = DirectBus(simulate(terrain=GROUND, robots=[ROVER]), cmd_vel_timeout=0)
    bus.send("cmd_vel", twist(0.5))
    bus.run(0.5)
    bus.sim.reset(time=scope == "time", state=scope == "state", spawned=False)
    bus.heard.clear()
    bus.run()
    bus.run(0.1)

    assert travelled(bus, "odom") == pytest.approx(place, abs=0.05)
    assert all(-0.01 < odom.twist.twist.linear.x < 0.6 for odom in bus.heard["odom"])
    for topic in ("odom", "imu", "joint_states"):
        assert messages.nanoseconds(bus.heard[topic][-1].header.stamp) == round(time * 1e9)


def test_a_move_between_two_steps_shows_in_ground_truth_and_repeats_no_reading(simulate):
    bus = DirectBus(simulate(terrain=GROUND, robots=[ROVER]))
    bus.run()
    bus.sim.robots["a"].set_state(position=(2, 0, 1))
    bus.run()
    assert travelled(bus, "ground_truth") == pytest.approx(2)
    assert len(bus.heard["imu"]) == 1


def test_a_command_that_reaches_a_robot_just_deleted_is_dropped(simulate, caplog):
    bus = DirectBus(simulate(terrain=GROUND, robots=TWO))
    bus.sim.delete("b")
    bus.send("b/cmd_vel", twist(0.5))
    bus.run(0.2)
    assert "Dropped a command on b/cmd_vel" in caplog.text
    assert abs(travelled(bus, "a/odom")) < 1e-3
