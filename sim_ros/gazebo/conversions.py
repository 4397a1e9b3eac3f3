"""The other ROS types that ros_gz_bridge can make of a message of Gazebo's, here made from our own for it."""

import math
from collections.abc import Callable

from sim_ros import messages
from sim_ros.messages import Message, message_class

Conversion = Callable[[Message], list[Message]]

PoseArray, PoseStamped = (message_class(f"geometry_msgs/msg/{name}") for name in ("PoseArray", "PoseStamped"))
Range = message_class("sensor_msgs/msg/Range")


def _pose(stamped: Message) -> Message:
    place = stamped.transform.translation
    return messages.Pose(messages.Point(place.x, place.y, place.z), stamped.transform.rotation)


def _pose_array(tf: Message) -> list[Message]:
    return [PoseArray(first.header, list(map(_pose, tf.transforms))) for first in tf.transforms[:1]]


def _nearest(scan: Message) -> list[Message]:
    nearest = min((distance for distance in scan.ranges.tolist() if not math.isnan(distance)), default=math.inf)
    width = scan.angle_max - scan.angle_min
    return [Range(scan.header, Range.INFRARED, width, scan.range_min, scan.range_max, nearest, 0.0)]


def _bare_wrench(stamped: Message) -> list[Message]:
    return [stamped.wrench]


_TF = messages.TFMessage.__msgtype__
CONVERSIONS: dict[tuple[str, str], Conversion] = {
    (_TF, PoseArray.__msgtype__): _pose_array,
    (_TF, PoseStamped.__msgtype__): lambda tf: [PoseStamped(each.header, _pose(each)) for each in tf.transforms],
    (_TF, messages.Pose.__msgtype__): lambda tf: list(map(_pose, tf.transforms)),
    (_TF, messages.TransformStamped.__msgtype__): lambda tf: list(tf.transforms),
    (messages.LaserScan.__msgtype__, Range.__msgtype__): _nearest,
    (messages.WrenchStamped.__msgtype__, messages.Wrench.__msgtype__): _bare_wrench,
}


def converted(data: bytes, own: str, wanted: str, frame: str) -> list[bytes]:
    message = messages.TYPES.deserialize_cdr(data, own)
    results = [message] if own == wanted else CONVERSIONS[own, wanted](message)
    for result in results:
        if frame and hasattr(result, "header"):
            result.header.frame_id = frame
    return list(map(messages.serialize, results))
