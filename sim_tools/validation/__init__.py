"""Standard tests of a mobile platform: its measures, the steepest slope, the dash, the step and stairs."""

from .course import Course
from .driving import Run
from .obstacles import stairs, step
from .slopes import dash, steepest_slope

__all__ = ["Course", "Run", "dash", "stairs", "steepest_slope", "step"]
