"""The heaps of a repose file."""

import math
from statistics import mean, stdev

from sim_tools.measurements import Sheet
from sim_tools.reports.plots import Panel, Series
from sim_tools.rigs.bed import Bed
from sim_tools.rigs.repose import run_repose
from sim_tools.rigs.schema import ReposeRigKeys
from sim_tools.rigs.study import Study


def repose_study(keys: ReposeRigKeys, bed: Bed, sheet: Sheet | None) -> Study:
    heaps = [run_repose(bed.poured_again(repeat)) for repeat in range(keys.repeats)]
    panel, angles = Panel("distance from the wall (mm)", "height (mm)"), [heap.result.angle_deg for heap in heaps]
    for heap in heaps:
        label = f"seed {heap.result.seed}: {heap.result.angle_deg:.1f}°"
        panel.lines.append(Series(label, 1e3 * heap.distances, 1e3 * heap.heights))
    error = f", with a standard error of {stdev(angles) / math.sqrt(len(angles)):.1f}°" if len(angles) > 1 else ""
    return Study([heap.result for heap in heaps], [panel], summary=f"Angle of repose: {mean(angles):.1f}°{error}")
