"""The link to controller boards that do not speak ROS, served from the paced loop."""
