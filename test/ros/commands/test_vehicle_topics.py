"""The topics of Gazebo's detachable joint, battery and rotors."""

import numpy as np
import pytest
from direct_bus import HEADER, DirectBus

from sim_ros import messages

DRONE = """<robot name="drone">
  <link name="body">
    <inertial><mass value="1"/><inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/></inertial>
  </link>
  <link name="blade">
    <inertial><mass value="1e-2"/><inertia ixx="1e-5" iyy="1e-5" izz="1e-5" ixy="0" ixz="0" iyz="0"/></inertial>
  </link>
  <joint name="spin" type="continuous"><parent link="body"/><child link="blade"/><axis xyz="0 0 1"/></joint>
  <gazebo>
    <plugin name="m" filename="librotors_gazebo_motor_model.so">
      <jointName>spin</jointName><turningDirection>ccw</turningDirection><motorNumber>1</motorNumber>
      <commandSubTopic>command/motor_speed</commandSubTopic><maxRotVelocity>300</maxRotVelocity>
    </plugin>
    <plugin name="d" filename="ignition-gazebo-detachable-joint-system">
      <parent_link>body</parent_link><child_model>parcel</child_model><child_link>link</child_link>
      <detach_topic>/drop</detach_topic><output_topic>/held</output_topic>
    </plugin>
    <plugin name="b" filename="libLinearBatteryPlugin.so">
      <link_name>body</link_name><battery_name>pack</battery_name><capacity>2</capacity>
      <initial_charge>1</initial_charge>
      <open_circuit_voltage_constant_coef>12</open_circuit_voltage_constant_coef>
      <smooth_current_tau>0.01</smooth_current_tau>
      <open_circuit_voltage_linear_coef>-4</open_circuit_voltage_linear_coef>
    </plugin>
    <plugin name="c" filename="libLinearBatteryConsumerPlugin.so">
      <link_name>body</link_name><battery_name>pack</battery_name><power_load>20</power_load>
    </plugin>
  </gazebo>
</robot>"""


@pytest.fixture
def bus(simulate):
    parcel = {"name": "parcel", "sphere": 0.1, "mass": 1, "position": [0, 0, -1]}
    return DirectBus(simulate(robots=[{"urdf": DRONE, "position": [0, 0, 0]}], objects=[parcel]))


def test_a_detachable_joint_reports_each_change_once(bus):
    bus.run()
    assert bus.sim.robots["drone"].attached == {"parcel": True}
    bus.run(0.1)
    bus.send("drop", messages.message_class("std_msgs/msg/Empty")())
    bus.run(0.1)
    assert [message.data for message in bus.heard["held"]] == ["attached", "detached"]


def test_a_rotor_takes_its_own_number_of_an_actuators_message_up_to_its_top_speed(bus):
    actuators, none = messages.message_class("actuator_msgs/msg/Actuators"), np.empty(0)
    bus.send("command/motor_speed", actuators(HEADER, none, np.array([100.0, 400.0]), none))
    bus.run(0.2)
    assert bus.sim.robots["drone"].joint_velocities[0] == pytest.approx(300, rel=1e-3)


def test_a_classic_battery_feeds_its_consumers_and_publishes_its_state(bus):
    bus.run(0.2)
    state = bus.heard["battery/pack/state"][-1]
    assert [state.voltage, state.current, state.percentage] == pytest.approx([10, -2, 0.5], rel=1e-3)
    assert state.power_supply_status == state.POWER_SUPPLY_STATUS_DISCHARGING and state.present
