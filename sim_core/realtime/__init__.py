"""Runs a simulation against the wall clock."""

from sim_core.realtime.runner import Runner, Statistics

__all__ = ["Runner", "Statistics"]
