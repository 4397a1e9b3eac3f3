"""The signals that a run answers."""

import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import TypeVar

Result = TypeVar("Result")

POLL_SECONDS = 0.05  # how long a signal can go unnoticed


class Abandoned(Exception):
    """A signal came during work that cannot be interrupted."""


@contextmanager
def deferring_ctrl_c() -> Iterator[None]:
    """Ctrl-C takes effect once the block has ended."""
    came: list[object] = []
    earlier = signal.signal(signal.SIGINT, lambda *_: came.append(True))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, earlier)
    if came:
        signal.raise_signal(signal.SIGINT)


class Signals:
    """Notes a request to stop, so that the run ends between two messages and not inside one."""

    def __init__(self) -> None:
        self.stop = False
        self.on_request: Callable[[], None] = lambda: None  # SIGUSR1 runs it on a thread
        signal.signal(signal.SIGUSR1, lambda *_: threading.Thread(target=self.on_request, daemon=True).start())
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._note)
        if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # ignored under nohup
            signal.signal(signal.SIGHUP, self._note)

    def _note(self, *_: object) -> None:
        self.stop = True

    def wait_for(self, work: Callable[[], Result]) -> Result:
        """Do the work on a thread that can be abandoned: Python handles no signal while its own is inside LLVM."""
        future: Future[Result] = Future()

        def perform() -> None:
            try:
                future.set_result(work())
            except BaseException as error:
                future.set_exception(error)

        thread = threading.Thread(target=perform, daemon=True)
        thread.start()
        while thread.is_alive():
            if self.stop:
                raise Abandoned
            thread.join(POLL_SECONDS)
        return future.result()
