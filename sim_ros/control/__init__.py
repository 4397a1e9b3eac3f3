"""Control of a running simulation from ROS: its clock, its entities, faults and snapshots."""
