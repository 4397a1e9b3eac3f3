"""ROS 2: messages, topics, and the buses that carry them."""
