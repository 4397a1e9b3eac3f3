"""A camera whose images get out only while the test lets them, so that no verdict hangs on the machine's speed."""

import threading
import time

import pytest
from builders import arm

from sim_core.description import load_world
from sim_ros import messages
from sim_ros.publishers.publisher import SensorPublisher
from sim_ros.testing import wait_until
from sim_tools.common.console import print_notes

DEPTH = "eye/depth/image_raw"
EYE = {"type": "camera", "name": "eye", "outputs": "depth", "rate": 100, "width": 64, "height": 48}
WORLD = {"robots": [{"name": "arm", "urdf": arm(), "sensors": [EYE]}]}


@pytest.fixture
def shutter(monkeypatch):
    """A sensor's own thread is stuck until it is set."""
    opened, send = threading.Event(), SensorPublisher._send

    def slow_send(*arguments):
        assert not threading.current_thread().name.startswith("grouser-sensor") or opened.wait(120)
        send(*arguments)

    monkeypatch.setattr(SensorPublisher, "_send", slow_send)
    yield opened
    opened.set()


def test_a_sensor_too_slow_for_real_time_skips_readings_reports_it_and_loses_no_step(running, shutter, caplog, capsys):
    run = running(WORLD, speed=1.0, duration=0.2)
    wait_until(lambda: 200 in run.wire.stamps("/clock") and "eye is too slow" in caplog.text)
    shutter.set()
    run.finish()
    run.print_summary()

    assert run.wire.stamps("/clock") == list(range(0, 201, 10))
    assert (stamps := run.wire.stamps(DEPTH))[-1] == 200
    assert f"Readings skipped: {21 - len(stamps)} of arm/eye." in capsys.readouterr().out


def test_diagnostics_name_it_and_a_stop_does_not_wait_for_its_thread(running, shutter):
    run = running(WORLD, speed=1.0)

    def warnings():
        statuses = [status for report in run.wire.sent["/diagnostics"][:] for status in report.status]
        return [status for status in statuses if status.name == "grouser: sensors" and status.level == status.WARN]

    wait_until(warnings)
    run.finish()
    assert [pair.key for pair in warnings()[0].values] == ["arm/eye"]
    assert not run.wire.sent[DEPTH]


def test_it_skips_none_at_full_speed_while_stepping_or_in_lockstep(running, shutter):
    free = running(WORLD, duration=0.1)
    free.finish()
    stepped = running(WORLD, speed=1.0, paused=True)
    stepped.clock.step(100)
    locked = running(WORLD, speed=1.0, duration=0.1, lockstep=True)
    for count in range(10):
        wait_until(lambda count=count: 10 * count in locked.wire.stamps("joint_states"))
        state = locked.wire.sent["joint_states"][-1]
        answer = messages.JointState(state.header, state.name, state.position[:0], state.position[:0], state.effort)
        locked.wire.send("joint_commands", answer)
    locked.finish()

    for run in (free, stepped, locked):
        assert run.wire.stamps(DEPTH) == list(range(0, 101, 10))


def test_topics_that_fall_a_second_behind_the_physics_are_warned_of_once(running, caplog, capsys):
    run = running({"robots": [{"name": "arm", "urdf": arm()}]}, speed=1.0)
    run.wire.flowing.clear()
    stalled = run.sim.time
    wait_until(lambda: run.sim.time > stalled + 1.1)
    run.wire.flowing.set()
    wait_until(lambda: "behind the physics" in caplog.text)
    run.finish()
    run.print_summary()

    assert caplog.text.count("behind the physics") == 1
    assert "The topics fell as much as" in capsys.readouterr().out


def test_with_a_max_lag_the_physics_waits_for_the_topics_and_no_frame_is_lost(running):
    run = running({"robots": [{"name": "arm", "urdf": arm()}]}, speed=1.0, max_lag=0.1)
    run.wire.flowing.clear()
    time.sleep(0.5)
    assert run.sim.time <= run.wire.stamps("joint_states")[-1] / 1000 + 0.1 + 0.01  # the next was being published
    stalled = run.sim.time
    run.wire.flowing.set()
    wait_until(lambda: run.sim.time > stalled + 0.1)
    run.finish()
    stamps = run.wire.stamps("joint_states")[:-1]
    assert stamps == list(range(0, 10 * len(stamps), 10))


def test_the_start_names_the_sensors_and_plug_ins_that_are_left_out(world_file, caplog):
    urdf = """<robot name="r"><link name="a"><collision><geometry><box size="1 1 1"/></geometry></collision></link>
        <gazebo reference="a"><sensor name="nose" type="smell"/></gazebo>
        <gazebo><plugin name="fan" filename="libfan.so"/></gazebo></robot>"""
    print_notes("mine.yaml", load_world(world_file(robots=[{"urdf": urdf, "fixed_base": True}])))
    read = urdf.replace('"smell"/>', '"imu"><visualize>1</visualize></sensor>').replace(
        "libfan", "joint_state_publisher"
    )
    print_notes("other.yaml", load_world(world_file(robots=[{"urdf": read, "fixed_base": True}])))

    assert [line for line in caplog.messages if "left out" in line] == [
        "r: left out: the plug-in libfan.so, the smell sensor 'nose'. `grouser check mine.yaml` says why."
    ]
