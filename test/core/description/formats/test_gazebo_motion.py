"""Tags that change the motion or a reading, in a URDF's <gazebo> blocks and in SDF."""

import json
import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from sim_core import Simulation
from sim_core.description.data import Material, Mimic
from sim_core.snapshot import Snapshot

BALL, CUBE = '<sphere radius="0.1"/>', '<box size="0.2 0.2 0.2"/>'
TORSION = "<friction><torsional><coefficient>0.5</coefficient><patch_radius>0.04</patch_radius></torsional></friction>"


def values(**tags):
    return "".join(f"<{tag}>{value}</{tag}>" for tag, value in tags.items())


def on(reference, **tags):
    return f'<gazebo reference="{reference}">{values(**tags)}</gazebo>'


def plugin(filename, **tags):
    return f'<plugin name="p" filename="{filename}">{values(**tags)}</plugin>'


def link(name, pose="0 0 0", surface=None, **tags):
    """Of SDF: a ball of 1 kg and 0.1 kg m^2."""
    shape = f'<collision name="c"><geometry><sphere><radius>0.1</radius></sphere></geometry>{values(surface=surface)}'
    inertial = values(inertial=values(mass=1, inertia=values(ixx=0.1, iyy=0.1, izz=0.1)))
    content = values(pose=f"{pose} 0 0 0", **tags) + inertial + ("" if surface is None else f"{shape}</collision>")
    return f'<link name="{name}">{content}</link>'


def joint(name, kind, parent, child, **tags):
    return f'<joint name="{name}" type="{kind}">{values(parent=parent, child=child, **tags)}</joint>'


def model(name, *parts):
    return f'<model name="{name}">{"".join(parts)}</model>'


@pytest.fixture
def sdf(write):
    plane = '<link name="l"><collision name="c"><geometry><plane/></geometry></collision></link>'

    def sdf(*parts):
        content = model("ground", values(static=1), plane) + "".join(parts)
        return Simulation.from_file(write("w.sdf", f'<sdf version="1.9"><world name="w">{content}</world></sdf>'))

    return sdf


@pytest.fixture
def bot(simulate, urdf):
    def bot(*parts, world=None, **keys):
        sim = simulate(robots=[{"urdf": urdf.robot(*parts), **keys}], **world or {})
        return sim, sim.robots["bot"]

    return bot


def test_a_joint_under_gazebo_closes_a_parallelogram_wherever_it_starts(bot, urdf):
    parts = [urdf.link(name) for name in ("base", "crank", "rocker", "bar")]
    parts += urdf.joint("a", "base", "crank"), urdf.joint("b", "base", "rocker", xyz="0.4 0 0")
    pin = joint("pin", "revolute", "bar", "rocker", pose="0 0 -0.3 1.5707963268 0 0", axis=values(xyz="0 0 1"))
    parts += urdf.joint("c", "crank", "bar", xyz="0 0 -0.3"), f"<gazebo>{pin}</gazebo>"
    sim, robot = bot(
        *parts, f"<gazebo>{joint('fix', 'fixed', 'world', 'base')}</gazebo>", joints={"a": {"position": 0.5}}
    )
    sim.step(100)
    a, b, c = robot.joint_positions
    assert abs(a - 0.5) > 0.01 and (b, c) == pytest.approx((a, -a), abs=1e-6) and robot.description.fixed_base


@pytest.mark.parametrize(
    ("added", "reason"),
    [
        (joint("j", "prismatic", "a_link", "b_link"), "a prismatic joint cannot close a loop"),
        (joint("j", "ball", "a_link", "lost"), "'lost' is not a link"),
        (joint("j", "revolute", "a_link", "b_link", axis=values(xyz="0 0 0")), "its axis has no direction"),
        (plugin("libmimic_joint_plugin.so", joint="a", mimicJoint="a"), "'a' cannot follow 'a'"),
    ],
)
def test_a_faulty_joint_is_left_out_with_its_reason(urdf, read_robot, noted, added, reason):
    robot = read_robot(urdf.cart(f"<gazebo>{added}</gazebo>"))
    assert not robot.loops and reason in noted(robot, "ignored")


