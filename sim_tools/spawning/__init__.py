"""Adds robots to a running world, and describes the nodes that run beside them."""
