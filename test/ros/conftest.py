import json
import os
import queue
import signal
import subprocess
import sys
import threading
from collections import defaultdict
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import patch

import pytest
from rosbags.rosbag2 import Reader

from sim_core.host.cache import cache_root
from sim_ros.messages import TYPES
from sim_ros.testing import use_private_domain
from sim_ros.testing.client import PATIENCE


@pytest.fixture(autouse=True)
def private_domain():
    """Keeps each test's traffic on this host, and off the domains from 0 to 101 that people use."""
    with patch.dict(os.environ, ROS_PYTHON_CHECK_FIELDS="1"):
        use_private_domain()
        yield


@pytest.fixture
def own_bed_cache(monkeypatch, tmp_path_factory):
    """The processes that the test starts pour their beds apart from the user's, but need not compile again."""
    kernels, own = cache_root() / "kernels", tmp_path_factory.getbasetemp() / "cache of runs" / "grouser"
    if not own.exists():
        kernels.mkdir(parents=True, exist_ok=True)
        own.mkdir(parents=True)
        (own / "kernels").symlink_to(kernels)
    monkeypatch.setenv("XDG_CACHE_HOME", str(own.parent))


class Run:
    """A process, and what it has printed."""

    def __init__(self, command):
        command = ["env", "--default-signal=INT", *command]  # a shell's background job would pass on its deafness
        self.process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, start_new_session=True
        )
        self.output = ""
        self._lines = queue.Queue()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        with self.process.stdout as lines:
            for line in lines:
                self.output += line
                self._lines.put(line)
        self._lines.put(None)

    def wait_for(self, text):
        while (line := self._lines.get(timeout=PATIENCE)) is not None:
            if text in line:
                return self
        pytest.fail(f"the run ended without saying {text!r}:\n{self.output}")

    def signal_group(self, number):
        """As a terminal does, so that what `ros2 launch` started ends too."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def finish(self, timeout=PATIENCE):
        code = self.process.wait(timeout)
        self._reader.join(timeout)
        return code


@pytest.fixture
def start():
    """Starts a command, which gets a Ctrl-C after the test."""
    runs = []

    def begin(*command):
        runs.append(Run(list(map(str, command))))
        return runs[-1]

    yield begin
    for run in runs:
        run.signal_group(signal.SIGINT)
        try:
            run.finish(30)
        finally:
            run.signal_group(signal.SIGKILL)
        assert "Traceback" not in run.output, run.output


@pytest.fixture
def grouser(start):
    """Starts `grouser run` with the given arguments, under the command `inside` if there is one."""
    return lambda *arguments, inside=(): start(*inside, sys.executable, "-m", "sim_tools", "run", *arguments)


@pytest.fixture
def read_recording():
    """The messages of a rosbag2 folder, by topic."""

    def read(folder):
        topics = defaultdict(list)
        with Reader(folder) as reader:
            for connection, _, data in reader.messages():
                topics[connection.topic].append(TYPES.deserialize_cdr(data, connection.msgtype))
        return dict(topics)

    return read


@pytest.fixture
def rclpy_installed():
    if not find_spec("rclpy"):
        pytest.skip("no rclpy: ROS 2 is not sourced, and PyPI has its wheels for x86-64 Linux only")


@pytest.fixture(params=["rmw_fastrtps_cpp", "rmw_cyclonedds_cpp"])
def middleware(request, rclpy_installed, monkeypatch):
    """Each of the two middlewares in turn, for every rclpy node that the test starts."""
    monkeypatch.setenv("RMW_IMPLEMENTATION", request.param)
    probe = [sys.executable, "-c", "import rclpy; rclpy.get_rmw_implementation_identifier()"]
    if subprocess.run(probe, capture_output=True).returncode != 0:
        pytest.skip(f"this ROS 2 has no {request.param}")


@pytest.fixture
def ros_node(rclpy_installed):
    """Runs a node's script with the given arguments, and returns its report."""

    def run(*arguments, inside=(), script="ros_node.py"):
        command = [*inside, sys.executable, Path(__file__).with_name(script), *map(str, arguments)]
        paths = os.pathsep.join([str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH", "")])
        environment = os.environ | {"PYTHONPATH": paths}
        done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, env=environment)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout.splitlines()[-1]) | {"log": done.stderr}

    return run
