"""World YAML, URDF, xacro, SDF and meshes, read into the validated plain data of `data`."""

from .entity import load_entity
from .errors import DescriptionError
from .robot import load_robot
from .world import load_world

__all__ = ["DescriptionError", "load_entity", "load_robot", "load_world"]
