"""Whether a world keeps real time with the page open in Chromium and plotting, beside the same run with no page.

    python -m benchmarks.viewer [--world dunes] [--seconds 30] [--screenshot FILE]

The rover drives an arc, and publishes its topics. With no GPU, Chromium draws in software and takes all the cores that
it can get.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from benchmarks.process import GROUSER, installed_environment

PLOTS = ("All wheels", "Slip"), ("IMU imu", "Linear acceleration"), ("All joints", "Effort")
SUMMARY = re.compile(
    r"real-time factor (\S+), (\d+) overruns in (\d+) steps.*"
    r"median (\d+) us, 99th percentile (\d+) us, worst (\d+) us.*; (\d+) frames lost",
    re.DOTALL,
)
HEADINGS = "", "Real-time factor", "Overruns", "Lateness: median, 99%, worst", "Frames lost", "CPU", "Of it, the page's"
SETTLING = 2.0  # s at each end of a run, which the CPU's share leaves out
PATIENCE = 300_000  # ms


@contextmanager
def plotting(url: str) -> Iterator[Any]:
    """The page of a paused run, with its plots added."""
    from playwright.sync_api import sync_playwright

    if (program := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
        raise SystemExit("There is no chromium on the PATH.")
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program, args=["--enable-unsafe-swiftshader"])
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.set_default_timeout(PATIENCE)
        page.goto(url)
        press(page, "Plot")
        for count, plot in enumerate(PLOTS):
            for label, option in zip(("Source", "Value"), plot, strict=True):
                page.get_by_label(label, exact=True).first.dispatch_event("click")
                page.get_by_role("option", name=option, exact=True).dispatch_event("click")
            press(page, "Add plot")
            page.locator(".uplot").nth(count).wait_for()
        yield page
        browser.close()


def press(page: Any, label: str) -> None:
    """A true click would wait for several frames to be drawn."""
    page.get_by_role("button", name=re.compile(rf"^{label}\b")).first.dispatch_event("click")


def cpu_seconds(process: int) -> float:
    user, system = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def measure(options: argparse.Namespace, with_page: bool) -> tuple[list[str], float]:
    """The first cells of a row, and the cores that the simulator's process used."""
    command = [sys.executable, "-u", *GROUSER, "run", options.world, "--duration", str(options.seconds)]
    command += ["--drive", "0.5", "0.1", *["--paused"] * with_page]
    with ExitStack() as stack:
        environment = stack.enter_context(installed_environment())
        run = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment))
        stack.callback(run.terminate)
        assert run.stdout is not None
        said = ""
        while "Grouser is ready" not in said:
            if not (line := run.stdout.readline()):
                raise SystemExit(f"The run did not start:\n{said}")
            said += line
        if with_page:
            page = stack.enter_context(plotting(re.findall(r"Viewer: (\S+)", said)[0]))
            press(page, "Resume")
        time.sleep(SETTLING)
        began, used = time.monotonic(), cpu_seconds(run.pid)
        time.sleep(options.seconds - 2 * SETTLING)
        cores = (cpu_seconds(run.pid) - used) / (time.monotonic() - began)
        if with_page and options.screenshot:
            page.screenshot(path=options.screenshot)
        while "frames lost" not in said and (line := run.stdout.readline()):
            said += line
    if not (summary := SUMMARY.search(said)):
        raise SystemExit(f"The run failed:\n{said}")
    factor, overruns, steps, *lateness, lost = summary.groups()
    return [factor, f"{overruns} in {steps} steps", f"{', '.join(lateness)} µs", lost], cores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--world", default="dunes", help="whose first robot has a drive, and an IMU named imu")
    parser.add_argument("--seconds", type=float, default=30.0)
    parser.add_argument("--screenshot", type=Path, help="of the page, at the end")
    options = parser.parse_args()
    if options.seconds <= 2 * SETTLING:
        parser.error(f"give more than {2 * SETTLING:g} seconds")
    print("| " + " | ".join(HEADINGS) + " |\n" + "|---" * len(HEADINGS) + "|")
    cells, alone = measure(options, with_page=False)
    print("| " + " | ".join(["No page", *cells, f"{alone:.0%} of a core", ""]) + " |", flush=True)
    cells, cores = measure(options, with_page=True)
    print("| " + " | ".join(["Three plots", *cells, f"{cores:.0%} of a core", f"{cores - alone:.0%}"]) + " |")


if __name__ == "__main__":
    main()
