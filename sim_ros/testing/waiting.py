"""Waiting for something that another process does."""

import time
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")

PATIENCE = 600.0  # s of wall time; a machine's first run compiles


def wait_until(
    done: Callable[[], Result],
    meanwhile: Callable[[], object] = lambda: time.sleep(0.02),
    what: str | Callable[[], object] = "a condition",
    timeout: float = PATIENCE,
) -> Result:
    """The first true value of `done`. `what` is for the TimeoutError; a function is called only then."""
    deadline = time.monotonic() + timeout
    while not (result := done()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout:g} s for {what() if callable(what) else what}")
        meanwhile()
    return result
