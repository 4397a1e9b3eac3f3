<!-- In place of ros_gz's file of this name: a world. -->
<launch>
  <include file="$(dirname)/gz_server.launch.py"/>
</launch>
