"""What a real rclpy node sees of `grouser run` over each bus, by the wall clock, while it drives the robot in a circle.

    python -m benchmarks.ros_rates WORLD [--seconds 10] [--bus rclpy dds] [--viewer]

It needs rclpy, and Linux for the memory and processor figures. The world has one robot with a differential drive.
"""

import argparse
import math
import os
import signal
import subprocess
import sys
import time
from collections import Counter
from importlib.util import find_spec
from pathlib import Path

import rclpy
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.serialization import deserialize_message
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState

TOPICS = {"/clock": Clock, "/joint_states": JointState, "/odom": Odometry, "/ground_truth": Odometry}
if find_spec("tf2_msgs"):  # PyPI's wheels lack it
    from tf2_msgs.msg import TFMessage

    TOPICS["/tf"] = TFMessage


class Driver(Node):
    def __init__(self) -> None:
        super().__init__("ros_rates")
        self.counts: Counter[str] = Counter()
        self._latest: dict[str, bytes] = {}
        for topic, kind in TOPICS.items():
            self.create_subscription(kind, topic, lambda data, topic=topic: self._note(topic, data), 100, raw=True)
        command = Twist()
        command.linear.x, command.angular.z = 0.5, 0.2
        publisher = self.create_publisher(Twist, "/cmd_vel", 10)
        self.create_timer(0.05, lambda: publisher.publish(command))

    def _note(self, topic: str, data: bytes) -> None:
        self.counts[topic] += 1
        self._latest[topic] = data

    def spin_for(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            rclpy.spin_once(self, timeout_sec=0.01)

    def simulated_time(self) -> float:
        clock = deserialize_message(self._latest["/clock"], Clock).clock
        return clock.sec + clock.nanosec * 1e-9

    def position(self) -> tuple[float, float]:
        position = deserialize_message(self._latest["/ground_truth"], Odometry).pose.pose.position
        return position.x, position.y


def processor_seconds(process_id: int) -> float:
    user, system = Path(f"/proc/{process_id}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def megabytes(process_id: int, key: str) -> float:
    """VmRSS is the resident size now, and VmHWM its peak."""
    return int(Path(f"/proc/{process_id}/status").read_text().partition(f"{key}:")[2].split()[0]) * 1024 / 1e6


def observe(driver: Driver, process_id: int, seconds: float) -> dict[str, str]:
    for _ in range(60):
        if len(driver.counts) == len(TOPICS):
            break
        driver.spin_for(0.5)
    else:
        sys.exit(f"Nothing came on {sorted(TOPICS.keys() - driver.counts.keys())}")
    driver.spin_for(1.0)  # to work off what queued during discovery
    driver.counts.clear()
    simulated, position, busy = driver.simulated_time(), driver.position(), processor_seconds(process_id)
    driver.spin_for(seconds)
    return {
        "real-time factor on /clock": f"{(driver.simulated_time() - simulated) / seconds:.3f}",
        **{topic: f"{driver.counts[topic] / seconds:.1f} Hz" for topic in TOPICS},
        "moved": f"{math.dist(position, driver.position()):.2f} m",
        "processor": f"{(processor_seconds(process_id) - busy) / seconds:.0%} of a core",
        "peak memory": f"{megabytes(process_id, 'VmHWM'):.0f} MB",
    }


def measure(world: str, bus: str, seconds: float, viewer: bool) -> dict[str, str]:
    command = [sys.executable, "-m", "sim_tools", "run", world, "--bus", bus, "--viewer" if viewer else "--no-viewer"]
    started = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as simulator:
        assert simulator.stdout
        driver = Driver()
        try:
            if not any("ready" in line for line in simulator.stdout):
                sys.exit("The simulator did not start.")
            figures = {"ready after": f"{time.monotonic() - started:.1f} s"} | observe(driver, simulator.pid, seconds)
        finally:
            driver.destroy_node()
            interrupted = time.monotonic()
            simulator.send_signal(signal.SIGINT)
        summary = simulator.stdout.read().strip()
    return figures | {"exit after SIGINT": f"{time.monotonic() - interrupted:.2f} s", "its own summary": summary}


def keep_to_this_host() -> None:
    """A benchmark sends cmd_vel, so keep it from real robots: this host only, on a domain above those in common use."""
    os.environ |= {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_DOMAIN_ID": "231", "ROS_STATIC_PEERS": ""}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("world")
    parser.add_argument("--seconds", type=float, default=10.0)
    parser.add_argument("--bus", nargs="+", choices=["rclpy", "dds"], default=["rclpy", "dds"])
    parser.add_argument("--viewer", action="store_true", help="serve the viewer too")
    options = parser.parse_args()
    keep_to_this_host()
    rclpy.init()
    for bus in options.bus:
        print(f"--bus {bus}, heard by a node on {rclpy.get_rmw_implementation_identifier()}", flush=True)
        for name, figure in measure(options.world, bus, options.seconds, options.viewer).items():
            print(f"  {name:28}{figure}")
    rclpy.shutdown()


if __name__ == "__main__":
    main()
