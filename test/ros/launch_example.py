from geometry_msgs.msg import Twist
from launch_testing.actions import ReadyToTest

from launch import LaunchDescription
from sim_ros.testing import WorldTest, include_world


def generate_test_description():
    world = include_world("room", paused=True, cmd_vel_timeout=0)
    return LaunchDescription([world, ReadyToTest()])  # and your own nodes


class TestRover(WorldTest):
    def test_it_drives_a_metre_in_two_seconds(self):
        forward = Twist()
        forward.linear.x = 0.5
        self.world.publish("cmd_vel", forward)
        self.world.step(2000)
        rover = self.world.ground_truth("rover")
        self.assertEqual(rover.header.stamp.sec, 2)
        self.assertAlmostEqual(rover.pose.position.x, 1.0, delta=0.1)
