<robot name="crane">
  <link name="world"/>
  <link name="mast">
    <inertial><mass value="2"/><inertia ixx="0.05" iyy="0.05" izz="0.05" ixy="0" ixz="0" iyz="0"/></inertial>
  </link>
  <link name="boom">
    <inertial>
      <origin xyz="0.3 0 0"/><mass value="2"/><inertia ixx="0.01" iyy="0.06" izz="0.06" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="slew" type="revolute">
    <parent link="world"/><child link="mast"/><origin xyz="0 0 1"/><axis xyz="0 0 1"/>
    <limit lower="-3" upper="3" effort="100" velocity="10"/>
  </joint>
  <joint name="lift" type="revolute">
    <parent link="mast"/><child link="boom"/><axis xyz="0 1 0"/>
    <limit lower="-1.5" upper="1.5" effort="100" velocity="10"/>
  </joint>

  <ros2_control name="Mast" type="system">
    <hardware><plugin>gz_ros2_control/GazeboSimSystem</plugin></hardware>
    <joint name="slew">
      <command_interface name="position"/><command_interface name="velocity"/>
      <state_interface name="position"><param name="initial_value">0.2</param></state_interface>
      <state_interface name="velocity"/>
    </joint>
    <gpio name="lamp"><command_interface name="level"/><state_interface name="level"/></gpio>
  </ros2_control>
  <ros2_control name="Boom" type="system">
    <hardware><plugin>gz_ros2_control/GazeboSimSystem</plugin></hardware>
    <joint name="lift">
      <command_interface name="effort"/><state_interface name="position"/><state_interface name="velocity"/>
    </joint>
    <sensor name="imu">
      <state_interface name="orientation.x"/><state_interface name="orientation.y"/>
      <state_interface name="orientation.z"/><state_interface name="orientation.w"/>
      <state_interface name="angular_velocity.x"/><state_interface name="linear_acceleration.x"/>
      <state_interface name="angular_velocity.y"/><state_interface name="linear_acceleration.y"/>
      <state_interface name="angular_velocity.z"/><state_interface name="linear_acceleration.z"/>
    </sensor>
    <sensor name="load">
      <state_interface name="force.x"/><state_interface name="force.y"/><state_interface name="force.z"/>
      <state_interface name="torque.x"/><state_interface name="torque.y"/><state_interface name="torque.z"/>
    </sensor>
  </ros2_control>

  <gazebo reference="mast"><sensor name="imu" type="imu"><update_rate>100</update_rate></sensor></gazebo>
  <gazebo reference="slew"><sensor name="load" type="force_torque"><update_rate>100</update_rate></sensor></gazebo>
  <gazebo>
    <plugin filename="gz_ros2_control-system" name="gz_ros2_control::GazeboSimROS2ControlPlugin">
      <parameters>crane_controllers.yaml</parameters>
      <ros><namespace>r1</namespace></ros>
    </plugin>
  </gazebo>
</robot>
