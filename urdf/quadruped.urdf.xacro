<?xml version="1.0"?>
<!-- A 12 kg robot with four legs of three joints, which point straight down at zero. base_link is the body's centre. -->
<robot name="quadruped" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="parts.xacro"/>

  <!-- Of a thigh, and of a shin to the centre of its foot. -->
  <xacro:property name="bone" value="0.20"/>

  <link name="base_link"/>

  <link name="body_link">
    <xacro:solid_box mass="6.4" x="0.48" y="0.16" z="0.11" material="white"/>
    <xacro:box_visual size="0.24 0.20 0.09" material="orange"/>
    <xacro:box_visual size="0.30 0.11 0.012" material="graphite" xyz="0 0 0.058"/>
    <xacro:box_visual size="0.012 0.12 0.05" material="black" xyz="0.243 0 0.01"/>
  </link>
  <xacro:fixed_joint name="body" parent="base_link"/>
  <xacro:imu_mount parent="base_link" xyz="0 0 0"/>

  <xacro:macro name="leg" params="name front left">
    <link name="${name}_hip_link">
      <xacro:hub_inertial mass="0.55" radius="0.042" length="0.05"/>
      <xacro:hub_visual radius="0.042" length="0.05" material="graphite"/>
    </link>
    <xacro:hinge name="${name}_hip" parent="base_link" xyz="${front * 0.19} ${left * 0.10} 0" axis="1 0 0"
                 lower="-0.8" upper="0.8" effort="20" velocity="20"/>

    <link name="${name}_thigh_link">
      <xacro:solid_box mass="0.6" x="0.042" y="0.028" z="${bone}" material="white" xyz="0 0 ${-bone / 2}"/>
      <xacro:hub_visual radius="0.038" length="0.034" material="orange"/>
      <xacro:hub_visual radius="0.024" length="0.034" material="graphite" xyz="0 0 ${-bone}"/>
    </link>
    <xacro:hinge name="${name}_thigh" parent="${name}_hip_link" xyz="0 ${left * 0.042} 0" axis="0 1 0"
                 lower="-1.5" upper="3.0" effort="20" velocity="20"/>

    <link name="${name}_shin_link">
      <xacro:solid_box mass="0.2" x="0.02" y="0.018" z="${bone}" material="graphite" xyz="0 0 ${-bone / 2}"/>
    </link>
    <xacro:hinge name="${name}_shin" parent="${name}_thigh_link" xyz="0 0 ${-bone}" axis="0 1 0"
                 lower="-2.6" upper="0" effort="30" velocity="20"/>

    <link name="${name}_foot_link">
      <inertial>
        <mass value="0.05"/>
        <inertia ixx="${0.4 * 0.05 * 0.022**2}" iyy="${0.4 * 0.05 * 0.022**2}" izz="${0.4 * 0.05 * 0.022**2}"
                 ixy="0" ixz="0" iyz="0"/>
      </inertial>
      <collision>
        <geometry><sphere radius="0.022"/></geometry>
      </collision>
      <visual>
        <geometry><sphere radius="0.022"/></geometry>
        <material name="black"/>
      </visual>
    </link>
    <xacro:fixed_joint name="${name}_foot" parent="${name}_shin_link" xyz="0 0 ${-bone}"/>
  </xacro:macro>

  <xacro:leg name="front_left" front="1" left="1"/>
  <xacro:leg name="front_right" front="1" left="-1"/>
  <xacro:leg name="rear_left" front="-1" left="1"/>
  <xacro:leg name="rear_right" front="-1" left="-1"/>
</robot>
