"""The simulator's side of topic-based ros2_control. launch_controllers.py runs the real thing."""

from math import nan

import numpy as np
import pytest
from builders import cart
from direct_bus import DirectBus, by_joint, joints, numbers, twist
from lxml import etree

from sim_core.description import load_world
from sim_ros.publishers import hardware
from sim_tools.spawning.companions import of_world

COMMANDS = "robot_joint_commands"
INERTIAL = '<inertial><mass value="1"/><inertia ixx="0.1" iyy="0.1" izz="0.1" ixy="0" ixz="0" iyz="0"/></inertial>'
PLUGIN = '<gazebo><plugin filename="gz_ros2_control-system" name="gz_ros2_control::Plugin"/></gazebo>'
WHEELS = [f"{end}_{side}_wheel_joint" for end in ("front", "rear") for side in ("left", "right")]


def block(interfaces, name="system"):
    entries = "".join(
        f'<joint name="{joint}">'
        + "".join(f'<command_interface name="{command}"/>' for command in commands.split())
        + '<state_interface name="position"/><state_interface name="velocity"/></joint>'
        for joint, commands in interfaces.items()
    )
    hardware = "<hardware><plugin>gz_ros2_control/GazeboSimSystem</plugin></hardware>"
    return f'<ros2_control name="{name}" type="system">{hardware}{entries}</ros2_control>'


def rotors(names, extra):
    """Independent joints on a fixed base."""
    parts = "".join(
        f'<link name="{name}_link">{INERTIAL}</link><joint name="{name}" type="continuous"><parent link="world"/>'
        f'<child link="{name}_link"/><axis xyz="0 0 1"/><limit effort="20" velocity="20"/></joint>'
        for name in names
    )
    return {"name": "bench", "urdf": f'<robot name="bench"><link name="world"/>{parts}{extra}</robot>'}


def settled(bus, quantity):
    bus.run(0.6)
    return by_joint(bus.sim.robots["bench"], quantity)


@pytest.fixture
def car(simulate):
    interfaces = {"drive_l": "velocity", "steer_l": "position", "free": "", "drive_r": "velocity"}
    interfaces |= {"steer_r": "position", "brake": "effort"}
    return DirectBus(simulate(robots=[rotors(sorted([*interfaces, "spring"]), block(interfaces))])), list(interfaces)


def test_each_number_of_a_packed_command_reaches_its_steered_or_driven_joint_and_silence_is_no_timeout(car):
    bus, names = car
    bus.send(COMMANDS, joints(names, position=[0.3, -0.2], velocity=[2.0, -1.0], effort=[0.05]))
    positions, velocities, efforts = (settled(bus, quantity) for quantity in ("positions", "velocities", "efforts"))

    assert (positions["steer_l"], positions["steer_r"], positions["free"]) == pytest.approx((0.3, -0.2, 0), abs=1e-3)
    assert (velocities["drive_l"], velocities["drive_r"]) == pytest.approx((2, -1), abs=1e-3)
    assert efforts["brake"] == pytest.approx(0.05)


def test_nan_is_no_command_and_stops_a_joint_that_had_one(car, caplog):
    bus, names = car
    bus.send(COMMANDS, joints(names, position=[nan, nan], velocity=[2.0, 3.0], effort=[nan]))
    bus.send(COMMANDS, joints(names, position=[nan, nan], velocity=[nan, 3.0], effort=[nan]))
    velocities = settled(bus, "velocities")
    assert (velocities["drive_l"], velocities["drive_r"]) == pytest.approx((0, 3), abs=1e-3)
    assert not caplog.messages


def test_a_packed_array_of_the_wrong_length_is_dropped_whole(car, caplog):
    bus, names = car
    bus.send(COMMANDS, joints(names, position=[0.3], velocity=[2.0, 3.0]))
    assert not any(settled(bus, "positions").values())
    assert "the length of position is 1, but 2 of the named joints" in caplog.text


def test_an_array_commands_the_joints_that_have_its_interface(car):
    bus, _ = car
    bus.send("joint_commands/position", numbers(0.3, -0.2))
    positions = settled(bus, "positions")
    assert (positions["steer_l"], positions["steer_r"]) == pytest.approx((0.3, -0.2), abs=1e-3)


