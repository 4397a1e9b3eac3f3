import pickle
from concurrent.futures import Future

import pytest
import yaml
from builders import cart

from sim_tools.studies import command as study_command
from sim_tools.studies.study import Study

BLOCK = {"name": "block", "box": [0.3, 0.3, 0.05], "mass": 2, "position": [0, 0], "friction": 0.5}
SLIDE = {"timestep": 0.002, "terrain": {"friction": 1}, "objects": [BLOCK | {"linear_velocity": [1, 0, 0]}]}
CART = {"timestep": 0.004, "terrain": {}, "robots": [{"name": "cart", "urdf": cart(), "drive": "differential"}]}


class InlinePool:
    """Performs each job in this process, which spares the tests a worker's start."""

    def __init__(self):
        self.numbers, self.before = [], lambda job: job

    def capacity(self):
        return 3

    def submit(self, job):
        from sim_tools.studies.worker import perform

        self.numbers.append(job.number)
        future = Future()
        future.set_result(perform(self.before(pickle.loads(pickle.dumps(job)))))
        return future

    def answer(self, done):
        return done.result()

    def close(self):
        pass


@pytest.fixture
def pool(monkeypatch):
    inline, open_pool = InlinePool(), study_command.open_pool
    monkeypatch.setattr(
        study_command, "open_pool", lambda given, runs: open_pool(given, runs) if given.scheduler else inline
    )
    return inline


@pytest.fixture
def no_plots(monkeypatch):
    monkeypatch.setattr("sim_tools.studies.findings.Findings.details", lambda _: [])


@pytest.fixture
def study_file(tmp_path, world_file):
    """A study of the sliding block, or of the cart, with any keys replaced."""
    worlds = {}

    def write(world="block", name="study.yaml", **keys):
        if isinstance(world, dict) or world not in worlds:
            worlds[str(world)] = world_file(
                **world if isinstance(world, dict) else {"block": SLIDE, "cart": CART}[world]
            )
        usual = {"method": "grid", "parameters": {"seed": [0]}, "scenario": {"duration": 0.1}, "outputs": ["x"]}
        (tmp_path / name).write_text(
            yaml.safe_dump({"world": worlds[str(world)].name, **usual, **keys}, sort_keys=False)
        )
        return tmp_path / name

    return write


@pytest.fixture
def play(study_file):
    """One run's outputs, ending and cause, by name."""

    def run(world, outputs, changes=None, **scenario):
        from sim_tools.studies.worker import perform

        outcome = perform(Study(study_file(world, scenario=scenario, outputs=outputs, changes=changes)).job(0))
        return dict(zip(outputs, outcome.outputs, strict=False), ending=outcome.ending, cause=outcome.cause)

    return run
