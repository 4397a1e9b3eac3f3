"""A launch file as Gazebo's users write them, which test_launch.py runs. SIMULATOR is the package of its include."""

import os
from pathlib import Path

from launch.actions import IncludeLaunchDescription, LogInfo, OpaqueFunction, RegisterEventHandler
from launch.event_handlers import OnProcessExit
from launch.substitutions import PathJoinSubstitution
from launch_ros.actions import Node
from launch_ros.ros_adapters import get_ros_node
from launch_ros.substitutions import FindPackageShare

from launch import LaunchDescription

DEPOT = Path(__file__).parents[1] / "gazebo" / "cart.sdf"
SCAN = "/world/depot/model/second/link/base/sensor/height/scan"
ROBOT = """<robot name="probe"><link name="base"><inertial><mass value="1"/>
  <inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial>
  <collision><geometry><box size="0.2 0.2 0.2"/></geometry></collision></link>
  <gazebo reference="base"><sensor name="height" type="gpu_lidar"><pose>0.11 0 0 0 0 0</pose><lidar><scan><horizontal>
    <samples>1</samples></horizontal></scan><range><min>0.1</min><max>20</max></range></lidar></sensor></gazebo></robot>"""


def generate_launch_description():
    bridge = Node(
        package="ros_gz_bridge",
        executable="parameter_bridge",
        namespace="second",
        arguments=[f"{SCAN}@sensor_msgs/msg/LaserScan[gz.msgs.LaserScan"],
        remappings=[(SCAN, "scan")],
    )
    package = os.environ.get("SIMULATOR", "grouser")
    file = PathJoinSubstitution([FindPackageShare(package), "launch", "gz_sim.launch.py"])
    gazebo = IncludeLaunchDescription(file, launch_arguments={"gz_args": f" -rs -v 4 {DEPOT}"}.items())
    arguments = ["-string", ROBOT, "-name", "second", "-x", "2.89", "-y", "-2"]
    create = Node(package="ros_gz_sim", executable="create", arguments=arguments)
    then = RegisterEventHandler(OnProcessExit(target_action=create, on_exit=[LogInfo(msg="the spawn has ended")]))
    own_node = OpaqueFunction(function=lambda context: get_ros_node(context) and [])  # as a lifecycle node has
    return LaunchDescription([own_node, OpaqueFunction(function=lambda _: [bridge, gazebo, create, then])])
