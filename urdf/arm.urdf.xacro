<?xml version="1.0"?>
<!-- A 7 kg arm of five joints with a parallel gripper. It points straight up at zero, with the gripper shut. -->
<robot name="arm" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="parts.xacro"/>

  <!-- From the shoulder to the elbow, and from there to the wrist. -->
  <xacro:property name="bone" value="0.30"/>

  <link name="world"/>

  <link name="base_link">
    <xacro:cylinder_inertial mass="2.5" radius="0.09" length="0.06" z="0.03"/>
    <xacro:cylinder_collision radius="0.09" length="0.06" xyz="0 0 0.03"/>
    <xacro:cylinder_visual radius="0.09" length="0.06" material="graphite" xyz="0 0 0.03"/>
  </link>
  <xacro:fixed_joint name="base" parent="world"/>

  <link name="waist_link">
    <xacro:cylinder_inertial mass="1.5" radius="0.06" length="0.09" z="0.045"/>
    <xacro:cylinder_collision radius="0.06" length="0.09" xyz="0 0 0.045"/>
    <xacro:cylinder_visual radius="0.06" length="0.09" material="white" xyz="0 0 0.045"/>
  </link>
  <xacro:hinge name="waist" parent="base_link" xyz="0 0 0.06" axis="0 0 1" lower="-3.1" upper="3.1"
               effort="30" velocity="2"/>

  <!-- A beam along z, with the housing of its joint. -->
  <xacro:macro name="segment" params="name parent z mass side length travel effort">
    <link name="${name}_link">
      <xacro:solid_box mass="${mass}" x="${side}" y="${side}" z="${length}" material="white" xyz="0 0 ${length / 2}"/>
      <xacro:hub_visual radius="${0.85 * side}" length="${2 * side}" material="orange"/>
      <xacro:hub_visual radius="${0.55 * side}" length="${2 * side + 0.01}" material="graphite"/>
    </link>
    <xacro:hinge name="${name}" parent="${parent}" xyz="0 0 ${z}" axis="0 1 0" lower="${-travel}" upper="${travel}"
                 effort="${effort}" velocity="2"/>
  </xacro:macro>

  <xacro:segment name="shoulder" parent="waist_link" z="0.09" mass="1.4" side="0.06" length="${bone}" travel="1.8"
                 effort="40"/>
  <xacro:segment name="elbow" parent="shoulder_link" z="${bone}" mass="0.9" side="0.048" length="${bone}" travel="2.5"
                 effort="20"/>
  <xacro:segment name="wrist" parent="elbow_link" z="${bone}" mass="0.3" side="0.038" length="0.06" travel="2.0"
                 effort="8"/>

  <link name="hand_link">
    <xacro:solid_box mass="0.3" x="0.045" y="0.12" z="0.03" material="graphite" xyz="0 0 0.015"/>
  </link>
  <xacro:hinge name="hand" parent="wrist_link" xyz="0 0 0.06" axis="0 0 1" lower="-3.1" upper="3.1"
               effort="4" velocity="3"/>

  <!-- A finger's position is the distance from the hand's centre line to its pad. -->
  <xacro:macro name="finger" params="side sign">
    <link name="${side}_finger_link">
      <xacro:solid_box mass="0.05" x="0.026" y="0.012" z="0.08" material="aluminium" xyz="0 ${sign * 0.006} 0.04"/>
      <xacro:box_visual size="0.028 0.005 0.04" material="black" xyz="0 ${sign * 0.0024} 0.0605"/>
    </link>
    <joint name="${side}_finger_joint" type="prismatic">
      <parent link="hand_link"/>
      <child link="${side}_finger_link"/>
      <origin xyz="0 0 0.03"/>
      <axis xyz="0 ${sign} 0"/>
      <limit lower="0" upper="0.045" effort="40" velocity="0.1"/>
      <xacro:if value="${side == 'right'}">
        <mimic joint="left_finger_joint"/>
      </xacro:if>
    </joint>
  </xacro:macro>

  <xacro:finger side="left" sign="1"/>
  <xacro:finger side="right" sign="-1"/>

  <!-- Midway between the pads. -->
  <link name="grasp_link"/>
  <xacro:fixed_joint name="grasp" parent="hand_link" xyz="0 0 0.09"/>
</robot>
