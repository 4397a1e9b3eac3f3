import shutil
import time
from dataclasses import replace

import numpy as np
import pytest
import trimesh

from sim_core import Simulation
from sim_core.description import load_entity, load_world
from sim_core.errors import RecordingError
from sim_core.realtime import Runner
from sim_core.replay import Journal, Replay, inputs, records

ROVER = {"name": "rover", "description": "package://grouser/urdf/skid_rover.urdf.xacro"}
SAND = {"model": "bekker", "soil": "dry_sand", "size": [8, 8]}
YARD = {
    "terrain": SAND,
    "robots": [ROVER],
    "objects": [{"name": "crate", "box": [0.3] * 3, "mass": 2, "position": [2, 1]}],
}


def motion(frame):
    return np.append(frame.positions, frame.velocities).tobytes()


def record(sim, folder, script):
    """Each entry of the script is called while the loop runs, after 50 more steps. Returns the run's frames."""
    journal, frames = Journal(folder), []
    with Runner(sim, speed=2.0, rates=[100.0], journal=journal) as runner:
        for act in (*script, lambda runner: None):
            goal = runner.statistics.steps + 50
            while runner.statistics.steps < goal:
                frames += runner.take(0.01)
            act(runner)
    while not runner.finished:
        frames += runner.take()
    journal.close()
    return frames


def held(change):
    def act(runner):
        with runner.hold():
            change()

    return act


def played(replay):
    """The motion at every position at which it stops."""
    states = {}
    while not replay.at_end:
        replay.advance()
        states[replay.position] = motion(replay.frame())
    return states


@pytest.fixture
def drive(simulate, tmp_path):
    sim = simulate(**YARD)
    record(sim, tmp_path / "run", [lambda _: sim.robots["rover"].command_twist(1.0, 0.5)])
    return tmp_path / "run"


def test_commands_faults_spawns_and_resets_at_any_moment_replay_and_seek_bit_for_bit(simulate, tmp_path, monkeypatch):
    monkeypatch.setattr("sim_core.replay.replay.FIRST_SPACING", 0.0)
    sim = simulate(**YARD)
    rover, saved = sim.robots["rover"], []
    guest = load_entity(sim.world, uri=ROVER["description"], name="guest", position=(-2, -2))
    script = [
        lambda _: rover.command_twist(1.0, 0.3, timeout=0.2),
        lambda _: sim.faults.add(type="dead_motor", robot="rover", joint="front_left_wheel_joint", duration=0.1),
        lambda _: setattr(sim, "wind", (1.0, 0.0, 0.0)),
        lambda _: sim.objects["crate"].apply_wrench(force=(30.0, 0.0, 0.0), duration=0.1),
        held(lambda: saved.append(sim.snapshot())),
        held(lambda: sim.spawn(guest)),
        lambda _: sim.robots["guest"].command_twist(-0.5, 0.0),
        held(lambda: sim.objects["crate"].set_state(position=(1.0, 1.0, 0.5))),
        held(lambda: sim.delete("crate")),
        held(lambda: sim.reset(state=False, spawned=False)),
        held(lambda: sim.restore(saved[0])),
        held(lambda: sim.step(7)),
        held(sim.reset),
        lambda _: rover.command_twist(0.5, -1.0),
    ]
    frames = record(sim, tmp_path / "run", script)
    replay = Replay(tmp_path / "run")
    seen = {motion(replay.frame())}
    states = {}
    while not replay.at_end:
        replay.advance()
        states[replay.position] = motion(replay.frame())
        seen.add(states[replay.position])

    assert seen == {motion(frame) for frame in frames}
    assert replay.sim.terrain.changed_tiles(0) == sim.terrain.changed_tiles(0) != []
    assert replay.soil_agrees
    for seeker in (replay, Replay(tmp_path / "run")):
        for position in np.random.default_rng(0).permutation(list(states))[:15].tolist():
            seeker.seek(position)
            assert motion(seeker.frame()) == states[position]
        assert seeker.difference is None


