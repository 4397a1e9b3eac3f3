import os
import threading
import time

import numpy as np
import pytest

from sim_core.host import threads
from sim_core.host.cores import usable_cores
from sim_core.host.threads import Pool, spread

VERSION_1 = {"cpu/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("groups", "files", "cores"),
    [
        ("0::/a/b", {"a/b/cpu.max": "max 100000\n", "a/cpu.max": "350000 100000\n"}, 3),
        ("0::/", {"cpu.max": "50000 100000\n"}, 1),
        ("2:cpuset:/\n1:cpu,cpuacct:/docker/x", VERSION_1 | {"cpu/cpu.cfs_quota_us": "200000\n"}, 2),
        ("1:cpu:/", VERSION_1 | {"cpu/cpu.cfs_quota_us": "-1\n"}, 6),
        ("0::/", {"cpu.max": "6400000 100000\n"}, 6),
    ],
)
def test_the_usable_cores_are_the_fewer_of_the_affinity_mask_and_the_quota(tmp_path, monkeypatch, groups, files, cores):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(6)))
    monkeypatch.delenv("GROUSER_THREADS", raising=False)
    for name, text in ({f"sys/fs/cgroup/{name}": files[name] for name in files} | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert usable_cores(tmp_path) == cores
    monkeypatch.setenv("GROUSER_THREADS", "2")
    assert usable_cores(tmp_path) == min(cores, 2)
    monkeypatch.setenv("GROUSER_THREADS", "two")
    with pytest.raises(ValueError, match="GROUSER_THREADS is 'two'"):
        usable_cores(tmp_path)


def test_a_caller_does_not_wait_for_a_helper_that_has_not_begun():
    may_begin, callers = threading.Event(), []
    Pool(1, "late", lambda: may_begin.wait(60)).share(lambda: callers.append(threading.get_ident()), 1)
    may_begin.set()
    assert callers == [threading.get_ident()]


def test_a_helper_that_holds_up_its_caller_is_left_out_until_that_has_worked_off_the_delay(monkeypatch):
    monkeypatch.setattr(threads, "LONGEST_PENALTY", 50_000_000)
    pool, begun, ways = Pool(1, "stalled", lambda: None), threading.Semaphore(0), []

    def work():
        if threading.current_thread().name.startswith("stalled"):
            begun.release()
            time.sleep(0.3)  # as if another process had its core
        else:
            ways.append("helped" if begun.acquire(timeout=60) else "never helped")

    for _ in range(3):
        pool.share(work, 1, lambda: (ways.append("alone"), time.sleep(0.06)))
    assert ways == ["helped", "alone", "helped"]


@pytest.mark.parametrize("count", [1, 2, 5])
def test_each_ray_is_cast_once_with_any_number_of_threads(count):
    shares = []
    spread(lambda first, end: shares.append(np.arange(first, end)), 100_003, threads=count)
    assert np.array_equal(np.sort(np.concatenate(shares)), np.arange(100_003))
