"""Grouser's physics and sensors. Nothing here knows of ROS."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sim_core.errors import CommandError, SimulationError

if TYPE_CHECKING:
    from sim_core.batch import Batch
    from sim_core.simulation import Simulation

__all__ = ["Batch", "CommandError", "Simulation", "SimulationError"]


def __getattr__(name: str) -> Any:
    # Imported on demand, so that reading a description does not load numba.
    if name in ("Batch", "Simulation"):
        return getattr(import_module(f"sim_core.{name.lower()}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
