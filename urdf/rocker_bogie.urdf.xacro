<?xml version="1.0"?>
<!-- A 45 kg six-wheel rocker-bogie rover that steers by skidding or, with corner_steering:=true and 2 kg more, by its
     four corner wheels. base_link lies on the rockers' axis. -->
<robot name="rocker_bogie" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="parts.xacro"/>
  <xacro:arg name="mast" default="0.165"/>  <!-- the height of the lidar over the deck -->
  <xacro:arg name="corner_steering" default="false"/>
  <xacro:property name="steered" value="$(arg corner_steering)"/>

  <xacro:property name="wheel_radius" value="0.15"/>
  <xacro:property name="wheel_width" value="0.12"/>
  <!-- The track is wider than the wheelbase is long, so that the rover can turn on the spot in sand. -->
  <xacro:property name="wheel_spacing" value="0.36"/>
  <xacro:property name="track" value="0.86"/>
  <xacro:property name="arm_y" value="0.32"/>
  <!-- How far the axles lie below each pivot. -->
  <xacro:property name="rocker_height" value="0.24"/>
  <xacro:property name="bogie_height" value="0.10"/>
  <!-- The arm of a steered wheel ends this far above its axle. -->
  <xacro:property name="lift" value="${0.20 if steered else 0}"/>
  <xacro:property name="tube" value="0.036"/>

  <!-- Massless, because robot_state_publisher warns of a root link with an inertia. -->
  <link name="base_link"/>

  <link name="chassis_link">
    <xacro:box_inertial mass="25.0" x="0.70" y="0.50" z="0.20"/>
    <collision>
      <geometry><box size="0.70 0.50 0.20"/></geometry>
    </collision>
    <xacro:box_visual size="0.70 0.50 0.15" material="white" xyz="0 0 0.02"/>
    <xacro:box_visual size="0.64 0.46 0.05" material="graphite" xyz="0 0 -0.075"/>
    <xacro:box_visual size="0.704 0.504 0.024" material="orange" xyz="0 0 0.055"/>
    <xacro:box_visual size="0.48 0.46 0.008" material="aluminium" xyz="-0.09 0 0.099"/>
    <xacro:macro name="solar_cells" params="x">
      <xacro:box_visual size="0.145 0.215 0.004" material="solar_blue" xyz="${x} 0.1125 0.104"/>
      <xacro:box_visual size="0.145 0.215 0.004" material="solar_blue" xyz="${x} -0.1125 0.104"/>
    </xacro:macro>
    <xacro:solar_cells x="0.065"/>
    <xacro:solar_cells x="-0.09"/>
    <xacro:solar_cells x="-0.245"/>
    <xacro:box_visual size="0.02 0.26 0.06" material="graphite" xyz="0.355 0 -0.005"/>
    <xacro:cylinder_visual radius="0.02" length="0.02" material="black" xyz="0.365 0.08 -0.005" rpy="0 ${pi / 2} 0"/>
    <xacro:cylinder_visual radius="0.02" length="0.02" material="black" xyz="0.365 -0.08 -0.005" rpy="0 ${pi / 2} 0"/>
    <xacro:hub_visual radius="0.028" length="${2 * arm_y}" material="aluminium"/>
  </link>
  <xacro:fixed_joint name="chassis" parent="base_link"/>
  <xacro:imu_mount parent="base_link" xyz="0 0 0"/>
  <xacro:lidar_mount parent="base_link" x="0.25" z="0.095" height="$(arg mast)"/>

  <!-- A square tube from the link's origin to (x, 0, z). -->
  <xacro:macro name="strut" params="x z">
    <xacro:property name="size" value="${sqrt(x**2 + z**2)} ${tube} ${tube}"/>
    <xacro:box_visual size="${size}" material="graphite" xyz="${x / 2} 0 ${z / 2}" rpy="0 ${atan2(-z, x)} 0"/>
    <collision>
      <origin xyz="${x / 2} 0 ${z / 2}" rpy="0 ${atan2(-z, x)} 0"/>
      <geometry><box size="${size}"/></geometry>
    </collision>
  </xacro:macro>

  <!-- Two struts that meet at a pivot and share the mass by length. A rod of mass m from the origin to p has its
       centre at p / 2 and second moments m p p' / 3, and the tube's section adds m tube^2 / 6 about each axis. -->
  <xacro:macro name="arm" params="mass x1 z1 x2 z2">
    <xacro:property name="m1" value="${mass / (1 + sqrt((x2**2 + z2**2) / (x1**2 + z1**2)))}"/>
    <xacro:property name="m2" value="${mass - m1}"/>
    <xacro:property name="cx" value="${(m1 * x1 + m2 * x2) / (2 * mass)}"/>
    <xacro:property name="cz" value="${(m1 * z1 + m2 * z2) / (2 * mass)}"/>
    <xacro:property name="xx" value="${(m1 * x1**2 + m2 * x2**2) / 3 - mass * cx**2}"/>
    <xacro:property name="zz" value="${(m1 * z1**2 + m2 * z2**2) / 3 - mass * cz**2}"/>
    <xacro:property name="xz" value="${(m1 * x1 * z1 + m2 * x2 * z2) / 3 - mass * cx * cz}"/>
    <xacro:property name="section" value="${mass * tube**2 / 6}"/>
    <inertial>
      <origin xyz="${cx} 0 ${cz}"/>
      <mass value="${mass}"/>
      <inertia ixx="${zz + section}" iyy="${xx + zz + section}" izz="${xx + section}" ixy="0" ixz="${-xz}" iyz="0"/>
    </inertial>
    <xacro:strut x="${x1}" z="${z1}"/>
    <xacro:strut x="${x2}" z="${z2}"/>
    <xacro:hub_visual radius="0.04" length="${tube + 0.02}" material="orange"/>
  </xacro:macro>

  <xacro:macro name="motor" params="x z sign">
    <xacro:hub_visual radius="0.036" length="0.08" material="aluminium" xyz="${x} ${sign * 0.012} ${z}"/>
  </xacro:macro>

  <xacro:macro name="rover_wheel" params="name parent x z sign">
    <xacro:wheel name="${name}" parent="${parent}" xyz="${x} ${sign * (track / 2 - arm_y)} ${z}" mass="2.2"
                 radius="${wheel_radius}" width="${wheel_width}" effort="25" velocity="8" cleat_material="aluminium"/>
  </xacro:macro>

  <xacro:macro name="corner_mount" params="x z sign">
    <xacro:if value="${steered}">
      <xacro:box_visual size="${tube} ${track / 2 - arm_y + tube} ${tube}" material="graphite"
                        xyz="${x} ${sign * (track / 2 - arm_y) / 2} ${z + lift}"/>
      <xacro:cylinder_visual radius="0.036" length="0.07" material="orange"
                             xyz="${x} ${sign * (track / 2 - arm_y)} ${z + lift + 0.01}"/>
    </xacro:if>
    <xacro:unless value="${steered}">
      <xacro:motor x="${x}" z="${z}" sign="${sign}"/>
    </xacro:unless>
  </xacro:macro>

  <!-- The steering axis passes through the wheel's centre. The fork's mass is that of its leg. -->
  <xacro:macro name="corner_wheel" params="name parent x z sign">
    <xacro:if value="${steered}">
      <link name="${name}_steering_link">
        <xacro:box_inertial mass="0.5" x="0.05" y="0.016" z="0.175" xyz="0 ${-sign * 0.08} 0.0875"/>
        <xacro:box_visual size="0.05 0.016 0.175" material="aluminium" xyz="0 ${-sign * 0.08} 0.0875"/>
        <xacro:box_visual size="0.05 0.118 0.014" material="aluminium" xyz="0 ${-sign * 0.029} 0.168"/>
        <xacro:hub_visual radius="0.036" length="0.05" material="aluminium" xyz="0 ${-sign * 0.08} 0"/>
      </link>
      <xacro:hinge name="${name}_steering" parent="${parent}" xyz="${x} ${sign * (track / 2 - arm_y)} ${z}"
                   axis="0 0 1" lower="-1.2" upper="1.2" effort="30" velocity="3"/>
      <xacro:wheel name="${name}" parent="${name}_steering_link" xyz="0 0 0" mass="2.2" radius="${wheel_radius}"
                   width="${wheel_width}" effort="25" velocity="8" cleat_material="aluminium"/>
    </xacro:if>
    <xacro:unless value="${steered}">
      <xacro:rover_wheel name="${name}" parent="${parent}" x="${x}" z="${z}" sign="${sign}"/>
    </xacro:unless>
  </xacro:macro>

  <!-- The bogie's pivot is half as far from the rocker's as the front wheel is, so all six wheels share the load. -->
  <xacro:macro name="suspension" params="side sign">
    <link name="${side}_rocker_link">
      <xacro:arm mass="2.0" x1="${wheel_spacing}" z1="${lift - rocker_height}"
                 x2="${-wheel_spacing / 2}" z2="${bogie_height - rocker_height}"/>
      <xacro:corner_mount x="${wheel_spacing}" z="${-rocker_height}" sign="${sign}"/>
    </link>
    <joint name="${side}_rocker_joint" type="revolute">
      <parent link="base_link"/>
      <child link="${side}_rocker_link"/>
      <origin xyz="0 ${sign * arm_y} 0"/>
      <axis xyz="0 1 0"/>
      <limit lower="-0.45" upper="0.45" effort="100" velocity="10"/>
      <dynamics damping="2.0"/>
      <!-- The differential, which keeps the body's pitch midway between the rockers'. -->
      <xacro:if value="${side == 'right'}">
        <mimic joint="left_rocker_joint" multiplier="-1"/>
      </xacro:if>
    </joint>

    <link name="${side}_bogie_link">
      <xacro:arm mass="1.2" x1="${wheel_spacing / 2}" z1="${-bogie_height}"
                 x2="${-wheel_spacing / 2}" z2="${lift - bogie_height}"/>
      <xacro:motor x="${wheel_spacing / 2}" z="${-bogie_height}" sign="${sign}"/>
      <xacro:corner_mount x="${-wheel_spacing / 2}" z="${-bogie_height}" sign="${sign}"/>
    </link>
    <joint name="${side}_bogie_joint" type="revolute">
      <parent link="${side}_rocker_link"/>
      <child link="${side}_bogie_link"/>
      <origin xyz="${-wheel_spacing / 2} 0 ${bogie_height - rocker_height}"/>
      <axis xyz="0 1 0"/>
      <limit lower="-0.6" upper="0.6" effort="100" velocity="10"/>
      <dynamics damping="1.0"/>
    </joint>

    <xacro:corner_wheel name="front_${side}" parent="${side}_rocker_link" sign="${sign}"
                        x="${wheel_spacing}" z="${-rocker_height}"/>
    <xacro:rover_wheel name="middle_${side}" parent="${side}_bogie_link" sign="${sign}"
                       x="${wheel_spacing / 2}" z="${-bogie_height}"/>
    <xacro:corner_wheel name="rear_${side}" parent="${side}_bogie_link" sign="${sign}"
                        x="${-wheel_spacing / 2}" z="${-bogie_height}"/>
  </xacro:macro>

  <xacro:suspension side="left" sign="1"/>
  <xacro:suspension side="right" sign="-1"/>
</robot>
