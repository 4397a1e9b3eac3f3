import pickle
from contextlib import closing

import pytest

from benchmarks import studies
from sim_tools.studies import cluster, processes
from sim_tools.studies.command import Options, run_study
from sim_tools.studies.jobs import StudyError
from sim_tools.studies.pools import LocalPool

# Stands in for the simulator, which takes seconds to load, and runs each job as Python.
OBEDIENT = """
import os, sys, time
from multiprocessing.connection import Connection
connection = Connection(int(sys.argv[1]))
connection.send(None)
while True:
    connection.send(eval(connection.recv()))
"""


def test_a_run_that_kills_or_hangs_its_worker_fails_alone(monkeypatch, tmp_path):
    monkeypatch.setattr(processes, "START", OBEDIENT)
    (fuse := tmp_path / "fuse").touch()
    once = f"(os.remove({str(fuse)!r}), os._exit(1)) if os.path.exists({str(fuse)!r}) else 3"
    with closing(LocalPool(2, 4, None)) as pool:
        answers = [pool.answer(future) for future in [*map(pool.submit, ["1", "os.kill(os.getpid(), 9)", once, "4"])]]
    assert answers[1].cause.startswith("worker died: on each of 2 tries, the last by signal 9")
    assert [answers[0], *answers[2:]] == [1, 3, 4]
    with closing(processes.Processes()) as pool:
        assert pool.perform(pickle.dumps("time.sleep(1000)"), 0.05).cause.startswith("timed out")


def test_workers_that_cannot_start_or_have_another_version_stop_the_study(monkeypatch):
    monkeypatch.setattr(processes, "START", "raise SystemExit(3)")
    with pytest.raises(StudyError, match="ended as it started, by exit status 3"):
        processes.Processes().perform(b"", None)
    with pytest.raises(StudyError, match="another version of Grouser"):
        cluster.perform_here("study", "another digest", b"", None)


def test_a_cluster_that_loses_a_worker_gives_the_same_bytes(study_file, tmp_path, pool, no_plots):
    parameters = {"objects.block.friction": {"normal": [0.3, 0.3]}}
    study = str(study_file(method="monte_carlo", samples=24, parameters=parameters))
    assert run_study(study, Options(tmp_path / "local")).failures
    assert studies.table_with_a_kill(study, tmp_path, 1)[0] == (tmp_path / "local" / "runs.csv").read_bytes()
