"""A run's journal, and its replay."""

from sim_core.replay.journal import Journal
from sim_core.replay.replay import Replay

__all__ = ["Journal", "Replay"]
