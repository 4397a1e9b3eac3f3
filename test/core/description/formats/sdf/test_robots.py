import math

import numpy as np
import pytest

from sim_core.description import load_entity, load_robot
from sim_core.description.geometry.spatial import Tree
from sim_core.description.robot.loops import Linkage

IMU = '<sensor name="imu" type="imu"><pose relative_to="__model__">0 0 2 0 0 0</pose></sensor>'


def frame(robot, link, **positions):
    """In the root link's frame."""
    linkage = Linkage(Tree(robot.root, robot.links, robot.joints))
    return linkage.frame(link, linkage.starts | positions)


@pytest.mark.parametrize(
    ("version", "xyz", "expected"),
    [
        ("1.4", "<xyz>1 0 0</xyz>", (1, 0, 0)),
        ("1.5", "<xyz>1 0 0</xyz>", (0, 0, -1)),
        ("1.6", "<xyz>1 0 0</xyz><use_parent_model_frame>1</use_parent_model_frame>", (1, 0, 0)),
        ("1.9", '<xyz expressed_in="b">2 0 0</xyz>', (0, 1, 0)),
        ("1.9", "", (0, 1, 0)),
    ],
)
def test_a_joints_axis_is_in_the_frame_that_its_version_says(sdf, read_sdf, version, xyz, expected):
    joint = sdf.joint("j", "a", "b", f"<axis>{xyz}</axis><pose>0 0 0 0 {math.pi / 2} 0</pose>", axis=None)
    model = sdf.model("m", sdf.link("a"), sdf.link("b", pose=f"0 0 0 0 0 {math.pi / 2}"), joint)
    (robot,) = read_sdf(model, version=version).robots
    assert frame(robot, "b")[:3, :3] @ robot.joints[0].axis == pytest.approx(expected)


def test_a_link_keeps_its_frame_and_turns_about_a_joint_that_is_elsewhere(sdf, read_sdf):
    joint = sdf.joint("j", "world", "bob", "<pose>0 0 1 0 0 0</pose>")
    (robot,) = read_sdf(sdf.model("m", sdf.link("bob", pose="0 0 2 0 0 0"), joint, pose="5 0 0 0 0 0")).robots
    assert (robot.fixed_base, robot.position) == (True, (5, 0, 0))
    assert frame(robot, "bob")[:3, 3] == pytest.approx((0, 0, 2))
    assert frame(robot, "bob", j=math.pi / 2)[:3, 3] == pytest.approx((-1, 0, 3))


def test_a_link_with_two_parents_keeps_the_sense_of_both_joints(sdf, read_sdf):
    joints = sdf.joint("one", "a", "c", kind="prismatic"), sdf.joint("two", "b", "c", kind="prismatic")
    (robot,) = read_sdf(sdf.model("m", *map(sdf.link, "abc"), *joints)).robots
    assert frame(robot, "b", one=1.0, two=0.25)[:3, 3] == pytest.approx((0, 0.75, 0))


def test_limits_dynamics_and_mimics_are_read(sdf, read_sdf):
    limit = "<limit><lower>-1</lower><upper>2</upper><effort>3</effort><velocity>-1</velocity></limit>"
    spring = "<spring_stiffness>6</spring_stiffness><spring_reference>0.5</spring_reference>"
    first = sdf.joint(
        "j", "a", "b", inside=f"{limit}<dynamics><damping>4</damping><friction>5</friction>{spring}</dynamics>"
    )
    mimic = '<mimic joint="j"><multiplier>2</multiplier><offset>1</offset><reference>0.25</reference></mimic>'
    second = sdf.joint("k", "a", "c", inside=f"{mimic}<limit><lower>-1e16</lower><upper>1.79769e+308</upper></limit>")
    j, k = read_sdf(sdf.model("m", *map(sdf.link, "abc"), first, second)).robots[0].joints
    assert (j.lower, j.upper, j.effort_limit, j.velocity_limit) == (-1, 2, 3, math.inf)
    assert (j.damping, j.friction, j.stiffness, j.rest_position) == (4, 5, 6, 0.5)
    assert (k.kind, k.mimic.leader, k.mimic.multiplier, k.mimic.offset) == ("continuous", "j", 2, 0.5)


@pytest.mark.parametrize(
    ("kind", "extra", "positions", "expected"),
    [
        ("screw", "<screw_thread_pitch>0.4</screw_thread_pitch>", {"j": math.pi}, (-1, 0.2, 0)),
        ("screw", "<thread_pitch>10</thread_pitch>", {"j": math.pi}, (-1, -math.pi / 10, 0)),
        ("universal", "<axis2><xyz>0 0 1</xyz></axis2>", {"j": math.pi / 2, "j_2": math.pi}, (0, 0, 1)),
        ("ball", "", {"j_rz": math.pi / 2}, (0, 1, 0)),
    ],
)
def test_joints_with_several_motions_move_their_child(sdf, read_sdf, kind, extra, positions, expected):
    joint = sdf.joint("j", "a", "b", extra, "<pose>-1 0 0 0 0 0</pose>", kind=kind)
    (robot,) = read_sdf(sdf.model("m", sdf.link("a"), sdf.link("b", pose="1 0 0 0 0 0"), joint)).robots
    assert frame(robot, "b", **positions)[:3, 3] == pytest.approx(expected)


