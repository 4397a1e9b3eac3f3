"""The keys of a world's objects."""

from typing import Annotated, Any

from pydantic import Field, model_validator

from .fields import (
    ZERO,
    Label,
    Length,
    Modest,
    Position,
    Section,
    Text,
    Vector,
    WrongKeyError,
    count,
    named_file,
    shorthand,
)
from .material_schema import DragKeys, SurfaceKeys

SHAPES = ("box", "sphere", "cylinder", "capsule", "cone", "ellipsoid", "mesh")


class SphereKeys(Section):
    radius: Length


class RodKeys(Section):
    """Along z. A capsule's length is between the centres of its ends; a cone's tip is at +length / 2."""

    radius: Length
    length: Length


def listed_rod(given: Any) -> Any:
    if isinstance(given, dict):
        return given
    if not isinstance(given, list) or len(given) != 2:
        raise ValueError(f"must be [radius, length], not {given!r}")
    return {"radius": given[0], "length": given[1]}


def bare_radius(given: Any) -> Any:
    return given if isinstance(given, dict) else {"radius": given}


def uniform(given: Any) -> Any:
    return [given] * 3 if isinstance(given, str) else given


class MeshKeys(Section):
    file: Text
    scale: Annotated[Vector, shorthand(Modest | Vector, uniform)] = (1.0, 1.0, 1.0)
    convex: bool = Field(default=False, description="Collide as the convex hull, whatever the shape.")


Rod = Annotated[RodKeys, shorthand(Annotated[tuple[Length, ...], count(2)] | RodKeys, listed_rod)]


class ObjectKeys(SurfaceKeys):
    name: Text | None = Field(default=None, description="Left out: its shape and its index, such as box_0.")
    box: Annotated[tuple[Length, ...], count(3)] | None = Field(default=None, description="Full side lengths.")
    sphere: Annotated[SphereKeys, shorthand(Length | SphereKeys, bare_radius)] | None = None
    cylinder: Rod | None = None
    capsule: Rod | None = None
    cone: Rod | None = None
    ellipsoid: Annotated[tuple[Length, ...], count(3)] | None = Field(default=None, description="Diameters.")
    mesh: Annotated[MeshKeys, shorthand(str | MeshKeys, named_file)] | None = None
    mass: float | None = Field(default=None, ge=1e-6, le=1e9, description="Left out: the object is static.")
    position: Position = Field(default=(0.0, 0.0), description="Two numbers: set down on the ground.")
    rpy: Vector = ZERO
    drag: DragKeys | None = None
    linear_velocity: Vector = ZERO
    angular_velocity: Vector = ZERO
    colour: Annotated[tuple[Annotated[float, Field(ge=0, le=1)], ...], count(3, 4)] | None = None
    texture: Text | None = Field(default=None, description="An image, which cameras see on each face of a box.")
    label: Label | None = Field(default=None, description="For segmentation. Left out: its name, less any last number.")

    @property
    def shapes(self) -> list[str]:
        return [shape for shape in SHAPES if getattr(self, shape) is not None]

    @model_validator(mode="after")
    def possible(self) -> "ObjectKeys":
        if len(self.shapes) != 1:
            raise ValueError(f"needs exactly one of {', '.join(SHAPES)}; it has {' and '.join(self.shapes) or 'none'}")
        if self.texture and not self.box:
            raise WrongKeyError("texture", "only a box takes one; a mesh has those that its file names")
        for key in ("linear_velocity", "angular_velocity"):
            if self.mass is None and any(getattr(self, key)):
                raise WrongKeyError(key, "an object with no mass is static; give it a mass")
        return self
