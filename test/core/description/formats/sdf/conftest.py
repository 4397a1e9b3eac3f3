import pytest

from sim_core.description import load_world
from sim_core.description.files.resource_paths import VARIABLES


class Sdf:
    """Short ways to write the parts of an SDF file."""

    BOX = "<box><size>1 1 1</size></box>"

    @staticmethod
    def file(*parts, version="1.11"):
        return "\n".join([f'<sdf version="{version}">', *parts, "</sdf>"])

    @staticmethod
    def model(name, *parts, pose=None, static=False, attributes=""):
        head = (f"<pose>{pose}</pose>" if pose else "") + "<static>true</static>" * static
        return f'<model name="{name}" {attributes}>{head}{"".join(parts)}</model>'

    @staticmethod
    def collision(shape, extra="", tag="collision"):
        return f'<{tag} name="c"><geometry>{shape}</geometry>{extra}</{tag}>'

    @classmethod
    def link(cls, name="link", *parts, shape=BOX, pose=None, mass=1):
        inertial = f"<inertial><mass>{mass}</mass><inertia/></inertial>" if mass else ""
        head = (f"<pose>{pose}</pose>" if pose else "") + inertial + (cls.collision(shape) if shape else "")
        return f'<link name="{name}">{head}{"".join(parts)}</link>'

    @staticmethod
    def joint(name, parent, child, *parts, kind="revolute", axis="0 1 0", inside=""):
        axis = f"<axis><xyz>{axis}</xyz>{inside}</axis>" if axis else ""
        ends = f"<parent>{parent}</parent><child>{child}</child>"
        return f'<joint name="{name}" type="{kind}">{ends}{axis}{"".join(parts)}</joint>'

    @staticmethod
    def include(uri, *parts, attributes=""):
        return f"<include {attributes}><uri>{uri}</uri>{''.join(parts)}</include>"

    @classmethod
    def ground(cls, shape="<plane/>", name="ground", pose=None):
        return cls.model(name, cls.link(shape=shape), pose=pose, static=True)

    @classmethod
    def door(cls, name="door", *parts, pose=None):
        return cls.model(name, cls.link("a"), cls.link("b"), cls.joint("hinge", "a", "b"), *parts, pose=pose)


@pytest.fixture
def sdf():
    return Sdf


@pytest.fixture
def read_sdf(write):
    """Loads a world of the given parts, which stand one on each line from line 3, in the file world.sdf."""

    def read(*parts, version="1.11"):
        return load_world(write("world.sdf", Sdf.file('<world name="w">', *parts, "</world>", version=version)))

    return read


@pytest.fixture(autouse=True)
def no_models_of_this_machine(monkeypatch, tmp_path):
    for name in VARIABLES:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("GZ_FUEL_CACHE_PATH", str(tmp_path / "fuel"))
    monkeypatch.setattr("sim_core.description.formats.sdf.mesh_files.cache_root", lambda: tmp_path / "cache")
