"""Grouser's physics and sensors. Nothing here knows of ROS."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sim_core.errors import CommandError, SimulationError
from sim_core.host.garbage import collecting_rarely

if TYPE_CHECKING:
    from sim_core.api.simulation import Simulation
    from sim_core.batch import Batch

__all__ = ["Batch", "CommandError", "Simulation", "SimulationError"]


def __getattr__(name: str) -> Any:
    # Imported on demand, so that reading a description does not load numba.
    if module := {"Batch": "sim_core.batch", "Simulation": "sim_core.api.simulation"}.get(name):
        with collecting_rarely():
            return getattr(import_module(module), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
