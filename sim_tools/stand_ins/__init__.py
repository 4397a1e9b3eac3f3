"""Programs that take the arguments of Gazebo's own, and do their work on a running Grouser."""
