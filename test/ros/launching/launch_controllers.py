"""The real controller_manager drives third-party robots, unedited. test_launch.py runs this with `launch_test`.

The Husky comes as in a Gazebo project: from the team's own robot_state_publisher, with its own YAML and spawners.
The UR5e comes from its file, into a namespace. WORLD, in the environment, is the world.
"""

import os
import tempfile
import unittest
from pathlib import Path

import launch_testing
import xacro
from ament_index_python.packages import get_package_share_path
from builtin_interfaces.msg import Duration
from controller_manager_msgs.srv import ListControllers, SwitchController
from geometry_msgs.msg import TwistStamped
from launch.actions import IncludeLaunchDescription
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_testing.actions import ReadyToTest
from nav_msgs.msg import Odometry
from rclpy.time import Time
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from tf2_ros import Buffer, TransformListener
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from launch import LaunchDescription
from sim_ros.testing import WorldTest, include_world

HERE = Path(__file__).parent
ARM = [f"{name}_joint" for name in ("shoulder_pan", "shoulder_lift", "elbow", "wrist_1", "wrist_2", "wrist_3")]
DRIVE = "husky_velocity_controller"


def spawner(*arguments, namespace=None):
    """Spawners that share a ROS_HOME take turns, and would give up while the first waits for a world to compile."""
    return Node(
        package="controller_manager",
        executable="spawner",
        arguments=[*arguments, "--switch-timeout", "300", "--service-call-timeout", "30"],
        namespace=namespace,
        additional_env={"ROS_HOME": tempfile.mkdtemp(dir=os.environ["ROS_HOME"])},
    )


def generate_test_description():
    husky = get_package_share_path("husky_description") / "urdf" / "husky.urdf.xacro"
    urdf = ParameterValue(xacro.process_file(str(husky), mappings={"is_sim": "true"}).toxml(), value_type=str)
    arm = {
        "entity_file": "package://ur_description/urdf/ur_mocked.urdf.xacro",
        "entity_xacro_args": "name:=ur5e ur_type:=ur5e",
        "entity_namespace": "arm",
        "entity_y": "3",
        "entity_z": "0.5",
        "entity_controllers": str(HERE / "ur5e_controllers.yaml"),
    }
    spawn = get_package_share_path("grouser") / "launch" / "spawn.launch.py"
    return LaunchDescription(
        [
            IncludeLaunchDescription(str(spawn), launch_arguments=arm.items()),
            include_world(os.environ["WORLD"], entity_topic="robot_description"),
            Node(
                package="robot_state_publisher",
                executable="robot_state_publisher",
                parameters=[{"robot_description": urdf, "use_sim_time": True}],
            ),
            spawner("joint_state_broadcaster", DRIVE),
            spawner("joint_state_broadcaster", "trajectory_controller", namespace="arm"),
            spawner("velocity_controller", "--inactive", namespace="arm"),
            ReadyToTest(),
        ]
    )


class TestControllers(WorldTest):
    def publishers(self, topic):
        return [info.node_name for info in self.world.node.get_publishers_info_by_topic(topic)]

    def wait_for_arm_controllers(self, **wanted):
        def states():
            listed = self.world.call(ListControllers, "arm/controller_manager/list_controllers").controller
            return {controller.name: controller.state for controller in listed}

        self.world.spin_until(lambda: wanted.items() <= states().items(), states)

    def test_diff_drive_controller_drives_the_husky_from_the_topic(self):
        truths, odometry = self.world.listen(Odometry, "ground_truth"), self.world.listen(Odometry, f"{DRIVE}/odom")
        self.world.spin_until(lambda: truths and odometry, "the controller's odometry")
        self.assertAlmostEqual(truths[-1].pose.pose.position.y, 0, delta=0.05)  # the arm's arguments were its own
        command = TwistStamped()
        command.twist.linear.x = 0.5
        self.world.publish_until(f"{DRIVE}/cmd_vel", command, lambda: truths[-1].pose.pose.position.x > 1)
        self.assertAlmostEqual(truths[-1].twist.twist.linear.x, 0.5, delta=0.03)
        self.world.spin_until(lambda: abs(truths[-1].twist.twist.linear.x) < 0.005, "the controller's timeout")
        truth = truths[-1].pose.pose.position.x
        self.world.spin_until(lambda: abs(odometry[-1].pose.pose.position.x - truth) < 0.05, "odometry to agree")

        self.world.spin_until(lambda: self.publishers("joint_states") == ["joint_state_broadcaster"])
        self.world.spin_until(lambda: not self.publishers("odom"))
        self.assertEqual(self.publishers("robot_description"), ["robot_state_publisher"])

    def test_joint_trajectory_controller_and_then_a_velocity_controller_move_the_ur5e_from_its_file(self):
        states = self.world.listen(JointState, "arm/robot_joint_states")
        self.world.spin_until(lambda: states and self.publishers("arm/joint_states") == ["joint_state_broadcaster"])
        self.assertAlmostEqual(states[-1].position[1], -1.57, delta=0.01)
        goal = [0.5, -1.0, 0.8, -1.2, 0.4, -0.3]
        point = JointTrajectoryPoint(positions=goal, velocities=[0.0] * 6, time_from_start=Duration(sec=2))
        self.wait_for_arm_controllers(trajectory_controller="active", velocity_controller="inactive")
        self.world.publish(
            "arm/trajectory_controller/joint_trajectory", JointTrajectory(joint_names=ARM, points=[point])
        )
        self.world.spin_until(lambda: max(abs(states[-1].position[i] - goal[i]) for i in range(6)) < 0.002, "the goal")

        buffer = Buffer()
        TransformListener(buffer, self.world.node)
        self.world.spin_until(lambda: buffer.can_transform("arm/base_link", "arm/tool0", Time()), "the arm's tf")

        switch = SwitchController.Request(
            activate_controllers=["velocity_controller"],
            deactivate_controllers=["trajectory_controller"],
            strictness=SwitchController.Request.STRICT,
            timeout=Duration(sec=300),
        )
        self.assertTrue(self.world.call(SwitchController, "arm/controller_manager/switch_controller", switch).ok)
        turn = Float64MultiArray(data=[0.4, 0.0, 0.0, 0.0, 0.0, 0.0])
        self.world.publish_until("arm/velocity_controller/commands", turn, lambda: states[-1].position[0] > 0.8)
        self.assertAlmostEqual(states[-1].velocity[0], 0.4, delta=0.01)
        self.assertAlmostEqual(states[-1].position[1], goal[1], delta=0.01)


@launch_testing.post_shutdown_test()
class TestShutdown(unittest.TestCase):
    def test_the_simulator_and_the_spawns_exit_cleanly(self, proc_info):
        ours = [info.returncode for info in proc_info if info.process_name.startswith(("grouser", "spawn_entity"))]
        self.assertEqual(ours, [0, 0, 0])
