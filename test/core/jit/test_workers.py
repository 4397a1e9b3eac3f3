import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import sim_core

SAMPLE = """
from sim_core.jit.kernel import kernel
from sim_core.jit.stages import stage, stage_of
from sim_core.maths.vectors import Vec3, cross, norm

@kernel
def area(a, b):
    return 0.5 * norm(cross(a, b - a))

@stage_of("rare")
def rare(x: float) -> float:
    return -x

@stage
def triangle(x: float) -> float:
    return area(Vec3(x, 0.0, 0.0), Vec3(0.0, 4.0, 0.0)) if x > 0.0 else rare(x)
""" + "".join(f"\n@stage\ndef plus_{n}(x: float) -> float:\n    return triangle(x) + {n}\n" for n in range(5))

# With no guard, and from a thread.
SCRIPT = """
import json, sys, threading
from llvmlite.binding import ObjectFileRef
from sim_core import sample
from sim_core.jit import stages
from sim_core.jit.cache import entry_name, read_code, unpack

here, compile_here = [], stages.Stage.compile
stages.Stage.compile = lambda own, digest: here.append(own.function.__name__) or compile_here(own, digest)
(thread := threading.Thread(target=stages.load_stages)).start()
thread.join()
found = {"early": list(here), "cached": sample.triangle.stage.was_cached, "rare": bool(sample.rare.stage.address)}
found |= {"answers": [sample.plus_4(3.0), sample.plus_1(-2.0)], "late": list(here)}
if "compare" in sys.argv:
    own = sample.triangle.stage
    codes = unpack(read_code(entry_name(own.symbol, own.fingerprint().digest))), compile_here(own, "")
    files = [ObjectFileRef.from_data(code.object_file) for code in codes]
    first, second = ([part.data() for part in file.sections() if part.is_text()] for file in files)
    found["same"] = first == second and any(first)
print(json.dumps(found))
"""


@pytest.fixture
def start(tmp_path):
    """Starts a program beside an install of its own, of the compiler and a few stages. All share one cache."""

    def start(install, program, *arguments):
        package = tmp_path / install / "sim_core"
        for folder in ("host", "jit", "maths"):
            shutil.copytree(Path(sim_core.__file__).with_name(folder), package / folder)
        (package / "__init__.py").touch()
        (package / "sample.py").write_text(SAMPLE)
        environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")}
        command = [sys.executable, "-c", program, *arguments]
        return subprocess.Popen(command, cwd=package.parent, env=environment, stdout=subprocess.PIPE)

    return start


def test_workers_compile_what_is_used_as_this_process_would_and_another_install_finds_it(start):
    first = json.loads(start("one", SCRIPT, "compare").communicate()[0])
    assert first == {"early": [], "cached": False, "rare": False, "answers": [10, 3], "late": ["rare"], "same": True}
    second = json.loads(start("two", SCRIPT).communicate()[0])
    assert second == {"early": [], "cached": True, "rare": False, "answers": [10, 3], "late": []}


def test_workers_need_no_cache(start, tmp_path):
    (tmp_path / "cache").touch()  # no folder can be made in it, even by root
    found = json.loads(start("one", SCRIPT).communicate()[0])
    assert (found["early"], found["answers"]) == ([], [10, 3])


def _is_running(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


WAITING = """
import signal, subprocess
from sim_core import sample
from sim_core.jit import stages, workers

signal.signal(signal.SIGINT, signal.default_int_handler)
started, begin = [], subprocess.Popen
subprocess.Popen = lambda *arguments, **named: started.append(begin(*arguments, **named)) or started[-1]
workers.wait = lambda _workers: print(started[0].pid, flush=True) or signal.pause()
stages.load_stages()
"""


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_worker_outlives_its_parent(start, ending):
    with start("one", WAITING) as parent:
        worker = int(parent.stdout.readline())
        assert _is_running(worker)
        while parent.poll() is None:
            parent.send_signal(ending)
            time.sleep(0.2)
    deadline = time.monotonic() + 60.0
    while _is_running(worker) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not _is_running(worker)
