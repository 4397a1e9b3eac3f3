"""A command topic: decoding, reports of what was dropped, and a bound on the work that a flood can cause."""

import logging
import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from rosbags.serde import SerdeError

from sim_core import CommandError
from sim_ros import messages
from sim_ros.buses.bus import QUIET_SECONDS, Bus, Topic, shielded
from sim_ros.messages import Message

logger = logging.getLogger("grouser")

WINDOW = 0.01  # s of wall time
MOST_IN_WINDOW = 20  # messages that are applied at once; of any more, only the newest are, at the window's end
NAME_FIELDS = {messages.JointState.__msgtype__: "name", messages.JointTrajectory.__msgtype__: "joint_names"}


class Subscription:
    """A message that cannot be applied whole is dropped, and reported without flooding the log."""

    def __init__(self, bus: Bus, topic: Topic, apply: Callable[[Message], None], thin_floods: bool) -> None:
        self.topic, self._bus, self._apply = topic, bus, apply
        self._lock = threading.Lock()
        self._window_ends = self._quiet_until = -math.inf
        self._in_window = self._dropped = 0
        self._waiting: dict[tuple[str, ...], bytes] = {}  # by the joints that each names, oldest first
        self._handle = shielded(topic, self._decode_and_apply)  # so that one message cannot take a batch with it
        bus.subscribe(topic, self._receive if thin_floods else self._handle)

    def withdraw(self) -> None:
        self._bus.withdraw(self.topic)
        self._waiting = {}

    def _receive(self, data: bytes) -> None:
        with self._lock:
            if (now := time.monotonic()) >= self._window_ends:
                self._window_ends, self._in_window = now + WINDOW, 0
            self._in_window += 1
            if self._in_window <= MOST_IN_WINDOW:
                self._flush()
                self._handle(data)
                return
            self._waiting.pop(joints := self._joints_in(data), None)
            self._waiting[joints] = data
            if self._in_window == MOST_IN_WINDOW + 1:
                threading.Timer(self._window_ends - now, self._handle_waiting).start()

    def _handle_waiting(self) -> None:
        with self._lock:
            self._flush()

    def _flush(self) -> None:
        waiting, self._waiting = self._waiting, {}
        for data in waiting.values():
            self._handle(data)

    def _joints_in(self, data: bytes) -> tuple[str, ...]:
        """A message replaces only one for the same joints."""
        with suppress(SerdeError):
            if field := NAME_FIELDS.get(self.topic.type):
                return tuple(getattr(messages.TYPES.deserialize_cdr(data, self.topic.type), field))
        return ()

    def _decode_and_apply(self, data: bytes) -> None:
        try:
            self._apply(messages.TYPES.deserialize_cdr(data, self.topic.type))
        except (CommandError, SerdeError) as error:
            self._dropped += 1
            if time.monotonic() >= self._quiet_until:
                self._quiet_until = time.monotonic() + QUIET_SECONDS
                logger.warning("Dropped a command on %s (%d so far): %s", self.topic.name, self._dropped, error)