@pytest.mark.parametrize("unclaimed", [nan, 0.0], ids=["newer plug-in", "older plug-in"])
def test_a_joint_with_two_interfaces_follows_a_switch_of_controllers(unclaimed, simulate):
    bus = DirectBus(simulate(robots=[rotors(["a"], block({"a": "position velocity"}))]))
    bus.send(COMMANDS, joints(["a"], position=[0.4], velocity=[unclaimed]))
    assert settled(bus, "positions")["a"] == pytest.approx(0.4, abs=1e-3)
    for velocity in (1.5, 0.0):
        bus.send(COMMANDS, joints(["a"], position=[0.4], velocity=[velocity]))
        assert settled(bus, "velocities")["a"] == pytest.approx(velocity, abs=1e-3)
    assert settled(bus, "positions")["a"] > 1.2
    for velocity in (0.2, 0.0):
        bus.send(COMMANDS, joints(["a"], position=[1.0], velocity=[velocity]))
    assert settled(bus, "positions")["a"] == pytest.approx(1.0, abs=1e-3)


def test_states_have_a_number_only_where_the_hardware_has_an_interface(car):
    bus, names = car
    bus.sim.robots["bench"].set_joint_state(positions={"drive_r": 7.0})
    bus.run()
    (state,) = bus.heard["robot_joint_states"]
    assert dict(zip(state.name, state.position, strict=True)) == dict.fromkeys(names, 0.0) | {"drive_r": 7.0}
    assert np.isfinite(state.velocity).all()
    assert [name for name, effort in zip(names, state.effort, strict=True) if np.isfinite(effort)] == ["brake"]


def test_the_managers_description_has_topic_based_hardware_and_a_state_for_each_command(car):
    bus, names = car
    bus.run()
    (message,) = bus.heard["ros2_control/robot_description"]
    (system,) = etree.fromstring(message.data).findall("ros2_control")
    (plugin,) = system.xpath("hardware/plugin/text()")
    assert "Topic" in plugin
    assert system.xpath("hardware/param[@name='joint_commands_topic']/text()") == [COMMANDS]
    assert system.xpath("joint/@name") == names
    assert system.xpath("joint[@name='brake']/state_interface/@name") == ["position", "velocity", "effort"]


@pytest.mark.parametrize(
    ("installed", "wanted"),
    [
        ([hardware.PLUGINS[0], hardware.SENSOR_PLUGIN], [hardware.PLUGINS[0], hardware.SENSOR_PLUGIN]),
        ([hardware.PLUGINS[1]], [hardware.PLUGINS[1], hardware.MOCK_PLUGIN]),
    ],
    ids=["jazzy", "humble"],
)
def test_joints_sensors_and_gpios_each_get_the_hardware_that_is_installed(
    installed, wanted, world_file, tmp_path, monkeypatch
):
    index = tmp_path / "share" / "ament_index" / "resource_index" / "packages"
    index.mkdir(parents=True)
    for plugin in installed:
        (index / plugin.partition("/")[0]).touch()
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
    parts = '<sensor name="imu"><state_interface name="orientation.w"/></sensor><gpio name="lamp"/>'
    tags = block({"a": "position"}).replace("</hardware>", f"</hardware>{parts}")
    tags += '<gazebo reference="a_link"><sensor name="imu" type="imu"/></gazebo>'
    (robot,) = load_world(world_file(robots=[rotors(["a"], tags)])).robots
    root = etree.fromstring(hardware.hardware_of(robot, {"a": 0.5}).urdf)
    plugins = [root.xpath(f"string(ros2_control[{part}]/hardware/plugin)") for part in ("joint", "sensor", "gpio")]
    assert plugins == [*wanted, hardware.MOCK_PLUGIN]
    assert root.xpath("ros2_control[@name='system']/joint/*[@name='position']/param/text()") == ["0.5", "0.5"]


def test_only_what_is_claimed_acts_and_a_joint_that_is_released_is_held(simulate):
    bus = DirectBus(simulate(robots=[rotors(["a"], block({"a": "position velocity effort"}) + PLUGIN)]))
    manager = bus.outputs.claims.of(bus.sim.world.robots[0])
    for claimed, velocity in (({"a/velocity"}, 1.5), (set(), 0.0)):
        manager.claimed = frozenset(claimed)
        bus.send(COMMANDS, joints(["a"], position=[0.4], velocity=[1.5], effort=[3.0]))
        assert settled(bus, "velocities")["a"] == pytest.approx(velocity, abs=1e-3)
    manager.claimed = frozenset({"a/position", "a/effort"})
    for effort in (0.001, 0.002):  # which alone would be taken for an effort controller
        bus.send(COMMANDS, joints(["a"], position=[0.4], velocity=[1.5], effort=[effort]))
    assert settled(bus, "positions")["a"] == pytest.approx(0.4, abs=1e-3)


def test_a_position_is_approached_by_the_plugins_gain_at_each_update(simulate):
    bus = DirectBus(simulate(robots=[rotors(["a"], block({"a": "position"}) + PLUGIN)]))
    bus.outputs.claims.of(bus.sim.world.robots[0]).claimed = frozenset({"a/position"})
    for position in [0.0] + [1.0] * 5:
        bus.send(COMMANDS, joints(["a"], position=[position]))
    assert settled(bus, "positions")["a"] == pytest.approx(1 - 0.9**5, abs=1e-3)


