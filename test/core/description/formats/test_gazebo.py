import math
from dataclasses import replace

import numpy as np
import pytest

from sim_core.description import load_robot
from sim_core.description.data import ControlledJoint, DriveTopics, Material, Mimic, Rotor, grouped
from sim_core.rigid.control.drives import plan_twist

SCAN = """<scan><horizontal><samples>5</samples><min_angle>-1</min_angle><max_angle>1</max_angle></horizontal></scan>
<range><min>0.2</min><max>8</max></range>"""
SIDES = "".join(
    f"<{side}_joint>{name}</{side}_joint>" for side, name in zip(["left"] * 2 + ["right"] * 2, "abcd", strict=True)
)


def on(reference, content):
    return f'<gazebo reference="{reference}">{content}</gazebo>'


def plugin(filename, content):
    return f'<gazebo><plugin name="p" filename="{filename}">{content}</plugin></gazebo>'


def values(**tags):
    return "".join(f"<{tag}>{value}</{tag}>" for tag, value in tags.items())


def lidar(content="", name="laser", scan=SCAN, link="base_link"):
    return on(link, f'<sensor name="{name}" type="gpu_lidar"><lidar>{scan}</lidar>{content}</sensor>')


def control(**joints):
    entries = "".join(f'<joint name="{name}">{content}</joint>' for name, content in joints.items())
    return f'<ros2_control name="system">{entries}</ros2_control>'


def starting(value):
    state = f'<state_interface name="position"><param name="initial_value">{value}</param></state_interface>'
    return f'<command_interface name="position"/>{state}'


@pytest.fixture
def cart(urdf, write, read_world):
    """The four-wheeled cart with these tags, and these keys in its world."""

    def cart(*tags, keys=""):
        write("tagged.urdf", urdf.cart(*tags))
        return read_world(f"robots: [{{description: tagged.urdf, {keys}}}]").robots[0]

    return cart


def test_fdir1_is_in_the_collision_shapes_frame(urdf, read_robot):
    shape = f'<collision><origin rpy="0 0 {math.pi / 2}"/><geometry><box size="1 1 1"/></geometry></collision>'
    robot = read_robot(urdf.robot(urdf.link("sled", extra=shape), on("sled", values(mu1=0.1, mu2=0.9, fdir1="2 0 0"))))
    assert robot.links[0].material == Material(0.1, cross_friction=0.9, friction_direction=(0, 1, 0))


@pytest.mark.parametrize(
    ("fdir1", "direction", "link"),
    [
        ('<fdir1 value="1 0 0"/>', (1, 0, 0), "base_link"),
        ("<fdir1>0 1 0</fdir1>", (1, 0, 0), "base_link"),
        ("<fdir1>0 0 1</fdir1>", (0, 0, 1), None),
        ('<fdir1 xmlns:gz="gz" gz:expressed_in="base_link">3 -4 0</fdir1>', (0.6, -0.8, 0), "base_link"),
    ],
)
def test_a_direction_in_a_wheels_plane_means_forward_and_does_not_turn_with_it(cart, fdir1, direction, link):
    material = cart(on("a_link", values(mu2=0.5) + fdir1)).links[1].material
    assert material == Material(1, cross_friction=0.5, friction_direction=direction, direction_link=link)


def test_fdir1_of_an_sdf_robot_is_turned_by_its_collisions_pose_once(write):
    surface = values(surface=values(friction=values(ode=values(mu=0.1, mu2=0.9, fdir1="1 0 0"))))
    shape = values(pose=f"0 0 0 0 0 {math.pi / 2}", geometry=values(box=values(size="1 1 1")))
    link = f'<link name="sled"><collision name="c">{shape}{surface}</collision><sensor name="imu" type="imu"/></link>'
    robot = load_robot(write("sled.sdf", f'<sdf version="1.9"><model name="sled">{link}</model></sdf>'))
    assert Material(0.1, cross_friction=0.9, friction_direction=(0, 1, 0)) in [link.material for link in robot.links]


