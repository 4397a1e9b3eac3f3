"""What ROS 2 costs: publishing, the wait for a command's effect, and lockstep. On each bus that is installed."""

import math
import multiprocessing
import os
import queue
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.process import GROUSER, PRIVATE_ROS, in_fresh_process
from benchmarks.speed.table import Row, race
from benchmarks.worlds import build_world
from sim_core import Simulation
from sim_core.description import load_world
from sim_core.realtime import Runner
from sim_ros import messages
from sim_ros.buses import BusKind, open_bus
from sim_ros.buses.bus import Bus, Topic
from sim_ros.publishers.publisher import Publishers
from sim_ros.publishers.world import WorldPublisher
from sim_ros.sensors import channels_of
from sim_ros.settings import Settings

BUSES = {BusKind.DDS: ("cyclonedds", "the embedded bus"), BusKind.RCLPY: ("rclpy", "rclpy")}
JOINTS = messages.JointState.__msgtype__
STATES, COMMANDS = Topic("joint_states", JOINTS), Topic("joint_commands", JOINTS)
PING, PONG = Topic("ping", JOINTS), Topic("pong", JOINTS)
ECHO = "a bare echo"
EXCHANGES = 300
PATIENCE = 120.0  # s, in which a simulator may have to compile
SENSORS = {
    "a 640 x 480 colour image": ({"type": "camera", "width": 640, "height": 480}, "Image"),
    "a 640 x 480 depth camera's cloud": (
        {"type": "camera", "width": 640, "height": 480, "outputs": ["colour", "points"]},
        "PointCloud2",
    ),
    "a VLP-16's cloud": ({"type": "lidar", "preset": "vlp16"}, "PointCloud2"),
}
LARGE = {kind: Topic(kind.lower(), f"sensor_msgs/msg/{kind}") for _, kind in SENSORS.values()}


def _command(stamp: Any, joint: str, effort: float) -> bytes:
    none = np.empty(0)
    return messages.serialize(messages.JointState(messages.Header(stamp, ""), [joint], none, none, np.array([effort])))


def _partner(kind: BusKind, finished: Any) -> None:
    """Another process, which echoes pings and takes images and clouds."""
    with closing(open_bus(kind, name="partner")) as bus:
        answer = bus.advertise(PONG)
        bus.subscribe(PING, lambda data: answer(data, 0))
        for topic in LARGE.values():
            bus.subscribe(topic, lambda _data: None)
        bus.start()
        finished.wait(10 * PATIENCE)


