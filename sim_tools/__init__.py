"""The command line and the viewer: they put the simulator and ROS 2 together."""