def test_a_worlds_friction_replaces_the_whole_of_gazebos(cart):
    robot = cart(on("a_link", values(mu2=0.5, fdir1="1 0 0")), keys="links: {a_link: {friction: 0.7}}")
    assert robot.links[1].material == Material(0.7)


def test_a_lidar_has_its_tags_pose_rate_fan_range_and_noise(cart):
    tags = '<pose degrees="true">1 2 3 0 0 90</pose>' + values(update_rate=20, topic="/front/scan")
    (sensor,) = cart(lidar(tags, scan=SCAN + "<noise><stddev>0.03</stddev></noise>")).sensors
    assert (sensor.name, sensor.link, sensor.topic, sensor.frame) == ("laser", "base_link", "front/scan", "laser")
    assert (sensor.rate, sensor.samples, sensor.first_angle, sensor.angle_step) == (20, 5, -1, 0.5)
    assert (sensor.min_range, sensor.max_range, sensor.noise) == (0.2, 8, ((0, 0.03),))
    assert sensor.origin @ (1, 0, 0, 1) == pytest.approx((1, 3, 3, 1))


@pytest.mark.parametrize(
    ("content", "topic", "frame"),
    [
        ("", "laser", "base_link"),
        (values(topic="scan", gz_frame_id="eye"), "scan", "eye"),
        (values(topicName="/a/scan", frameName="/eye"), "a/scan", "eye"),
        ("<ros><remapping>~/out:=scan</remapping></ros>" + values(frame_name="base_link"), "scan", "base_link"),
        ("<ros><namespace>/a</namespace><argument>~/out:=scan</argument></ros>", "a/scan", "base_link"),
        ("<ros><namespace>/a</namespace><remapping>~/out:=/scan</remapping></ros>", "scan", "base_link"),
        ("<ros/>", "driver/out", "base_link"),
        (values(topic="odom", frame_id="map"), "odom_2", "map_2"),
    ],
)
def test_a_sensors_topic_and_frame_come_from_its_tags_or_its_plugin(cart, content, topic, frame):
    if "<ros" in content or "topicName" in content:
        content = (
            "<topic>inner</topic>" * ("remapping" in content)
            + f'<plugin name="driver" filename="libgazebo_ros_ray_sensor.so">{content}</plugin>'
        )
    (sensor,) = cart(lidar(content)).sensors
    assert (sensor.topic, sensor.frame) == (topic, frame)


def test_a_namespace_that_a_description_writes_itself_is_not_doubled(cart):
    assert cart(lidar(values(topic="/fleet/a/scan")), keys="namespace: fleet/a").sensors[0].topic == "scan"


def test_an_imu_takes_the_noise_of_each_axis_and_at_most_the_step_rate(cart, noted):
    axes = "".join(f"<{axis}><noise><stddev>{0.1 * n}</stddev></noise></{axis}>" for n, axis in enumerate("xyz"))
    tags = values(update_rate=5000, imu=values(angular_velocity=axes))
    robot = cart(on("a_link", f'<sensor name="imu" type="imu">{tags}</sensor>'))
    (imu,) = robot.sensors
    assert (imu.link, imu.rate, imu.summary()) == ("a_link", 1000, ["gyroscope_noise [0, 0.1, 0.2]"])
    assert "a rate of 1000 Hz, in place of 5000" in noted(robot, "assumed")


