import pytest

from sim_core.description import load_entity
from sim_core.description.errors import BadNameError, FormatError, MissingAssetError, NotFoundError, ParseError

MESH = '<robot><link name="a"><collision><geometry><mesh filename="lost.stl"/></geometry></collision></link></robot>'
INCLUDE = '<robot xmlns:xacro="http://www.ros.org/wiki/xacro"><xacro:include filename="lost.xacro"/></robot>'


def test_an_entity_reads_the_same_from_a_file_and_from_text(urdf, write, read_world):
    file = write("packages/carts/cart.urdf", urdf.cart())
    world = read_world("package_paths: [packages]")
    for source in ({"uri": file}, {"uri": file.as_uri()}, {"uri": "package://carts/cart.urdf"}, {"text": urdf.cart()}):
        robot = load_entity(world, **source, name="a", position=(1, 2))
        assert (robot.name, robot.position, len(robot.drive.wheels)) == ("a", (1, 2), 4)


def test_an_entity_gets_a_namespace_if_another_robot_has_topics(urdf, read_world):
    def names(world, **given):
        robot = load_entity(read_world(world), text=urdf.cart(), name="b", **given)
        return robot.namespace, robot.frame_prefix

    assert names("terrain: {}") == ("", "")
    assert names("robots: [{description: cart.urdf}]") == ("b", "b/")
    assert names("terrain: {}", namespace="/fleet/b") == ("fleet/b", "fleet/b/")
    assert names("terrain: {}", namespace="b", frame_prefix="b_") == ("b", "b_")


@pytest.mark.parametrize(
    ("given", "kind"),
    [
        ({"uri": "lost.urdf"}, NotFoundError),
        ({"uri": "package://lost/a.urdf"}, NotFoundError),
        ({"text": "robots: []"}, FormatError),
        ({"text": "<mujoco/>"}, FormatError),
        ({"text": "<robot><link></robot>"}, ParseError),
        ({"text": MESH}, MissingAssetError),
        ({"text": INCLUDE}, MissingAssetError),
        ({"text": MESH, "name": "my robot"}, BadNameError),
        ({"text": MESH, "namespace": "a//b"}, BadNameError),
        ({"text": MESH, "frame_prefix": "a b"}, BadNameError),
    ],
)
def test_each_kind_of_fault_has_its_own_error(read_world, given, kind):
    with pytest.raises(kind):
        load_entity(read_world("terrain: {}"), **given)


def test_a_world_names_each_robots_namespace_and_prefix_and_refuses_a_clash(read_world, refusal):
    world = "robots: [{{name: a, description: cart.urdf}}, {{name: b, description: cart.urdf, {}}}]".format
    names = [(robot.namespace, robot.frame_prefix) for robot in read_world(world("namespace: /")).robots]
    assert names == [("a", "a/"), ("", "")]
    assert "robots[1].namespace: 'b' and 'a' both have the namespace 'a'" in refusal(read_world, world("namespace: /a"))
    assert "robots[1].frame_prefix: 'b' and 'a' both" in refusal(read_world, world("frame_prefix: a/"))
