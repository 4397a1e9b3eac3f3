"""The decorators that compile the engine, and the cache that keeps the result."""

import hashlib
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# With this variable set, an index outside a table stops the process. It is for work on the kernels.
CHECK_BOUNDS = bool(os.environ.get("GROUSER_CHECK_BOUNDS"))

# Fused multiply-add is the only liberty taken with floating point: the other fastmath flags remove NaN checks.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}}


def _cache_directory() -> str:
    """A folder named after all the sources, since numba does not notice a change to a callee in another file."""
    digest = hashlib.sha256(f"{numba.__version__} {CHECK_BOUNDS}".encode())
    core = Path(__file__).parents[1]
    for source in sorted(core.rglob("*.py")):
        if source.parent.name != "description":
            digest.update(source.read_bytes())
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return str(home / "grouser" / "kernels" / digest.hexdigest()[:16])


_CACHE_DIRECTORY = _cache_directory()


def kernel(function: Function) -> Function:
    """Compile a function as part of the entry points that call it."""
    return cast(Function, register_jitable(no_cfunc_wrapper=True, **OPTIONS)(function))


def inline(function: Function) -> Function:
    """Compile a small function into each of its callers."""
    return cast(Function, register_jitable(no_cfunc_wrapper=True, forceinline=True, **OPTIONS)(function))


def entry(function: Function) -> Function:
    """Compile a function that Python calls. It runs without the interpreter lock and is cached on disk."""
    # numba reads the setting while it decorates, so the user's own numba code keeps its usual cache.
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _CACHE_DIRECTORY
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, no_cfunc_wrapper=True, **OPTIONS)(function))
    finally:
        numba.config.CACHE_DIR = usual


class _Announcer(event.Listener):
    announced = False

    def on_start(self, _event: Any) -> None:
        if not _Announcer.announced:
            _Announcer.announced = True
            logging.getLogger("grouser").warning(
                "Compiling the physics for this machine. This takes up to a minute, and happens once."
            )

    def on_end(self, _event: Any) -> None:
        pass


@contextmanager
def announcing_compilation() -> Iterator[None]:
    """Tell the user if anything in the block has to be compiled."""
    with event.install_listener("numba:compile", _Announcer()):
        yield
