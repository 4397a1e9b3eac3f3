"""Runs a simulation against the wall clock."""

from sim_core.realtime.loop import Statistics
from sim_core.realtime.runner import Overrun, Runner
from sim_core.realtime.scheduling import Scheduling

__all__ = ["Overrun", "Runner", "Scheduling", "Statistics"]
