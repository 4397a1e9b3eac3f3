"""Taking Gazebo's place in a ROS graph: its names for topics and frames, and what ros_gz_bridge makes of them."""
