"""Measures memory and whole programs, which takes a process that has held nothing else."""

import multiprocessing
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

Result = TypeVar("Result")

GROUSER = "-m", "sim_tools"
# A benchmark sends commands, so keep it from real robots: this host only, on a domain above those in common use.
PRIVATE_ROS = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_DOMAIN_ID": "231", "ROS_STATIC_PEERS": ""}


class Usage(NamedTuple):
    seconds: float  # of the wall clock
    cpu_seconds: float  # with its children's
    peak_bytes: int  # resident, of it or of its largest child


def run_python(arguments: Sequence[str], environment: Mapping[str, str], folder: Path | None = None) -> Usage:
    with tempfile.TemporaryFile("w+") as output:
        start, command = time.monotonic(), [sys.executable, *arguments]
        process = subprocess.Popen(command, stdout=output, stderr=output, cwd=folder, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.monotonic() - start, os.waitstatus_to_exitcode(status)
        if process.returncode:
            output.seek(0)
            raise SystemExit(f"{' '.join(command)} failed:\n{output.read()}")
    return Usage(seconds, usage.ru_utime + usage.ru_stime, 1024 * usage.ru_maxrss)


@contextmanager
def installed_environment() -> Iterator[dict[str, str]]:
    """For this checkout, in any folder. Python keeps its bytecode, as it has that of an installed package."""
    paths = [str(Path(__file__).resolve().parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])]
    environment = os.environ | PRIVATE_ROS | {"PYTHONPATH": os.pathsep.join(paths)}
    with tempfile.TemporaryDirectory() as folder:
        if environment.pop("PYTHONDONTWRITEBYTECODE", None):
            environment["PYTHONPYCACHEPREFIX"] = folder
        yield environment


def in_fresh_process(function: Callable[..., Result], *arguments: Any) -> Result:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def _status(name: str) -> int:
    return 1024 * int(re.findall(rf"{name}:\s*(\d+) kB", Path("/proc/self/status").read_text())[0])


def resident_bytes() -> int:
    return _status("VmRSS")


def peak_bytes() -> int:
    return _status("VmHWM")
