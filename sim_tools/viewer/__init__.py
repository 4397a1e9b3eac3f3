"""A page on this machine that shows a running simulation and drives its robots."""

from sim_tools.viewer.viewer import Viewer

__all__ = ["Viewer"]
