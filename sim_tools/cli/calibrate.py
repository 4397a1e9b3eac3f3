"""`grouser calibrate`. It imports what it needs when it runs, so that `--help` is answered at once."""

import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sim_core.host.cores import usable_cores
from sim_core.host.files import check_outputs
from sim_tools.cli.options import Overwrite
from sim_tools.cli.reporting import reported
from sim_tools.common.extras import needing


def calibrate(
    file: Annotated[Path, Argument(metavar="FILE", help="Names a world, its parameters, and logs or rig files.")],
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="DIR", help="Left out: NAME_fit, beside FILE.")
    ] = None,
    overwrite: Overwrite = False,
    threads: Annotated[int | None, Option(min=1, max=1024, metavar="N", help="Left out: one for each core.")] = None,
) -> None:
    """Fit a world's parameters to logs or rig measurements."""
    with reported():
        from rich.console import Console

        from sim_tools.calibration import calibration, report
        from sim_tools.calibration.plan import Plan

        plan = Plan(file, threads or usable_cores())
        if plan.keys.method == "mcmc":
            with needing("studies"):  # now, and not once the fit is done
                import_module("emcee")
        folder = output or file.with_name(f"{file.stem}_fit")
        if not overwrite and (taken := [name for name in report.FILES if (folder / name).exists()]):
            raise OSError(f"{folder}: already holds {taken[0]}. Give another --output, or --overwrite")
        folder.mkdir(parents=True, exist_ok=True)
        check_outputs([folder / name for name in report.FILES], plan.inputs, overwrite=overwrite)
        with Console(stderr=True, quiet=not sys.stderr.isatty()).status("Starting") as status:
            result = calibration.calibrate(plan, lambda stage, runs: status.update(f"{stage}: {runs} runs"))
        print(report.as_text(result))
        print(f"\nWrote to {folder}: {', '.join(report.write_results(result, folder, overwrite))}")
