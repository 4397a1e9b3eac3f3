"""The <gazebo> and <ros2_control> blocks of a robot description."""
