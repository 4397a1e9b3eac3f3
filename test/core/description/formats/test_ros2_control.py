"""What the Gazebo plug-in of ros2_control does to joints that no controller has claimed, and its other tags."""

import pytest
from builders import cart

from sim_core.description import load_world

GZ = 'filename="gz_ros2_control-system" name="gz_ros2_control::GazeboSimROS2ControlPlugin"'
CLASSIC = 'filename="libgazebo_ros2_control.so" name="gazebo_ros2_control"'
INERTIA = '<mass value="2"/><inertia ixx="0.06" iyy="0.06" izz="0.06" ixy="0" ixz="0" iyz="0"/>'


def control(joints, command, tags="", plugin=GZ, states=""):
    interface = f'<command_interface name="{command}"/>' if command else ""
    entries = "".join(f'<joint name="{joint}">{interface}{states}</joint>' for joint in joints)
    block = f'<ros2_control name="s" type="system">{entries}</ros2_control>'
    return f"{block}<gazebo><plugin {plugin}>{tags}</plugin></gazebo>"


def arm(extra, axis="0 1 0", **keys):
    """A level boom, which gravity turns with 5.9 N m."""
    urdf = f"""<robot name="arm"><link name="world"/>
      <link name="boom"><inertial><origin xyz="0.3 0 0"/>{INERTIA}</inertial></link>
      <joint name="lift" type="continuous"><parent link="world"/><child link="boom"/><origin xyz="0 0 1"/>
        <axis xyz="{axis}"/><limit effort="100" velocity="10"/></joint>{extra}</robot>"""
    return {"name": "arm", "urdf": urdf, **keys}


@pytest.mark.parametrize(
    ("extra", "keys", "held"),
    [
        (control(["lift"], "velocity"), {}, True),
        (control(["lift"], "effort", plugin=CLASSIC), {}, True),
        (control(["lift"], "position_pid", plugin=CLASSIC), {}, True),
        (control(["lift"], "position", "<hold_joints>false</hold_joints>"), {}, False),
        (control(["lift"], ""), {}, False),
        (control(["lift"], "velocity"), {"hold": False}, False),
    ],
    ids=["velocity", "classic effort", "classic pid", "turned off", "passive", "the world's key"],
)
def test_a_joint_with_a_command_interface_is_held_until_it_is_commanded(extra, keys, held, simulate):
    sim = simulate(robots=[arm(extra, **keys)])
    sim.step(300)
    (angle,) = sim.robots["arm"].joint_positions
    assert abs(angle) < 0.01 if held else angle > 0.5


@pytest.mark.parametrize("hold", [True, False])
def test_hold_joints_decides_whether_a_rover_stays_on_a_slope(hold, simulate):
    extra = control(["fl", "fr", "rl", "rr"], "velocity", f"<hold_joints>{hold}</hold_joints>")
    rover = {"name": "rover", "urdf": cart().replace("</robot>", f"{extra}</robot>")}
    sim = simulate(terrain={"slope_deg": 10}, robots=[rover])
    sim.step(600)
    assert (abs(sim.robots["rover"].joint_velocities).max() < 1e-3) == hold


def test_a_free_joint_keeps_its_initial_velocity(simulate):
    state = '<state_interface name="velocity"><param name="initial_value">1.5</param></state_interface>'
    sim = simulate(robots=[arm(control(["lift"], "effort", "<hold_joints>0</hold_joints>", states=state), "0 0 1")])
    sim.step(200)
    assert sim.robots["arm"].joint_positions == pytest.approx([1.5 * sim.time], rel=1e-3)


def test_parameters_of_the_plugins_node_override_its_tags(world_file, tmp_path):
    (tmp_path / "a.yaml").write_text("controller_manager: {ros__parameters: {hold_joints: false}}")
    (tmp_path / "b.yaml").write_text("/**: {gz_ros_control: {ros__parameters: {position_proportional_gain: 0.5}}}")
    tags = "<parameters>a.yaml</parameters><parameters>b.yaml</parameters><robot_param_node>rsp</robot_param_node>"
    tags += "<position_proportional_gain>0.2</position_proportional_gain><ros><namespace>/r1/</namespace></ros>"
    (robot,) = load_world(world_file(robots=[arm(control(["lift"], "position", tags))])).robots
    found = robot.ros_control
    assert (found.hold_joints, found.position_gain, found.namespace) == (True, 0.5, "r1")
    assert [file.name for file in found.parameter_files] == ["a.yaml", "b.yaml"]
    assert not [note for note in robot.notes if note.kind == "ignored"]
