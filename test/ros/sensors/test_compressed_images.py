"""Compressed images, decoded with OpenCV by the rules of image_transport_plugins' subscribers."""

import re
import struct
from contextlib import closing

import cv2
import numpy as np
import pytest
from direct_bus import DirectBus

from sim_ros.buses import BusKind, open_bus
from sim_ros.buses.bus import Bus, Topic
from sim_ros.buses.recording import RecordingBus
from sim_ros.sensors import compression

EYE = {"type": "camera", "name": "eye", "width": 20, "height": 16, "position": [0, 0, 1]}
WALL = {"name": "wall", "box": [0.2, 50, 50], "position": [20, 0, 0], "rpy": [0, 0, 0.5], "colour": [1, 0.3, 0]}
COMPRESSED = Topic("eye/image_raw/compressed", "sensor_msgs/msg/CompressedImage")


@pytest.fixture
def listen(simulate):
    def listen(listeners=1, **keys):
        robot = {"urdf": '<robot name="r"><link name="world"/></robot>', "sensors": [EYE | keys]}
        bus = DirectBus(simulate(robots=[robot], objects=[WALL]))
        bus.listeners = lambda topic: listeners
        bus.run()
        return bus

    return listen


def decode(form, data):
    encoding, _, rest = form.partition(";")
    if "compressedDepth" not in rest:
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
        return pixels[..., ::-1] if ("compressed bgr" in rest) == (encoding == "rgb8") and pixels.ndim == 3 else pixels
    _, a, b = struct.unpack_from("<iff", data)
    values = cv2.imdecode(np.frombuffer(data[12:], np.uint8), cv2.IMREAD_UNCHANGED)
    return a / (np.where(values, values, np.nan) - b) if encoding == "32FC1" else values


@pytest.mark.parametrize(
    ("keys", "topic", "form", "error"),
    [
        ({"encoding": "rgb8"}, "image_raw/compressed", "rgb8; jpeg compressed bgr8", 3),
        ({"encoding": "bgr8"}, "image_raw/compressed", "bgr8; jpeg compressed bgr8", 3),
        ({"encoding": "mono8"}, "image_raw/compressed", "mono8; jpeg compressed mono8", 3),
        ({"encoding": "bayer_grbg8"}, "image_raw/compressed", "bayer_grbg8; png compressed ", 0),
        ({"outputs": "segmentation"}, "segmentation/labels/compressed", "mono16; png compressed ", 0),
        ({"outputs": "segmentation"}, "segmentation/colours/compressed", "rgb8; png compressed bgr8", 0),
        ({"outputs": "depth"}, "depth/image_raw/compressedDepth", "32FC1; compressedDepth png", 1e-3),
        (
            {"outputs": "depth", "depth_encoding": "16UC1"},
            "depth/image_raw/compressedDepth",
            "16UC1; compressedDepth png",
            0,
        ),
    ],
)
def test_a_compressed_image_decodes_to_the_raw_one(listen, keys, topic, form, error):
    heard = listen(**keys).heard
    packed, raw = heard[f"eye/{topic}"][0], heard[f"eye/{topic}".rpartition("/")[0]][0]
    assert (packed.format, packed.header) == (form, raw.header)
    pixels = decode(packed.format, packed.data.tobytes())
    expected = raw.data.view("<f4" if raw.encoding == "32FC1" else pixels.dtype).reshape(pixels.shape)
    assert expected.any() and np.median(np.abs(pixels - expected.astype(float))) <= error
    assert error or (pixels == expected).all()


def test_depth_is_kept_to_half_a_step_of_its_inverse_and_what_is_not_depth_becomes_nan():
    depths = np.array([[0.25, 1.0, 9.9, 80.0], [np.inf, -np.inf, np.nan, 0.0]], np.float32)
    decoded = decode(*compression.depth("32FC1", depths))
    assert 1 / decoded[0] == pytest.approx(1 / depths[0], abs=0.51 / (65535 * 0.25))
    assert np.isnan(decoded[1]).all() and np.isnan(decode(*compression.depth("32FC1", depths[1:]))).all()


def test_nothing_is_compressed_without_a_subscriber(listen):
    bus = listen(listeners=0)
    assert COMPRESSED.name in bus.advertised and bus.heard[COMPRESSED.image] and not bus.heard[COMPRESSED.name]


@pytest.mark.parametrize(("excluded", "listeners"), [("points", 0), ("image_raw$", 1), ("image_raw", 0)])
def test_a_recording_takes_the_compressed_image_only_in_place_of_the_raw_one(tmp_path, excluded, listeners):
    with closing(RecordingBus(Bus(), tmp_path / "bag", re.compile(excluded))) as bus:
        assert bus.listeners(COMPRESSED) == listeners


def test_a_compressed_topic_follows_the_remapping_of_its_image(rclpy_installed):
    with closing(open_bus(BusKind.RCLPY, ["--ros-args", "-r", "eye/image_raw:=front/image"])) as bus:
        assert bus.resolve(COMPRESSED) == "/front/image/compressed"
