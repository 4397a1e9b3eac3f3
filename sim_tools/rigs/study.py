"""What comes of all the runs of a rig file."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sim_core.description.data import Floats
from sim_tools.reports.plots import Panel, Series


@dataclass
class Study:
    results: Sequence[Any]
    panels: list[Panel]
    errors: dict[str, tuple[float, int]] = field(default_factory=dict)  # RMS and the count of points, by axis label
    left_out: int = 0  # measured points that the rig file does not cover
    summary: str = ""

    def score(self, panel: Panel, simulated: ArrayLike, measured: ArrayLike) -> None:
        differences = np.subtract(simulated, measured)
        if (differences := differences[np.isfinite(differences)]).size:
            self.errors[panel.y_label] = math.sqrt(np.mean(differences**2)), differences.size


def add_line(panel: Panel, label: str, results: Sequence[Any], x: str, y: str, scale: Floats | float = 1.0) -> None:
    """With error bars, if the results have them."""
    panel.lines.append(Series(label, column(results, x), column(results, y) * scale))
    if getattr(results[0], f"{y}_error") is not None:
        panel.errors.append((panel.lines[-1], column(results, f"{y}_error") * scale))


def column(results: Sequence[Any], name: str) -> Floats:
    return np.array([getattr(result, name) for result in results])
