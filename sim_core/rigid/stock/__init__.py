"""The built-in parts that stand in for Gazebo's stock plug-ins. Each module is imported only by worlds that use it."""
