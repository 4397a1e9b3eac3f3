"""Sensors from SDF's <sensor> elements, which a URDF holds in <gazebo reference="link">."""

import math
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import chain, count
from typing import Any

import numpy as np
from transforms3d.quaternions import quat2mat

from ...data import Floats, Note, Sensor
from ...files.tags import Tag, TagError, Tags, plugin_name, ros_topic_of
from ...geometry.spatial import Tree, transform
from ...schema.fields import RESERVED_NAMES
from ...sensors.camera import CAMERA_OUTPUTS, Camera, read_camera, with_optical_frame
from ...sensors.catalogue import KEYS
from ...sensors.common import MOST_SENSORS
from ...sensors.imu import read_imu, read_rotors_imu
from ...sensors.lidar import read_lidar
from ...sensors.navigation_tags import read_barometer, read_gnss, read_magnetometer
from ...sensors.ranger import range_plugin, read_ray_ranger, read_sonar
from ...sensors.touch_tags import WRENCH_PLUGIN, read_contact, read_force_torque

FRAME_TAGS = ("gz_frame_id", "ignition_frame_id", "frame_id", "plugin/frame_name")
NO_TOPIC = ("__default__", "__default_topic__")
ROTORS_IMU = "rotorsgazeboimu"  # a plug-in of the whole model, with no <sensor>


Reader = Callable[[Tag, dict[str, Any], Callable[[str], None]], Sensor]
# By <sensor type>: the type's name in a world file, and a reader that adds its own fields to those of any `Sensor`.
READERS: dict[str, tuple[str, Reader]] = {
    **dict.fromkeys(CAMERA_OUTPUTS, ("camera", read_camera)),
    "imu": ("imu", read_imu),
    "magnetometer": ("magnetometer", read_magnetometer),
    "air_pressure": ("barometer", read_barometer),
    **dict.fromkeys(("gps", "navsat"), ("gnss", read_gnss)),
    **dict.fromkeys(("ray", "gpu_ray", "lidar", "gpu_lidar"), ("lidar", read_lidar)),
    "sonar": ("sonar", read_sonar),
}
SENSOR_TYPES = {*READERS, "contact", "force_torque"}  # the last two need the robot's tree


def read_pose(tag: Tag, link: str, tree: Tree) -> Floats:
    pose = tag.find("pose")
    if pose is None or not pose.written:
        origin = np.eye(4)
    elif pose.get("rotation_format") == "quat_xyzw":
        *position, x, y, z, w = pose.as_numbers(7)
        origin = transform(position, (0, 0, 0))
        origin[:3, :3] = quat2mat((w, x, y, z))
    else:
        values, unit = pose.as_numbers(6), math.pi / 180 if pose.get("degrees").lower() in ("true", "1") else 1.0
        origin = transform(values[:3], [unit * angle for angle in values[3:]])
    if (base := pose.get("relative_to") or link if pose else link) == link:
        return origin
    if base not in tree.links:
        raise TagError(f"its <pose> is relative to {base!r}, which is not a link")
    return np.linalg.inv(tree.frames[link]) @ tree.frames[base] @ origin


