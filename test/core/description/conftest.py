import pytest

from sim_core.description import DescriptionError, load_robot, load_world


class Urdf:
    """Short ways to write the parts of a URDF."""

    @staticmethod
    def link(name, mass=1.0, shape=None, moments=(0.1, 0.1, 0.1), extra=""):
        ixx, iyy, izz = moments
        inertia = f'<inertia ixx="{ixx}" iyy="{iyy}" izz="{izz}" ixy="0" ixz="0" iyz="0"/>'
        inertial = f'<inertial><mass value="{mass}"/>{inertia}</inertial>' if mass else ""
        collision = f"<collision><geometry>{shape}</geometry></collision>" if shape else ""
        return f'<link name="{name}">{inertial}{collision}{extra}</link>'

    @staticmethod
    def joint(name, parent, child, kind="continuous", xyz="0 0 0", rpy="0 0 0", axis="0 1 0", extra=""):
        return (
            f'<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>'
            f'<origin xyz="{xyz}" rpy="{rpy}"/><axis xyz="{axis}"/>{extra}</joint>'
        )

    @staticmethod
    def robot(*parts):
        """One part on each line, from line 2."""
        return "\n".join(['<robot name="bot" xmlns:xacro="http://www.ros.org/wiki/xacro">', *parts, "</robot>"])

    @classmethod
    def wheel(cls, name, x, y, z=0.0, radius=0.1, parent="base_link", axis="0 0 -1"):
        """By default a positive velocity rolls it forward."""
        link = cls.link(f"{name}_link", shape=f'<cylinder radius="{radius}" length="0.05"/>')
        return link + cls.joint(name, parent, f"{name}_link", xyz=f"{x} {y} {z}", rpy="1.5707963268 0 0", axis=axis)

    @classmethod
    def cart(cls, *parts):
        """14 kg on four wheels: a and b on the left, c and d on the right, 0.5 m apart."""
        places = {"a": (0.3, 0.25), "b": (-0.3, 0.25), "c": (0.3, -0.25), "d": (-0.3, -0.25)}
        body = cls.link("base_link", 10, '<box size="0.8 0.4 0.1"/>')
        return cls.robot(body, *(cls.wheel(name, *place) for name, place in places.items()), *parts)


@pytest.fixture
def urdf():
    return Urdf


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def read_robot(write):
    return lambda text: load_robot(write("robot.urdf", text))


@pytest.fixture
def read_world(write):
    """Loads YAML text, which may name the robot cart.urdf."""
    write("cart.urdf", Urdf.cart())
    return lambda text: load_world(write("world.yaml", text))


@pytest.fixture
def refusal():
    """The message with which a reader refuses its input."""

    def refusal(read, *arguments):
        with pytest.raises(DescriptionError) as caught:
            read(*arguments)
        return str(caught.value)

    return refusal


@pytest.fixture
def noted():
    return lambda holder, kind: "\n".join(note.text for note in holder.notes if note.kind == kind)
