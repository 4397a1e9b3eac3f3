import math

import numpy as np
import pytest

from sim_core import Simulation

CART = """<robot name="cart"><link name="root"/><link name="base"><inertial><mass value="10"/>
  <inertia ixx="0.2" iyy="0.2" izz="0.2" ixy="0" ixz="0" iyz="0"/></inertial>{skids}</link>
  <joint name="turn" type="fixed"><parent link="root"/><child link="base"/><origin rpy="0 0 {yaw}"/></joint>{wheels}
  <gazebo reference="base"><mu1>0</mu1><mu2>0</mu2></gazebo><gazebo><plugin filename="gz-sim-diff-drive-system">
  <left_joint>left</left_joint><right_joint>right</right_joint></plugin></gazebo></robot>"""
SKID = '<collision><origin xyz="{x} 0 -0.049"/><geometry><sphere radius="0.05"/></geometry></collision>'
WHEEL = """<link name="{name}_wheel"><inertial><mass value="1"/><inertia ixx="0.004" iyy="0.004" izz="0.004" ixy="0"
  ixz="0" iyz="0"/></inertial><collision><geometry><sphere radius="0.1"/></geometry></collision></link>
  <joint name="{name}" type="continuous"><parent link="base"/><child link="{name}_wheel"/><origin xyz="0 {y} 0"/>
  <axis xyz="0 1 0"/></joint>"""


@pytest.mark.parametrize("yaw", [math.pi / 2, math.pi, -math.pi / 2, 2.2])
def test_a_drive_plug_in_drives_a_model_that_faces_any_way_from_its_root_link(yaw, tmp_path):
    wheels = WHEEL.format(name="left", y=0.2) + WHEEL.format(name="right", y=-0.2)
    skids = SKID.format(x=0.2) + SKID.format(x=-0.2)
    (tmp_path / "cart.urdf").write_text(CART.format(yaw=yaw, wheels=wheels, skids=skids))
    (tmp_path / "world.yaml").write_text("terrain: {}\nrobots: [{description: cart.urdf}]")
    sim = Simulation.from_file(tmp_path / "world.yaml")
    cart = sim.robots["cart"]
    cart.command_twist(0.3, 0.0)
    sim.step(1000)
    assert cart.pose.linear_velocity[:2] == pytest.approx(0.3 * np.array([math.cos(yaw), math.sin(yaw)]), abs=0.01)
    cart.command_twist(0.0, 0.5)
    sim.step(1000)
    assert cart.pose.angular_velocity[2] == pytest.approx(0.5, rel=0.03)
