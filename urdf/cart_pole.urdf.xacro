<?xml version="1.0"?>
<!-- A 1 kg cart on a rail along x, with a pole of 0.3 kg and 0.8 m on a free pivot. The pole is upright at zero, and a
     positive angle leans it towards +x. -->
<robot name="cart_pole" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="parts.xacro"/>

  <link name="world"/>

  <link name="rail_link">
    <xacro:solid_box mass="8" x="2.64" y="0.03" z="0.03" material="aluminium"/>
    <xacro:box_visual size="0.04 0.06 1.04" material="graphite" xyz="-1.32 0 -0.48"/>
    <xacro:box_visual size="0.04 0.06 1.04" material="graphite" xyz="1.32 0 -0.48"/>
  </link>
  <xacro:fixed_joint name="rail" parent="world"/>

  <link name="cart_link">
    <xacro:solid_box mass="1" x="0.20" y="0.10" z="0.08" material="solar_blue"/>
  </link>
  <joint name="cart_joint" type="prismatic">
    <parent link="rail_link"/>
    <child link="cart_link"/>
    <axis xyz="1 0 0"/>
    <limit lower="-1.2" upper="1.2" effort="40" velocity="5"/>
    <dynamics damping="0.1"/>
  </joint>

  <link name="pole_link">
    <xacro:solid_box mass="0.3" x="0.025" y="0.015" z="0.8" material="orange" xyz="0 0 0.4"/>
    <xacro:hub_visual radius="0.025" length="0.03" material="black"/>
  </link>
  <xacro:axle name="pole" parent="cart_link" xyz="0 -0.065 0" effort="5" velocity="50" damping="0.001"/>
</robot>
