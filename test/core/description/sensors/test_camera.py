import math

import numpy as np
import pytest
from PIL import Image

from sim_core.description import load_world
from sim_core.description.sensors.lens import OPTICAL

TO_OPTICAL = "-1.5708 0 -1.5708"


def with_camera(keys):
    return f"robots: [{{description: cart.urdf, sensors: [{{type: camera, {keys}}}]}}]"


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("width: 100000, height: 100000", "sensors[0].width: 100000 x 100000 is too large"),
        ("height: 8000, width: 2000", "sensors[0].height: 2000 x 8000 is too large"),
        ("width: 0", "sensors[0].width"),
        ("width: 4000, height: 2000, supersampling: 4", "supersampling: makes 128,000,000 samples"),
        ("outputs: [color]", "Did you mean 'colour'?"),
        ("outputs: []", "outputs"),
        ("horizontal_fov_deg: 180", "horizontal_fov_deg"),
        ("intrinsics: [300, 300, 160, 120], horizontal_fov_deg: 50", "leave out horizontal_fov_deg"),
        ("intrinsics: [0.004, 0.004, 160, 120]", "fx and fy are in pixels"),
        ("read_noise: 3", "needs a full_well"),
        ("exposure: bright", "must be a number or auto, not 'bright'"),
        ("classes: [a, a]", "each label once"),
    ],
)
def test_a_bad_key_is_refused_by_name(read_world, refusal, keys, words):
    assert words in refusal(read_world, with_camera(keys))


def test_a_world_has_a_limit_on_the_pixels_of_all_its_cameras(read_world, refusal):
    sensors = ", ".join(f"{{type: camera, name: c{number}, width: 4096, height: 2160}}" for number in range(9))
    text = f"robots: [{{description: cart.urdf, sensors: [{sensors}]}}]"
    assert "9 cameras have 79,626,240 pixels" in refusal(read_world, text)


def test_a_bad_texture_or_label_is_refused_by_name(read_world, refusal, write):
    write("tag.png", "not an image")
    assert "tag.png: it is not in an image" in refusal(read_world, "objects: [{box: [1, 1, 1], texture: tag.png}]")
    Image.new("F", (4, 4)).save(write("tag.tif", ""))
    assert "save it as PNG" in refusal(read_world, "objects: [{box: [1, 1, 1], texture: tag.tif}]")
    assert "1 mm beyond" in refusal(read_world, with_camera("range: [0, 1e-300]"))
    assert "texture: only a box" in refusal(read_world, "objects: [{sphere: 1, texture: tag.png}]")
    assert "label: 70000 does not fit" in refusal(read_world, "objects: [{sphere: 1, label: 70000}]")


def test_a_camera_on_an_optical_link_looks_along_its_z(read_world, write, urdf):
    eye = urdf.link("eye_optical", 0) + urdf.joint("j", "base_link", "eye_optical", "fixed", rpy=TO_OPTICAL)
    write("cart.urdf", urdf.cart(eye))
    (camera,) = read_world(with_camera("link: eye_optical")).robots[0].sensors
    assert camera.optical_frame == "eye_optical" and camera.origin @ OPTICAL == pytest.approx(np.eye(4))


@pytest.fixture
def tagged(read_robot, urdf):
    def read(kind, camera="", extra="", links=""):
        sensor = f'<sensor name="eye" type="{kind}"><camera>{camera}</camera>{extra}</sensor>'
        return read_robot(urdf.cart(links, f'<gazebo reference="base_link">{sensor}</gazebo>'))

    return read


ROS_2 = """<plugin name="p" filename="libgazebo_ros_camera.so"><camera_name>front</camera_name>
  <ros><namespace>bot</namespace><remapping>front/points:=cloud</remapping></ros></plugin>"""
ROS_1 = """<plugin name="p" filename="libgazebo_ros_camera.so"><cameraName>front</cameraName>
  <imageTopicName>rgb</imageTopicName><cameraInfoTopicName>/info</cameraInfoTopicName></plugin>"""


@pytest.mark.parametrize(
    ("kind", "extra", "topics"),
    [
        ("camera", "<topic>/a/b</topic>", "a/b a/camera_info"),
        ("camera", "", "eye/image eye/camera_info"),
        ("depth_camera", "<topic>d</topic>", "d d/points camera_info"),
        ("rgbd_camera", "<topic>d</topic>", "d/image d/depth_image d/points d/camera_info"),
        ("segmentation", "<topic>s</topic>", "s/labels_map s/colored_map s/camera_info"),
        ("camera", ROS_1, "front/rgb info"),
        (
            "depth",
            ROS_2,
            "bot/front/image_raw bot/front/camera_info bot/front/depth/image_raw bot/front/depth/camera_info bot/cloud",
        ),
    ],
)
def test_a_tags_topics_are_gazebos(tagged, kind, extra, topics):
    assert list(tagged(kind, extra=extra).sensors[0].topics) == topics.split()


