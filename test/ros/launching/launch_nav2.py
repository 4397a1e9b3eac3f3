"""Nav2 takes the rover to three goals across sand. test_launch.py builds a workspace and runs it with `launch_test`."""

import math

import numpy as np
from action_msgs.msg import GoalStatus, GoalStatusArray
from ament_index_python.packages import get_package_share_path
from geometry_msgs.msg import PoseStamped
from launch.actions import IncludeLaunchDescription
from launch_testing.actions import ReadyToTest
from nav_msgs.msg import Odometry
from rclpy.qos import qos_profile_action_status_default
from std_msgs.msg import Float64

from launch import LaunchDescription
from sim_ros.testing import WorldTest, use_private_domain

# The first is the launch file's own. The straight way to it leads through the crates, and to the last through the tank.
GOALS = [(5.0, 0.0, 0.0), (4.7, 3.0, 2.0), (0.5, 4.5, 3.0)]
# In m and rad. nav2.yaml's are 0.2, to which come half a cell's diagonal, braking, and the skid of the last turn.
NEAR, ALIGNED = 0.35, 0.3
CRATES, TANK = ((2.5, 0.2), (0.4, 0.5)), ((2.5, 4.2), 0.4)  # yard.yaml's: the centre, and half the size
HALF_WIDTH = 0.49  # of the rover
ENDED = (GoalStatus.STATUS_SUCCEEDED, GoalStatus.STATUS_CANCELED, GoalStatus.STATUS_ABORTED)


def generate_test_description():
    use_private_domain()
    file = get_package_share_path("grouser") / "launch" / "nav2.launch.py"
    arguments = {"viewer": "false", "rviz": "false"}
    return LaunchDescription([IncludeLaunchDescription(str(file), launch_arguments=arguments.items()), ReadyToTest()])


def planar(odometry):
    position, q = odometry.pose.pose.position, odometry.pose.pose.orientation
    return position.x, position.y, math.atan2(2 * (q.w * q.z + q.x * q.y), 1 - 2 * (q.y**2 + q.z**2))


class TestNav2(WorldTest):
    def send(self, x, y, yaw):
        """As RViz's tool does."""
        goal = PoseStamped()
        goal.header.frame_id = "map"
        goal.pose.position.x, goal.pose.position.y = x, y
        goal.pose.orientation.z, goal.pose.orientation.w = math.sin(yaw / 2), math.cos(yaw / 2)
        self.world.publish("goal_pose", goal)

    def test_the_rover_reaches_three_goals_round_the_obstacles(self):
        truths = self.world.listen(Odometry, "ground_truth")
        sinkages = self.world.listen(Float64, "wheels/front_left/sinkage")
        reports = self.world.listen(
            GoalStatusArray, "navigate_to_pose/_action/status", qos_profile_action_status_default
        )

        def outcomes():
            goals = (goal for report in reports for goal in report.status_list if goal.status in ENDED)
            return list({bytes(goal.goal_info.goal_id.uuid): goal.status for goal in goals}.values())

        def at_rest():
            twist = truths[-1].twist.twist
            return abs(twist.linear.x) < 0.01 and abs(twist.angular.z) < 0.01

        for done, goal in enumerate(GOALS):
            if done:
                self.send(*goal)
            self.world.spin_until(lambda done=done: len(outcomes()) > done and at_rest(), f"the end of the goal {goal}")
            self.assertEqual(outcomes()[done], GoalStatus.STATUS_SUCCEEDED)
            *place, yaw = planar(truths[-1])
            miss, turn = math.dist(place, goal[:2]), abs(math.remainder(yaw - goal[2], math.tau))
            print(f"reached {goal} within {miss:.2f} m and {turn:.2f} rad at {truths[-1].header.stamp.sec} s")
            self.assertLess(miss, NEAR)
            self.assertLess(turn, ALIGNED)

        path = np.array([planar(truth)[:2] for truth in truths])
        self.assertGreater(np.hypot(*np.maximum(abs(path - CRATES[0]) - CRATES[1], 0).T).min(), HALF_WIDTH)
        self.assertGreater(np.hypot(*(path - TANK[0]).T).min() - TANK[1], HALF_WIDTH)
        self.assertGreater(np.median([sinkage.data for sinkage in sinkages]), 0.005)
