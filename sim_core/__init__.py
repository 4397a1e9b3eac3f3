"""Grouser's physics and sensors. Nothing here knows of ROS."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sim_core.errors import CommandError, SimulationError

if TYPE_CHECKING:
    from sim_core.simulation import Simulation

__all__ = ["CommandError", "Simulation", "SimulationError"]


def __getattr__(name: str) -> Any:
    # Imported on demand, so that reading a description does not load numba.
    if name == "Simulation":
        return import_module("sim_core.simulation").Simulation
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
