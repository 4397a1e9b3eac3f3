import math

import numpy as np
import pytest

from sim_core.description import load_entity, load_world
from sim_core.description.data import World
from sim_core.description.errors import MissingAssetError, ParseError

QUARTER = math.pi / 2
TURNED = np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]])


@pytest.fixture
def crate(sdf, write):
    """Writes a model's folder, with the link `link` 1 m up."""

    def crate(folder, name="crate", pose=None):
        versions = '<sdf version="1.9">old.sdf</sdf><sdf version="1.10">new.sdf</sdf>'
        write(f"{folder}/model.config", f"<model>{versions}</model>")
        write(f"{folder}/new.sdf", sdf.file(sdf.model(name, sdf.link(pose="0 0 1 0 0 0"), pose=pose)))

    return crate


@pytest.mark.parametrize(
    "pose",
    [
        f"<pose>1 2 3 0 0 {QUARTER}</pose>",
        '<pose degrees="true">\n1 2 3\t0 0 90 </pose>',
        '<pose rotation_format="quat_xyzw">1 2 3 0 0 2 2</pose>',
        '<pose relative_to="mark">2 0 3 0 0 0</pose>',
        '<pose frame="">1 2 3 0 -0 1.5707963267948966e0</pose>',
    ],
)
def test_a_pose_means_the_same_in_each_of_its_forms(sdf, read_sdf, pose):
    mark = f'<frame name="mark"><pose>1 0 0 0 0 {QUARTER}</pose></frame>'
    (thing,) = read_sdf(sdf.model("m", pose, sdf.link()), mark).objects
    assert thing.position == pytest.approx((1, 2, 3)) and thing.rotation == pytest.approx(TURNED)


def test_poses_follow_frames_through_links_and_nested_models(sdf, read_sdf):
    inner = sdf.model("in", sdf.link("a", pose="1 0 0 0 0 0"), pose=f"0 0 1 0 0 {QUARTER}")
    frame = '<frame name="f" attached_to="in::a"><pose>1 0 0 0 0 0</pose></frame>'
    shape = sdf.collision("<sphere/>", '<pose relative_to="__model__">5 0 0 0 0 0</pose>')
    link = sdf.link("b", '<pose relative_to="f">0 0 1 0 0 0</pose>', shape)
    (thing,) = read_sdf(sdf.model("m", inner, frame, link, static=True)).objects
    assert np.array([shape.origin[:3, 3] for shape in thing.collisions]) == pytest.approx(
        np.array([(0, 2, 2), (5, 0, 0), (0, 1, 1)])
    )


def test_an_include_overrides_name_pose_and_static_and_may_place_a_frame(sdf, read_sdf, crate):
    crate("models/crate", pose="7 0 0 0 0 0")
    changed = "<name>my box-2</name><static>1</static><pose>1 2 3 0 0 0</pose><placement_frame>link</placement_frame>"
    plain, other = read_sdf(sdf.include("model://crate"), sdf.include("\n model://crate/ \n", changed)).objects
    assert (plain.name, plain.position, plain.inertial.mass) == ("crate", (7, 0, 0), 1)
    assert (other.name, other.position, other.inertial) == ("my box-2", (1, 2, 2), None)


@pytest.mark.parametrize(("merge", "name"), [("true", "link"), ("false", "crate::link")])
def test_a_nested_models_names_are_scoped_unless_it_is_merged(sdf, read_sdf, crate, merge, name):
    crate("crate")
    include = sdf.include("crate", "<pose>2 0 0 0 0 0</pose>", attributes=f'merge="{merge}"')
    (robot,) = read_sdf(sdf.model("m", sdf.link("base"), include, sdf.joint("j", "base", name))).robots
    assert [link.name for link in robot.links] == ["base", name]
    assert robot.joints[0].origin[:3, 3] == pytest.approx((2, 0, 1))


@pytest.mark.parametrize("variable", ["GZ_SIM_RESOURCE_PATH", "GAZEBO_MODEL_PATH", "SDF_PATH"])
def test_a_model_is_found_by_gazebos_variables(sdf, read_sdf, crate, monkeypatch, tmp_path, variable):
    crate("far/away/crate")
    monkeypatch.setenv(variable, f":{tmp_path / 'nothing'}:{tmp_path / 'far/away'}")
    assert read_sdf(sdf.include("model://crate")).objects[0].name == "crate"


def test_a_model_is_found_below_package_paths_and_later_beside_the_world(sdf, read_world, write, crate):
    crate("far/pack/models/crate")
    crate("own/models/barrel", "barrel")
    write("far/pack/package.xml", "<package><name>pack</name></package>")
    write("own/worlds/w.world", sdf.file("<world>", sdf.include("model://crate"), "</world>"))
    world = read_world("{sdf: own/worlds/w.world, package_paths: [far]}")
    assert (world.objects[0].name, load_entity(world, uri="model://barrel").name) == ("crate", "barrel")


@pytest.mark.parametrize(("ending", "name"), [("", "ten"), ("/tip", "ten"), ("/2", "two")])
def test_a_fuel_address_is_read_from_the_cache(sdf, read_sdf, crate, ending, name):
    crate("fuel/older.invalid/someone/models/big crate/2", "two")
    crate("fuel/older.invalid/someone/models/big crate/10", "ten")
    world = read_sdf(sdf.include(f"https://fuel.invalid/1.0/SomeOne/models/Big%20Crate{ending}"))
    assert world.objects[0].name == name