def test_a_robot_with_no_drive_plugin_leaves_odom_to_the_manager_unless_cmd_vel_drives_it(simulate):
    urdf = cart().replace("</robot>", block(dict.fromkeys(["fl", "fr", "rl", "rr"], "velocity")) + "</robot>")
    bus = DirectBus(simulate(terrain={"model": "rigid"}, robots=[{"urdf": urdf}]), expect_managers=True)
    bus.run(0.05)
    assert not bus.heard["odom"]
    assert "odom" not in {each.header.frame_id for each in bus.transforms().values()}
    bus.send("cmd_vel", twist(0.1))
    bus.run(0.05)
    assert bus.heard["odom"]


def test_beside_a_broadcaster_joint_states_has_only_the_joints_that_it_lacks(car):
    bus, names = car
    bus.strangers["joint_states"].add("sensor_msgs/msg/JointState")
    bus.run(0.1)
    assert len(bus.heard["joint_states"][-1].name) == 7
    bus.send(COMMANDS, joints(names, position=[nan, nan], velocity=[nan, nan], effort=[nan]))
    bus.run(0.1)
    assert bus.heard["joint_states"][-1].name == ["spring"]


def test_odometry_and_cmd_vel_are_given_up_once_a_controller_commands_the_wheels(simulate, monkeypatch):
    monkeypatch.setattr("sim_ros.commands.topics.LOOK_SECONDS", 0.0)
    urdf = load_world("room").robots[0].urdf.replace("</robot>", block(dict.fromkeys(WHEELS, "velocity")) + "</robot>")
    bus = DirectBus(simulate(terrain={"model": "rigid"}, robots=[{"name": "rover", "urdf": urdf}]))
    for velocity, ours in ((nan, True), (0.0, False)):
        bus.send(COMMANDS, joints(WHEELS, velocity=[velocity] * 4))
        bus.heard.clear()
        bus.run(0.02)
        assert ("odom" in bus.advertised, "cmd_vel" in bus.receivers) == (ours, ours)
        assert "base_link" not in bus.transforms()


def test_the_launch_learns_the_managers_name_files_and_remappings_from_the_gazebo_plugin(world_file, tmp_path):
    (tmp_path / "controllers.yaml").write_text("{}")
    plugin = """<gazebo><plugin filename="gz_ros2_control-system" name="gz_ros2_control::GazeboSimROS2ControlPlugin">
      <parameters>controllers.yaml</parameters><controller_manager_name>manager</controller_manager_name>
      <ros><remapping> base/cmd_vel:=cmd_vel </remapping><remapping>~/robot_description:=elsewhere</remapping></ros>
    </plugin></gazebo>"""
    robot = rotors(["a"], block({"a": "position"}) + plugin) | {"namespace": "left"}
    (found,) = of_world(load_world(world_file(robots=[robot])), "/cell")
    assert (found["namespace"], found["manager"], found["controlled"]) == ("/cell/left", "manager", True)
    assert found["parameter_files"] == [str(tmp_path / "controllers.yaml")]
    assert dict(found["remappings"]) == {
        "robot_description": "ros2_control/robot_description",
        "~/robot_description": "ros2_control/robot_description",
        "manager:/clock": "ros2_control/clock",
        "base/cmd_vel": "cmd_vel",
    }


def test_a_drive_holds_its_wheels_until_a_controller_claims_them(simulate):
    names = ["fl", "fr", "rl", "rr"]
    urdf = cart().replace("</robot>", block(dict.fromkeys(names, "effort")) + "</robot>")
    bus = DirectBus(simulate(terrain={"slope_deg": 10}, robots=[{"name": "bench", "urdf": urdf}]))
    bus.send(COMMANDS, joints(names, effort=[nan] * 4))
    assert list(settled(bus, "velocities").values()) == pytest.approx([0] * 4, abs=1e-4)
    bus.send(COMMANDS, joints(names, effort=[nan, nan, 0.0, 0.0]))
    assert max(settled(bus, "velocities").values()) < -1


def test_the_plugins_namespace_is_that_of_the_manager_and_its_hardware_alone(simulate):
    plugin = PLUGIN.replace("/>", "><ros><namespace>r1</namespace></ros></plugin>")
    bus = DirectBus(simulate(robots=[rotors(["a"], block({"a": "position"}) + plugin)]))
    (found,) = of_world(bus.sim.world, "/")
    assert (found["namespace"], found["manager_namespace"]) == ("/", "/r1")
    assert {"r1/robot_joint_states", "r1/ros2_control/robot_description", "joint_states"} <= bus.advertised
    assert f"r1/{COMMANDS}" in bus.receivers
