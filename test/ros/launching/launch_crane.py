"""Sensors, resets and lockstep under the real controller_manager. test_launch.py runs this with `launch_test`.

In the environment, WORLD has crane.urdf. If STATES names a file, the run is in lockstep, and its states go there.
"""

import json
import math
import os
import unittest
from pathlib import Path

import launch_testing
from builtin_interfaces.msg import Duration
from control_msgs.msg import DynamicInterfaceGroupValues, InterfaceValue
from controller_manager_msgs.srv import ListControllers
from geometry_msgs.msg import WrenchStamped
from launch_ros.actions import Node
from launch_testing.actions import ReadyToTest
from rcl_interfaces.srv import GetParameters
from sensor_msgs.msg import Imu, JointState
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from launch import LaunchDescription
from sim_ros.testing import WorldTest, include_world

STATES = os.environ.get("STATES")
CONTROLLERS = ["slew_controller", "lamp_controller", "imu_broadcaster", "load_broadcaster"]
CONTROLLERS += ["lift_controller"] if STATES else []  # on a busy machine its loop would be unstable
TIME, STATE = 1, 2  # scopes of a reset
GOALS = {"slew": 1.0, "lift": -0.5}


def generate_test_description():
    arguments = [*CONTROLLERS, "--switch-timeout", "300", "--service-call-timeout", "60"]
    spawner = Node(package="controller_manager", executable="spawner", namespace="r1", arguments=arguments)
    world = include_world(os.environ["WORLD"], lockstep=bool(STATES), speed=1 if STATES else 0.25)
    return LaunchDescription([world, spawner, ReadyToTest()])


def seconds(message):
    return message.header.stamp.sec + 1e-9 * message.header.stamp.nanosec


class TestCrane(WorldTest):
    def setUp(self):
        super().setUp()

        def all_active():
            listed = self.world.call(ListControllers, "r1/controller_manager/list_controllers").controller
            return sum(controller.state == "active" for controller in listed) == len(CONTROLLERS)

        self.world.play()
        self.world.spin_until(all_active, "the controllers")
        self.states = self.world.listen(JointState, "r1/robot_joint_states", 1000)
        self.world.spin_until(lambda: self.states, "the states")

    def send(self, goals):
        for joint, goal in goals.items():
            point = JointTrajectoryPoint(
                positions=[goal], velocities=[0.0], time_from_start=Duration(nanosec=10**9 // 2)
            )
            trajectory = JointTrajectory(joint_names=[joint], points=[point])
            self.world.publish(f"r1/{joint}_controller/joint_trajectory", trajectory)
            self.world.call(GetParameters, f"r1/{joint}_controller/get_parameters")  # by then it has taken it

    def is_at(self, goals):
        positions = dict(zip(self.states[-1].name, self.states[-1].position, strict=True))
        return all(abs(positions[joint] - goal) < 0.03 for joint, goal in goals.items())

    def episode(self):
        self.world.pause()
        self.world.control("reset_simulation", scope=TIME | STATE)
        self.world.step(100)
        self.world.spin_until(lambda: math.isclose(seconds(self.states[-1]), 0.1), "the state at 0.1 s")
        self.assertTrue(self.is_at({"slew": 0.2, "lift": 0.0}))  # no command has outlived the reset
        self.states.clear()
        self.send(GOALS)
        self.world.step(400)
        self.world.play()
        self.world.spin_until(lambda: self.states and seconds(self.states[-1]) > 1.0, "a second")
        self.assertTrue(self.is_at(GOALS))
        return [[seconds(m), *m.position, *m.velocity, m.effort[1]] for m in self.states if seconds(m) <= 1.0]

    @unittest.skipUnless(STATES, "not in lockstep")
    def test_runs_from_a_reset_are_the_same(self):
        first = self.episode()
        self.assertEqual(len(first), 0.9 * 250)
        self.assertEqual(first, self.episode())
        Path(STATES).write_text(json.dumps(first))

    @unittest.skipIf(STATES, "in lockstep")
    def test_the_controllers_follow_a_reset_of_the_time(self):
        self.send({"slew": -0.5})
        self.world.spin_until(lambda: seconds(self.states[-1]) > 3.0 and self.is_at({"slew": -0.5}), "the first goal")
        self.world.control("reset_simulation", scope=TIME)
        imus = self.world.listen(Imu, "r1/imu_broadcaster/imu")
        self.assertLess(seconds(self.world.spin_until(lambda: imus, "the broadcaster")[0]), 3.0)
        self.send({"slew": 0.5})
        self.world.spin_until(lambda: self.is_at({"slew": 0.5}), "the second goal")

    def test_the_broadcasters_give_the_sensors_values_and_a_gpio_its_command(self):
        self.send({"slew": 1.0})
        imus = self.world.listen(Imu, "r1/imu_broadcaster/imu")
        loads = self.world.listen(WrenchStamped, "r1/load_broadcaster/wrench")
        self.world.spin_until(lambda: imus and abs(imus[-1].orientation.z - math.sin(0.5)) < 1e-3, "the heading")
        self.assertAlmostEqual(imus[-1].linear_acceleration.z, 9.81, delta=0.1)
        self.world.spin_until(lambda: loads and abs(loads[-1].wrench.force.z + 4 * 9.81) < 0.1, "the weight")

        lamp = self.world.listen(DynamicInterfaceGroupValues, "r1/lamp_controller/gpio_states")
        level = InterfaceValue(interface_names=["level"], values=[0.7])
        command = DynamicInterfaceGroupValues(interface_groups=["lamp"], interface_values=[level])
        self.world.publish_until(
            "r1/lamp_controller/commands", command, lambda: lamp and lamp[-1].interface_values == [level]
        )


@launch_testing.post_shutdown_test()
class TestShutdown(unittest.TestCase):
    def test_the_simulator_exits_cleanly(self, proc_info):
        self.assertEqual([info.returncode for info in proc_info if info.process_name.startswith("grouser")], [0])