def test_a_loop_is_cut_at_a_free_hinge_and_refused_where_it_has_none(sdf, read_sdf, refusal):
    links = [
        sdf.link(name, pose=f"{x} 0 {z} 0 0 0") for name, x, z in [("a", 0, 0), ("b", 1, 0), ("c", 1, 1), ("d", 0, 1)]
    ]

    def four_bar(kind):
        damped = "<dynamics><damping>1</damping></dynamics>"
        joints = [sdf.joint(p + c, p, c, kind=kind, inside=damped * (p != "b")) for p, c in ("ab", "bc", "cd", "da")]
        return read_sdf(sdf.model("m", *links, *joints))

    (loop,) = four_bar("revolute").robots[0].loops
    assert (loop.name, loop.kind, loop.first, loop.second) == ("bc", "hinge", "b", "c")
    assert loop.first_frame[:3, 2:] == pytest.approx(np.array([(0, 0), (1, 0), (0, 1)]))
    assert "joint 'da': a prismatic joint cannot close a loop" in refusal(four_bar, "prismatic")


def test_a_world_can_pin_a_model(sdf, read_sdf):
    world = read_sdf(sdf.door(), sdf.joint("pin", "world", "door::a", kind="fixed"))
    assert world.robots[0].fixed_base


def test_a_slippery_caster_keeps_its_own_friction(sdf, read_sdf):
    caster = sdf.collision("<sphere/>", "<surface><friction><ode><mu>0</mu><mu2>0</mu2></ode></friction></surface>")
    (robot,) = read_sdf(sdf.model("m", sdf.link("a", caster, IMU))).robots
    assert [(link.collisions[0].kind, link.material.friction) for link in robot.links] == [("box", 1), ("sphere", 0)]


def test_a_static_model_with_a_sensor_is_a_robot_that_stays_put(sdf, read_sdf):
    (robot,) = read_sdf(sdf.model("mast", sdf.link("a", IMU, pose="0 0 0.5 0 0 0"), sdf.link("b"), static=True)).robots
    assert robot.fixed_base and robot.sensors[0].origin[:3, 3] == pytest.approx((0, 0, 1.5))


def test_a_nested_models_plug_in_finds_its_joints(sdf, read_sdf):
    wheels = [
        sdf.link(side, shape="<sphere/>", pose=f"0 {y} 0 0 0 0") + sdf.joint(f"{side}_axle", "base", side)
        for side, y in (("l", 1), ("r", -1))
    ]
    drive = "<left_joint>l_axle</left_joint><right_joint>r_axle</right_joint><wheel_separation>2.5</wheel_separation>"
    plugin = f'<plugin filename="gz-sim-diff-drive-system" name="gz::sim::systems::DiffDrive">{drive}</plugin>'
    (robot,) = read_sdf(sdf.model("outer", sdf.model("car", sdf.link("base"), *wheels, plugin))).robots
    assert ([wheel.joint for wheel in robot.drive.wheels], robot.drive.separation) == (
        ["car::l_axle", "car::r_axle"],
        2.5,
    )


def test_scenery_leaves_the_plain_topics_to_the_one_robot(sdf, read_sdf, read_world, urdf):
    scenery = read_sdf(sdf.door("front door"), sdf.model("shelf", sdf.door(), static=True))
    assert load_entity(scenery, text=urdf.cart()).namespace == ""
    world = read_world("{sdf: world.sdf, robots: [{description: cart.urdf}]}")
    assert [(robot.name, robot.namespace) for robot in world.robots] == [("bot", ""), ("front door", "front_door")]


def test_a_robots_description_may_be_a_models_folder(sdf, write, read_world):
    link = sdf.link("a", pose="1 0 0 0 0 0")
    file = write("arm/model.sdf", sdf.file(sdf.model("arm", link, sdf.link("b"), sdf.joint("j", "a", "b"))))
    keys = f"description: arm, position: [0, 0, 2], rpy: [0, 0, {math.pi / 2}], joints: {{j: {{damping: 3}}}}"
    (robot,) = read_world(f"robots: [{{{keys}}}]").robots
    assert robot.position == pytest.approx((0, 1, 2)) and (robot.namespace, robot.joints[0].damping) == ("", 3)
    assert load_robot(file.parent).name == "arm"


def test_a_world_files_entry_replaces_the_model_of_its_name(sdf, read_sdf, read_world, refusal):
    read_sdf(sdf.door("a", pose="1 2 3 0 0 0"), sdf.door("b"))
    entry = "{sdf: world.sdf, timestep: 0.002, robots: [{name: %s, description: world.sdf, joints: {hinge: {kp: 5}}}]}"
    world = read_world(entry % "a")
    assert [(r.name, r.position, r.joints[0].kp) for r in world.robots] == [("a", (1, 2, 3), 5), ("b", (0, 0, 0), None)]
    assert (world.timestep, world.gravity) == (0.002, (0, 0, -9.8))
    assert "the name must be that of one of its models" in refusal(read_world, entry % "c")
