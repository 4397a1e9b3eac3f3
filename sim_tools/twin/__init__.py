"""A digital twin: it follows a robot's measurements, finds the soil, looks ahead and tells when they part ways."""

from sim_ros.twin_settings import TwinSettings
from sim_tools.twin.twin import Twin

__all__ = ["Twin", "TwinSettings"]
