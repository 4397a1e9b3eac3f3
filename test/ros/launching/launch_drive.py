"""launch_testing tests of world.launch.py. test_launch.py builds a workspace and runs them with `launch_test`."""

import unittest

import launch_testing
from geometry_msgs.msg import Twist
from launch_testing.actions import ReadyToTest
from nav_msgs.msg import Odometry
from rclpy.time import Time
from sensor_msgs.msg import JointState, LaserScan
from tf2_ros import Buffer, TransformListener

from launch import LaunchDescription
from sim_ros.testing import WorldTest, include_world

WHEELS = [f"{end}_{side}_wheel_joint" for end in ("front", "rear") for side in ("left", "right")]


def generate_test_description():
    return LaunchDescription([include_world("room"), ReadyToTest()])


class TestRover(WorldTest):
    def setUp(self):
        super().setUp()
        self.truths = self.world.listen(Odometry, "ground_truth")
        self.states = self.world.listen(JointState, "joint_states")
        self.world.spin_until(lambda: self.truths and self.states)

    def speed(self):
        return self.truths[-1].twist.twist.linear.x

    def brake(self):
        self.world.publish_until("cmd_vel", Twist(), lambda: abs(self.speed()) < 0.01)

    def wheels(self, field):
        values = dict(zip(self.states[-1].name, getattr(self.states[-1], field), strict=True))
        return [values[name] for name in WHEELS]

    def test_cmd_vel_drives_the_rover(self):
        command, start = Twist(), self.truths[-1].pose.pose.position.x
        command.linear.x = 0.4
        self.world.publish_until("cmd_vel", command, lambda: self.truths[-1].pose.pose.position.x > start + 0.3)
        self.assertAlmostEqual(self.speed(), 0.4, delta=0.03)
        self.brake()

    def test_joint_velocities_drive_the_rover(self):
        start = self.truths[-1].pose.pose.position.x
        command = JointState(name=WHEELS, velocity=[-2.0] * 4)
        self.world.publish_until("joint_commands", command, lambda: self.truths[-1].pose.pose.position.x < start - 0.3)
        for velocity in self.wheels("velocity"):
            self.assertAlmostEqual(velocity, -2.0, delta=0.1)
        self.brake()

    def test_joint_efforts_drive_the_rover(self):
        command = JointState(name=WHEELS, effort=[1.0] * 4)
        self.world.publish_until("joint_commands", command, lambda: self.speed() > 0.3)
        for effort in self.wheels("effort"):
            self.assertAlmostEqual(effort, 1.0, places=6)
        self.brake()

    def test_the_lidar_frame_resolves_at_each_stamp_through_robot_state_publisher(self):
        buffer = Buffer()
        TransformListener(buffer, self.world.node)
        self.world.spin_until(lambda: buffer.can_transform("odom", "front_left_wheel_link", Time()))
        scans = self.world.listen(LaserScan, "scan")
        for index in range(5):
            self.world.spin_until(lambda index=index: len(scans) > index)
            frame, stamp = scans[index].header.frame_id, Time.from_msg(scans[index].header.stamp)
            for target in ("odom", "front_left_wheel_link"):
                self.world.spin_until(lambda query=(target, frame, stamp): buffer.can_transform(*query))
            self.assertGreater(buffer.lookup_transform("base_link", frame, stamp).transform.translation.z, 0.1)

        self.world.spin_until(lambda: {"grouser", "robot_state_publisher"} <= set(self.world.node.get_node_names()))
        owners = [info.node_name for info in self.world.node.get_publishers_info_by_topic("/robot_description")]
        self.assertEqual(owners, ["robot_state_publisher"])


@launch_testing.post_shutdown_test()
class TestShutdown(unittest.TestCase):
    def test_the_simulator_exits_cleanly(self, proc_info):
        launch_testing.asserts.assertExitCodes(proc_info, process="grouser")
