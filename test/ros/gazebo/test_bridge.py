"""Names, types and frames are those of gz-sim 8's systems and of ros_gz_bridge."""

import logging
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from direct_bus import twist

from sim_core import Simulation
from sim_core.description import DescriptionError, load_entity, load_world
from sim_ros import messages
from sim_ros.buses.bus import Bus
from sim_ros.commands.topics import Commands
from sim_ros.gazebo import bridge as bridging
from sim_ros.gazebo.bridge import Bridge
from sim_ros.gazebo.entities import as_gazebo_spawns, with_plain_namespace_free
from sim_ros.gazebo.poses import GazeboPoses
from sim_ros.gazebo.routes import FROM_ROS, TO_ROS, Route, parse_routes, read_routes
from sim_ros.publishers.world import WorldPublisher
from sim_ros.settings import Settings
from sim_tools.stand_ins.create import parse

DEPOT = Path(__file__).with_name("cart.sdf")
SETTINGS = Settings(gazebo_names=True, link_tf=False, cmd_vel_timeout=0)
TILT = "/world/depot/model/cart/link/chassis/sensor/tilt/imu"


class Graph(Bus):
    """What is beneath a bridge, where several endpoints may have one name."""

    def __init__(self, world=DEPOT, routes=()):
        self.heard, self.advertised, self.receivers = defaultdict(list), set(), {}
        self.sim = Simulation(load_world(world) if isinstance(world, Path) else world)
        self.bridge = Bridge(self, self.sim.world, routes)
        self.outputs, self.poses = WorldPublisher(self.sim.world, self.bridge, SETTINGS), GazeboPoses(self.bridge, 100)
        self.commands = Commands(self.sim, self.bridge, SETTINGS)

    def advertise(self, topic):
        self.advertised.add(topic)
        return lambda data, time_ns: self.heard[topic.name].append(messages.TYPES.deserialize_cdr(data, topic.type))

    def listeners(self, topic):
        return 1

    def subscribe(self, topic, receive):
        self.receivers[topic] = receive

    def withdraw(self, topic):
        self.advertised.discard(topic)
        self.receivers.pop(topic, None)

    def send(self, name, message):
        for topic, receive in self.receivers.items():
            if topic.name == name:
                receive(messages.serialize(message))

    def run(self, seconds):
        for _ in range(round(seconds * 50)):
            self.sim.step(20)
            for consume in (self.commands.follow, self.outputs.publish, self.poses.publish):
                consume(self.sim.frame())

    def transforms(self, name):
        sent = (each for message in self.heard[name] for each in message.transforms)
        return {(each.header.frame_id, each.child_frame_id): each.transform.translation for each in sent}


def test_with_no_bridge_the_topics_and_frames_are_gazebos_own():
    graph = Graph()
    graph.send("/model/cart/cmd_vel", twist(0.5))
    graph.run(1.0)
    odometry, scan = graph.heard["/model/cart/odometry"][-1], graph.heard["/lidar"][-1]
    travelled = graph.sim.robots["cart"].pose.position[0] - 0.9
    assert travelled > 0.4
    assert odometry.pose.pose.position.x == pytest.approx(travelled, abs=0.05)
    assert (odometry.header.frame_id, odometry.child_frame_id) == ("cart/odom", "cart/chassis")
    assert list(graph.transforms("/model/cart/tf")) == [("cart/odom", "cart/chassis")]
    assert not any("odom" in parent for parent, _ in graph.transforms("/tf"))
    assert (scan.header.frame_id, scan.ranges[1]) == ("laser", pytest.approx(4 - travelled, abs=0.02))
    assert graph.heard["/lidar/points"][-1].width == 3
    assert graph.heard[TILT][-1].header.frame_id == "cart/chassis/tilt"
    assert graph.heard["/world/depot/model/cart/joint_state"][-1].name == ["left_joint", "right_joint"]


def test_poses_are_in_the_models_frame_and_the_model_in_the_worlds():
    graph = Graph(routes=parse_routes(["/model/cart/pose_static@tf2_msgs/msg/TFMessage[gz.msgs.Pose_V"]))
    graph.run(0.1)
    poses = graph.transforms("/model/cart/pose") | graph.transforms("/model/cart/pose_static")
    expected = {("depot", "cart"): (1, 0, 0), ("cart", "cart/chassis"): (-0.1, 0, 0.1)}
    expected |= {("cart", "cart/left"): (0, 0.2, 0.1), ("cart", "cart/right"): (0, -0.2, 0.1)}
    assert {edge: (at.x, at.y, at.z) for edge, at in poses.items()} == {
        edge: pytest.approx(at, abs=2e-3) for edge, at in expected.items()
    }