def test_a_mimic_plugin_couples_two_joints(urdf, read_robot):
    follows = plugin(
        "libroboticsgroup_gazebo_mimic_joint_plugin.so", joint="a", mimicJoint="b", multiplier=-2, offset=1
    )
    assert read_robot(urdf.cart(f"<gazebo>{follows}</gazebo>")).joints[1].mimic == Mimic("a", -2, 1)


def test_a_gearbox_turns_its_child_by_minus_its_ratio_about_its_own_axes(sdf):
    hinges = joint("a", "revolute", "base", "one") + joint("b", "revolute", "base", "two", axis=values(xyz="0 0 -1"))
    gears = joint("gears", "gearbox", "one", "two", gearbox_reference_body="base", gearbox_ratio=3)
    (robot,) = sdf(model("m", link("base"), link("one"), link("two", "1 0 0"), hinges, gears)).world.robots
    assert [each.mimic for each in robot.joints] == [None, Mimic("a", 3.0)]


def test_gravity_is_off_for_all_that_is_lumped_with_a_link(bot, urdf):
    parts = [urdf.link("foot", 0), urdf.link("body", 3), urdf.link("lamp"), urdf.link("load")]
    parts += [urdf.joint(f"to_{name}", "foot", name, "fixed") for name in ("body", "lamp", "load")]
    sim, robot = bot(*parts, on("body", turnGravityOff=1), on("to_load", preserveFixedJoint=1), position=[0, 0, 5])
    sim.step(100)
    assert robot.pose.linear_velocity[2] == pytest.approx(-0.981 / 5)


def test_one_link_of_an_object_may_be_weightless(sdf):
    sim = sdf(model("m", link("a", "0 0 9", gravity=0), link("b", "0 0 8"), joint("j", "fixed", "a", "b")))
    sim.step(100)
    assert sim.objects["m"].linear_velocity[2] == pytest.approx(-0.98 / 2)


def test_velocity_decay_takes_its_share_at_every_step(bot, urdf, sdf):
    sim, robot = bot(urdf.link("a", 2), on("a", dampingFactor=0.01), position=[0, 0, 5])
    sim.step(100)
    assert robot.pose.linear_velocity[2] == pytest.approx(-9.81e-3 * 99 * (1 - 0.99**100), rel=1e-6)
    sim = sdf(
        model("m", values(pose="0 0 9 0 0 0"), link("a", gravity=0, velocity_decay=values(linear=0.002, angular=0.02)))
    )
    sim.objects["m"].set_state(linear_velocity=(1, 0, 0), angular_velocity=(0, 2, 0))
    sim.step(100)
    assert sim.objects["m"].linear_velocity[0] == pytest.approx(0.998**100, rel=1e-6)
    assert sim.objects["m"].angular_velocity[1] == pytest.approx(2 * 0.98**100, rel=1e-6)


def test_torsional_friction_slows_a_spinning_ball_by_hertzs_torque(bot, urdf, sdf):
    tags = on("a", collision=values(surface=TORSION))
    first, robot = bot(urdf.link("a", 1, BALL), tags, world={"terrain": {}, "gravity": [0, 0, -9.8]})
    second = sdf(model("m", link("a", "0 0 0.1", TORSION)))
    for sim, ball in ((first, robot), (second, second.objects["m"])):
        ball.set_state(angular_velocity=(0, 0, 3))
        sim.step(1000)
        assert 3 - ball.pose.angular_velocity[2] == pytest.approx(3 * math.pi / 16 * 0.5 * 0.04 * 9.8 / 0.1, rel=0.01)


def test_a_curved_surfaces_patch_follows_from_its_load_and_stiffness(urdf, read_robot):
    surface = values(friction=values(torsional=values(use_patch_radius=0, surface_radius=0.1)))
    robot = read_robot(urdf.robot(urdf.link("a", 2, BALL), on("a", kp=19620, collision=values(surface=surface))))
    assert robot.links[0].material.spinning_friction == pytest.approx(3 * math.pi / 16 * math.sqrt(0.1 * 0.001))