@pytest.mark.parametrize(
    ("tag", "reason"),
    [
        (lidar(scan=SCAN + "<scan><vertical><samples>999</samples></vertical></scan>"), "999 x 5 rays"),
        (lidar(scan=SCAN.replace(">8<", ">8,5<")), "<max> is '8,5', not a number"),
        (lidar(scan=SCAN.replace(">5<", ">1e9<")), "not a number from 1 to 100000"),
        (lidar(scan=""), "is empty"),
        (lidar(values(pose="1 2 3")), "not 6 numbers"),
        (lidar(values(topic="my scan")), "cannot name a ROS topic"),
        (lidar(link="gone"), "'gone', which should carry it, is not a link"),
        (lidar().replace("gpu_lidar", "thermal"), "the type 'thermal' is not simulated"),
    ],
)
def test_a_sensor_that_cannot_be_simulated_is_left_out_with_one_reason(cart, noted, tag, reason):
    robot = cart(tag)
    assert robot.sensors == ()
    assert reason in noted(robot, "ignored") and "\n" not in noted(robot, "ignored")


def test_sensors_of_one_name_are_told_apart_and_a_worlds_sensor_replaces_its_namesake(cart):
    tags = lidar(values(topic="scan")), lidar(link="a_link")
    assert [(sensor.name, sensor.topic) for sensor in cart(*tags).sensors] == [
        ("laser", "scan"),
        ("laser_2", "laser_2"),
    ]
    assert [sensor.name for sensor in cart(*tags, keys="sensors: [{type: lidar}]").sensors] == ["laser_2", "scan"]
    assert cart(*tags, keys="ignore_tags: [sensors]").sensors == ()


@pytest.mark.parametrize(
    ("filename", "content", "topics"),
    [
        (
            "gz-sim-diff-drive-system",
            SIDES
            + values(wheel_separation=0.8, wheel_radius=0.2, topic="/go", odom_topic="wheels/odom")
            + values(frame_id="start", child_frame_id="base_link", odom_publish_frequency=20),
            DriveTopics("go", "wheels/odom", "start", "base_link", None, 20),
        ),
        (
            "libgazebo_ros_diff_drive.so",
            SIDES
            + values(wheel_separation=0.8, wheel_diameter=0.4, ros=values(namespace="/a", remapping="cmd_vel:=go")),
            DriveTopics("a/go", "a/odom", odom_tf=False),
        ),
        (
            "libgazebo_ros_skid_steer_drive.so",
            values(leftFrontJoint="a", leftRearJoint="b", rightFrontJoint="c", rightRearJoint="d", broadcastTF=1)
            + values(wheelSeparation=0.8, wheelDiameter=0.4, commandTopic="go", odometryFrame="start"),
            DriveTopics("go", "odom", "start", odom_tf=True),
        ),
    ],
)
def test_a_differential_plugin_of_any_age_gives_the_wheels_and_topics(cart, noted, filename, content, topics):
    robot = cart(plugin(filename, content))
    assert [(wheel.joint, wheel.radius, wheel.y) for wheel in robot.drive.wheels] == [
        ("a", 0.2, 0.4), ("b", 0.2, 0.4), ("c", 0.2, -0.4), ("d", 0.2, -0.4),
    ]  # fmt: skip
    assert replace(robot.drive_topics, gazebo_frames=None, is_classic=False) == topics
    assert noted(robot, "ignored") == ""


@pytest.mark.parametrize("filename", ["gz-sim-diff-drive-system", "libgazebo_ros_diff_drive.so"])
def test_a_plugin_for_each_axle_drives_them_all_if_they_share_a_topic(cart, noted, filename):
    front, rear = values(left_joint="a", right_joint="c"), values(left_joint="b", right_joint="d")
    robot = cart(plugin(filename, front), plugin(filename, rear))
    assert ([wheel.joint for wheel in robot.drive.wheels], robot.left_out) == (list("abcd"), ())
    robot = cart(plugin(filename, front), plugin(filename, rear + values(topic="other")))
    assert [wheel.joint for wheel in robot.drive.wheels] == list("ac") and "one drive" in noted(robot, "ignored")


@pytest.mark.parametrize(
    ("filename", "content"),
    [
        ("gz-sim-apply-joint-force-system", values(joint_name="a")),
        ("libgazebo_ros_force.so", values(link_name="base_link")),
    ],
)
def test_an_inferred_drive_does_not_brake_a_robot_that_plugins_move(cart, filename, content):
    assert cart(plugin(filename, content)).drive.parked == ()
    assert set(cart(plugin(filename, content), keys="drive: differential").drive.parked) == set("abcd")


