<?xml version="1.0"?>
<!-- A 16 kg platform on four mecanum wheels. base_link lies midway between them, at the axles' height. -->
<robot name="mecanum_base" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="parts.xacro"/>

  <xacro:property name="radius" value="0.08"/>
  <xacro:property name="width" value="0.05"/>
  <xacro:property name="wheelbase" value="0.36"/>
  <xacro:property name="track" value="0.40"/>

  <link name="base_link"/>

  <link name="chassis_link">
    <xacro:box_inertial mass="12.4" x="0.52" y="0.32" z="0.14" xyz="0 0 0.03"/>
    <xacro:box_collision size="0.52 0.32 0.14" xyz="0 0 0.03"/>
    <xacro:box_visual size="0.50 0.31 0.08" material="graphite"/>
    <xacro:box_visual size="0.52 0.32 0.05" material="white" xyz="0 0 0.065"/>
    <xacro:box_visual size="0.524 0.324 0.012" material="orange" xyz="0 0 0.046"/>
    <xacro:box_visual size="0.30 0.27 0.01" material="black" xyz="-0.08 0 0.095"/>
    <xacro:hub_visual radius="0.014" length="${track}" material="aluminium" xyz="${wheelbase / 2} 0 0"/>
    <xacro:hub_visual radius="0.014" length="${track}" material="aluminium" xyz="${-wheelbase / 2} 0 0"/>
  </link>
  <xacro:fixed_joint name="chassis" parent="base_link"/>
  <xacro:imu_mount parent="base_link" xyz="0 0 0.03"/>
  <xacro:lidar_mount parent="base_link" x="0.17" z="0.09" height="0.06"/>

  <!-- The axis of the top roller is (1, hand, 0). The rollers are only drawn: the drive gives the wheel their grip. -->
  <xacro:macro name="rollers" params="hand index:=0">
    <xacro:property name="angle" value="${2 * pi * index / 10}"/>
    <xacro:cylinder_visual radius="0.013" length="0.06" material="black" rpy="${-hand * pi / 4} ${angle + pi / 2} 0"
                           xyz="${(radius - 0.015) * sin(angle)} 0 ${(radius - 0.015) * cos(angle)}"/>
    <xacro:if value="${index &lt; 9}">
      <xacro:rollers hand="${hand}" index="${index + 1}"/>
    </xacro:if>
  </xacro:macro>

  <xacro:macro name="mecanum_wheel" params="name front left">
    <link name="${name}_wheel_link">
      <xacro:hub_inertial mass="0.8" radius="${radius}" length="${width}"/>
      <xacro:tyre_collision radius="${radius}" width="${width}" crowned="true"/>
      <xacro:hub_visual radius="${0.68 * radius}" length="${width}" material="aluminium"/>
      <xacro:hub_visual radius="${0.24 * radius}" length="${width + 0.016}" material="orange"/>
      <xacro:rollers hand="${front * left}"/>
    </link>
    <xacro:axle name="${name}_wheel" parent="base_link" xyz="${front * wheelbase / 2} ${left * track / 2} 0"
                effort="5" velocity="20"/>
  </xacro:macro>

  <xacro:mecanum_wheel name="front_left" front="1" left="1"/>
  <xacro:mecanum_wheel name="front_right" front="1" left="-1"/>
  <xacro:mecanum_wheel name="rear_left" front="-1" left="1"/>
  <xacro:mecanum_wheel name="rear_right" front="-1" left="-1"/>
</robot>