@pytest.mark.parametrize(
    ("uri", "advice"),
    [
        ("https://fuel.invalid/1.0/a/models/Tree", "nothing is ever downloaded"),
        ("model://tree", "GZ_SIM_RESOURCE_PATH"),
    ],
)
def test_a_missing_model_is_named_with_its_line_and_what_to_do(sdf, read_sdf, uri, advice):
    with pytest.raises(MissingAssetError, match=f"world.sdf:3: <include>: .*{advice}"):
        read_sdf(sdf.include(uri))


@pytest.mark.parametrize(
    "uris",
    [("model://ground_plane", "model://sun"), [f"https://x.invalid/1.0/O/models/{n}" for n in ("Ground Plane", "Sun")]],
)
def test_the_well_known_ground_and_sun_need_no_files(sdf, read_sdf, uris):
    world = read_sdf(*map(sdf.include, uris))
    assert not world.terrain.heights.any() and not world.objects


def test_a_world_can_include_a_urdf(sdf, read_sdf, write, urdf):
    write("cart.urdf", urdf.cart())
    (robot,) = read_sdf(sdf.include("cart.urdf", "<name>c</name><pose>1 2 3 0 0 0</pose>")).robots
    assert (robot.name, robot.position, robot.namespace, robot.drive.type) == ("c", (1, 2, 3), "", "differential")


def test_a_saved_state_moves_its_models(sdf, read_sdf):
    state = '<state><model name="m"><pose>4 5 6 0 0 0</pose></model><model name="gone"/></state>'
    assert read_sdf(sdf.model("m", sdf.link(), pose="1 1 1 0 0 0"), state).objects[0].position == (4, 5, 6)


def test_models_of_one_name_are_told_apart(sdf, read_sdf, noted):
    world = read_sdf(*[sdf.model("m", sdf.link())] * 3)
    assert [thing.name for thing in world.objects] == ["m", "m_0", "m_1"] and "m: several" in noted(world, "repaired")


def test_includes_that_go_round_nest_deeply_or_multiply_are_refused(sdf, read_sdf, write):
    write("a.sdf", sdf.file(sdf.model("a", sdf.include("b.sdf"))))
    write("b.sdf", sdf.file(sdf.model("b", sdf.include("./a.sdf"))))
    with pytest.raises(ParseError, match=r"includes itself: .*a.sdf -> .*b.sdf -> .*a.sdf"):
        read_sdf(sdf.include("a.sdf"))
    with pytest.raises(ParseError, match="nested more than 16 deep"):
        read_sdf('<model name="m">' * 17 + "</model>" * 17)
    for level in range(10):
        below = [sdf.include(f"{level + 1}.sdf", f"<name>n{n}</name>") for n in range(10)]
        write(f"{level}.sdf", sdf.file(sdf.model("m", *below * (level < 9))))
    with pytest.raises(ParseError, match="more than 5,000 models"):
        read_sdf(sdf.include("0.sdf"))


def test_xml_that_gazebo_lets_pass_is_read(sdf, write):
    link = sdf.link("l", '<gz:extra gz:kind="a"/><gz::other/>', "<![CDATA[ <!-- ]]>")
    text = '<!-- gz sim --verbose -->\n<?xml version="1.0"?>\n' + sdf.file(sdf.model("m", link, "<!-- - -->"))
    assert load_world(write("m.sdf", text)).objects[0].inertial.mass == 1
    with pytest.raises(ParseError, match="text:4: broken XML: Opening and ending tag mismatch"):
        load_entity(World("w"), text=text.replace("</link>", ""))


def test_a_world_may_use_xacro(sdf, write):
    text = sdf.file('<xacro:property name="x" value="2"/><world>', sdf.door(pose="${x * 2} 0 0 0 0 0"), "</world>")
    text = text.replace("<sdf ", '<sdf xmlns:xacro="http://www.ros.org/wiki/xacro" ')
    assert load_world(write("w.sdf.xacro", text)).robots[0].position == (4, 0, 0)


@pytest.mark.parametrize(
    ("part", "expected"),
    [
        ("<pose>0 0 0,5 0 0 0</pose>", "<pose> is '0 0 0,5 0 0 0'; it must be 6 finite numbers with spaces between, w"),
        ("<pose>0 0 nan 0 0 0</pose>", "must be 6 finite numbers"),
        ("<static>yes</static>", "static in <model> is 'yes'; it must be true or false"),
        ('<link name="x"><pose relative_to="lnk"/></link>', "link 'x': 'lnk' is not a link, joint, frame or model of"),
        ('<link name="x"><pose relative_to="x"/></link>', "the pose of 'x' is relative to itself"),
        ('<link name="link"/>', "another link has this name"),
        ("<link/>", '<link> needs name="..."'),
        ('<joint name="j" type="hinge"/>', "joint 'j': unknown type 'hinge'"),
        ('<joint name="j" type="fixed"><parent>link</parent></joint>', "<joint> needs a <child>"),
        ('<link name="x"><inertial><mass>0</mass></inertial></link>', "link 'x': it has no mass"),
        ('<link name="x"><collision><geometry><plane/></geometry></collision></link>', "<plane> cannot move"),
        ('<link name="x"><collision><geometry><cube/></geometry></collision></link>', "<cube> cannot collide"),
    ],
)
def test_a_fault_is_named_with_its_file_and_line(sdf, read_sdf, refusal, part, expected):
    message = refusal(read_sdf, sdf.model("m", sdf.link(), part))
    assert "world.sdf:3: " in message and expected in message
