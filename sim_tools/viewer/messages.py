"""The run's warnings, its end and the page's own remarks: as notices over the scene, and in a list."""

import html
import logging
import threading
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

import viser

log = logging.getLogger("grouser")

MOST_LISTED = 100
MOST_NOTICES = 2  # at once, in a browser
LONGEST_TEXT = 2000  # characters
REMARK_SECONDS = 6.0  # for which a notice stays, unless it is a warning


class Message(NamedTuple):
    number: int
    text: str
    level: int


class Messages:
    def __init__(self, server: viser.ViserServer, earlier: Iterable[logging.LogRecord] = ()) -> None:
        self._server, self._lock = server, threading.RLock()
        self._messages: deque[Message] = deque(maxlen=MOST_LISTED)
        self._count = self._listed = self._outdated = 0  # each the number of a message
        self._told: dict[int, tuple[int, list[viser.NotificationHandle]]] = {}  # by browser: the last, and its notices
        self.list: viser.GuiHtmlHandle | None = None
        for record in earlier:
            self._hear(record)
        log.addFilter(self._hear)  # a handler would silence the one that Python falls back on

    def say(self, text: str, level: int = logging.INFO) -> None:
        """From any thread. It stays text."""
        with self._lock:
            self._count += 1
            self._messages.append(Message(self._count, text[:LONGEST_TEXT], level))

    def outdate(self) -> None:
        """Takes down the notices so far. They stay in the list."""
        self._outdated = self._count

    def show(self) -> None:
        """A browser that has just opened is told of the latest warnings."""
        with self._lock:
            messages, count, clients = list(self._messages), self._count, self._server.get_clients()
        if self.list is not None and self._listed != count:
            self._listed = count
            self.list.content = "".join(map(_listed, reversed(messages)))
        self._told = {number: told for number, told in self._told.items() if number in clients}
        for number, client in clients.items():
            if client._websock_connection.get_message_buffer().done:  # it is leaving, and viser would warn
                continue
            is_new, (last, notices) = number not in self._told, self._told.get(number, (0, []))
            news = [each for each in messages if each.number > max(last, self._outdated)]
            news = [each for each in news if each.level > logging.INFO or not is_new]
            while notices and (last <= self._outdated or len(notices) + len(news) > MOST_NOTICES):
                notices.pop(0).remove()
            for place, message in enumerate(news[-MOST_NOTICES:]):
                more = 0 if place else len(news) - MOST_NOTICES
                notices.append(_notify(client, message, f"{more} more under Run" if more > 0 else ""))
            self._told[number] = count, notices

    def close(self, reason: str) -> None:
        log.removeFilter(self._hear)
        self.say(f"The run has ended: {reason}" if reason else "The run has ended.", logging.ERROR)
        self.show()

    def _hear(self, record: logging.LogRecord) -> bool:
        if record.levelno >= logging.WARNING:
            self.say(record.getMessage(), record.levelno)
        return True


def _listed(message: Message) -> str:
    colour = "#a33c00" if message.level > logging.INFO else "inherit"
    return f'<p class="grouser-log" style="color:{colour}">{html.escape(message.text)}</p>'


def _notify(client: viser.ClientHandle, message: Message, title: str) -> viser.NotificationHandle:
    if message.level <= logging.INFO:
        return client.add_notification(title, message.text, auto_close_seconds=REMARK_SECONDS, color="gray")
    return client.add_notification(title, message.text, color="orange" if message.level < logging.ERROR else "red")
