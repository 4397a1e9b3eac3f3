<?xml version="1.0"?>
<!-- A 20 kg four-wheel skid-steered rover. base_link lies midway between the wheels, at the axles' height. -->
<robot name="skid_rover" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="parts.xacro"/>

  <xacro:property name="wheel_radius" value="0.11"/>
  <xacro:property name="wheel_width" value="0.07"/>
  <xacro:property name="wheelbase" value="0.30"/>
  <xacro:property name="track" value="0.44"/>

  <!-- Massless, because robot_state_publisher warns of a root link with an inertia. -->
  <link name="base_link"/>

  <link name="chassis_link">
    <xacro:box_inertial mass="14.8" x="0.54" y="0.34" z="0.16" xyz="0 0 0.04"/>
    <collision>
      <origin xyz="0 0 0.04"/>
      <geometry><box size="0.54 0.34 0.16"/></geometry>
    </collision>
    <xacro:box_visual size="0.50 0.32 0.08" material="graphite"/>
    <xacro:box_visual size="0.50 0.34 0.08" material="orange" xyz="0 0 0.075"/>
    <xacro:box_visual size="0.42 0.28 0.01" material="white" xyz="0 0 0.115"/>
    <xacro:box_visual size="0.14 0.18 0.03" material="graphite" xyz="-0.11 0 0.13"/>
    <xacro:box_visual size="0.54 0.33 0.035" material="black" xyz="0 0 0.01"/>
    <xacro:cylinder_visual radius="0.02" length="0.01" material="white" xyz="0.252 0.11 0.075" rpy="0 ${pi / 2} 0"/>
    <xacro:cylinder_visual radius="0.02" length="0.01" material="white" xyz="0.252 -0.11 0.075" rpy="0 ${pi / 2} 0"/>
    <xacro:hub_visual radius="0.018" length="${track}" material="aluminium" xyz="${wheelbase / 2} 0 0"/>
    <xacro:hub_visual radius="0.018" length="${track}" material="aluminium" xyz="${-wheelbase / 2} 0 0"/>
  </link>
  <xacro:fixed_joint name="chassis" parent="base_link"/>
  <xacro:imu_mount parent="base_link" xyz="0 0 0.04"/>
  <xacro:lidar_mount parent="base_link" x="0.12" z="0.12" height="0.08"/>

  <xacro:macro name="rover_wheel" params="name front left">
    <xacro:wheel name="${name}" parent="base_link" xyz="${front * wheelbase / 2} ${left * track / 2} 0" mass="1.2"
                 radius="${wheel_radius}" width="${wheel_width}" effort="10" velocity="18" cleat_material="graphite"/>
  </xacro:macro>

  <xacro:rover_wheel name="front_left" front="1" left="1"/>
  <xacro:rover_wheel name="front_right" front="1" left="-1"/>
  <xacro:rover_wheel name="rear_left" front="-1" left="1"/>
  <xacro:rover_wheel name="rear_right" front="-1" left="-1"/>
</robot>
