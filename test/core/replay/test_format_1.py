"""A recording of format 1, opened by an engine that differs from the one that made it."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from stored.write import observe
from test_stored import FORMAT_1, assert_alike, read_then
from typer.testing import CliRunner

from sim_core.assembly import world as assembling
from sim_core.replay import Replay
from sim_tools.cli import app

MOTION = "time", "pose", "joints"


@pytest.fixture
def other_engine(monkeypatch):
    """Its gravity is of Mars, and pulls to one side."""
    build = assembling._build_model
    monkeypatch.setattr(
        assembling, "_build_model", lambda world, *rest: build(replace(world, gravity=(-0.5, 0.5, -3.7)), *rest)
    )


def test_with_its_bag_a_robot_is_shown_as_recorded_at_every_frame_and_its_ruts_lie_along_that_path(other_engine):
    replay, then = Replay(FORMAT_1 / "run"), read_then("run")
    for position in list(then)[:-1]:
        replay.seek(position)
        assert_alike(seen := observe(replay.sim), then[position], 1e-9, only=("time", "pose.cart", "joints"))
    shown, recorded = (soil < -0.002 for soil in (seen["soil"], then[position]["soil"]))
    assert (shown & recorded).sum() > 0.8 * (shown | recorded).sum() > 50
    assert replay.estimated_from == 0.01
    assert (replay.difference.agreed_until, replay.difference.step) == (0, 10)


@pytest.mark.parametrize("turned", [False, True])
def test_with_no_bag_every_recorded_state_is_shown_and_nothing_jumps_to_it(other_engine, other_axes, turned):
    if turned:
        other_axes()
    replay, then = Replay(FORMAT_1 / "journal_soil"), read_then("journal_soil")
    for position in (0, 1000, 1200, 2000, 2200):  # whole seconds, and changes
        replay.seek(position)
        assert_alike(observe(replay.sim), then[position], 1e-9, only=MOTION)
    replay.seek(0)
    path = []
    while replay.position < 1000:
        replay.advance()
        path.append(replay.sim.robots["cart"].pose.position)
    assert np.linalg.norm(np.diff(path, axis=0), axis=1).max() < 0.01  # m in 10 ms, at 0.5 m/s
    assert path[59] == pytest.approx(then[600]["pose.cart.position"], abs=0.05)


def test_a_bag_that_is_damaged_is_named_and_the_journal_alone_is_shown(other_engine, tmp_path, caplog):
    folder = shutil.copytree(FORMAT_1 / "run", tmp_path / "run")
    (folder / "run.mcap").write_bytes((folder / "run.mcap").read_bytes()[:100_000])
    (replay := Replay(folder)).seek(2000)
    assert_alike(observe(replay.sim), read_then("run")[2000], 1e-9, only=MOTION)
    assert "its bag cannot be read" in caplog.text


def test_the_check_says_that_the_engine_is_another(other_engine):
    result = CliRunner().invoke(app, ["replay", str(FORMAT_1 / "run"), "--check"])
    assert result.exit_code == 3
    assert "first differs at step 10 (0.01 s)" in result.output
    assert "Another engine made this recording" in result.output
