"""What `grouser spawn` does before it needs ROS. test/ros/launching/launch_controllers.py has it spawn."""

import pytest
from lxml import etree
from typer.testing import CliRunner

from sim_tools.cli import app
from sim_tools.spawning import spawn

ROVER = "package://grouser/urdf/skid_rover.urdf.xacro"


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ([], "either FILE or --topic"),
        ([ROVER, "--topic", "robot_description"], "either FILE or --topic"),
        ([ROVER, "--x", "nan"], "must be finite"),
        ([ROVER, "--xacro-arg", "size=2"], "NAME:=VALUE"),
        (["absent.urdf"], "'absent.urdf' was not found"),
        ([ROVER], "list the robot under `robots`"),
    ],
)
def test_a_spawn_that_cannot_work_says_why(arguments, named, monkeypatch):
    monkeypatch.setattr(spawn, "find_spec", lambda name: None)
    result = CliRunner().invoke(app, ["spawn", *arguments])
    assert result.exit_code != 0
    assert named in result.output


def test_a_file_with_xacro_arguments_is_sent_expanded_with_its_meshes_found(tmp_path):
    (tmp_path / "hull 1.stl").touch()
    (tmp_path / "boat.xacro").write_text("""<robot name="$(arg name)" xmlns:xacro="http://www.ros.org/wiki/xacro">
      <link name="hull"><visual><geometry><mesh filename="hull 1.stl"/></geometry></visual></link></robot>""")
    _, resource = spawn.read_file(str(tmp_path / "boat.xacro"), {"name": "ark"})
    sent = etree.fromstring(resource["resource_string"])
    assert sent.xpath("@name | //@filename") == ["ark", (tmp_path / "hull 1.stl").as_uri()]


@pytest.mark.parametrize(
    ("namespace", "simulator", "own"),
    [("/", "", ""), ("/a", "", "a"), ("/sim/a", "/sim", "a"), ("/sim", "/sim", ""), ("/simple", "/sim", "simple")],
)
def test_a_robots_namespace_is_taken_under_the_simulators(namespace, simulator, own):
    assert spawn.relative_namespace(namespace, simulator) == own
