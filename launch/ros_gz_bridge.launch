<!-- In place of ros_gz's file of this name: a bridge. -->
<launch>
  <include file="$(dirname)/ros_gz_bridge.launch.py"/>
</launch>
