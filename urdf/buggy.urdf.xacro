<?xml version="1.0"?>
<!-- A 15 kg car with Ackermann steering. base_link lies at the middle of the rear axle. -->
<robot name="buggy" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="parts.xacro"/>

  <xacro:property name="wheelbase" value="0.55"/>
  <xacro:property name="track" value="0.46"/>
  <!-- From each steering axis out to its wheel's centre. -->
  <xacro:property name="stub" value="0.04"/>

  <link name="base_link"/>

  <link name="chassis_link">
    <xacro:solid_box mass="10.2" x="0.74" y="0.22" z="0.09" material="orange" xyz="${wheelbase / 2} 0 0.015"/>
    <xacro:box_visual size="0.22 0.34 0.06" material="graphite" xyz="0.24 0 0"/>
    <xacro:box_visual size="0.26 0.19 0.07" material="white" xyz="0.20 0 0.095"/>
    <xacro:box_visual size="0.099 0.18 0.099" material="solar_blue" xyz="0.33 0 0.06" rpy="0 ${pi / 4} 0"/>
    <xacro:box_visual size="0.03 0.32 0.035" material="black" xyz="0.68 0 -0.005"/>
    <xacro:box_visual size="0.04 0.16 0.025" material="graphite" xyz="0.655 0 -0.005"/>
    <xacro:box_visual size="0.09 0.34 0.008" material="white" xyz="-0.07 0 0.15" rpy="0 0.2 0"/>
    <xacro:box_visual size="0.03 0.008 0.09" material="graphite" xyz="-0.06 0.08 0.103"/>
    <xacro:box_visual size="0.03 0.008 0.09" material="graphite" xyz="-0.06 -0.08 0.103"/>
    <xacro:hub_visual radius="0.016" length="${track}" material="aluminium"/>
    <xacro:hub_visual radius="0.012" length="${track - 2 * stub}" material="aluminium" xyz="${wheelbase} 0 0"/>
  </link>
  <xacro:fixed_joint name="chassis" parent="base_link"/>
  <xacro:imu_mount parent="base_link" xyz="${wheelbase / 2} 0 0.015"/>
  <xacro:lidar_mount parent="base_link" x="0.18" z="0.13" height="0.06"/>

  <xacro:macro name="buggy_wheel" params="name parent y">
    <xacro:wheel name="${name}" parent="${parent}" xyz="0 ${y} 0" mass="1.0" radius="0.10" width="0.06"
                 effort="5" velocity="40" cleat_material="graphite" crowned="true"/>
  </xacro:macro>

  <xacro:macro name="side" params="side sign">
    <link name="front_${side}_steering_link">
      <xacro:cylinder_inertial mass="0.2" radius="0.014" length="0.07"/>
      <xacro:cylinder_visual radius="0.014" length="0.07" material="aluminium"/>
    </link>
    <xacro:hinge name="front_${side}_steering" parent="base_link" xyz="${wheelbase} ${sign * (track / 2 - stub)} 0"
                 axis="0 0 1" lower="-0.6" upper="0.6" effort="10" velocity="4"/>
    <xacro:buggy_wheel name="front_${side}" parent="front_${side}_steering_link" y="${sign * stub}"/>
    <xacro:buggy_wheel name="rear_${side}" parent="base_link" y="${sign * track / 2}"/>
  </xacro:macro>

  <xacro:side side="left" sign="1"/>
  <xacro:side side="right" sign="-1"/>
</robot>
