"""`grouser run` inside the test's own process, on a bus that is a few lists."""

import math
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from sim_core.description import load_world
from sim_ros import messages
from sim_ros.buses import BusKind
from sim_ros.buses.bus import Bus
from sim_ros.control_settings import ControlSettings
from sim_ros.settings import Settings
from sim_ros.testing import wait_until
from sim_tools.running.run import Options, Run


class Wire(Bus):
    """Keeps each topic's messages. Publishing waits while `flowing` is clear, as behind a stalled subscriber."""

    def __init__(self):
        self.sent, self.topics, self.receivers, self.audience = defaultdict(list), {}, {}, 1
        self.flowing = threading.Event()
        self.flowing.set()

    def advertise(self, topic):
        self.topics[topic.name] = topic

        def publish(data, time_ns):
            assert self.flowing.wait(120)
            self.sent[topic.name].append(messages.TYPES.deserialize_cdr(data, topic.type))

        return publish

    def listeners(self, topic):
        return self.audience

    def subscribe(self, topic, receive):
        self.receivers[topic.name] = receive

    def withdraw(self, topic):
        self.topics.pop(topic.name, None)
        self.receivers.pop(topic.name, None)

    def send(self, topic, message):
        self.receivers[topic](messages.serialize(message))

    def stamps(self, topic):
        """In ms."""
        stamps = [message.clock if topic == "/clock" else message.header.stamp for message in self.sent[topic][:]]
        return [1000 * stamp.sec + stamp.nanosec // 1_000_000 for stamp in stamps]


@pytest.fixture
def running(monkeypatch, world_file):
    """Starts a run of a world's keys. It has `wire`, `clock`, and `finish`, which ends it unless it has a duration."""
    with ThreadPoolExecutor() as threads, ExitStack() as runs:

        def start(keys, speed=math.inf, duration=None, record=None, drive=None, settings=None, **control):
            wire, stack = Wire(), runs.enter_context(ExitStack())
            monkeypatch.setattr("sim_tools.running.run.open_bus", lambda *_: wire)
            options = Options(duration, speed, BusKind.AUTO, (), False, None, drive, record, None, 20.0)
            world = load_world(world_file(**keys))
            run = Run("world", world, options, Settings(**settings or {}), ControlSettings(**control), stack)
            signals = SimpleNamespace(stop=False, wait_for=lambda work: work())
            run.prepare(signals)
            played = threads.submit(run.play, signals)

            def finish(stop=duration is None):
                signals.stop = stop
                wire.flowing.set()
                played.result(120)
                stack.close()

            runs.callback(finish, stop=True)
            wait_until(lambda: played.done() or (wire.sent["/clock"] and wire.sent["/diagnostics"]))
            return SimpleNamespace(
                wire=wire,
                clock=run.clock,
                sim=run.clock.sim,
                boards=run.runner.boards,
                finish=finish,
                signals=signals,
                print_summary=run.print_summary,
            )

        yield start
