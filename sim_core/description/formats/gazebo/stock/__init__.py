"""Readers of Gazebo's stock plug-ins. Each fits built-in parts and topics to a robot; `registry` lists them."""