def test_a_bridge_that_starts_late_moves_topics_and_converts_them():
    graph = Graph()
    graph.run(0.04)
    graph.bridge.add(
        [
            Route.of("/model/cart/cmd_vel", "/drive", "geometry_msgs/msg/TwistStamped", FROM_ROS),
            Route.of("/model/cart/tf", "/tf", "tf2_msgs/msg/TFMessage", TO_ROS),
            Route.of("/model/cart/pose_static", "/tf_static", "tf2_msgs/msg/TFMessage"),
            Route.of("/world/depot/dynamic_pose/info", "/truth", "geometry_msgs/msg/PoseArray"),
            Route.of("lidar", "/front", "sensor_msgs/Range"),
            Route.of(TILT, "/imu", "sensor_msgs/msg/Imu", frame="imu_link"),
        ]
    )
    graph.send("/model/cart/cmd_vel", twist(-1.0))
    graph.send("/drive", twist(0.5))
    graph.run(0.2)
    assert graph.sim.robots["cart"].pose.linear_velocity[0] > 0.2
    assert not {"/lidar", TILT, "/model/cart/tf"} & {topic.name for topic in graph.advertised}
    assert ("cart/odom", "cart/chassis") in graph.transforms("/tf")
    assert ("cart", "cart/chassis") in graph.transforms("/tf_static")
    assert graph.heard["/imu"][-1].header.frame_id == "imu_link"
    assert graph.heard["/front"][-1].range == pytest.approx(3.95, abs=0.05)
    assert graph.heard["/truth"][-1].poses[0].position.x == pytest.approx(0.95, abs=0.05)


def test_a_route_that_leads_nowhere_is_named_once(monkeypatch, caplog):
    monkeypatch.setattr(bridging, "SETTLING", 0.0)
    clock, typo = "/clock@rosgraph_msgs/msg/Clock[gz.msgs.Clock", "/lidr@sensor_msgs/msg/LaserScan[gz.msgs.LaserScan"
    graph = Graph(routes=parse_routes([clock, typo]))
    with caplog.at_level(logging.WARNING, "grouser"):
        graph.bridge.report_unused()
        graph.bridge.report_unused()
    assert caplog.messages == ["The bridge asks for what nothing in this world has: /lidr (sensor_msgs/msg/LaserScan)."]
    assert [topic.name for topic in graph.advertised].count("/clock") == 1


CLASSIC = """<robot name="bot"><link name="base"><inertial><mass value="1"/><inertia ixx="1" iyy="1" izz="1" ixy="0"
  ixz="0" iyz="0"/></inertial><collision><geometry><sphere radius="0.2"/></geometry></collision></link>
  <link name="mast"/><joint name="j" type="fixed"><parent link="base"/><child link="mast"/></joint>
  <gazebo reference="mast"><sensor name="old" type="imu"><plugin name="p" filename="libgazebo_ros_imu_sensor.so">
    <ros><remapping>~/out:=imu</remapping></ros></plugin></sensor><sensor name="new" type="imu"/></gazebo></robot>"""


@pytest.mark.parametrize(("namespace", "topic"), [("", "/imu"), ("r1", "/r1/imu")])
def test_a_spawn_at_height_zero_stands_on_the_ground_with_the_topics_that_gazebo_gives(namespace, topic):
    world = with_plain_namespace_free(load_world(DEPOT))
    robot = load_entity(world, text=CLASSIC, position=(-2, 0, 0), namespace=namespace or None)
    robot = as_gazebo_spawns(robot, world, namespace)
    assert [each.namespace for each in (*world.robots, robot)] == ["gate", "cart", namespace]
    sim = Simulation(replace(world, robots=()))
    sim.spawn(robot)
    graph = Graph(sim.world)
    graph.run(0.04)
    assert graph.sim.robots["bot"].pose.position == pytest.approx(np.array([-2, 0, 0.2]), abs=1e-3)
    assert graph.heard[topic][-1].header.frame_id == "mast"
    assert graph.heard["/world/depot/model/bot/link/base/sensor/new/imu"][-1].header.frame_id == "bot/base/new"


def test_classics_car_steers_by_angle_and_reports_its_true_pose(tmp_path):
    (tmp_path / "car.xacro").write_text("""<robot name="car" xmlns:xacro="http://www.ros.org/wiki/xacro">
      <xacro:include filename="$(find grouser)/urdf/buggy.urdf.xacro"/>
      <gazebo><plugin name="d" filename="libgazebo_ros_ackermann_drive.so"/></gazebo></robot>""")
    (file := tmp_path / "world.yaml").write_text("terrain: {}\nrobots: [{description: car.xacro, position: [3, 4]}]")
    graph = Graph(file)
    graph.send("/cmd_vel", twist(0.5, turn=0.3))
    graph.run(2.0)
    (car,) = graph.sim.robots.values()
    wheelbase = np.ptp([wheel.x for wheel in car.description.drive.wheels])
    assert car.pose.angular_velocity[2] == pytest.approx(0.5 * np.tan(0.3) / wheelbase, rel=0.05)
    at = graph.heard["/odom"][-1].pose.pose.position
    assert (at.x, at.y) == pytest.approx(car.pose.position[:2], abs=1e-3)