def test_a_seek_starts_from_a_bookmark_and_their_memory_is_bounded(drive, monkeypatch):
    monkeypatch.setattr("sim_core.replay.replay.FIRST_SPACING", 0.0)
    replay = Replay(drive)
    played(replay)
    checked = replay.checked
    replay.seek(replay.length - 5)
    assert replay.checked - checked <= 2

    monkeypatch.setattr("sim_core.replay.replay.BOOKMARK_BYTES", limit := 3 * replay.sim.snapshot().nbytes)
    played(bounded := Replay(drive))
    assert sum(mark.snapshot.nbytes for mark in bounded._bookmarks) <= limit


def test_a_log_of_inputs_that_nobody_empties_loses_none(simulate, tmp_path, monkeypatch):
    monkeypatch.setattr(inputs, "RING_ROWS", 1)
    sim, journal = simulate(**YARD), Journal(tmp_path)
    with Runner(sim, duration=0.1, journal=journal) as runner:
        while runner.statistics.steps < 100:
            sim.robots["rover"].command_twist(sim.time, 0.0)
            time.sleep(0.001)
    journal.close()
    assert played(Replay(tmp_path))[100] == motion(sim.frame())


def test_a_replay_that_departs_from_the_run_names_the_first_frame_and_the_entity(simulate, tmp_path):
    sim, journal = simulate(**YARD), Journal(tmp_path)
    with Runner(sim, speed=np.inf, duration=1.0, rates=[100.0], journal=journal) as runner:
        while not runner.finished:
            runner.take(0.01)
    journal.close()
    replay = Replay(tmp_path)
    replay.seek(55)
    replay.sim.objects["crate"].set_state(position=(2.0, 2.0, 0.2))
    played(replay)

    assert (replay.difference.agreed_until, replay.difference.step) == (50, 60)
    assert replay.extent.startswith("at 1 s, 'crate' differs most, by 1 in position")


def test_a_moved_recording_needs_no_file_of_its_world_and_says_which_mesh_has_gone(world_file, tmp_path, caplog):
    trimesh.creation.icosphere(1, 0.2).export(mesh := tmp_path / "stone.stl")
    file = world_file(terrain={}, objects=[{"name": "stone", "mesh": "stone.stl", "mass": 1, "position": [0, 0, 0.21]}])
    frames = record(Simulation(replace(load_world(file), seed=7)), tmp_path / "run", [])
    file.unlink()
    mesh.unlink()
    replay = Replay(shutil.move(tmp_path / "run", tmp_path / "elsewhere"))

    assert f"{mesh} has gone since the recording" in caplog.text
    assert replay.sim.world.seed == 7
    assert played(replay)[replay.length] == motion(frames[-1])
    assert replay.sim.cast_rays([0, 0, 1], [[0, 0, -1]], sees="visuals").distances[0] < 0.7


def test_a_journal_cut_or_damaged_anywhere_gives_what_came_before_or_says_why_not(drive, caplog):
    whole = (file := drive / records.FILE_NAME).read_bytes()
    for place in (5, 100, len(whole) - 60, len(whole) - 1):
        for content in (whole[:place], whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :]):
            file.write_bytes(content)
            caplog.clear()
            if place <= 100:
                with pytest.raises(RecordingError, match="damaged"):
                    Replay(drive)
            else:
                played(replay := Replay(drive))
                assert "cut short or damaged" in caplog.text
                assert (replay.is_whole, replay.difference) == (False, None)


def test_what_is_no_recording_of_this_format_is_refused_by_name(tmp_path):
    for name, content, message in [
        ("notes.txt", b"", "is not a recording"),
        ("metadata.yaml", b"", "is a bag with no grouser.journal"),
        (records.FILE_NAME, b"grouser journal 99\n", "format version 99"),
        (
            records.FILE_NAME,
            records.FIRST_LINE
            + records.pack(
                records.Kind.ENTITIES, {"files": {}, "entities": [{"class": "data.Path", "fields": {}}]}, {}
            ),
            "no part of a description",
        ),
    ]:
        (tmp_path / name).write_bytes(content)
        with pytest.raises(RecordingError, match=message):
            Replay(tmp_path)
    with pytest.raises(RecordingError, match="no such recording"):
        Replay(tmp_path / "absent")


def test_a_journal_never_overwrites(drive, simulate):
    with pytest.raises(RecordingError, match="cannot be written: File exists"):
        Runner(simulate(terrain={}), journal=Journal(drive)).start()
