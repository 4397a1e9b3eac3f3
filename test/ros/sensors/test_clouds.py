"""Lidars' clouds, read from a recording by their own field lists."""

from contextlib import closing

import numpy as np
import pytest
from builders import link, robot
from scipy.spatial.transform import Rotation

from sim_ros.buses.bus import Bus
from sim_ros.buses.recording import RecordingBus
from sim_ros.messages import nanoseconds
from sim_ros.publishers.world import WorldPublisher
from sim_ros.settings import Settings

KINDS = {2: "u1", 4: "u2", 6: "u4", 7: "f4"}  # as PointField.msg numbers them
WALL = {"box": [1, 60, 40], "position": [10.5, 0, 0], "reflectivity": 0.5}
PLAIN = {"channels": 16, "vertical_fov_deg": [-15, 15], "samples": 360}
SPEED, TURN_RATE = np.array([4.0, 1.0, 0.0]), 1.5


def points_of(cloud):
    columns = zip(*((field.name, KINDS[field.datatype], field.offset) for field in cloud.fields), strict=True)
    layout = dict(zip(("names", "formats", "offsets"), columns, strict=True), itemsize=cloud.point_step)
    assert len(cloud.data) == cloud.height * cloud.row_step == cloud.height * cloud.width * cloud.point_step
    return np.frombuffer(cloud.data, np.dtype(layout)).reshape(cloud.height, cloud.width)


def xyz(points):
    return np.stack([points[axis] for axis in "xyz"], axis=-1).astype(float)


def fields_of(cloud):
    return " ".join(f"{field.name}:{KINDS[field.datatype]}@{field.offset}" for field in cloud.fields)


@pytest.fixture
def fly(simulate, tmp_path, read_recording):
    """The messages of a lidar that glides and turns before a wall at x = 10."""

    def record(objects=(WALL,), **sensor):
        sensors = [{"name": "eye", "type": "lidar", **sensor}]
        craft = {"name": "craft", "urdf": robot(link("hull", 1.0)), "position": [0, 0, 0], "sensors": sensors}
        sim = simulate(gravity=[0, 0, 0], robots=[craft], objects=objects)
        sim.robots["craft"].set_state(linear_velocity=SPEED, angular_velocity=[0, 0, TURN_RATE])
        with closing(RecordingBus(Bus(), tmp_path / "bag")) as bus:
            outputs = WorldPublisher(sim.world, bus, Settings())
            for _ in range(4):
                outputs.publish(sim.frame())
                sim.step(100)
        return read_recording(tmp_path / "bag")["/eye"]

    return record


@pytest.mark.parametrize("layout", [None, "ouster", "ouster_nan"])
def test_undoing_the_true_motion_by_each_points_time_flattens_a_wall(fly, layout):
    clouds = fly(**PLAIN, layout=layout)
    assert [nanoseconds(cloud.header.stamp) for cloud in clouds] == [0, 100_000_000, 200_000_000]
    points = points_of(clouds[-1])
    points = points[np.linalg.norm(xyz(points), axis=-1) > 0]

    def depths(times):
        return (Rotation.from_rotvec(np.outer(times, [0, 0, TURN_RATE])).apply(xyz(points)) + np.outer(times, SPEED))[
            :, 0
        ]

    times = 0.2 + (points["t"] * 1e-9 if layout else points["time"].astype(float))
    assert len(points) > 2000
    assert depths(times) == pytest.approx(10, abs=1e-4)
    assert np.ptp(depths(np.full_like(times, 0.2))) > 1


def test_a_velodynes_cloud_is_dense_ordered_by_time_and_clockwise_with_ring_zero_lowest(fly):
    cloud = fly(preset="VLP-16")[-1]
    assert fields_of(cloud) == "x:f4@0 y:f4@4 z:f4@8 intensity:f4@12 ring:u2@16 time:f4@18"
    assert (cloud.point_step, cloud.height, cloud.is_dense, cloud.header.frame_id) == (22, 1, True, "eye")
    (points,) = points_of(cloud)
    x, y, z = xyz(points).T
    assert np.all(np.diff(points["time"]) >= 0)
    assert np.degrees(np.arctan2(z, np.hypot(x, y))) == pytest.approx(2.0 * points["ring"] - 15, abs=1e-4)
    assert np.degrees(np.arctan2(y, x)) == pytest.approx(179.8 - 3600 * points["time"], abs=1e-3)
    assert points["intensity"].max() == pytest.approx(50, abs=0.1)