@contextmanager
def _simulator(kind: BusKind, world: str, *options: str) -> Iterator[None]:
    command = [sys.executable, *GROUSER, "run", world, "--no-viewer", "--bus", kind.value, *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as simulator:
        try:
            if not any("ready" in line for line in simulator.stdout or ()):
                raise SystemExit(f"{' '.join(command)} did not start.")
            yield
        finally:
            simulator.terminate()


class _Client:
    def __init__(self, bus: Bus, asks: Topic, answers: Topic) -> None:
        self._send, self._heard = bus.advertise(asks), queue.SimpleQueue[bytes]()
        bus.subscribe(answers, self._heard.put)

    def send(self, data: bytes) -> None:
        self._send(data, 0)

    def hear(self, timeout: float = PATIENCE) -> Any:
        return messages.TYPES.deserialize_cdr(self._heard.get(timeout=timeout), JOINTS)

    def drain(self) -> None:
        while not self._heard.empty():
            self._heard.get()


def _median_seconds(exchange: Callable[[int], object], rest: float = 0.0) -> float:
    laps = []
    for number in range(EXCHANGES):
        time.sleep(rest * (1.0 + number * math.e % 1.0))
        start = time.monotonic()
        exchange(number)
        laps.append(time.monotonic() - start)
    return statistics.median(laps[EXCHANGES // 3 :])


def _echo(bus: Bus) -> float:
    client, deadline = _Client(bus, PING, PONG), time.monotonic() + PATIENCE
    while not (bus.listeners(PING) and bus.published_types(PONG)) and time.monotonic() < deadline:
        time.sleep(0.05)
    time.sleep(0.5)  # for the partner to find this side too
    return _median_seconds(lambda _: (client.send(_command(messages.stamp(0), "joint", 0.0)), client.hear()))


def _lockstep(client: _Client, kind: BusKind, world: str, rate: int) -> float:
    """Seconds a control period, with a controller that answers at once."""

    def answer(_number: int) -> None:
        state = client.hear()
        client.send(_command(state.header.stamp, state.name[0], 0.0))

    client.drain()
    with _simulator(kind, world, "--lockstep", "--speed", "max", "--joint-state-rate", str(rate)):
        return _median_seconds(answer)


def _latency(client: _Client, kind: BusKind) -> float:
    """From a command to the first state that shows its effort, at 1 kHz in real time."""

    def command(number: int) -> None:
        client.drain()
        effort = (-1.0) ** number * (1.0 + 1e-3 * number)
        for _ in range(round(PATIENCE)):
            client.send(_command(messages.stamp(0), "cart_joint", effort))
            if any(np.isclose(client.hear().effort, effort).any() for _ in range(1000)):
                return
        raise SystemExit("The pendulum did not answer its commands.")

    with _simulator(kind, "pendulum", "--joint-state-rate", "1000"):
        return _median_seconds(command, rest=0.002)


def _publishing(bus: Bus, name: str) -> float:
    """CPU seconds a step, at the default rates, with the working out of the sensors' readings."""
    sim, settings, steps = Simulation(load_world(name)), Settings(), 2000
    outputs, frames = WorldPublisher(sim.world, bus, settings), []
    with Runner(sim, math.inf, steps * sim.world.timestep, settings.rates) as runner:
        while not runner.finished:
            frames += runner.take(1.0)
    outputs.publish(frames[0])
    start = time.thread_time()
    for frame in frames[1:]:
        outputs.publish(frame)
    return (time.thread_time() - start) / steps


def _sending(bus: Bus, keys: dict[str, Any], kind: str) -> list[float]:
    """CPU seconds from a reading to its message's being sent, and to send those bytes as they are."""
    sensor = {"name": "eye", "position": [0.5, 0, 1], "rpy": [0, 0.3, 0], **keys}
    robot = {"description": "package://grouser/urdf/skid_rover.urdf.xacro", "sensors": [sensor]}
    sim = Simulation(build_world(robot=robot, terrain={"model": "rigid", "size": [200, 200]}))
    sim.step(300)
    reading, described = sim.robots["robot"].sensors["eye"].read(), sim.world.robots[0].sensors[0]
    channel = next(each for each in channels_of(described, "eye") if each.message_class.__msgtype__.endswith(kind))
    publisher = Publishers(bus).open(LARGE[kind].name, channel.message_class)
    ready = messages.serialize(channel.build(reading))
    while not publisher.heard:
        time.sleep(0.05)
    return race(lambda: publisher.send(channel.build(reading), 0), lambda: publisher.send(ready, 0))


def _rows_on(kind: BusKind, label: str) -> list[Row]:
    os.environ |= PRIVATE_ROS
    context, found = multiprocessing.get_context("spawn"), list[Row]()

    def add(work: str, ours: float, peer: float | None = None, peer_name: str = ECHO) -> None:
        found.append(Row(f"{work}, on {label}", ours, peer, peer_name, interface="ROS 2"))

    (partner := context.Process(target=_partner, args=(kind, finished := context.Event()), daemon=True)).start()
    with closing(open_bus(kind, name="benchmark")) as bus:
        bus.start()
        echo, client = _echo(bus), _Client(bus, COMMANDS, STATES)
        add("a command to the state that shows it, at 1 kHz", _latency(client, kind))
        add("lockstep, a period of one step of `pendulum`", _lockstep(client, kind, "pendulum", 1000), echo)
        add("lockstep, a period of ten steps of `dunes`", _lockstep(client, kind, "dunes", 100))
        bus.withdraw(STATES)
        for work, (keys, message) in SENSORS.items():
            ours, bare = _sending(bus, keys, message)
            add(f"sending {work}", ours, bare, "its bytes alone")
        for name in ("pendulum", "dunes"):
            add(f"publishing `{name}`, a step", _publishing(bus, name))
        finished.set()
        partner.join()
    return found


def rows(_robots: Path | None) -> Iterator[Row]:
    for kind, (package, label) in BUSES.items():
        if find_spec(package):
            yield from in_fresh_process(_rows_on, kind, label)
        else:
            print(f"{label}: skipped, since {package} is not installed")
