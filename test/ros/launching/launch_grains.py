"""A launch_testing test of the shipped world `grains`. test_launch.py runs it with `launch_test`."""

import unittest

import launch_testing
import numpy as np
from geometry_msgs.msg import Twist, WrenchStamped
from launch_testing.actions import ReadyToTest
from nav_msgs.msg import Odometry
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import PointCloud2

from launch import LaunchDescription
from sim_ros.testing import WorldTest, include_world


def generate_test_description():
    return LaunchDescription([include_world("grains"), ReadyToTest()])


def rows_of(cloud):
    return np.frombuffer(cloud.data, "<f4").reshape(cloud.width, len(cloud.fields))


class TestRoverOnGrains(WorldTest):
    def test_cmd_vel_drives_the_rover_over_grains_that_give_way(self):
        listen = self.world.listen
        truths, clouds = listen(Odometry, "ground_truth"), listen(PointCloud2, "terrain/grains")
        clocks, loads = listen(Clock, "/clock"), listen(WrenchStamped, "wheels/front_left/wrench")
        self.world.spin_until(lambda: truths and clouds and clocks and loads)
        command = Twist()
        command.linear.x, start = 0.3, truths[-1].pose.pose.position.x
        self.world.publish_until("cmd_vel", command, lambda: truths[-1].pose.pose.position.x > start + 0.15)

        self.assertEqual([field.name for field in clouds[-1].fields], ["x", "y", "z", "radius", "speed"])
        x, y, _, _, speeds = rows_of(clouds[-1]).T
        rover, fastest = truths[-1].pose.pose.position, speeds.argmax()
        self.assertGreater(speeds[fastest], 0.02)
        self.assertLess(np.hypot(x[fastest] - rover.x, y[fastest] - rover.y), 0.5)
        self.assertGreater(max(load.wrench.force.z for load in loads), 1.0)
        self.assertAlmostEqual(rover.z, 0.08, delta=0.02)  # on the surface, by the radius of a wheel
        stamp = truths[-1].header.stamp
        self.world.spin_until(lambda: any(tick.clock == stamp for tick in clocks))


@launch_testing.post_shutdown_test()
class TestShutdown(unittest.TestCase):
    def test_the_simulator_exits_cleanly(self, proc_info):
        launch_testing.asserts.assertExitCodes(proc_info, process="grouser")
