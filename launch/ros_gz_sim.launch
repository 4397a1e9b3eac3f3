<!-- In place of ros_gz's file of this name: a world and its bridge. -->
<launch>
  <include file="$(dirname)/ros_gz_sim.launch.py"/>
</launch>