def test_joint_states_have_only_the_joints_that_the_plugin_names(tmp_path):
    named = 'joint-state-publisher-system"><joint_name>right_joint</joint_name></plugin>'
    (file := tmp_path / "cart.sdf").write_text(DEPOT.read_text().replace('joint-state-publisher-system"/>', named))
    graph = Graph(file)
    graph.send("/model/cart/cmd_vel", twist(0.0, turn=1.0))
    graph.run(0.2)
    states = graph.heard["/world/depot/model/cart/joint_state"][-1]
    assert states.name == ["right_joint"]
    assert states.velocity[0] > 0


def test_the_frames_that_grouser_adds_are_each_robots_own(tmp_path):
    rovers = []
    for name, y in (("a", -1), ("b", 1)):
        (tmp_path / f"{name}.xacro").write_text(f"""<robot name="{name}" xmlns:xacro="http://www.ros.org/wiki/xacro">
          <xacro:include filename="$(find grouser)/urdf/skid_rover.urdf.xacro"/>
          <gazebo><plugin name="p" filename="gz-sim-joint-state-publisher-system"/></gazebo></robot>""")
        rovers.append(f"{{description: {name}.xacro, position: [0, {y}]}}")
    (file := tmp_path / "world.yaml").write_text(f"terrain: {{}}\nrobots: [{', '.join(rovers)}]")
    graph = Graph(file)
    graph.run(0.04)
    children = {child for topic in ("/tf", "/tf_static") for _, child in graph.transforms(topic)}
    assert {"a/terrain", "b/terrain"} <= children
    assert sorted(child[:9] for child in children if "wheels/" in child) == ["a/wheels/"] * 4 + ["b/wheels/"] * 4


def test_sensors_keep_their_topics_in_a_model_that_is_named_as_they_are(tmp_path):
    camera = "<camera><image><width>4</width><height>3</height></image></camera>"
    lidar = "<lidar><scan><horizontal><samples>3</samples></horizontal></scan><range><max>9</max></range></lidar>"
    models = "".join(
        f"""<model name="{name}"><static>true</static><link name="l"><sensor name="s" type="{kind}">
          <topic>{name}</topic><update_rate>50</update_rate>{tags}</sensor></link></model>"""
        for name, kind, tags in (("eye", "rgbd_camera", camera), ("laser", "gpu_lidar", lidar))
    )
    (file := tmp_path / "posts.sdf").write_text(f'<sdf version="1.9"><world name="posts">{models}</world></sdf>')
    advertised = {topic.name for topic in Graph(file).advertised}
    assert {"/eye/image", "/eye/depth_image", "/eye/camera_info", "/laser", "/laser/points"} <= advertised


def test_a_worlds_gate_leaves_the_plain_namespace_to_its_vehicle():
    assert {robot.name: robot.namespace for robot in load_world(DEPOT).robots} == {"gate": "gate", "cart": ""}


def test_a_bridges_file_gives_what_its_arguments_would(tmp_path):
    (file := tmp_path / "bridge.yaml").write_text("""---
- {topic_name: /clock, ros_type_name: rosgraph_msgs/msg/Clock, gz_type_name: gz.msgs.Clock, direction: GZ_TO_ROS}
- {gz_topic_name: cmd_vel, ros_type_name: geometry_msgs/msg/Twist, direction: ROS_TO_GZ, lazy: true}
- {ros_topic_name: /scan, ros_type_name: sensor_msgs/msg/LaserScan, subscriber_queue: 5}""")
    arguments = "/clock@rosgraph_msgs/msg/Clock[gz.msgs.Clock cmd_vel@geometry_msgs/msg/Twist]gz.msgs.Twist"
    assert read_routes(file) == parse_routes([*arguments.split(), "/scan@sensor_msgs/msg/LaserScan@gz.msgs.LaserScan"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("topic_name: /scan", "is a list of topics"),
        ("- {topic_name: /scan}", "ros_type_name"),
        ("- {topic_name: /scan, ros_type_name: a/msg/B, direction: in}", "'in' is none of"),
        ("- {topic_name: <robot>/scan, ros_type_name: a/msg/B}", "cannot name a ROS topic"),
    ],
)
def test_a_wrong_bridge_file_is_refused_with_its_cause(tmp_path, text, cause):
    (file := tmp_path / "bridge.yaml").write_text(text)
    with pytest.raises(DescriptionError, match=cause):
        read_routes(file)


def test_the_arguments_of_both_of_gazebos_spawners_are_read():
    given = parse(["-entity", "bot", "--topic=d", "-x", "-1e-1", "-Y", "3", "-timeout", "60", "-b", "-allow_renaming"])
    assert float(given.pop("x")) == -0.1
    assert given == {"name": "bot", "topic": "d", "Y": "3", "timeout": "60", "allow_renaming": "true"}