def test_a_drive_plugin_that_does_not_fit_is_named_as_left_out(cart):
    robot = cart(plugin("gz-sim-diff-drive-system", values(left_joint="gone", right_joint="c")))
    assert len(robot.left_out) == 1 and robot.left_out[0].startswith("the plug-in")


def test_a_plugins_limits_clip_a_twist_and_its_torque_limits_the_wheels(cart):
    limits = values(max_linear_velocity=0.5, min_linear_velocity=0, max_angular_velocity=1, max_wheel_torque=3)
    robot = cart(plugin("gz-sim-diff-drive-system", SIDES + limits))
    assert plan_twist(robot, 2, 0, 4).twist == pytest.approx((0.5, 0, 1))
    assert plan_twist(robot, -2, 0, -4).twist == pytest.approx((0, 0, -4))
    assert [joint.effort_limit for joint in robot.joints] == [3] * 4


def test_the_worlds_drive_comes_before_the_plugins_key_by_key(cart):
    tag = plugin("gz-sim-diff-drive-system", SIDES + values(wheel_separation=0.8, wheel_radius=0.2))
    drive = cart(tag, keys="drive: {wheel_radius: 0.3, wheels: [a, c]}").drive
    assert ([wheel.radius for wheel in drive.wheels], drive.separation) == ([0.3, 0.3], 0.8)
    assert cart(tag, keys="drive: mecanum").drive.holonomic
    assert cart(tag, keys="drive: none").drive is None


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (values(left_joint="gone", right_joint="c"), "'gone' is not a revolute or continuous joint"),
        (values(left_joint="c", right_joint="a"), "swap the sides"),
        (SIDES + values(wheel_radius=-1), "its wheel_radius cannot be -1"),
    ],
)
def test_a_plugin_that_does_not_fit_its_robot_is_reported_and_the_drive_inferred(cart, noted, content, reason):
    robot = cart(plugin("gz-sim-diff-drive-system", content))
    assert [wheel.joint for wheel in robot.drive.left] == ["a", "b"]
    assert reason in noted(robot, "ignored")


def test_a_mecanum_plugin_gives_a_drive_that_moves_sideways(cart):
    corners = values(front_left_joint="a", back_left_joint="b", front_right_joint="c", back_right_joint="d")
    robot = cart(plugin("gz-sim-mecanum-drive-system", corners))
    assert plan_twist(robot, 0, 0.1, 0).velocities == pytest.approx({"a": -1, "b": 1, "c": 1, "d": -1})


@pytest.mark.parametrize(
    "tag",
    [
        plugin("gz-sim-ackermann-steering-system", values(left_joint="b", right_joint="d", steering_limit=0.4)),
        plugin("libgazebo_ros_ackermann_drive.so", values(rear_left_joint="b", rear_right_joint="d", max_steer=0.4)),
    ],
)
def test_an_ackermann_plugin_drives_the_wheels_that_it_names(urdf, read_robot, tag):
    parts = [urdf.link("base_link", 10), urdf.wheel("b", -0.3, 0.25), urdf.wheel("d", -0.3, -0.25), tag]
    for name, y in (("a", 0.25), ("c", -0.25)):
        parts += [urdf.link(f"{name}_hub"), urdf.wheel(name, 0, 0, parent=f"{name}_hub")]
        parts.append(urdf.joint(f"{name}_steer", "base_link", f"{name}_hub", xyz=f"0.3 {y} 0", axis="0 0 1"))
    drive = read_robot(urdf.robot(*parts)).drive
    assert (drive.type, drive.joints) == ("ackermann", {"b", "d", "a_steer", "c_steer"})
    assert {wheel.steering.upper for wheel in drive.wheels if wheel.steering} == {0.4}


