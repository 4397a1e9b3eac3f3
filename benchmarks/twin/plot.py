"""The plot of docs/guides/twin.md."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks.twin.trials import Record


def save_plot(file: Path, change: Record, truth: list[float], risks: dict[str, Record]) -> None:
    figure = Figure(figsize=(12.0, 3.6), layout="constrained")
    soil, risk, travel = figure.subplots(1, 3)
    mean, low, high = 1e3 * np.array([belief.intervals["sinkage"] for belief in change.beliefs]).T
    soil.fill_between(change.times, low, high, alpha=0.25, linewidth=0, label="95% interval")
    soil.plot(change.times, mean, label="the twin's")
    soil.plot(change.times, 1e3 * np.array(truth), "k--", label="true")
    soil.set(yscale="log", ylabel="sinkage (mm)", title="From lete_sand to fjs1, with no map of it")
    for name, record in risks.items():
        risk.plot(record.times, record.risks, label=name)
        travel.plot(record.times, np.array(record.positions)[:, 0], label=name)
    risk.set(ylabel="risk of getting stuck", title="Looking 10 s ahead")
    travel.axhline(4.5, color="0.5", linestyle=":", label="where each begins")
    travel.set(ylabel="distance (m)", title="What the robot did")
    for axes in (soil, risk, travel):
        axes.set(xlabel="time (s)")
        axes.grid(alpha=0.3)
        axes.legend(fontsize="small", loc="center left" if axes is risk else "best")
    figure.savefig(file, dpi=100)
