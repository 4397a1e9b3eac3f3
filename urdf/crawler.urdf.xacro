<?xml version="1.0"?>
<!-- A 30 kg tracked robot. base_link lies midway between the tracks, at the sprockets' height. -->
<robot name="crawler" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="parts.xacro"/>

  <xacro:property name="radius" value="0.10"/>
  <xacro:property name="width" value="0.11"/>
  <!-- Between the centres of a track's ends. -->
  <xacro:property name="length" value="0.52"/>
  <xacro:property name="gauge" value="0.50"/>

  <link name="base_link"/>

  <link name="chassis_link">
    <xacro:box_inertial mass="19.6" x="0.52" y="0.37" z="0.15" xyz="0 0 0.045"/>
    <xacro:box_collision size="0.52 0.37 0.15" xyz="0 0 0.045"/>
    <xacro:box_visual size="0.52 0.37 0.08" material="graphite" xyz="0 0 0.01"/>
    <xacro:box_visual size="0.50 0.37 0.07" material="orange" xyz="0 0 0.085"/>
    <xacro:box_visual size="0.42 0.30 0.01" material="white" xyz="0 0 0.122"/>
    <xacro:box_visual size="0.14 0.20 0.035" material="graphite" xyz="-0.11 0 0.14"/>
    <xacro:cylinder_visual radius="0.02" length="0.01" material="white" xyz="0.252 0.12 0.085" rpy="0 ${pi / 2} 0"/>
    <xacro:cylinder_visual radius="0.02" length="0.01" material="white" xyz="0.252 -0.12 0.085" rpy="0 ${pi / 2} 0"/>
    <xacro:hub_visual radius="0.02" length="${gauge}" material="aluminium" xyz="${length / 2 - 0.03} 0 0"/>
    <xacro:hub_visual radius="0.02" length="${gauge}" material="aluminium" xyz="${-length / 2 + 0.03} 0 0"/>
  </link>
  <xacro:fixed_joint name="chassis" parent="base_link"/>
  <xacro:imu_mount parent="base_link" xyz="0 0 0.045"/>
  <xacro:lidar_mount parent="base_link" x="0.12" z="0.12" height="0.09"/>

  <xacro:macro name="track_end" params="x">
    <xacro:cylinder_collision radius="${radius}" length="${width}" xyz="${x} 0 0" rpy="${pi / 2} 0 0"/>
    <xacro:hub_visual radius="${radius}" length="${width}" material="black" xyz="${x} 0 0"/>
  </xacro:macro>

  <xacro:macro name="road_wheel" params="x z size">
    <xacro:hub_visual radius="${size}" length="${width + 0.01}" material="aluminium" xyz="${x} 0 ${z}"/>
    <xacro:hub_visual radius="${0.3 * size}" length="${width + 0.02}" material="orange" xyz="${x} 0 ${z}"/>
  </xacro:macro>

  <xacro:macro name="track" params="side sign">
    <!-- A solid of 4 kg: a box, and two half discs whose centroids lie 4 r / (3 pi) beyond its ends. -->
    <xacro:property name="ends" value="${4.0 * pi * radius / (pi * radius + 2 * length)}"/>
    <xacro:property name="xx" value="${(4.0 - ends) * length**2 / 12
                                       + ends * (radius**2 / 4 + length**2 / 4 + 4 * radius * length / (3 * pi))}"/>
    <xacro:property name="yy" value="${4.0 * width**2 / 12}"/>
    <xacro:property name="zz" value="${(4.0 - ends) * radius**2 / 3 + ends * radius**2 / 4}"/>
    <link name="${side}_track_link">
      <inertial>
        <mass value="4.0"/>
        <inertia ixx="${yy + zz}" iyy="${xx + zz}" izz="${xx + yy}" ixy="0" ixz="0" iyz="0"/>
      </inertial>
      <xacro:box_collision size="${length} ${width} ${2 * radius}"/>
      <xacro:box_visual size="${length} ${width} ${2 * radius}" material="black"/>
      <xacro:box_visual size="${length} ${width + 0.004} ${1.6 * radius}" material="graphite"/>
      <xacro:track_end x="${length / 2}"/>
      <xacro:track_end x="${-length / 2}"/>
      <xacro:road_wheel x="${length / 2}" z="0" size="${0.82 * radius}"/>
      <xacro:road_wheel x="0.11" z="-0.036" size="0.046"/>
      <xacro:road_wheel x="0" z="-0.036" size="0.046"/>
      <xacro:road_wheel x="-0.11" z="-0.036" size="0.046"/>
    </link>
    <xacro:fixed_joint name="${side}_track" parent="base_link" xyz="0 ${sign * gauge / 2} 0"/>

    <!-- The sprocket does not collide: it moves the belt, which does. -->
    <link name="${side}_sprocket_link">
      <xacro:hub_inertial mass="1.0" radius="${0.82 * radius}" length="${width}"/>
      <xacro:hub_visual radius="${0.82 * radius}" length="${width + 0.01}" material="aluminium"/>
      <xacro:box_visual size="${1.6 * radius} ${width + 0.02} 0.02" material="orange"/>
      <xacro:box_visual size="0.02 ${width + 0.02} ${1.6 * radius}" material="orange"/>
    </link>
    <xacro:axle name="${side}_sprocket" parent="base_link" xyz="${-length / 2} ${sign * gauge / 2} 0"
                effort="30" velocity="12"/>
  </xacro:macro>

  <xacro:track side="left" sign="1"/>
  <xacro:track side="right" sign="-1"/>
</robot>
