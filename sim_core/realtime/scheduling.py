"""What the loop's thread asks of Linux's scheduler."""

import ctypes
import os
import platform
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from sim_core.errors import SchedulingError

PR_SET_TIMERSLACK = 29  # <linux/prctl.h>
SCHED_SETATTR = {"x86_64": 314, "aarch64": 274}  # the system call's number
SCHED_ATTR = struct.Struct("IIQiIQQQ")  # size, policy, flags, nice, priority, runtime, deadline and period
SHORTEST_SLICE = 100_000  # ns
# MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT. Without the last, all the room reserved for ruts would be filled at once.
LOCK_AS_USED = 1 | 2 | 4
LIMITS = "in /etc/security/limits.conf and log in again, or give a container"


@dataclass(frozen=True)
class Scheduling:
    priority: int | None = None  # 1 to 99, under SCHED_FIFO; None: the ordinary scheduler
    cpu: int | None = None  # the only one that the loop may run on
    lock_memory: bool = False  # of the whole process, so that none of it is paged out

    @contextmanager
    def applied(self) -> Iterator[None]:
        """To the calling thread, for the rest of its life. Memory is unlocked on leaving."""
        libc = ctypes.CDLL(None, use_errno=True)
        libc.prctl(PR_SET_TIMERSLACK, ctypes.c_ulong(1))  # an ordinary thread is otherwise woken 50 us late
        if self.cpu is not None:
            if self.cpu not in (allowed := os.sched_getaffinity(0)):
                raise SchedulingError(f"cannot pin the loop to CPU {self.cpu}: this process may use {sorted(allowed)}")
            os.sched_setaffinity(0, {self.cpu})
        if self.priority is not None:
            _take_priority(self.priority)
        else:
            _shorten_slice(libc)
        if self.lock_memory and libc.mlockall(LOCK_AS_USED):
            raise SchedulingError(
                f"locking memory is not permitted ({os.strerror(ctypes.get_errno())}). Grant your user "
                f"`memlock unlimited` {LIMITS} `--ulimit memlock=-1`"
            )
        try:
            yield
        finally:
            if self.lock_memory:
                libc.munlockall()


def _shorten_slice(libc: ctypes.CDLL) -> None:
    """From Linux 6.12, an ordinary thread that asks for short turns gets the processor sooner when it wakes."""
    if platform.machine() in SCHED_SETATTR and os.sched_getscheduler(0) == os.SCHED_OTHER:
        niceness = os.getpriority(os.PRIO_PROCESS, 0)
        request = SCHED_ATTR.pack(SCHED_ATTR.size, os.SCHED_OTHER, 0, niceness, 0, SHORTEST_SLICE, 0, 0)
        libc.syscall(SCHED_SETATTR[platform.machine()], 0, request, 0)


def _take_priority(priority: int) -> None:
    if not 1 <= priority <= 99:
        raise SchedulingError(f"the SCHED_FIFO priority is {priority}; give 1 to 99")
    try:
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(priority))
    except PermissionError:
        raise SchedulingError(
            f"SCHED_FIFO at priority {priority} is not permitted. Grant your user `rtprio {priority}` {LIMITS} "
            f"`--cap-add sys_nice --ulimit rtprio={priority}`"
        ) from None
