<!-- In place of ros_gz's file of this name: a spawn. -->
<launch>
  <arg name="roll" default="0"/>
  <arg name="pitch" default="0"/>
  <arg name="yaw" default="0"/>
  <include file="$(dirname)/gz_spawn_model.launch.py">
    <arg name="R" value="$(var roll)"/>
    <arg name="P" value="$(var pitch)"/>
    <arg name="Y" value="$(var yaw)"/>
  </include>
</launch>
