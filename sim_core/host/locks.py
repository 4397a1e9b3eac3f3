"""Locks that threads take in turns, and that a fork leaves free, with all that they guard at rest."""

import _thread
import os
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from importlib import import_module
from typing import Any, Generic, NoReturn, Protocol, TypeVar, overload
from weakref import WeakSet

Value = TypeVar("Value")

PATIENCE = 0.25  # s for which a fork waits for one lock while it holds others


class Loop(Protocol):
    """A thread that steps a simulation without its lock."""

    def resting(self) -> AbstractContextManager[object]: ...

    def end_in_child(self) -> None: ...


class FairLock(_thread.RLock):  # type: ignore[misc]
    """Re-entrant. A thread that lets go and asks again comes after one that was waiting, and so cannot starve it."""

    _is_owned: Callable[[], bool]

    def __init__(self) -> None:
        self._gate = threading.Lock()  # held by the thread that is next
        self.was_awaited = False  # for its holder to clear
        self.is_lent = False  # to helpers: threads that work for its holder. None of them may then take it.
        self.helpers: set[int] = set()
        # Whoever takes the lock clears this. One that is about to let go may leave a ticket in it, and until the lock
        # is next taken, a call that has that ticket and keeps the interpreter lock throughout needs no other.
        self.ticket = memoryview(bytearray(8)).cast("q")
        with _registry:
            _locks.add(self)

    def __enter__(self) -> bool:  # type: ignore[override]
        if self._gate.locked() or self.is_lent or not self.acquire(False):
            self.queue()
        self.ticket[0] = 0
        return True

    def queue(self, timeout: float = -1.0) -> bool:
        if self.refuses():
            raise RuntimeError("the batch is in the middle of a step, so a plug-in or a signal handler cannot call it")
        if self._is_owned():
            return self.acquire()
        self.was_awaited = True
        if not self._gate.acquire(timeout=timeout):
            return False
        try:
            return self.acquire(timeout=timeout)
        finally:
            self._gate.release()

    def refuses(self) -> bool:
        return self.is_lent and (self._is_owned() or threading.get_ident() in self.helpers)

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "a part of a running world cannot be pickled or copied; its Simulation, snapshots and frames can"
        )


class cached_property(Generic[Value]):
    """In place of that of `functools`, which until Python 3.12 has a lock that a fork can leave held for ever."""

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self._compute, self.__doc__ = compute, compute.__doc__

    @overload
    def __get__(self, instance: None, kind: type) -> "cached_property[Value]": ...

    @overload
    def __get__(self, instance: object, kind: type) -> Value: ...

    def __get__(self, instance: object, kind: type) -> Any:
        if instance is None:
            return self
        return vars(instance).setdefault(self._compute.__name__, self._compute(instance))


_registry, _forking = threading.RLock(), threading.RLock()
_locks: WeakSet[FairLock] = WeakSet()
_loops: WeakSet[Loop] = WeakSet()
_foreign: list[Any] = []
_held = ExitStack()


def rest_for_forks(loop: Loop) -> None:
    with _registry:
        _loops.add(loop)


def hold_for_forks(lock: Any) -> None:
    """A library's re-entrant lock, which is taken after ours."""
    _foreign.append(lock)


def _take_all(stack: ExitStack) -> Any:
    """Returns any lock that is slow to come, since its holder may be waiting for one that is already taken."""
    for lock in (*_awaitable(), *_foreign, _registry):
        if not _take(lock, stack, PATIENCE):
            return lock
    return next((lock for lock in _awaitable() if not lock._is_owned()), None)  # made meanwhile


def _awaitable() -> list[FairLock]:
    with _registry:
        return [lock for lock in _locks if not lock.refuses()]


def _take(lock: Any, stack: ExitStack, timeout: float) -> bool:
    if taken := lock.queue(timeout) if isinstance(lock, FairLock) else lock.acquire(timeout=timeout):
        stack.callback(lock.release)
    return taken


def _before_fork() -> None:
    _forking.acquire()
    _held.callback(_forking.release)
    first: Any = _forking
    resting: list[Loop] = []
    while first is not None:
        for loop in _running_besides(resting):
            _held.enter_context(loop.resting())
            resting.append(loop)
        with ExitStack() as stack:
            _take(first, stack, -1.0)
            if (first := _take_all(stack) or (_forking if _running_besides(resting) else None)) is None:
                _held.push(stack.pop_all())


def _running_besides(resting: list[Loop]) -> list[Loop]:
    with _registry:
        return [loop for loop in _loops if loop not in resting]


def _after_fork_in_child() -> None:
    for lock in _locks:
        lock._gate = threading.Lock()
    for loop in list(_loops):
        loop.end_in_child()
    _after_fork()


def _after_fork() -> None:
    _held.pop_all().close()


# The last to register is the first to run. Those modules take locks for a fork too, which our locks' holders may need.
for _name in ("logging", "concurrent.futures.thread"):
    import_module(_name)
os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork_in_child)