@pytest.mark.parametrize(("layout", "ring", "miss"), [(None, "u1", 0.0), ("ouster_nan", "u2", np.nan)])
def test_an_ousters_cloud_is_an_image_with_ring_zero_highest(fly, layout, ring, miss):
    cloud = fly(preset="os1_64", layout=layout)[-1]
    rest = f"t:u4@20 reflectivity:u2@24 ring:{ring}@26 ambient:u2@28 range:u4@32"
    assert fields_of(cloud) == f"x:f4@0 y:f4@4 z:f4@8 intensity:f4@16 {rest}"
    assert (cloud.point_step, cloud.height, cloud.width, cloud.is_dense) == (48, 64, 1024, miss == 0)
    points = points_of(cloud)
    assert np.array_equal(points["ring"], np.tile(np.arange(64), (1024, 1)).T)
    assert points["t"] == pytest.approx(np.tile(np.arange(1024) * 1e8 / 1024, (64, 1)), abs=0.51)
    np.testing.assert_array_equal(xyz(points[points["range"] == 0]), miss)
    hits = points[points["range"] > 0]
    assert np.linalg.norm(xyz(hits), axis=1) == pytest.approx(hits["range"] / 1000, abs=1e-3)
    assert np.degrees(np.arcsin(1e3 * hits["z"] / hits["range"])) == pytest.approx(
        16.6 - hits["ring"] * 33.2 / 63, abs=0.01
    )
    assert hits["reflectivity"].max() == 50


def test_a_cloud_cast_at_once_starts_at_time_zero_and_has_no_times(fly):
    clouds = fly(**PLAIN, sweep=False)
    assert [nanoseconds(cloud.header.stamp) for cloud in clouds] == [0, 100_000_000, 200_000_000, 300_000_000]
    assert fields_of(clouds[0]) == "x:f4@0 y:f4@4 z:f4@8 intensity:f4@12 ring:u2@16"


def test_a_cloud_with_no_return_is_empty(fly):
    assert points_of(fly(objects=[], **PLAIN)[-1]).shape == (1, 0)


def test_a_sweeping_scan_gives_the_time_between_its_rays(fly):
    scan = fly(preset="SICK LMS 200", rate=10)[-1]
    assert (len(scan.ranges), len(scan.intensities), scan.angle_min) == (181, 181, pytest.approx(-np.pi / 2))
    assert scan.time_increment == pytest.approx(0.1 / 360)
    assert nanoseconds(scan.header.stamp) * 1e-9 == pytest.approx(0.3 - 0.1 * 181 / 360)


def test_kiss_icp_follows_the_start_of_the_drive():
    pytest.importorskip("kiss_icp")
    from benchmarks.sensors.lidar_odometry import true_and_followed

    truth, followed = true_and_followed(3.0)
    assert np.linalg.norm(followed - truth, axis=1).max() < 0.5


@pytest.mark.parametrize("bus", ["rclpy", "dds"])
def test_a_ros_node_reads_both_layouts(bus, world_file, grouser, ros_node):
    sensors = [{"type": "lidar", "name": name, "layout": name, **PLAIN} for name in ("velodyne", "ouster")]
    post = {"name": "post", "urdf": robot(link("world")), "position": [0, 0, 0], "sensors": sensors}
    grouser(world_file(robots=[post], objects=[WALL]), "--bus", bus, "--no-viewer").wait_for("ready")
    report = ros_node("velodyne", "ouster", script="cloud_node.py")
    for name in ("velodyne", "ouster"):
        assert report[name] == {"farthest_x": pytest.approx(10), "rings": list(range(16))}
