"""Collision shapes, as built and as placed in the world."""

from typing import Final

from sim_core.maths.structs import Struct, Table
from sim_core.maths.vectors import Mat3, Vec3

SPHERE: Final = 0
CAPSULE: Final = 1
CYLINDER: Final = 2
BOX: Final = 3
HULL: Final = 4

GROUND: Final = -1  # stands for a shape's index where the other party is the terrain


class Face(Struct):
    normal: Vec3  # outward, in the shape's frame
    offset: float  # m; the face lies on normal . x = offset
    outline: Table[Vec3]  # m, in the shape's frame, anticlockwise from outside


class Shape(Struct):
    """A convex solid whose bounding box is centred on its own frame. Round ones lie along z."""

    kind: int
    body: int
    owner: int  # its robot or object
    self_collision: bool  # whether it collides with its owner's other shapes
    position: Vec3  # m, in the body's frame
    rotation: Mat3  # in the body's frame
    half_size: Vec3  # m, of the bounding box
    radius: float  # m; sphere, capsule and cylinder
    half_length: float  # m; capsule and cylinder
    swing: float  # m, the farthest that a turn of one radian can push the surface outwards
    friction: float
    corners: Table[Vec3]  # m, in the shape's frame; box and hull
    faces: Table[Face]  # box and hull


class Solid(Struct):
    """A shape at its present pose, in the world frame."""

    shape: Shape
    position: Vec3  # m
    rotation: Mat3
    margin: float  # m, how far its surface may move within a step
    low: Vec3  # m, least corner of its bounding box, margin included
    high: Vec3  # m, greatest corner


class Contact(Struct):
    """A point at which two surfaces touch or may touch within the step. All in the world frame."""

    first: int  # shape
    second: int  # shape, or GROUND
    point: Vec3  # m, on the first shape
    normal: Vec3  # from the second towards the first
    distance: float  # m, negative where they overlap
    normal_impulse: float  # N s, on the first shape over one step
    friction_impulse: Vec3  # N s, likewise


class Contacts(Struct):
    items: Table[Contact]  # the contacts of one pair of shapes stand together
    count: int