@pytest.mark.parametrize(
    ("tags", "keys", "stops"),
    [("hand", {}, True), ("base", {}, True), ("arm", {}, False), ("hand", {"self_collision": False}, False)],
)
def test_two_links_collide_if_either_says_so(bot, urdf, tags, keys, stops):
    slide = {"kind": "prismatic", "axis": "0 0 1", "extra": '<limit lower="-1" upper="0" effort="99" velocity="9"/>'}
    parts = urdf.link("base", 1, CUBE), urdf.link("arm", 1, BALL), urdf.link("hand", 1, CUBE), on(tags, selfCollide=1)
    joints = (
        urdf.joint("a", "base", "arm", xyz="0 1 0.25", axis="0 0 1"),
        urdf.joint("b", "arm", "hand", xyz="0 -1 0", **slide),
    )
    sim, robot = bot(*parts, *joints, fixed_base=True, **keys)
    sim.step(300)
    assert robot.joint_positions[1] == pytest.approx(-0.05 if stops else -9.81 * 0.3**2 / 2, abs=3e-3)


def test_shapes_collide_only_where_their_bitmasks_meet(sdf):
    def ball(name, x, z, **contact):
        return model(name, link("l", f"{x} 0 {z}", values(contact=values(**contact))))

    sim = sdf(
        *(ball(f"under_{x}", x, 0.1, collide_bitmask="0x01") for x in (0, 1)),
        ball("held", 0, 0.3, collide_bitmask=3),
        ball("through", 1, 0.3, collide_bitmask="0x02"),
        ball("ghost", 2, 0.1, collide_without_contact="true"),
    )
    sim.step(300)
    heights = [sim.objects[name].position[2] for name in ("held", "through", "ghost")]
    assert heights == pytest.approx([0.0, -0.2, -9.8 * 0.3**2 / 2], abs=3e-3)


def test_mu2_is_one_across_a_direction_that_is_given(urdf, read_robot):
    robot = read_robot(urdf.robot(urdf.link("a", 1, CUBE), on("a", mu1=0.1, fdir1="0 1 0")))
    assert robot.links[0].material == Material(0.1, cross_friction=1.0, friction_direction=(0, 1, 0))


def test_classics_plugins_have_their_own_defaults(urdf, read_robot):
    ray = values(ray=values(range=values(min=0.1, max=5))) + plugin("libgazebo_ros_ray_sensor.so")
    camera = values(camera=values(clip=values(near=0.05, far=8))) + plugin("libgazebo_ros_camera.so")
    sensors = f'<sensor name="r" type="ray">{ray}</sensor><sensor name="d" type="depth">{camera}</sensor>'
    drive = plugin("libgazebo_ros_diff_drive.so", left_joint="a", right_joint="c")
    robot = read_robot(urdf.cart(f'<gazebo reference="base_link">{sensors}</gazebo><gazebo>{drive}</gazebo>'))
    lidar, depth = robot.sensors
    assert lidar.layout and (depth.near, depth.min_range, depth.max_range) == (0.05, 0.4, 8)
    assert robot.joints[0].effort_limit == 5


def test_the_mean_of_a_lidars_or_a_receivers_noise_is_its_bias(bot, urdf):
    noise = f'<noise type="gaussian">{values(mean=0.25)}</noise>'
    ray = values(
        pose="0 0 0 0 1.5707963 0", ray=values(scan=values(horizontal=values(samples=1)), range=values(max=9)) + noise
    )
    fix = values(navsat=values(position_sensing=values(vertical=noise), velocity_sensing=values(horizontal=noise)))
    sensors = f'<sensor name="ray" type="ray">{ray}</sensor><sensor name="fix" type="navsat">{fix}</sensor>'
    tags = f'<gazebo reference="a">{sensors}</gazebo>'
    _, robot = bot(urdf.link("a"), tags, fixed_base=True, position=[0, 0, 2], world={"terrain": {}})
    assert robot.sensors["ray"].read().ranges == pytest.approx(2.25, abs=1e-5)
    assert robot.sensors["fix"].read().altitude == pytest.approx(2.25, abs=1e-5)
    assert robot.sensors["fix"].read().velocity == pytest.approx([0.25, 0.25, 0], abs=1e-5)


