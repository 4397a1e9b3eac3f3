import pytest

from sim_core.description import load_world
from sim_core.description.errors import MissingAssetError

TETRAHEDRON = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 2 3 4\nf 3 1 4\n"
EXPORTS = '<gazebo_ros gazebo_media_path="${prefix}/media" gazebo_model_path="/nowhere:${prefix}/../pack/things"/>'


def mesh(uri):
    return f"<mesh><uri>{uri}</uri></mesh>"


@pytest.fixture
def package(sdf, write):
    def make(folder):
        write(f"{folder}/package.xml", f"<package><name>pack</name><export>{EXPORTS}</export></package>")
        write(f"{folder}/media/shapes/m.obj", TETRAHEDRON)
        write(f"{folder}/things/rock/model.sdf", sdf.file(sdf.ground(mesh("file://shapes/m.obj"), "rock")))
        world = sdf.file('<world name="w">', sdf.include("model://rock"), "</world>")
        write(f"{folder}/media/worlds/yard.world", world)
        return world

    return make


def test_a_source_packages_exports_serve_its_neighbours(package, write):
    write("src/mine/package.xml", "<package><name>mine</name></package>")
    assert load_world(write("src/mine/worlds/w.world", package("src/group/pack"))).objects[0].name == "rock"


@pytest.mark.parametrize("name", ["worlds/yard.world", "yard.world"])
def test_an_installed_packages_exports_give_worlds_by_name_and_their_models(
    package, write, monkeypatch, tmp_path, name
):
    package("install/share/pack")
    write("install/share/ament_index/resource_index/packages/pack", "")
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path / "install"))
    assert load_world(name).objects[0].name == "rock"


@pytest.mark.parametrize("variable", ["GZ_SIM_RESOURCE_PATH", "GAZEBO_RESOURCE_PATH"])
def test_a_world_is_found_by_gazebos_variables(package, monkeypatch, tmp_path, variable):
    package("pack")
    monkeypatch.setenv(variable, str(tmp_path / "pack/media/worlds"))
    assert load_world("yard.world").name == "yard"


def test_all_that_is_missing_is_listed_at_once(sdf, write, read_world):
    drawn = sdf.collision(mesh("look.dae"), tag="visual")
    shed = sdf.model("shed", sdf.link("l", drawn, shape=mesh("model://shed/gone.stl")), sdf.include("model://door"))
    write("shed/model.sdf", sdf.file(shed))
    tree = "https://fuel.invalid/1.0/a/models/Tree"
    parts = [sdf.include(each) for each in ("model://sun", "model://door", "model://shed", tree)]
    write("world.sdf", sdf.file("<world>", *parts, sdf.ground(mesh(f"{tree}/tip/files/m.dae")), "</world>"))
    with pytest.raises(MissingAssetError, match="5 are missing") as caught:
        read_world("{sdf: world.sdf, robots: [{description: 'package://absent/r.urdf'}]}")
    *lines, advice = str(caught.value).splitlines()[2:]
    listed = ["model://door", tree, "model://shed/gone.stl", "package://absent", "look.dae (only drawn)"]
    assert [line.split(",")[0].strip() for line in lines] == listed
    assert lines[0].endswith("world.sdf:4") and "grouser download" in advice
