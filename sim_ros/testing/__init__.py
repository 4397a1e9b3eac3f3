"""Helpers for launch_testing tests of a robot in a world (docs/guides/testing.md).

`launch_test` runs on the system's Python, so this package needs only the standard library, and ROS 2 once it is used.
"""

from sim_ros.testing.client import Client, SimulatorError, wait_until
from sim_ros.testing.launching import WorldTest, include_world, use_private_domain

__all__ = ["Client", "SimulatorError", "WorldTest", "include_world", "use_private_domain", "wait_until"]
