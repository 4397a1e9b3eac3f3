"""Contact, force-torque, sonar and range sensors, as Gazebo's tags give them."""

import math

import numpy as np
import pytest
from builders import G, collision, joint, link, robot

FAN = "<ray><scan><horizontal><samples>3</samples><min_angle>-0.2</min_angle><max_angle>0.2</max_angle></horizontal>"
FAN += "</scan><range><min>0.1</min><max>4</max></range></ray>"
WALL = {"box": [1, 9, 9], "position": [2.5, 0, 0]}


def sensor(reference, kind, content=""):
    return f'<gazebo reference="{reference}"><sensor name="s" type="{kind}">{content}</sensor></gazebo>'


@pytest.fixture
def tagged(simulate):
    """A 2 kg tool, 0.3 m along x, on a flange that is 1 m up and rolled by a quarter turn; and a pad on that."""

    def tagged(tags, **world):
        links = (
            link("world"),
            link("tool", 2.0, centre=(0.3, 0, 0)),
            link("pad", extra=collision('sphere radius=".01"')),
        )
        joints = joint("flange", "fixed", "world", "tool", (0, 0, 1), (math.pi / 2, 0, 0))
        urdf = robot(*links, joints, joint("j", "fixed", "tool", "pad"), tags)
        sim = simulate(robots=[{"urdf": urdf, "position": [0, 0, 0]}], **world)
        sim.step(100)
        return sim.robots["test"]

    return tagged


@pytest.mark.parametrize(
    ("content", "expected", "frame"),
    [
        ("", [0, -1, 0, 0, 0, -0.3], "tool"),
        ("<measure_direction>parent_to_child</measure_direction>", [0, 1, 0, 0, 0, 0.3], "tool"),
        ("<frame>parent</frame>", [0, 0, -1, 0, 0.3, 0], "s"),
        ("<frame>sensor</frame>", [-1, 0, 0, 0, 0, -0.3], "s"),
        (f"<force><x><noise type='gaussian'><mean>{2 * G}</mean></noise></x></force>", [1, -1, 0, 0, 0, -0.3], "tool"),
    ],
)
def test_a_force_torque_tag_has_sdfs_frames_and_directions(tagged, content, expected, frame):
    tags = sensor(
        "flange", "force_torque", f"<pose>0 0 0 0 0 {math.pi / 2}</pose><force_torque>{content}</force_torque>"
    )
    gauge = tagged(tags).sensors["s"]
    assert np.append(gauge.read().force, gauge.read().torque) == pytest.approx(2 * G * np.array(expected), abs=1e-9)
    assert gauge.description.frame == frame


def test_gazebo_classics_plugin_gives_a_force_torque_sensor(tagged):
    content = "<jointName>flange</jointName><topicName>ft</topicName><updateRate>50</updateRate>"
    gauge = tagged(
        f'<gazebo><plugin name="p" filename="libgazebo_ros_ft_sensor.so">{content}</plugin></gazebo>'
    ).sensors["p"]
    assert (gauge.description.topic, gauge.description.rate) == ("ft", 50)
    assert gauge.read().force == pytest.approx([0, -2 * G, 0])


def test_a_sensor_in_an_sdf_joint_measures_about_that_joint(simulate, tmp_path):
    (tmp_path / "beam.sdf").write_text("""<sdf version="1.9"><model name="beam">
      <link name="beam"><pose>1 0 2 0 0 0</pose><inertial><mass>3</mass></inertial></link>
      <joint name="root" type="fixed"><parent>world</parent><child>beam</child><pose>-0.5 0 0 0 0 1.5707963267949</pose>
        <sensor name="s" type="force_torque"><force_torque><frame>sensor</frame></force_torque></sensor></joint>
      </model></sdf>""")
    sim = simulate(robots=[{"description": "beam.sdf", "position": [0, 0, 0]}])
    sim.step(10)
    reading = sim.robots["beam"].sensors["s"].read()
    assert np.append(reading.force, reading.torque) == pytest.approx([0, 0, -3 * G, 1.5 * G, 0, 0], abs=1e-9)


def test_a_contact_tag_finds_the_link_behind_a_merged_shapes_name(tagged):
    content = "<contact><collision>tool_fixed_joint_lump__pad_collision_1</collision><topic>feet</topic></contact>"
    described = tagged(sensor("tool", "contact", content)).sensors["s"].description
    assert (described.type, described.links, described.topic) == ("bumper", ("pad",), "feet")


def test_a_sonar_tags_cone_lies_along_minus_z(tagged):
    content = "<pose>0 0 1 0 0 0</pose><sonar><min>0.1</min><max>2</max><radius>2</radius></sonar>"
    sonar = tagged(sensor("world", "sonar", content), objects=[{"box": [9, 9, 1], "position": [0, 0, -1]}]).sensors["s"]
    assert (sonar.read().range, sonar.description.field_of_view) == pytest.approx((1.5, math.pi / 2))


@pytest.mark.parametrize(
    ("library", "content", "kind", "width"),
    [
        ("range", "<fov>0.5</fov>", "sonar", 0.5),
        ("ray_sensor", "<output_type>sensor_msgs/Range</output_type>", "infrared", 0.4),
        (
            "ray_sensor",
            "<output_type>sensor_msgs/Range</output_type><radiation_type>ultrasound</radiation_type>",
            "sonar",
            0.4,
        ),
    ],
)
def test_a_ray_sensor_that_asks_for_a_range_gives_its_nearest_ray_at_any_angle(tagged, library, content, kind, width):
    plugin = f'<plugin name="p" filename="libgazebo_ros_{library}.so">{content}</plugin>'
    ranger = tagged(sensor("world", "ray", f"<pose>0 0 0 0 0 1</pose>{FAN}{plugin}"), objects=[WALL]).sensors["s"]
    assert ranger.description.type == kind
    assert (ranger.read().range, ranger.description.field_of_view) == pytest.approx((2 / math.cos(0.8), width))


@pytest.mark.parametrize(
    ("tags", "reason"),
    [
        (sensor("tool", "force_torque"), "'tool', which should carry it, is not a joint"),
        (sensor("flange", "force_torque", "<force_torque><frame>own</frame></force_torque>"), "<frame> is 'own'"),
        (sensor("tool", "contact"), "'tool' has no <collision>"),
        (sensor("tool", "sonar", "<sonar><min>3</min></sonar>"), "from 3 to 1 m, is empty"),
    ],
)
def test_a_tag_that_cannot_be_followed_is_noted_with_its_reason(tagged, tags, reason):
    described = tagged(tags).description
    assert not described.sensors
    assert any(reason in note.text for note in described.notes if note.kind == "ignored")
