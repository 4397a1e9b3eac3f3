"""A camera's topics. Each message is in its optical frame."""

import json
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from sim_core.description.sensors.camera import Camera
from sim_core.description.sensors.lens import OPTICAL
from sim_core.sensors.imaging.labels import false_colours
from sim_ros import messages
from sim_ros.messages import CompressedImage, Message, PointCloud2
from sim_ros.sensors import compression
from sim_ros.sensors.channels import Channel, header
from sim_ros.sensors.compression import Pixels

if TYPE_CHECKING:
    from sim_core.sensors.camera import CameraReading

CameraInfo = messages.message_class("sensor_msgs/msg/CameraInfo")
Image = messages.message_class("sensor_msgs/msg/Image")
RegionOfInterest = messages.message_class("sensor_msgs/msg/RegionOfInterest")

Picture = Callable[["CameraReading"], Pixels]
Codec = Callable[[str, Pixels], tuple[str, bytes]]


def channels(camera: Camera, frame: str, cloud_is_optical: bool = True) -> list[Channel]:
    optical = frame.removesuffix(camera.frame or camera.name) + camera.optical_frame
    pictures: dict[str, tuple[str, Picture]] = {
        "image": (camera.chip.encoding, lambda reading: reading.image),
        "depth": (camera.depth_encoding, _millimetres if camera.depth_encoding == "16UC1" else lambda r: r.depth),
        "normals": ("32FC3", lambda reading: reading.normals),
        "labels": ("mono16", lambda reading: reading.labels),
        "instances": ("mono16", lambda reading: reading.instances),
        "label_colours": ("rgb8", lambda reading: false_colours(reading.labels)),
        "semantic_map": ("rgb8", lambda reading: np.repeat(_gazebo_labels(reading)[..., None], 3, axis=2)),
        "semantic_colours": ("rgb8", lambda reading: false_colours(_gazebo_labels(reading))),
        "panoptic_map": ("rgb8", _panoptic_map),
        "panoptic_colours": ("rgb8", lambda r: false_colours(r.instances * (_gazebo_labels(r) > 0))),
    }
    builders: dict[str, tuple[Message, Callable[[Any], Message]]] = {
        "info": (CameraInfo, partial(_info, camera, optical)),
        "points": (PointCloud2, partial(_cloud, optical, cloud_is_optical)),
        "names": (messages.String, _names),
    }
    builders |= {kind: (Image, partial(_image, optical, *picture)) for kind, picture in pictures.items()}
    raw = [Channel(topic, *builders[kind], (camera.optical_frame, OPTICAL)) for topic, kind in camera.topics.items()]
    return raw + [
        Channel(f"{topic}/{name}", CompressedImage, partial(_compressed, optical, codec, *pictures[kind]))
        for topic, kind in camera.topics.items()
        if kind in pictures
        for name, codec in _transports(kind, pictures[kind][0]).items()
    ]


def _transports(kind: str, encoding: str) -> dict[str, Codec]:
    """Those of image_transport that can carry the image."""
    transports: dict[str, Codec] = {"compressedDepth": compression.depth} if kind == "depth" else {}
    if not encoding.startswith("32F"):
        is_photograph = kind == "image" and not encoding.startswith("bayer")
        transports["compressed"] = compression.jpeg if is_photograph else compression.png
    return transports


def _compressed(frame: str, codec: Codec, encoding: str, picture: Picture, reading: "CameraReading") -> Message:
    form, data = codec(encoding, picture(reading))
    return CompressedImage(header(reading.time, frame), form, np.frombuffer(data, np.uint8))


def _image(frame: str, encoding: str, picture: Picture, reading: "CameraReading") -> Message:
    pixels = np.ascontiguousarray(picture(reading))
    height, width = pixels.shape[:2]
    data = pixels.reshape(-1).view(np.uint8)
    return Image(header(reading.time, frame), height, width, encoding, 0, len(data) // height, data)


def _millimetres(reading: "CameraReading") -> Pixels:
    """Zero is invalid (REP 118), and so is all that 16 bits cannot hold."""
    depth = np.rint(reading.depth * 1000)
    return np.where((depth > 0) & (depth <= 65535), depth, 0).astype(np.uint16)


def _info(camera: Camera, frame: str, reading: "CameraReading") -> Message:
    lens = camera.lens
    return CameraInfo(
        header=header(reading.time, frame),
        height=lens.height,
        width=lens.width,
        distortion_model="plumb_bob",
        d=np.array(lens.distortion),
        k=lens.matrix.ravel(),
        r=np.eye(3).ravel(),
        p=np.column_stack([lens.matrix, [0.0 - lens.fx * camera.baseline, 0.0, 0.0]]).ravel(),
        binning_x=0,
        binning_y=0,
        roi=RegionOfInterest(0, 0, 0, 0, False),
    )


def _cloud(frame: str, is_optical: bool, reading: "CameraReading") -> Message:
    """Organised as the image is. PCL and RViz take a colour as the bytes of a float: blue, green and red."""
    height, width = reading.depth.shape
    points, names = np.zeros((height, width, 4), np.float32), ["x", "y", "z"]
    points[..., :3] = reading.cloud
    if not is_optical:
        points[..., :3] = points[..., [2, 0, 1]] * np.array([1, -1, -1], np.float32)
    if "colour" in reading.outputs:
        points.view(np.uint8)[..., 12:15] = reading.colour[..., ::-1]
        names.append("rgb")
    layout = np.dtype({"names": names, "formats": ["<f4"] * len(names), "itemsize": 16})
    return messages.point_cloud(header(reading.time, frame), points.view(layout)[..., 0], is_dense=False)


def _names(reading: "CameraReading") -> Message:
    return messages.String(json.dumps({"labels": reading.label_names, "instances": reading.instance_names}))


def _gazebo_labels(reading: "CameraReading") -> Pixels:
    """As in Gazebo, what has not been given a number, from 1 to 255, is background."""
    numbers = np.zeros(max(reading.label_names) + 1, np.uint8)
    given = [number for number, label in reading.label_names.items() if label.isdecimal() and number < 256]
    numbers[given] = given
    return numbers[reading.labels]


def _panoptic_map(reading: "CameraReading") -> Pixels:
    """The instance's low byte, its high byte and the label, as gz-rendering packs them."""
    labels = _gazebo_labels(reading)
    instances = reading.instances * (labels > 0)
    return np.dstack([instances & 255, instances >> 8, labels]).astype(np.uint8)