class SensorReader:
    def __init__(self, tags: Tags, tree: Tree, step_rate: float) -> None:
        self._tags, self._tree, self._step_rate = tags, tree, step_rate
        self._sensors: dict[str, Sensor] = {}

    def read(self) -> tuple[Sensor, ...]:
        tags = self._tags
        for block in tags.gazebo:
            for tag in block.peek("sensor"):
                with tags.trying(f"sensor {tag.get('name')!r}", tag):
                    link, kind, reader = self._choose(tag, tag.get("type"), block.get("reference"))
                    self._add(tag.use(), link, self._topic(tag), kind, reader)
        for plugin in tags.plugins(WRENCH_PLUGIN):
            with tags.trying(plugin_name(plugin), plugin):
                link, kind, reader = self._choose(plugin, "force_torque", plugin.text("joint_name"))
                topic = ros_topic_of([plugin], "wrench", topic=plugin.text("topic_name") or "wrench")
                self._add(plugin, link, topic, kind, reader)
        for plugin in tags.plugins(ROTORS_IMU):
            with tags.trying(plugin_name(plugin), plugin):
                topic = ros_topic_of([plugin], topic=plugin.text("imu_topic") or "imu")
                self._add(plugin, plugin.text("link_name"), topic, "imu", read_rotors_imu)
        return tuple(self._sensors.values())

    def _choose(self, tag: Tag, kind: str, reference: str) -> tuple[str, str, Reader]:
        """The link that carries a sensor, its type in a world file, and its reader."""
        tree = self._tree
        if kind == "force_torque":
            if reference not in tree.joints:
                raise TagError(f"{reference!r}, which should carry it, is not a joint")
            return tree.joints[reference].child, kind, partial(read_force_torque, tree.joints[reference], tree)
        if kind == "contact":
            return reference, "bumper", partial(read_contact, tree)
        if kind not in READERS:
            raise TagError(f"the type {kind!r} is not simulated")
        if READERS[kind][0] == "lidar" and (plugin := range_plugin(tag)):
            return reference, "sonar", partial(read_ray_ranger, plugin)
        return reference, *READERS[kind]

    def _topic(self, tag: Tag) -> str:
        """A plug-in's name for it comes first: in Gazebo Classic, <topic> does not reach ROS."""
        plugins = [plugin.use() for plugin in tag.peek("plugin") if plugin.is_plugin("gazeboros")]
        inner = tag.text("topic", "contact/topic")
        topic = tag.text("plugin/topic_name", "plugin/bumper_topic_name") or ("" if inner in NO_TOPIC else inner)
        return ros_topic_of(plugins, "~/out", "bumper_states", topic=topic or ("~/out" if plugins else ""))

    def _add(self, tag: Tag, link: str, topic: str, kind: str, reader: Reader) -> None:
        if link not in self._tree.links:
            raise TagError(f"{link!r}, which should carry it, is not a link")
        if len(self._sensors) == MOST_SENSORS:
            raise TagError(f"a description gives at most {MOST_SENSORS} sensors")
        usual_name, usual_rate = KEYS[kind].usual_name, KEYS[kind].usual_rate
        words = "_".join(re.findall("[A-Za-z0-9]+", tag.get("name")[:100]))
        name = unique(words if words[:1].isalpha() else usual_name, set(self._sensors))
        remarks: list[str] = []
        asked = tag.number("update_rate", "plugin/update_rate_hz", least=0)
        rate = min(max(asked or usual_rate, 1e-3), self._step_rate)
        if not asked or not math.isclose(rate, asked):
            remarks.append(f"a rate of {rate:g} Hz, " + (f"in place of {asked:g}" if asked else "as none is given"))
        taken = {*RESERVED_NAMES, *(sensor.topic or "" for sensor in self._sensors.values())}
        if (free := unique(topic or name, taken)) != (topic or name):
            remarks.append(f"the topic {free}, since {topic or name} is taken")
        mount = {"name": name, "link": link, "origin": read_pose(tag, link, self._tree), "rate": rate, "topic": free}
        sensor = reader(tag, mount, remarks.append)
        if isinstance(sensor, Camera):  # the frame that it asks for is its optical one
            frame = tag.text("camera/optical_frame_id", *FRAME_TAGS).lstrip("/")
            sensor = replace(sensor, frame=self._frame("", sensor, remarks))
            sensor = with_optical_frame(sensor, frame, self._tree, {*self._frames(), sensor.frame}, remarks.append)
        else:
            sensor = replace(sensor, frame=self._frame(tag.text(*FRAME_TAGS).lstrip("/"), sensor, remarks))
        self._sensors[name] = sensor
        for remark in remarks:
            self._tags.note(Note("assumed", f"sensor {name!r}: {remark}"))

    def _frames(self) -> set[str]:
        sensors = self._sensors.values()
        optical = (sensor.optical_frame for sensor in sensors if isinstance(sensor, Camera))
        return {*RESERVED_NAMES, *self._tree.links, *(sensor.frame or "" for sensor in sensors), *optical}

    def _frame(self, asked: str, sensor: Sensor, remarks: list[str]) -> str:
        """A frame that is no link's is the sensor's own, and so must be no other sensor's."""
        tree, frame = self._tree, asked or sensor.link
        if frame in tree.links:
            if np.allclose(tree.frames[frame], tree.frames[sensor.link] @ sensor.origin, atol=1e-6):
                return frame
            if asked:
                remarks.append(f"the frame {asked!r}, as it asks, though its <pose> puts it elsewhere")
                return asked
        frame = unique(asked or sensor.name, self._frames())
        if asked and frame != asked:
            remarks.append(f"the frame {frame}, since {asked} is taken")
        return frame


def unique(name: str, taken: set[str]) -> str:
    names = chain([name], (f"{name.rstrip('_')}_{number}" for number in count(2)))
    return next(candidate for candidate in names if candidate not in taken)
