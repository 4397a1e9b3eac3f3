"""What `grouser run --record` leaves: an ordinary bag, and a journal that gives its readings again."""

import numpy as np
import pytest
from mcap.reader import make_reader
from typer.testing import CliRunner

from sim_core.replay import Replay
from sim_ros import messages
from sim_ros.testing import wait_until
from sim_tools.cli import app

SENSORS = [
    {"type": "lidar", "link": "lidar_link", "channels": 4, "samples": 90, "vertical_fov_deg": [-30, 0], "noise": 0.01},
    {"type": "camera", "link": "lidar_link", "outputs": "depth", "width": 32, "height": 24, "depth_noise": 0.01},
]
ROVER = {"name": "rover", "description": "package://grouser/urdf/skid_rover.urdf.xacro", "sensors": SENSORS}


@pytest.fixture
def recording(running, tmp_path):
    run = running({"terrain": {"model": "bekker"}, "robots": [ROVER]}, speed=1.0, record=tmp_path / "bag")
    run.wire.send("cmd_vel", messages.Twist(messages.Vector3(1.0, 0.0, 0.0), messages.Vector3(0.0, 0.0, 0.5)))
    goal = run.sim.time + 0.3
    wait_until(lambda: run.clock.frame.time > goal)
    run.finish()
    return tmp_path / "bag"


def test_the_mcap_reader_opens_the_bag_whose_images_and_clouds_the_replay_gives_again(recording):
    with (recording / "bag.mcap").open("rb") as file:
        found = make_reader(file, validate_crcs=True).iter_messages(["/points", "/camera/depth/image_raw"])
        last = {schema.name: messages.TYPES.deserialize_cdr(message.data, schema.name) for schema, _, message in found}
    image, cloud = last["sensor_msgs/msg/Image"], last["sensor_msgs/msg/PointCloud2"]
    replay = Replay(recording)
    replay.seek(1000 * image.header.stamp.sec + image.header.stamp.nanosec // 1_000_000)
    readings = replay.frame().robots["rover"].readings

    assert readings["camera"].depth.tobytes() == image.data.tobytes()
    points = cloud.data.reshape(-1, cloud.point_step)[:, :12].copy().view("<f4")
    ranges, recorded = readings["points"].ranges, np.linalg.norm(points, axis=1)
    assert np.sort(recorded[recorded > 0]) == pytest.approx(np.sort(ranges[np.isfinite(ranges)]), rel=1e-6)
    assert replay.sim.robots["rover"].pose.position[0] > 0.01


def test_the_check_passes_and_with_the_commands_left_out_it_reports_the_first_difference(recording, monkeypatch):
    same = CliRunner().invoke(app, ["replay", str(recording), "--check"])
    monkeypatch.setattr("sim_core.replay.rerun.input_tables", lambda _: {})
    other = CliRunner().invoke(app, ["replay", str(recording / "bag.mcap"), "--check"])

    assert (same.exit_code, other.exit_code) == (0, 3)
    assert "bit for bit" in same.output
    assert "The replay first differs at step" in other.output
