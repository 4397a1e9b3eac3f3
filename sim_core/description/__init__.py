"""World YAML, URDF, xacro, SDF and meshes, read into the validated plain data of `data`."""

from .errors import DescriptionError
from .world.edits import build_entity
from .world.loading import load_world
from .world.robots import load_entity, load_robot

__all__ = ["DescriptionError", "build_entity", "load_entity", "load_robot", "load_world"]
