import json

import numpy as np
import pytest
from direct_bus import DirectBus
from scipy.spatial.transform import Rotation

TRIPOD = '<robot name="r"><link name="world"/>{}</robot>'
EVERYTHING = ["colour", "depth", "points", "normals", "segmentation"]
EYE = {"type": "camera", "name": "eye", "outputs": EVERYTHING, "width": 40, "height": 30, "position": [0, 0, 1]}
WALL = {"name": "wall", "box": [0.2, 50, 50], "position": [2.1, 25, 0], "colour": [1, 0, 0]}  # fills the left half
LOOKS = {"mono16": ("<u2", 1), "16UC1": ("<u2", 1), "32FC1": ("<f4", 1), "32FC3": ("<f4", 3), "rgb8": ("u1", 3)}


def pixels(image):
    kind, channels = LOOKS[image.encoding]
    assert image.step * image.height == len(image.data)
    return image.data.view(kind).reshape(image.height, image.width, channels)


class ListeningBus(DirectBus):
    def listeners(self, topic):
        return 1


@pytest.fixture
def listen(simulate):
    def listen(*sensors, tags="", objects=(WALL,), **keys):
        bus = ListeningBus(
            simulate(robots=[{"urdf": TRIPOD.format(tags), "sensors": sensors, **keys}], objects=objects)
        )
        bus.run()
        return bus

    return listen


def test_each_output_has_its_topic_encoding_and_optical_frame(listen):
    bus = listen(EYE, namespace="a")
    heard = {topic.removeprefix("a/eye/"): sent[0] for topic, sent in bus.heard.items() if topic.startswith("a/eye/")}
    names = json.loads(heard.pop("segmentation/names").data)
    assert {message.header.frame_id for message in heard.values()} == {"a/eye_optical"}
    assert all(f"{folder}camera_info" in heard for folder in ("", "depth/", "normals/", "segmentation/"))
    red, green, blue = pixels(heard["image_raw"])[0, 0]
    assert red > 100 and green == blue == 0
    assert pixels(heard["depth/image_raw"])[0, [0, -1], 0] == pytest.approx([2, np.inf])
    assert pixels(heard["normals/image_raw"])[0, 0] == pytest.approx([0, 0, -1], abs=1e-6)
    for kind in ("labels", "instances"):
        assert [names[kind][str(n)] for n in pixels(heard[f"segmentation/{kind}"])[0, [0, -1], 0]] == ["wall", "sky"]
    assert pixels(heard["segmentation/colours"])[0, [0, -1]].any(axis=1).tolist() == [True, False]

    link = bus.transforms()["a/eye_optical"]
    turn = Rotation.from_quat([getattr(link.transform.rotation, part) for part in "xyzw"])
    assert link.header.frame_id == "a/eye"
    assert turn.apply(np.eye(3)) == pytest.approx(np.array([[0, -1, 0], [0, 0, -1], [1, 0, 0]]))  # right, down, ahead


def test_the_cloud_is_the_depth_through_camera_info_with_the_images_colours(listen):
    heard = listen(EYE | {"baseline": 0.1, "intrinsics": [30, 32, 19.2, 14]}).heard
    cloud, info = heard["eye/points"][0], heard["eye/camera_info"][0]
    assert info.p.tolist() == [30, 0, 19.2, -3, 0, 32, 14, 0, 0, 0, 1, 0] and info.distortion_model == "plumb_bob"
    assert (info.k.reshape(3, 3) == info.p.reshape(3, 4)[:, :3]).all() and (info.r == np.eye(3).ravel()).all()
    assert [(field.name, field.offset) for field in cloud.fields] == [("x", 0), ("y", 4), ("z", 8), ("rgb", 12)]
    points = cloud.data.view("<f4").reshape(cloud.height, cloud.width, 4)
    rows, columns = np.indices((30, 20))
    expected = np.dstack([columns, rows, np.ones_like(rows)]) @ np.linalg.inv(info.k.reshape(3, 3)).T * 2
    assert points[:, :20, :3] == pytest.approx(expected, abs=1e-5)
    assert np.isnan(points[:, 20:, :3]).all() and not cloud.is_dense
    assert points.view("<u4")[0, 0, 3] == int(pixels(heard["eye/image_raw"][0])[0, 0, 0]) << 16


def test_depth_in_millimetres_is_zero_where_there_is_none(listen):
    image = listen(EYE | {"outputs": "depth", "depth_encoding": "16UC1"}).heard["eye/depth/image_raw"][0]
    assert pixels(image)[0, [0, -1], 0].tolist() == [2000, 0]


@pytest.mark.parametrize(("kind", "pixel"), [("semantic", [40, 40, 40]), ("panoptic", [4, 0, 40])])
def test_a_segmentation_tag_gives_gazebos_maps_of_numbered_labels(listen, kind, pixel):
    camera = f"<camera><image><width>8</width><height>6</height></image><segmentation_type>{kind}</segmentation_type>"
    tags = f'<gazebo reference="world"><sensor name="s" type="segmentation">{camera}</camera></sensor></gazebo>'
    heard = listen(tags=tags, objects=[WALL | {"label": 40}, WALL | {"name": "other", "position": [3, 0, 0]}]).heard
    assert pixels(heard["s/labels_map"][0])[0, [0, -1]].tolist() == [pixel, [0, 0, 0]]
    assert pixels(heard["s/colored_map"][0])[0, [0, -1]].any(axis=1).tolist() == [True, False]


def test_an_rclpy_node_gets_the_images_and_finds_their_frame(ros_node, grouser, world_file):
    sensors = [EYE | {"width": 160, "height": 120, "horizontal_fov_deg": 90}]
    world = world_file(robots=[{"urdf": TRIPOD.format(""), "sensors": sensors}], objects=[WALL])
    grouser(world, "--bus", "rclpy", "--no-viewer")
    report = ros_node(script="camera_node.py")
    assert report["encodings"] == ["rgb8", "32FC1", "32FC3", "mono16"] and report["depth"] == pytest.approx(2)
    assert report["k"] == pytest.approx([80, 0, 79.5, 0, 80, 59.5, 0, 0, 1]) and report.get("height", 1) == 1
