"""Many worlds of one make, stepped together."""

from sim_core.batch.batch import Batch

__all__ = ["Batch"]
