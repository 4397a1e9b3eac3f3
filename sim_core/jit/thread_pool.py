"""A pool of threads that compiled code wakes, to share out tasks that take a fraction of a millisecond.

The thread that leads never waits for work to be started: it claims whatever share no worker has. So the pool still
works where its workers are late or missing, as they are after a fork. Where they cost more than they save, by being
stopped in mid-share or by crowding another process onto its core, it leaves them asleep for a while.
"""

import threading
import weakref

from numba import types

from sim_core.host.threads import balance
from sim_core.jit.atomics import add_to, give_way, load_acquire, now, sleep_until, swap, thread_time, times_blocked
from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage, succeeds_at
from sim_core.jit.structs import Struct, Table, numba_type

WATCHING = 200_000  # ns for which a thread looks for what it awaits, before it sleeps
WAKING = 10_000  # ns, about what an offer costs the leader
NAP = 20_000  # ns, of a leader that waits for longer
REVIEW = 2_000_000  # ns between the leader's looks at whether it has had its core to itself

_balance = inline(balance)


class Semaphore(Struct):
    """Room for the C library's sem_t."""

    first: int
    second: int
    third: int
    fourth: int


_sem_init = types.ExternalFunction("sem_init", types.int32(numba_type(Semaphore), types.int32, types.uint32))
_sem_wait = types.ExternalFunction("sem_wait", types.int32(numba_type(Semaphore)))
_sched_getcpu = types.ExternalFunction("sched_getcpu", types.int32())
_sem_post = types.ExternalFunction("sem_post", types.int32(numba_type(Semaphore)))


@stage
def _initialise(semaphore: Semaphore, count: int) -> None:
    _sem_init(semaphore, 0, count)


@stage
def acquire(semaphore: Semaphore) -> None:
    while _sem_wait(semaphore) != 0:  # a signal ended the wait
        pass


@stage
def release(semaphore: Semaphore) -> None:
    _sem_post(semaphore)


def new_semaphore(count: int) -> Semaphore:
    _initialise(semaphore := Semaphore(), count)
    return semaphore


class Worker(Struct):
    offered: int  # whether its share of the present task is unclaimed
    asleep: int
    took: int  # ns, for the last share that it did
    alarm: Semaphore


class ThreadPool(Struct):
    workers: Table[Worker]  # for each share; the first is the leader
    subject: int  # the address of the struct that every task is given
    task: int  # the address of a stage, (subject, share) -> None
    processor: int  # the leader's
    finished: int  # shares, by the workers
    failed: bool
    closed: int
    credit: int  # ns
    alone_for: int  # ns of work
    reviewed_at: int  # ns, on the monotonic clock; zero since the leader worked alone
    used: int  # ns, its `thread_time` then
    blocked: int  # likewise


@inline
def _run(pool: ThreadPool, share: int) -> None:
    if not succeeds_at(pool.task, (pool.subject, share)):
        pool.failed = True


@inline
def _claim(pool: ThreadPool, share: int) -> bool:
    worker = pool.workers[share]
    return load_acquire(worker, "offered") != 0 and swap(worker, "offered", 0) != 0


@stage
def _serve(pool: ThreadPool, share: int) -> None:
    worker, until = pool.workers[share], 0
    while not load_acquire(pool, "closed"):
        start, apart = now(), _sched_getcpu() != load_acquire(pool, "processor")  # or it could only take turns
        if apart and _claim(pool, share):
            _run(pool, share)
            worker.took = now() - start
            add_to(pool, "finished", 1)
            until = now() + WATCHING
        elif apart and start < until:
            give_way()
        else:  # an offer that comes just now is missed, and the leader claims it
            swap(worker, "asleep", 1)
            acquire(worker.alarm)
            until = now() + WATCHING


@inline
def _time_kept_waiting(pool: ThreadPool, moment: int) -> int:
    """For which the leader has been ready but has had no core, since the last review. Unknown if it has slept."""
    if moment < pool.reviewed_at + REVIEW:
        return 0
    used, blocked = thread_time(), times_blocked()
    lost = (moment - pool.reviewed_at) - (used - pool.used) if pool.reviewed_at and blocked == pool.blocked else 0
    pool.reviewed_at, pool.used, pool.blocked = moment, used, blocked
    return max(lost, 0)


@inline
def _lead(pool: ThreadPool, shares: int, start: int) -> None:
    pool.processor, pool.finished, own, saved = _sched_getcpu(), 0, 1, 0
    for share in range(1, shares):
        worker = pool.workers[share]
        worker.took = 0
        swap(worker, "offered", 1)
        if swap(worker, "asleep", 0):
            release(worker.alarm)
    _run(pool, 0)
    for share in range(shares - 1, 0, -1):
        if _claim(pool, share):
            _run(pool, share)
            own += 1
    done = now()
    while load_acquire(pool, "finished") < shares - own:
        if now() > done + WATCHING:  # the worker may need this processor
            sleep_until(now() + NAP)
    end = now()
    for share in range(1, shares):  # either thread's time is too long if it was stopped, so the lesser counts
        saved += min(pool.workers[share].took, (done - start) // own) - WAKING
    pool.credit, pool.alone_for = _balance(pool.credit + saved - (end - done) - _time_kept_waiting(pool, end))


@stage
def run_shares(pool: ThreadPool, task: int, shares: int) -> None:
    """Run a task once for each share, and wait for them all."""
    start = now() if shares > 1 else 0
    pool.task = task
    if shares == 1:
        _run(pool, 0)
    elif pool.alone_for > 0:
        for share in range(shares):
            _run(pool, share)
        pool.alone_for, pool.reviewed_at = pool.alone_for - (now() - start), 0
    else:
        _lead(pool, shares, start)
    if pool.failed:
        pool.failed = False
        raise RuntimeError("a thread's share of a task raised an exception")


def start_pool(owner: object, subject: Struct, size: int, name: str) -> ThreadPool:
    """Its threads, one fewer than its size, end when the owner is collected."""
    workers = [Worker(alarm=new_semaphore(0)) for _ in range(size)]
    pool = ThreadPool(workers=Table.of(Worker, workers), subject=subject.address)
    for share in range(1, size):
        threading.Thread(target=_serve, args=(pool, share), name=name, daemon=True).start()

    def close() -> None:
        pool.closed = True
        for worker in workers:
            release(worker.alarm)

    weakref.finalize(owner, close)
    return pool
