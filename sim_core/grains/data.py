"""The grains that are being stepped. All is in the bed's frame, whose origin is the middle of its surface.

A sphere's position is its place when the neighbours were last listed, plus a short shift. Single precision is then
enough for the shift, however long the bed.
"""

from typing import Final, NamedTuple

from sim_core.jit.structs import Short, Single, Struct, Table
from sim_core.maths.lanes import Indices, Quad, Singles, SingleVectors
from sim_core.maths.rotations import Quaternion
from sim_core.maths.spatial import Spatial
from sim_core.maths.vectors import Mat3, Vec3
from sim_core.rigid.model.shapes import Shape

WALLS: Final = 5  # the first obstacles: the floor, then the sides at least x, greatest x, least y and greatest y
PLANE: Final = -1  # a kind of obstacle beside the shapes' own; its normal is its z axis


class Law(NamedTuple):
    """For a contact circle of radius a and a reduced mass m."""

    normal: float  # Pa; the force is this times a times the overlap
    tangential: float  # Pa; the stiffness is this times a
    normal_damping: float  # times sqrt(m a), in N s/m
    tangential_damping: float  # likewise
    most_normal_damping: float  # 1/s, times m
    most_tangential_damping: float
    rolling_friction: float
    adhesion: float  # N/m, the pull over the reduced radius


class Sphere(Struct):
    shift: Quad  # m
    velocity: Quad  # m/s
    spin: Quad  # m/s, its angular velocity times its radius
    force: Quad  # N, summed during a substep
    torque: Quad  # N, over its radius
    inverse_mass: Singles  # 1/kg in every lane; zero while it sleeps


class Slot(Struct):
    """The rest of a sphere, which its pairs do not need at every substep."""

    sphere: int  # its number in the whole bed
    origin: Vec3  # m
    radius: float  # m
    inverse_mass: float  # 1/kg, of its grain; zero while it sleeps


class Link(Struct):
    """Two spheres that touch, or may before the next listing."""

    first: int  # slot
    second: int
    separation: Vec3  # m, from the second's origin to the first's
    reach: float  # m, the sum of their radii
    radius: float  # m, reduced
    mass: float  # kg, reduced
    first_curvature: float  # 1/m
    second_curvature: float
    spring: Vec3  # N, tangential, on the first
    roll: Vec3  # N m, on the first
    circle: float  # m, the contact's radius


class Batch(Struct):
    """Four links side by side."""

    first: Indices
    second: Indices
    separation: SingleVectors
    reach: Singles
    radius: Singles
    mass: Singles
    circle: Singles
    spring: SingleVectors
    roll: SingleVectors
    first_curvature: Singles
    second_curvature: Singles


class Brush(Struct):
    """A sphere that touches an obstacle, or may."""

    slot: int
    obstacle: int
    triangle: int  # of a mesh; otherwise zero
    spring: Vec3  # these three as a link's
    roll: Vec3
    circle: float


class Slab(Struct):
    """The spheres in one row of columns, across x. Its links reach into the next slab and no farther."""

    first_slot: int
    first_batch: int
    first_brush: int  # of the walls'
    farthest: float  # m^2, the greatest square of a shift in it, or NaN


class Obstacle(Struct):
    """A wall, a body's shape or a grouser. Grains do not move it themselves."""

    kind: int
    shape: Shape  # for its faces or triangles
    source: int  # the shape that carries it, among the model's
    offset: Vec3  # m, in that shape's frame
    turn: Mat3  # likewise
    half_size: Vec3  # m, of its bounding box
    friction: float
    moves: bool
    firmness: float  # the share of each force that acts; under one for a body too light for the grains' substep
    position: Vec3  # m
    rotation: Mat3
    velocity: Spatial  # rad/s, and m/s at its position
    belt: Vec3  # m/s; its surface also moves at the outward normal's cross product with this
    belt_axis: Vec3  # m, the same at unit speed of its sprocket
    travel: float  # m, a bound on how far its surface has moved since the neighbours were listed
    allowance: float  # m, the travel for which that list holds
    force: Spatial  # N m about its position, and N; from the grains in this substep
    belt_force: float  # N m, on its sprocket


class Clump(Struct):
    position: Vec3  # m
    orientation: Quaternion
    velocity: Vec3  # m/s
    momentum: Vec3  # kg m^2/s, angular
    mass: float  # kg
    size: float  # m, by which the pattern is scaled


class Memory(Struct):
    """A contact's history while it is in no list. Each sphere heads a chain of those with greater partners."""

    spring: Quad  # on the owner
    roll: Quad
    circle: Single
    owner: Short  # sphere, or -1 where this one is free
    other: Short  # sphere, or a negative number that names an obstacle
    next: Short  # plus one; zero ends the chain


class Memories(Struct):
    heads: Table[Short]  # for each sphere of the bed, as `next`
    items: Table[Memory]
    count: int  # that have ever been used
    free: int  # heads the chain of free ones


class Crew(Struct):
    """Threads that share a substep."""

    size: int
    first_slabs: Table[int]  # for each thread, and one more; all even
    arrived: int
    round: int
    dismissed: bool


class Grains(Struct):
    timestep: float  # s
    gravity: Vec3  # m/s^2
    friction: float
    pair_law: Law
    obstacle_law: Law
    spills: bool  # whether the sides end at the surface, in level ground; otherwise they rise without end
    skin: float  # m, the widest gap that is listed
    substep: int
    listed_until: int  # the substep at which to list again, moved or not
    spheres: Table[Sphere]  # slab by slab, column by column, and upwards
    slots: Table[Slot]
    slabs: Table[Slab]  # an odd number, and one more that only marks the ends; the first is empty
    slab_count: int
    batches: Table[Batch]
    wall_brushes: Table[Brush]
    wall_impulses: Table[Vec3]  # N s, (slabs, WALLS), since the listing
    brushes: Table[Brush]  # on all other obstacles
    brush_count: int
    obstacles: Table[Obstacle]
    pattern: Table[Vec3]  # the centres of a clump's spheres; empty for round grains
    mobility: Vec3  # the inverse of its moments of inertia
    clumps: Table[Clump]  # those that are awake
    members: Table[int]  # (clumps, pattern); slots
    laps: Table[float]  # m, for each slot of a clump: what was taken off its y to bring it into a bed that repeats
    memories: Memories
    crew: Crew
