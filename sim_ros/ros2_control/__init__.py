"""Runs each robot's controller manager in step with the world: its clock, its sensors, its claims and its resets."""
