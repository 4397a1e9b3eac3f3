"""Runs a simulation against the wall clock."""

from sim_core.realtime.runner import Overrun, Runner
from sim_core.realtime.scheduling import Scheduling
from sim_core.realtime.statistics import Statistics

__all__ = ["Overrun", "Runner", "Scheduling", "Statistics"]
