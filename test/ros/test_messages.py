import itertools
import math
import random

import numpy as np
import pytest
from rosbags.interfaces import Nodetype
from scipy.spatial.transform import Rotation

from sim_ros import messages
from sim_ros.messages import TYPES, Template
from sim_ros.publishers.transforms import Transforms, into_frame

CODES = {"float64": "d", "float32": "f", "int8": "b", "uint8": "B", "int16": "h", "uint16": "H"}
CODES |= {"int32": "i", "uint32": "I", "int64": "q", "uint64": "Q"}
KINDS = [
    "geometry_msgs/msg/WrenchStamped",
    "nav_msgs/msg/Odometry",
    "sensor_msgs/msg/Imu",
    "sensor_msgs/msg/JointState",
    "sensor_msgs/msg/NavSatFix",
    "sensor_msgs/msg/PointCloud2",
    "std_msgs/msg/Int64MultiArray",
    "tf2_msgs/msg/TFMessage",
    "visualization_msgs/msg/MarkerArray",
]


def random_value(draw, code):
    if code.endswith("s"):
        return "".join(draw.choices("ab/ \n", k=int(code[:-1]))).encode()
    if code in "df":
        return draw.choice([draw.gauss(0, 1e3), draw.gauss(0, 1e-3), -0.0, math.inf, math.nan])
    return draw.randint(np.iinfo(code).min, np.iinfo(code).max)


def random_message(kind, seed, blank, stamp):
    """The seed fixes its layout and constants. Some of its fields are what `blank` gives for their formats."""
    draw = random.Random(seed)

    def make(node, detail):
        if node == Nodetype.NAME:
            if detail == stamp.__msgtype__:
                return stamp
            fields = TYPES.fielddefs[detail][1]
            return TYPES.types[detail](**{name: make(*field) for name, field in fields})
        if node != Nodetype.BASE:
            inner, count = detail
            items = [make(*inner) for _ in range(count if node == Nodetype.ARRAY else draw.randrange(6))]
            return np.array(items, inner[1][0]) if inner[0] == Nodetype.BASE and inner[1][0] in CODES else items
        if detail[0] == "bool":
            return draw.random() < 0.5
        code = CODES.get(detail[0], f"{draw.randrange(9)}s")
        value = blank(code) if draw.random() < 0.7 else random_value(draw, code)
        return value.decode() if isinstance(value, bytes) else value

    return make(Nodetype.NAME, kind)


@pytest.mark.parametrize(("kind", "seed"), list(itertools.product(KINDS, range(4))))
def test_a_filled_template_has_the_bytes_that_the_serializer_gives(kind, seed):
    draw, codes = random.Random(seed), []
    random_message(kind, seed, lambda code: codes.append(code) or random_value(draw, code), messages.stamp(0))

    def build(stamp, values):
        """It takes them backwards, since their order need not be that on the wire."""
        rest = list(values)
        return random_message(kind, seed, lambda _: rest.pop(), stamp)

    template = Template("".join(reversed(codes)), build)
    for _ in range(5):
        time_ns, values = draw.randrange(2**60), [random_value(draw, code) for code in reversed(codes)]
        assert template.fill(time_ns, *values) == messages.serialize(build(messages.stamp(time_ns), values))


def test_the_transforms_of_a_large_fleet_each_keep_their_own_numbers():
    poses, transforms = np.random.default_rng(0).normal(size=(400, 7)).tolist(), Transforms()
    for number, pose in enumerate(poses):
        transforms.add(("wörld", f"link{number}"), *pose)
    message = TYPES.deserialize_cdr(transforms.serialize(1_500_000_000), "tf2_msgs/msg/TFMessage")
    for number, (sent, pose) in enumerate(zip(message.transforms, poses, strict=True)):
        assert (messages.nanoseconds(sent.header.stamp), sent.child_frame_id) == (1_500_000_000, f"link{number}")
        place, turn = sent.transform.translation, sent.transform.rotation
        assert [place.x, place.y, place.z, turn.x, turn.y, turn.z, turn.w] == pose


def test_a_vector_is_turned_into_a_frame_as_scipy_turns_it():
    for row in np.random.default_rng(0).normal(size=(20, 7)):
        rotation, vector = Rotation.from_quat(row[:4]), row[4:]
        assert into_frame(rotation.as_quat(), vector) == pytest.approx(rotation.inv().apply(vector))
