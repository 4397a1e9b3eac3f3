<?xml version="1.0"?>
<!-- A 10 kg round robot with no moving joints, for a kinematic drive. base_link lies at the centre of its underside. -->
<robot name="puck" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="parts.xacro"/>

  <link name="base_link"/>

  <link name="chassis_link">
    <xacro:cylinder_inertial mass="9.6" radius="0.22" length="0.16" z="0.08"/>
    <xacro:cylinder_collision radius="0.22" length="0.16" xyz="0 0 0.08"/>
    <xacro:cylinder_visual radius="0.22" length="0.06" material="black" xyz="0 0 0.03"/>
    <xacro:cylinder_visual radius="0.215" length="0.02" material="orange" xyz="0 0 0.07"/>
    <xacro:cylinder_visual radius="0.21" length="0.08" material="white" xyz="0 0 0.12"/>
    <xacro:cylinder_visual radius="0.09" length="0.006" material="graphite" xyz="0 0 0.16"/>
    <!-- An arrow that points ahead. -->
    <xacro:box_visual size="0.10 0.022 0.004" material="orange" xyz="0.145 0.028 0.16" rpy="0 0 ${-pi / 4}"/>
    <xacro:box_visual size="0.10 0.022 0.004" material="orange" xyz="0.145 -0.028 0.16" rpy="0 0 ${pi / 4}"/>
  </link>
  <xacro:fixed_joint name="chassis" parent="base_link"/>
  <xacro:imu_mount parent="base_link" xyz="0 0 0.08"/>
  <xacro:lidar_mount parent="base_link" x="0" z="0.16" height="0.06"/>
</robot>
