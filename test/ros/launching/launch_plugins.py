"""A launch_testing test of the example plug-ins. test_launch.py copies them, and runs it with `launch_test`."""

import math
import os

from launch_testing.actions import ReadyToTest
from sensor_msgs.msg import Temperature

from launch import LaunchDescription
from sim_ros.testing import WorldTest, include_world


def generate_test_description():
    return LaunchDescription([include_world(os.environ["SURVEY"], speed=4), ReadyToTest()])


class TestPlugins(WorldTest):
    def test_the_rover_warms_on_its_heading_until_its_tether_holds_it(self):
        heard = self.world.listen(Temperature, "thermometer")
        self.world.spin_until(lambda: heard and heard[-1].header.stamp.sec >= 12)
        place = self.world.ground_truth("rover").pose.position
        self.assertAlmostEqual(math.degrees(math.atan2(place.y + 1, place.x + 1)), 45, delta=5)
        self.assertAlmostEqual(math.hypot(place.x + 1, place.y + 1), 4.3, delta=0.1)
        self.assertEqual(heard[-1].header.frame_id, "thermometer")
        self.assertAlmostEqual(heard[-1].temperature, 15 + 60 * math.exp(-(4 * math.sqrt(2) - 4.6) / 2), delta=3)
