"""Starts `grouser run` on a world, and subscribes to all its topics as a real rclpy node."""

import argparse
import math
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import rclpy
import yaml
from rclpy.node import Node
from rclpy.serialization import deserialize_message
from rclpy.subscription import Subscription
from rosidl_runtime_py.utilities import get_message

from benchmarks.process import PRIVATE_ROS

ROVER = {
    "description": "package://grouser/urdf/skid_rover.urdf.xacro",
    "drive": {"separation_multiplier": 1.5},
    "sensors": [
        {"name": "imu", "type": "imu", "link": "imu_link", "rate": 100, "accelerometer_noise": 0.02},
        {"name": "scan", "type": "lidar", "link": "lidar_link", "rate": 10, "samples": 720, "range": [0.1, 30]},
    ],
}
SPACING = 10.0  # m between rovers
QUEUE = 500  # messages of each topic
GATHERING = 0.05  # s from one emptying of the queues to the next
DISCOVERY = 3.0  # s with no new topic
SUMMARY = {
    "real_time_factor": r"real-time factor ([\d.]+)",
    "overruns": r"(\d+) overruns",
    "steps": r"(\d+) steps",
    "lateness_99": r"99th percentile (\d+) us",
    "drift": r"Drift (-?[\d.]+) ms",
    "lost_frames": r"(\d+) frames lost",
}


def option_parser(description: str | None, seconds: float) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seconds", type=float, default=seconds)
    parser.add_argument("--priority", type=int, default=0, help="of the physics, under SCHED_FIFO")
    parser.add_argument("--bus", choices=["rclpy", "dds"], default="rclpy")
    return parser


class Watcher:
    """It empties the queues itself, now and then: an executor with hundreds of topics would take a core of the two."""

    def __init__(self, simulator: "subprocess.Popen[str]") -> None:
        self.simulator, self.node = simulator, Node("watcher")
        self.subscriptions: dict[str, Subscription] = {}
        self.counts: Counter[str] = Counter()
        self._latest: dict[str, bytes] = {}

    def subscribe_to_all(self) -> None:
        quiet_until = time.monotonic() + DISCOVERY
        while time.monotonic() < quiet_until or "/clock" not in self.counts:
            for topic, (kind, *_) in self.node.get_topic_names_and_types():
                if topic not in self.subscriptions and self.node.count_publishers(topic):
                    with suppress(ModuleNotFoundError):  # PyPI's wheels lack some types
                        self.subscriptions[topic] = self.node.create_subscription(
                            get_message(kind), topic, lambda _: None, QUEUE, raw=True
                        )
                        quiet_until = time.monotonic() + DISCOVERY
            self.listen(0.25)

    def gather(self, topic: str) -> None:
        subscription = self.subscriptions[topic]
        while taken := subscription.handle.take_message(subscription.msg_type, True):
            self.counts[topic] += 1
            self._latest[topic] = taken[0]

    def listen(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            if self.simulator.poll() is not None:
                sys.exit("The simulator has ended.")
            time.sleep(min(left, GATHERING))
            for topic in self.subscriptions:
                self.gather(topic)

    def latest(self, topic: str) -> Any:
        return deserialize_message(self._latest[topic], self.subscriptions[topic].msg_type)

    def simulated_time(self) -> float:
        clock = self.latest("/clock").clock
        return clock.sec + 1e-9 * clock.nanosec

    def processor_seconds(self, publishing: bool = False) -> float:
        """Of the simulator, or of its first thread alone, which publishes."""
        folder = f"/proc/{self.simulator.pid}" + (f"/task/{self.simulator.pid}" if publishing else "")
        user, system = Path(folder, "stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def megabytes(self) -> float:
        """The simulator's own memory. Pages of files are left out: the system takes those back, which hides growth."""
        status = Path(f"/proc/{self.simulator.pid}/status").read_text()
        return int(status.partition("RssAnon:")[2].split()[0]) * 1024 / 1e6

    def finish(self) -> dict[str, float]:
        """End the run, and give the figures of its closing summary, in the units that it prints."""
        assert self.simulator.stdout
        self.simulator.send_signal(signal.SIGINT)
        print(text := self.simulator.stdout.read().strip())
        skipped = sum(map(int, re.findall(r"(\d+) of \S+/", text)))
        return {name: float(re.findall(pattern, text)[-1]) for name, pattern in SUMMARY.items()} | {"skipped": skipped}


def field_of_rovers(count: int) -> dict[str, Any]:
    columns = math.ceil(math.sqrt(count))
    places = [[SPACING * (at - (columns - 1) / 2) for at in divmod(number, columns)] for number in range(count)]
    return {
        "terrain": {
            "model": "bekker",
            "soil": "dry_sand",
            "size": [60, 60],
            "dunes": {"height": 0.3, "wavelength": 20, "lee_deg": 10},
        },
        "robots": [ROVER | {"name": f"rover{number}", "position": place} for number, place in enumerate(places)],
    }


@contextmanager
def watched(keys: dict[str, Any], options: argparse.Namespace, *arguments: str) -> Iterator[Watcher]:
    """From the moment that the simulator is ready."""
    os.environ |= PRIVATE_ROS
    rclpy.init()
    with tempfile.TemporaryDirectory() as folder:
        world = Path(folder, "field.yaml")
        world.write_text(yaml.safe_dump(keys))
        command = [sys.executable, "-m", "sim_tools", "run", os.fspath(world), "--no-viewer", "--bus", options.bus]
        command += ["--priority", str(options.priority), *arguments]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as simulator:
            assert simulator.stdout
            try:
                if not any("ready" in line for line in simulator.stdout):
                    sys.exit("The simulator did not start.")
                yield Watcher(simulator)
            finally:
                simulator.terminate()
                rclpy.try_shutdown()
