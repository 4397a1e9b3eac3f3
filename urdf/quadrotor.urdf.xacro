<?xml version="1.0"?>
<!-- A 1 kg quadrotor. base_link lies at the centre of its body. The world file gives the rotors their thrust. -->
<robot name="quadrotor" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="parts.xacro"/>

  <!-- Along x and along y, from the centre to each rotor. -->
  <xacro:property name="reach" value="0.14"/>
  <xacro:property name="blade" value="0.11"/>

  <link name="base_link"/>

  <link name="body_link">
    <xacro:solid_box mass="0.68" x="0.14" y="0.09" z="0.045" material="white"/>
    <xacro:box_visual size="0.09 0.05 0.018" material="orange" xyz="-0.005 0 0.03"/>
    <xacro:box_visual size="${2 * sqrt(2) * reach} 0.016 0.01" material="graphite" rpy="0 0 ${pi / 4}"/>
    <xacro:box_visual size="${2 * sqrt(2) * reach} 0.016 0.01" material="graphite" rpy="0 0 ${-pi / 4}"/>
    <xacro:cylinder_visual radius="0.013" length="0.016" material="black" xyz="0.076 0 0" rpy="0 ${pi / 2} 0"/>
  </link>
  <xacro:fixed_joint name="body" parent="base_link"/>
  <xacro:imu_mount parent="base_link" xyz="0 0 0"/>

  <xacro:macro name="blade" params="angle material">
    <xacro:box_visual size="${blade} 0.018 0.002" material="${material}" rpy="0 0 ${angle}"
                      xyz="${blade / 2 * cos(angle)} ${blade / 2 * sin(angle)} 0"/>
  </xacro:macro>

  <xacro:macro name="corner" params="name front left">
    <!-- A motor on a leg. The mass is the motor's. -->
    <link name="${name}_motor_link">
      <xacro:cylinder_inertial mass="0.07" radius="0.016" length="0.03" z="0.01"/>
      <xacro:cylinder_visual radius="0.016" length="0.03" material="aluminium" xyz="0 0 0.01"/>
      <xacro:cylinder_collision radius="0.005" length="0.07" xyz="0 0 -0.035"/>
      <xacro:cylinder_visual radius="0.005" length="0.07" material="black" xyz="0 0 -0.035"/>
    </link>
    <xacro:fixed_joint name="${name}_motor" parent="base_link" xyz="${front * reach} ${left * reach} 0"/>

    <!-- Three rods of 10 g in all. -->
    <link name="${name}_rotor_link">
      <inertial>
        <mass value="0.01"/>
        <inertia ixx="${0.01 * blade**2 / 6}" iyy="${0.01 * blade**2 / 6}" izz="${0.01 * blade**2 / 3}"
                 ixy="0" ixz="0" iyz="0"/>
      </inertial>
      <xacro:property name="paint" value="${'orange' if front > 0 else 'black'}"/>
      <xacro:blade angle="0" material="${paint}"/>
      <xacro:blade angle="${2 * pi / 3}" material="${paint}"/>
      <xacro:blade angle="${-2 * pi / 3}" material="${paint}"/>
      <xacro:cylinder_visual radius="0.008" length="0.012" material="graphite"/>
    </link>
    <xacro:axle name="${name}_rotor" parent="${name}_motor_link" xyz="0 0 0.03" axis="0 0 1" effort="0.3"
                velocity="800" damping="0"/>
  </xacro:macro>

  <xacro:corner name="front_left" front="1" left="1"/>
  <xacro:corner name="front_right" front="1" left="-1"/>
  <xacro:corner name="rear_left" front="-1" left="1"/>
  <xacro:corner name="rear_right" front="-1" left="-1"/>
</robot>
