"""The plots of a calibration's report."""

import math
import textwrap

import numpy as np
from matplotlib.figure import Figure

from sim_core.description.data import Floats
from sim_tools.calibration.calibration import AFTER, BEFORE, WITH_FORCE, Calibration, Comparison
from sim_tools.calibration.replay import Replay
from sim_tools.reports import Plot

MOST_PANELS = 18  # of one experiment
MOST_EXPERIMENTS = 12
MOST_PAIRED = 8
COLOURS = {BEFORE: "0.65", AFTER: "C0", WITH_FORCE: "C1"}


def comparison_plots(comparison: Comparison) -> list[Plot]:
    plots, first = [], 0
    for experiment in comparison.problem.experiments[:MOST_EXPERIMENTS]:
        shown = experiment.channels[:MOST_PANELS]
        rows, columns = math.ceil(len(shown) / 3), min(len(shown), 3)
        figure = Figure(figsize=(max(3.3 * columns, 5.0), 2.0 * rows + 0.7), layout="constrained")
        starts = first + np.cumsum([0, *(len(channel.measured) for channel in experiment.channels)])
        for number, channel in enumerate(shown):
            axes, style = figure.add_subplot(rows, columns, number + 1), "-" if isinstance(experiment, Replay) else "x"
            axes.plot(
                channel.along, channel.measured, "o", color="k", fillstyle="none", ms=3, mew=0.6, label="measured"
            )
            for model, errors in comparison.errors.items():
                values = channel.measured + errors[starts[number] : starts[number + 1]]
                axes.plot(channel.along, values, style, color=COLOURS[model], lw=1.2, ms=4, label=model)
            axes.set_title(textwrap.fill(channel.signal, 48), fontsize=8)
            axes.set_xlabel(experiment.along, fontsize=8)
            axes.set_ylabel(channel.unit, fontsize=8)
            axes.tick_params(labelsize=8)
            axes.locator_params(nbins=4 if len(channel.along) == 1 else 6)
        figure.legend(handles=figure.axes[0].lines, loc="outside upper center", ncols=4, frameon=False, fontsize=9)
        cut = f" (the first {len(shown)} signals)" if len(shown) < len(experiment.channels) else ""
        plots.append(Plot(figure, experiment.name + cut))
        first = starts[-1]
    return plots


def pairs_plot(calibration: Calibration, points: Floats) -> Plot:
    """Each parameter's histogram, and each pair's scatter."""
    parameters = calibration.plan.worlds.parameters[:MOST_PAIRED]
    size = len(parameters)
    values = [parameter.value(points[:, number]) for number, parameter in enumerate(parameters)]
    labels = [textwrap.fill(".".join(parameter.name.split(".")[-2:]), 24) for parameter in parameters]
    figure = Figure(figsize=(min(1.8 * size + 1.5, 10.0), min(1.6 * size + 1.0, 9.0)), layout="constrained")
    grid = figure.subplots(size, size, squeeze=False, sharex="col")
    for (row, column), axes in np.ndenumerate(grid):
        axes.set_visible(column <= row)
        if column == row:
            edges = parameters[row].value(np.linspace(points[:, row].min(), points[:, row].max(), 30))
            axes.hist(values[row], edges, color="C0")
            axes.axvline(calibration.estimates[row].value, color="k", lw=1)
            axes.set_yticks([])
        elif column < row:
            axes.plot(values[column][:1500], values[row][:1500], ".", ms=2, alpha=0.3)
            axes.set_ylabel(labels[row] if column == 0 else "", fontsize=8)
        for number, set_scale in ((column, axes.set_xscale), (row, axes.set_yscale))[: 1 + (column < row)]:
            if parameters[number].is_logarithmic and values[number].max() > 10.0 * values[number].min():
                set_scale("log")
        axes.set_xlabel(labels[column] if row == size - 1 else "", fontsize=8)
        axes.tick_params(labelsize=7, which="both")
    return Plot(figure, "Draws from the posterior. The line marks the value that is written.")
