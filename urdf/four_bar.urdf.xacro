<?xml version="1.0"?>
<!-- A crank and rocker in the x-z plane, on pivots 0.4 m apart. Each bar lies along x at zero. URDF is a tree, so the
     world file joins the far ends of the coupler and the rocker. -->
<robot name="four_bar" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="parts.xacro"/>

  <link name="world"/>

  <link name="frame_link">
    <xacro:solid_box mass="5" x="0.60" y="0.20" z="0.02" material="graphite" xyz="0 0.04 -0.29"/>
    <xacro:box_visual size="0.05 0.02 0.31" material="aluminium" xyz="-0.2 0.04 -0.125"/>
    <xacro:box_visual size="0.05 0.02 0.31" material="aluminium" xyz="0.2 0.04 -0.125"/>
  </link>
  <xacro:fixed_joint name="frame" parent="world"/>

  <!-- 2 kg a metre, on a pin with no friction. The bars lie side by side, at `y`, so as to pass each other. -->
  <xacro:macro name="bar" params="name parent x length y material">
    <link name="${name}_link">
      <xacro:solid_box mass="${2 * length}" x="${length}" y="0.012" z="0.03" material="${material}"
                       xyz="${length / 2} ${y} 0"/>
      <xacro:hub_visual radius="0.021" length="0.013" material="${material}" xyz="0 ${y} 0"/>
      <xacro:hub_visual radius="0.021" length="0.013" material="${material}" xyz="${length} ${y} 0"/>
      <xacro:hub_visual radius="0.008" length="0.044" material="black" xyz="0 ${y + 0.01} 0"/>
      <xacro:hub_visual radius="0.008" length="0.044" material="black" xyz="${length} 0 0"/>
    </link>
    <xacro:axle name="${name}" parent="${parent}" xyz="${x} 0 0" effort="10" velocity="20" damping="0"/>
  </xacro:macro>

  <xacro:bar name="crank" parent="frame_link" x="-0.2" length="0.15" y="0.01" material="orange"/>
  <xacro:bar name="coupler" parent="crank_link" x="0.15" length="0.45" y="-0.01" material="white"/>
  <xacro:bar name="rocker" parent="frame_link" x="0.2" length="0.30" y="0.01" material="solar_blue"/>
</robot>
