"""Collision shapes, as built and as placed in the world."""

from typing import Annotated, Final

from sim_core.jit.structs import Struct, Table
from sim_core.maths.spatial import Impedance
from sim_core.maths.vectors import Mat3, Vec3
from sim_core.rigid.model.declared import Names, Used

SPHERE: Final = 0
CAPSULE: Final = 1
CYLINDER: Final = 2
BOX: Final = 3
HULL: Final = 4
CONE: Final = 5
ELLIPSOID: Final = 6
MESH: Final = 7  # static, concave, and made of triangles

GROUND: Final = -1  # stands for a shape's index where the other party is the terrain


class Face(Struct):
    normal: Vec3  # outward, in the shape's frame
    offset: float  # m; the face lies on normal . x = offset
    outline: Table[Vec3]  # m, in the shape's frame, anticlockwise from outside


class Box(Struct):
    low: Vec3  # m
    high: Vec3  # m


class Node(Struct):
    """A box around `size` items. Its subtree is the next 2 size - 1 nodes, itself included."""

    low: Vec3  # m
    high: Vec3  # m
    start: int  # into the order
    size: int


class Hierarchy(Struct):
    """A bounding volume hierarchy."""

    boxes: Table[Box]  # one for each item
    order: Table[int]  # the items, leaf by leaf
    nodes: Table[Node]


class Triangle(Struct):
    corners: Mat3  # m, in the world frame
    beyond: Mat3  # for the edge from each corner to the next, the unit direction in which the surface goes on, or zero


class Material(Struct):
    friction: float
    kinetic_friction: float
    cross_friction: float  # across the direction
    direction: Vec3  # of `friction`, in the frame of direction_body
    direction_body: Annotated[int, Names("bodies")]  # negative where friction is alike in all directions
    restitution: float
    rolling_friction: float  # m
    spinning_friction: float  # m
    resists_turning: bool  # whether it has either
    slips: bool  # whether it has the next three; see `constraints.slip`
    slip_follows_spin: bool  # if so, they are for each rad/s of its body's joint
    slip_along: float  # m/s/N, in the direction
    slip_across: float
    turning_link: Annotated[
        int, Names("mounts")
    ]  # for a belt that bends in a turn, its robot's root; otherwise negative
    turning_centre: Vec3  # m, the drive's, in that link's frame
    left_sprocket: Annotated[int, Names("dofs")]
    right_sprocket: Annotated[int, Names("dofs")]
    left_radius: float  # m; negative if it turns backwards to drive ahead
    right_radius: float
    separation: float  # m, the difference of the belts' speeds over the turn rate


class Tyre(Struct):
    radius: float  # m, unloaded
    width: float  # m
    section_height: float  # m, the deflection at which it is flat
    deflection: float  # m, under its load at rest
    modulus: float  # N/m^(9/8), this shape's share of the load on a flat over the deflection to that power
    foundation: float  # Pa/m^(1/2), its pressure on soil over the root of its deflection there
    slip_stiffness: float  # force over load, for each unit of slip
    cornering_stiffness: float  # 1/rad, likewise
    follows_load: bool  # whether its pressure was chosen for its load


class Mobility(Struct):
    matrix: Impedance  # a shape's motion from a unit impulse, in its own frame


class Shape(Struct):
    """A solid whose bounding box is centred on its own frame. Round ones lie along z."""

    kind: int
    body: Annotated[int, Names("bodies")]
    mount: Annotated[int, Names("mounts")]  # its link or object
    tree: Annotated[int, Names("trees")]  # that contact forces move; negative for a static shape
    kinematic: bool  # of a kinematic robot, which neither the ground nor a medium pushes
    neighbour: Annotated[int, Names("bodies")]  # the nearest above it with a shape of the same owner, or negative
    owner: Annotated[int, Names("owners")]  # its robot or object
    self_collision: bool  # whether it collides with its owner's other shapes, whatever theirs
    collide_bits: int  # two shapes collide if either's have one in common with the other's `category_bits`
    category_bits: int
    misses_ground: bool  # by those bits, or since it is kinematic
    position: Vec3  # m, in the body's frame
    rotation: Mat3  # in the body's frame
    half_size: Vec3  # m, of the bounding box
    centroid: Vec3  # m, in its own frame; near its centre of mass
    radius: float  # m; sphere, capsule, cylinder and cone
    half_length: float  # m; capsule, cylinder and cone
    swing: float  # m, the farthest that a turn of one radian can push the surface outwards
    material: Material
    belt: Annotated[int, Names("dofs")]  # the DoF of the sprocket that drives its surface, or negative
    belt_radius: float  # m
    grousers: float  # from 0 for a bare surface to 1 where grousers shear all the soil between them
    grouser_depth: float  # m, the mean thickness of the soil that they hold
    grouser_count: int
    grouser_height: float  # m
    has_tyre: bool  # one that deflects
    is_treaded: bool  # a tyre that shears soil against soil
    tyre: Tyre  # if it has one
    lines_pit: bool  # a floor or kerb of a bed of grains, which have walls of their own
    is_wheel: bool  # of a round body that can turn without end
    is_lug: bool  # a small part of a wheel, which takes no soil from under the rest
    first_wall: Annotated[int, Names("walls")]  # into the soil's walls
    inverse_mass: float  # 1/kg, the most that a unit impulse on its surface moves it; for penalty contact
    mobility: Mobility  # likewise
    corners: Table[Vec3]  # m, in the shape's frame; box and hull
    faces: Table[Face]  # box and hull; for a cone or an ellipsoid, the polyhedron that soil feels
    triangles: Table[Triangle]  # mesh
    hierarchy: Hierarchy  # mesh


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

    first: Annotated[int, Names("shapes")]
    second: Annotated[int, Names("shapes", least=GROUND)]
    point: Vec3  # m, on the first shape
    normal: Vec3  # from the second towards the first
    distance: float  # m, negative where they overlap
    normal_impulse: float  # N s, on the first shape over one step
    friction_impulse: Vec3  # N s, likewise
    torque_impulse: Vec3  # N m s, likewise, about the point: of rolling and spinning friction, and of the shift
    shift: Vec3  # m, from the point to where its friction acts
    triangle: int  # of the second shape, if that is a mesh
    is_ghost: bool  # for a moment, until it is dropped
    siblings: int  # how many contacts its pair has
    spring: Vec3  # N, the part of penalty contact's friction that is not damping
    row: int  # its first constraint in its island's problem
    rolls: bool  # whether a second follows, for torque
    bounced: bool
    sliding: bool


class Contacts(Struct):
    items: Annotated[Table[Contact], Used("count")]  # the contacts of one pair of shapes stand together
    count: int
