"""A calibration's results, as text and as files."""

import textwrap
from pathlib import Path

import numpy as np

from sim_tools.calibration.calibration import AFTER, BEFORE, WITH_FORCE, Calibration, Comparison
from sim_tools.calibration.figures import comparison_plots, pairs_plot
from sim_tools.calibration.findings import correlations
from sim_tools.calibration.residual_force import TERMS
from sim_tools.calibration.worlds import STIFFNESS
from sim_tools.reports import Caution, Section, Table, write_report, write_table
from sim_tools.reports.page import Item
from sim_tools.reports.text import table_text

WORLD, REPORT, PARAMETERS, POSTERIOR = "fitted.yaml", "report.html", "parameters.csv", "posterior.csv"
FORCE, FORCE_WORLD = "residual_force.yaml", "fitted_with_force.yaml"
FILES = WORLD, REPORT, PARAMETERS, POSTERIOR, FORCE, FORCE_WORLD


def _parameters(calibration: Calibration) -> Table:
    rows = [[each.name, each.value, each.low, each.high, each.verdict] for each in calibration.estimates]
    return Table(["parameter", "value", "95% from", "to", "verdict"], rows)


def _errors(comparison: Comparison) -> Table:
    rows = [[row.signal, row.unit, row.points, *row.rms.values()] for row in comparison.by_signal]
    return Table(["signal", "unit", "points", *comparison.errors], rows)


def _summary(calibration: Calibration) -> list[str]:
    tally, left_out, width = calibration.tally, calibration.left_out, calibration.plan.worlds.patch_width
    lines = [f"{tally.runs} runs, of which {tally.failures.total()} failed."]
    for model, other in ((AFTER, BEFORE), (WITH_FORCE, AFTER)):
        if left_out and model in left_out.errors and np.isfinite(ratio := left_out.ratio(model, other)):
            change = "The fit" if model == AFTER else "The residual force then"
            lines.append(f"{change} takes the error on data left out to {ratio:.2g} times what it was.")
    return [*lines, f"{STIFFNESS} is kc / b + kphi at b = {width:g} m."] if width else lines


def _method(calibration: Calibration) -> list[Item]:
    fit, posterior, parameters = calibration.fit, calibration.posterior, calibration.plan.worlds.parameters
    items: list[Item] = [
        "Least squares, with each signal weighted by its scatter and freed of its correlation from point to point. "
        f"The intervals come from leaving out each of {fit.blocks} blocks of the data in turn."
    ]
    if posterior:
        items.append(
            f"The posterior is sampled by emcee on a quadratic emulator of the residuals, made from "
            f"{posterior.true_runs} true candidates. At new ones, drawn from the posterior, its error would move a fit "
            f"by {posterior.shift:.2g} standard deviations. The log-likelihood is divided by "
            f"{posterior.tempering:.2g}, to match those blocks. The chain is "
            f"{posterior.lengths:.0f} autocorrelation times long."
        )
    matrix = correlations(np.atleast_2d(np.cov(posterior.points.T)) if posterior else fit.covariance).round(2)
    rows = [[f"{n + 1}. {each.name}", str(each.prior), *matrix[n]] for n, each in enumerate(parameters)]
    items.append(Table(["parameter", "prior", *(f"correlation with {n + 1}" for n in range(len(rows)))], rows))
    noises = {channel.signal: channel.noise or None for channel in calibration.fitted.problem.channels}
    rows = [[signal, noises[signal], *figures] for signal, figures in fit.weighting.by_signal.items()]
    return [*items, Table(["signal", "stated noise of a point", "its scatter", "correlation with the last"], rows)]


def _sections(calibration: Calibration) -> list[Section]:
    items: list[Item] = [" ".join(_summary(calibration)), *map(Caution, calibration.cautions)]
    pairs = [pairs_plot(calibration, calibration.posterior.points)] if calibration.posterior else []
    sections = [Section("", items), Section("Parameters", [_parameters(calibration), *pairs])]
    if (model := calibration.models.get(WITH_FORCE)) and model.force:
        rows = [*model.changes.items(), *zip(TERMS, model.force.coefficients, strict=True)]
        lead = "The parameters as fitted beside it, and its terms in N or N m at the greatest speeds of the logs."
        sections.append(Section("Residual force", [lead, Table(["name", "value"], rows)]))
    for heading, comparison in (("left out", calibration.left_out), ("fitted", calibration.fitted)):
        if comparison:
            sections.append(
                Section(f"RMS error on data {heading}", [_errors(comparison), *comparison_plots(comparison)])
            )
    return [*sections, Section("Method", _method(calibration))]


def as_text(calibration: Calibration) -> str:
    errors = f"RMS error on data {'left out' if calibration.left_out else 'fitted'}:"
    notes = (textwrap.fill(f"- {note}", 110, subsequent_indent="  ") for note in calibration.cautions)
    compared = table_text(_errors(calibration.left_out or calibration.fitted))
    parts = [table_text(_parameters(calibration)), f"{errors}\n{compared}"]
    return "\n\n".join([*parts, "\n".join([*_summary(calibration), *notes])])


def write_results(calibration: Calibration, folder: Path) -> list[str]:
    """Returns the names of the files. Those of an earlier calibration that would now be stale are removed."""
    worlds, name = calibration.plan.worlds, calibration.plan.top.file.name
    folder.mkdir(parents=True, exist_ok=True)
    for file in FILES:
        (folder / file).unlink(missing_ok=True)
    heading = f"{worlds.variants.file.name}, as fitted by `grouser calibrate {name}`."
    worlds.write(calibration.models[AFTER].changes, folder / WORLD, heading)
    write_table(folder / PARAMETERS, *_parameters(calibration))
    if posterior := calibration.posterior:
        draws = np.array(
            [each.value(shares) for each, shares in zip(worlds.parameters, posterior.points.T, strict=True)]
        )
        write_table(folder / POSTERIOR, [each.name for each in worlds.parameters], draws.T)
    if calibration.force_helps and (force := calibration.models[WITH_FORCE].force):
        force.save(folder / FORCE)
        worlds.write(calibration.models[WITH_FORCE].changes, folder / FORCE_WORLD, f"{heading}\nIt goes with {FORCE}.")
    write_report(folder / REPORT, f"Calibration: {name}", _sections(calibration))
    return [file for file in FILES if (folder / file).exists()]
