"""Error against cost: a panel for each case, a line for each engine, a point for each step size."""

import math
from pathlib import Path
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

STYLES = {  # in Okabe and Ito's colours, which the colour-blind can tell apart
    "Grouser convex": {"color": "#0072b2", "marker": "o", "zorder": 3},
    "Grouser penalty": {"color": "#56b4e9", "marker": "s"},
    "Grouser complementarity": {"color": "#009e73", "marker": "D"},
    "Grouser, symplectic Euler": {"color": "#0072b2", "marker": "o", "linestyle": "--"},
    "MuJoCo": {"color": "#d55e00", "marker": "^"},
    "MuJoCo, RK4": {"color": "#e69f00", "marker": "<", "linestyle": ":"},
    "MuJoCo, hard contact": {"color": "#e69f00", "marker": "v", "linestyle": "--"},
    "MuJoCo, discrete": {"color": "#cc79a7", "marker": ">"},
    "DART": {"color": "#555555", "marker": "P"},
}
ROUNDING = 1e-15  # smaller errors are drawn here


class Result(NamedTuple):
    case: str
    engine: str
    timestep: float  # s
    cost: float = math.nan  # CPU seconds for a simulated second
    figure: float = math.nan
    error: float = math.nan  # the figure itself, unless the case has no right answer
    failure: str = ""


def _draw(axes: Axes, results: list[Result]) -> None:
    failures = []
    for engine, style in STYLES.items():
        own = [result for result in results if result.engine == engine]
        errors = [max(result.error, ROUNDING) for result in own]
        if own:
            axes.plot([result.cost for result in own], errors, label=engine, ms=5, mfc="white", lw=1.2, **style)
        for result, error in zip(own, errors, strict=True):
            if result.timestep == 0.001:
                axes.plot(result.cost, error, ms=7, **style)
        if failed := [f"{1e3 * result.timestep:g}" for result in own if result.failure]:
            steps = "every step" if len(failed) == len(own) else f"{', '.join(failed)} ms"
            failures.append((f"{engine} fails at {steps}", style["color"]))
    for line, (text, colour) in enumerate(failures):
        axes.annotate(text, (0, 0), (0, -44 - 11 * line), "axes fraction", "offset points", color=colour, size=9)
    axes.set(xscale="log", yscale="log", xlabel="CPU seconds for a simulated second")
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.grid(alpha=0.3)


def plot(results: list[Result], labels: dict[str, str], file: Path) -> None:
    """`labels` names each case's error. The last panel holds the legend."""
    figure = Figure(figsize=(15, 8), layout="constrained")
    panels, lines = list(figure.subplots(2, 4).flat), {}
    for axes, (case, label) in zip(panels, labels.items(), strict=False):
        _draw(axes, [result for result in results if result.case == case])
        axes.set(title=case, ylabel=label)
        lines |= {name: line for line, name in zip(*axes.get_legend_handles_labels(), strict=True)}
    for axes in panels[len(labels) :]:
        axes.axis("off")
    steps = [1e3 * result.timestep for result in results]
    title = f"Steps of {min(steps):g} to {max(steps):g} ms; 1 ms is filled.\nLower left is better."
    names = [name for name in STYLES if name in lines]
    panels[-1].legend(
        [lines[name] for name in names], names, loc="center", frameon=False, title=title, alignment="left"
    )
    figure.savefig(file, dpi=100)