def test_a_tag_gives_the_lens_the_format_the_range_and_the_noise(tagged):
    (camera,) = tagged(
        "rgbd_camera",
        """<horizontal_fov>1.5707963</horizontal_fov><image><width>100</width><height>50</height>
        <format>BAYER_GBRG8</format></image><clip><near>0.2</near><far>50</far></clip>
        <depth_camera><clip><far>8</far></clip></depth_camera><noise><stddev>0.01</stddev></noise>
        <distortion><k1>0.1</k1><k3>0.3</k3><p1>0.01</p1></distortion>""",
    ).sensors
    assert camera.lens.matrix == pytest.approx(np.array([[50, 0, 49.5], [0, 50, 24.5], [0, 0, 1]]))
    assert camera.lens.distortion == (0.1, 0, 0.01, 0, 0.3) and (camera.min_range, camera.max_range) == (0.2, 8)
    assert (camera.chip.encoding, camera.chip.pixel_noise, camera.depth_noise) == ("bayer_gbrg8", 0.01, 0.01)
    lens = "<intrinsics><fx>200</fx><fy>210</fy><cx>1</cx><cy>2</cy></intrinsics><projection><tx>-20</tx></projection>"
    (camera,) = tagged("camera", f"<lens>{lens}</lens>").sensors
    assert (camera.lens.fy, camera.lens.cx, camera.baseline) == (210, 1, 0.1)


def test_a_tag_with_an_absurd_resolution_is_left_out_with_the_reason(tagged, noted):
    robot = tagged("camera", "<image><width>1e6</width></image>")
    assert not robot.sensors and "sensor 'eye': 1000000 x 240 is too large" in noted(robot, "ignored")


def test_a_tags_frame_is_used_only_if_it_is_optical(tagged, urdf, noted):
    lens = urdf.link("lens", 0) + urdf.joint("j", "base_link", "lens", "fixed", rpy=TO_OPTICAL)
    assert tagged("camera", "<optical_frame_id>lens</optical_frame_id>", links=lens).sensors[0].optical_frame == "lens"
    assert tagged("camera", extra="<gz_frame_id>new</gz_frame_id>").sensors[0].optical_frame == "new"
    robot = tagged("camera", extra="<gz_frame_id>base_link</gz_frame_id>")
    assert robot.sensors[0].optical_frame == "eye_optical"
    assert "the frame eye_optical, since base_link is not its optical frame" in noted(robot, "assumed")


def test_an_sdf_world_gives_the_sun_labels_textures_and_a_fixed_camera(write, read_world, tmp_path):
    Image.new("L", (4, 4)).save(tmp_path / "tag.png")
    label = '<plugin filename="gz-sim-label-system" name="gz::sim::systems::Label"><label>{}</label></plugin>'
    finish = "<material><pbr><metal><albedo_map>tag.png</albedo_map></metal></pbr></material>"
    file = write(
        "yard.sdf",
        f"""<sdf version="1.9"><world name="w">
          <light type="directional" name="sun"><cast_shadows>true</cast_shadows><diffuse>0.8 0.7 0.6 1</diffuse>
            <pose>0 0 9 0 0 1.5707963268</pose><direction>1 0 -1</direction><intensity>2</intensity></light>
          <model name="sign"><static>true</static><link name="l">
            <visual name="v"><geometry><box/></geometry>{finish}{label.format(40)}</visual></link></model>
          <model name="pole"><static>true</static>{label.format(7)}
            <link name="l"><sensor name="eye" type="camera"><camera/></sensor></link></model>
        </world></sdf>""",
    )
    world = load_world(file)
    assert world.sun.direction == pytest.approx((0, -math.sqrt(0.5), math.sqrt(0.5)), abs=1e-9)
    assert (world.sun.brightness, world.sun.colour, world.sun.shadows) == (2, (0.8, 0.7, 0.6), True)
    (sign,), (pole,) = world.objects, world.robots
    assert (sign.label, sign.visuals[0].texture.name) == ("40", "tag.png")
    assert (pole.label, pole.sensors[0].type) == ("7", "camera")
    sun = read_world("sdf: yard.sdf\nsun: {elevation_deg: 90}").sun
    assert sun.direction == pytest.approx((0, 0, 1)) and sun.brightness == 2


def test_the_moons_sky_is_black(read_world):
    assert read_world("gravity: moon").sun.sky_colour == (0, 0, 0) != read_world("seed: 1").sun.sky_colour
