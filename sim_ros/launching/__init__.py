"""What the launch files share.

`ros2 launch` runs this on the system's Python, so it leaves reading descriptions to the `grouser` command.
"""