def test_a_motor_plugin_makes_a_rotor_that_lifts_along_its_links_z(cart):
    # The joints' axes are their links' -z.
    motor = values(motorConstant=2, momentConstant=0.25, maxRotVelocity=800)
    tags = [
        plugin("gz-sim-multicopter-motor-model-system", values(jointName=name, turningDirection=way) + motor)
        for name, way in (("a", "cw"), ("b", "ccw"), ("c", "cw"))
    ]
    robot = cart(*tags, keys="rotors: [{joint: c, thrust_coefficient: 7}]")
    usual = 1e-4, 1e-6, 1 / 80, 1 / 40  # gz-sim's drag, rolling moment and time constants
    assert robot.rotors == (Rotor("a", 2, 0.5, *usual), Rotor("b", -2, 0.5, *usual), Rotor("c", 7, 0))
    assert robot.joints[0].velocity_limit == 800


def test_springs_and_a_static_model_are_read(cart):
    robot = cart(on("a", values(springStiffness=3, springReference=0.5)), "<gazebo><static>true</static></gazebo>")
    assert (robot.joints[0].stiffness, robot.joints[0].rest_position, robot.fixed_base) == (3, 0.5, True)


def test_ros2_control_gives_interfaces_starting_positions_and_mimics(cart, write, noted):
    file = write("controllers.yaml", "")
    robot = cart(
        control(
            a=starting(0.3),
            b='<command_interface name="velocity"><param name="max">1</param></command_interface>',
            c='<param name="mimic">a</param><param name="multiplier">-2</param>',
            gone="",
        ),
        plugin("gz_ros2_control-system", values(parameters=file) + values(parameters="lost.yaml")),
    )
    a, b, c, _ = robot.joints
    assert robot.ros_control.joints[:2] == (
        ControlledJoint("a", ("position",), ("position",), "system"),
        ControlledJoint("b", ("velocity",), (), "system"),
    )
    assert (a.start, a.hold, b.hold, b.velocity_limit, c.mimic) == (0.3, True, False, np.inf, Mimic("a", -2))
    assert robot.ros_control.parameter_files == (file,)
    assert "lost.yaml" in noted(robot, "missing") and "joint 'gone'" in noted(robot, "ignored")


def test_the_worlds_joints_come_before_ros2_control(cart):
    tags = control(a=starting(0.3), b=starting(0.3))
    a, b, *_ = cart(tags, keys="hold: false, joints: {a: {position: 1}, b: {mimic: {joint: a}}}").joints
    assert (a.start, a.hold, b.start) == (1, False, None)


def test_an_initial_value_beyond_the_limits_and_a_circle_of_mimics_are_reported(urdf, cart, noted):
    arm = urdf.link("arm") + urdf.joint("e", "base_link", "arm", "revolute", extra='<limit lower="-1" upper="1"/>')
    robot = cart(arm, control(e=starting(2), a='<param name="mimic">b</param>', b='<param name="mimic">a</param>'))
    assert (robot.joints[-1].start, robot.joints[1].mimic) == (1, None)
    assert "it starts at 1" in noted(robot, "repaired") and "leads back to it" in noted(robot, "ignored")


def test_whatever_is_ignored_is_listed_once(cart):
    camera = '<sensor name="{}" type="thermal"><update_rate>1</update_rate></sensor>'
    tags = [on(f"{name}_link", values(mu1=1, kp=1e6) + camera.format(name)) for name in "ab"]
    robot = cart(*tags, lidar(values(visualize=1, shimmer=1)), plugin("libother.so", values(rate=1)))
    assert [note.text for note in grouped(robot.notes) if note.kind == "ignored"] == [
        "sensors 'a', 'b': the type 'thermal' is not simulated",
        'in <gazebo>: <kp> x 2, <plugin filename="libother.so">',
        'in <sensor type="gpu_lidar">: <shimmer>',
    ]