def frame(localization, custom=""):
    return values(imu=values(orientation_reference_frame=values(localization=localization) + custom))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("", (0, 0, 50)),
        (frame("ENU"), (0, 0, 50)),
        (frame("NWU"), (0, 0, -40)),
        (frame("NED"), (180, 0, 40)),
        (frame("CUSTOM"), (0, 0, 0)),
        (frame("CUSTOM", '<custom_rpy parent_frame="world">0 0 0.17453293</custom_rpy>'), (0, 0, 10)),
        (plugin("libgazebo_ros_imu_sensor.so", initial_orientation_as_reference="true"), (0, 0, 0)),
        (frame("NED") + plugin("libgazebo_ros_imu_sensor.so", rpyOffset="0 0 0.17453293"), (0, 0, 60)),
    ],
)
def test_an_imu_at_20_degrees_in_a_world_at_30_reads_against_its_reference(bot, urdf, content, expected):
    tags = f'<gazebo reference="a"><sensor name="imu" type="imu">{content}</sensor></gazebo>'
    place = {"fixed_base": True, "rpy": [0, 0, math.radians(20)], "world": {"location": {"heading_deg": 30}}}
    turn = Rotation.from_quat(bot(urdf.link("a"), tags, **place)[1].sensors["imu"].read().orientation)
    assert (turn * Rotation.from_euler("xyz", expected, degrees=True).inv()).magnitude() < 1e-6


def test_an_imu_turns_the_magnetometers_field_back_into_east_north_and_up(bot, urdf):
    sensors, world = [{"type": "imu"}, {"type": "magnetometer", "name": "compass"}], {"location": {"heading_deg": 70}}
    sim, robot = bot(urdf.link("a"), fixed_base=True, rpy=[0.3, -0.2, 1], sensors=sensors, world=world)
    turn = Rotation.from_quat(robot.sensors["imu"].read().orientation)
    assert turn.apply(robot.sensors["compass"].read().field) == pytest.approx(sim.world.magnetic_field, rel=1e-6)


def test_ros_1s_imu_of_a_model_has_its_noise_and_reads_no_gravity(bot, urdf):
    imu = plugin("libgazebo_ros_imu.so", bodyName="a", topicName="imu/data", gaussianNoise=0.1, updateRate=1000)
    sim, robot = bot(urdf.link("a"), f"<gazebo>{imu}</gazebo>", fixed_base=True)
    (sensor,) = robot.sensors.values()
    readings = np.array([(sim.step(1), sensor.read().linear_acceleration)[1] for _ in range(400)])
    assert abs(readings.mean(axis=0)).max() < 0.02 and readings.std() == pytest.approx(0.1, rel=0.1)
    assert sensor.description.topic == "imu/data"


def test_a_snapshot_from_before_a_tag_was_honoured_opens_and_the_drive_goes_on(simulate, urdf, tmp_path):
    def world(*tags, **limits):
        drive = plugin("gz-sim-diff-drive-system", left_joint="a", right_joint="c", **limits)
        robots = [{"urdf": urdf.cart(f"<gazebo>{drive}{''.join(tags)}</gazebo>"), "sensors": [{"type": "imu"}]}]
        return simulate(terrain={}, robots=robots)

    then, now = (
        world(),
        world(plugin("libgazebo_ros_imu.so", bodyName="a_link"), max_acceleration=1, min_acceleration=-1),
    )
    then.robots["bot"].command_twist(0.5, 0.0)
    then.step(505)
    header, arrays = then.snapshot().portable()
    now.restore(Snapshot(json.loads(json.dumps(header | {"grouser_snapshot": 4})), arrays, "earlier"))
    for sim in (then, now):
        sim.step(100)
    old, new = (sim.robots["bot"] for sim in (then, now))
    assert new.pose.position == pytest.approx(old.pose.position, abs=1e-9)
    assert new.sensors["imu"].read().linear_acceleration == pytest.approx(old.sensors["imu"].read().linear_acceleration)
    new.command_twist(0.0, 0.0)
    now.step(200)
    assert new.pose.linear_velocity[0] == pytest.approx(0.3, abs=0.02)
