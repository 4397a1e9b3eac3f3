"""Two Gazebo projects, unedited but for the one include. test_launch.py runs this with `launch_test`.

The TurtleBot4 has gz-sim's DiffDrive and sensors, and the Jackal has ros2_control. ROBOT, in the environment, says
which of them comes from its own robot_state_publisher.
"""

import math
import os
import unittest
from pathlib import Path

import launch_testing
import xacro
from ament_index_python.packages import get_package_share_path
from geometry_msgs.msg import Twist, TwistStamped
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_testing.actions import ReadyToTest
from nav_msgs.msg import Odometry
from rclpy.qos import qos_profile_sensor_data
from rclpy.time import Time
from sensor_msgs.msg import Imu, LaserScan
from tf2_ros import Buffer, TransformListener

from launch import LaunchDescription
from sim_ros.testing import WorldTest, include_world

ROBOT = os.environ["ROBOT"]
FILES = {
    "turtlebot4": ("nav2_minimal_tb4_description", "urdf/standard/turtlebot4.urdf.xacro"),
    "jackal": ("jackal_description", "urdf/jackal.urdf.xacro"),
}
DRIVE = "jackal_velocity_controller"


def generate_test_description():
    package, file = FILES[ROBOT]
    urdf = xacro.process_file(str(get_package_share_path(package) / file), mappings={"is_sim": "true"}).toxml()
    parameters = {"robot_description": ParameterValue(urdf, value_type=str), "use_sim_time": True}
    nodes = [Node(package="robot_state_publisher", executable="robot_state_publisher", parameters=[parameters])]
    if ROBOT == "jackal":
        arguments = ["joint_state_broadcaster", DRIVE, "--switch-timeout", "300", "--service-call-timeout", "30"]
        nodes.append(Node(package="controller_manager", executable="spawner", arguments=arguments))
    world = include_world(str(Path(__file__).with_name("walled.sdf")), entity_topic="robot_description")
    return LaunchDescription([world, *nodes, ReadyToTest()])


class TestRobot(WorldTest):
    def drive_half_a_metre(self, prefix, command):
        truths, odometry = self.world.listen(Odometry, "ground_truth"), self.world.listen(Odometry, f"{prefix}odom")
        self.world.spin_until(lambda: truths and odometry, "odometry")
        getattr(command, "twist", command).linear.x = 0.3
        self.world.publish_until(f"{prefix}cmd_vel", command, lambda: truths[-1].pose.pose.position.x > 0.5)
        self.world.spin_until(lambda: abs(truths[-1].twist.twist.linear.x) < 0.002, "the command's timeout")
        truth = truths[-1].pose.pose.position.x
        self.world.spin_until(lambda: abs(odometry[-1].pose.pose.position.x - truth) < 0.03, "odometry to agree")
        return truth

    @unittest.skipUnless(ROBOT == "turtlebot4", "another robot")
    def test_the_turtlebot4_drives_and_its_scan_can_be_placed_in_odom(self):
        buffer = Buffer()
        TransformListener(buffer, self.world.node)
        scans = self.world.listen(LaserScan, "scan", qos_profile_sensor_data)
        imus = self.world.listen(Imu, "imu", qos_profile_sensor_data)
        travelled = self.drive_half_a_metre("", Twist())
        scans.clear()
        scan = self.world.spin_until(lambda: imus and scans, "the sensors")[-1]
        for header in (scan.header, imus[-1].header):
            where = "odom", header.frame_id, Time.from_msg(header.stamp)
            self.world.spin_until(lambda where=where: buffer.can_transform(*where), f"the frame {header.frame_id}")
        lidar = buffer.lookup_transform("odom", scan.header.frame_id, Time.from_msg(scan.header.stamp)).transform
        self.assertAlmostEqual(lidar.translation.x, travelled, delta=0.1)
        ahead = -2 * math.atan2(lidar.rotation.z, lidar.rotation.w)
        ray = round((ahead - scan.angle_min) % math.tau / scan.angle_increment)
        self.assertAlmostEqual(lidar.translation.x + scan.ranges[ray], 10.0, delta=0.1)  # the wall

    @unittest.skipUnless(ROBOT == "jackal", "another robot")
    def test_its_own_controllers_drive_the_jackal(self):
        self.drive_half_a_metre(f"{DRIVE}/", TwistStamped())


@launch_testing.post_shutdown_test()
class TestShutdown(unittest.TestCase):
    def test_the_simulator_and_the_spawn_exit_cleanly(self, proc_info):
        ours = [info.returncode for info in proc_info if info.process_name.startswith(("grouser", "spawn_entity"))]
        self.assertEqual(ours, [0, 0])
