"""Puts a whole world together."""

import hashlib
from dataclasses import dataclass, field

from sim_core.assembly.bodies import Forest, Seat
from sim_core.assembly.ground import build_ground
from sim_core.assembly.memory import allocate_workspace
from sim_core.assembly.placement import starting_pose
from sim_core.assembly.transforms import as_fields, link_transforms
from sim_core.description import data
from sim_core.maths.structs import Table
from sim_core.model.model import Body, Freedom, Imu, Joint, Lidar, Model, Mount, Tree
from sim_core.model.shapes import BOX, Contact, Contacts, Shape
from sim_core.model.state import NEVER, Command, Control, ImuState, JointMemory, State
from sim_core.model.workspace import Workspace
from sim_core.terrain.view import Terrain

FIRST_CONTACTS = 256


@dataclass
class RobotIndex:
    """Where a robot's parts are in the model's tables."""

    joints: dict[str, int]
    links: dict[str, int]  # into the mounts
    coordinates: list[int] = field(default_factory=list)  # of its joints, into the positions
    freedoms: list[int] = field(default_factory=list)  # into the velocities
    imus: dict[str, int] = field(default_factory=dict)
    lidars: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Assembly:
    world: data.World
    model: Model
    state: State
    control: Control
    work: Workspace
    terrain: Terrain | None
    robots: dict[str, RobotIndex]
    objects: dict[str, int]  # into the mounts
    body_names: list[str]


def _build_sensor(world: data.World, robot: data.Robot, sensor: data.Imu | data.Lidar, seat: Seat) -> Imu | Lidar:
    # The noise follows the names, so adding another sensor or robot does not change it.
    digest = hashlib.sha256(repr((world.seed, robot.name, sensor.name)).encode()).digest()
    common = {
        "mount": Mount(body=seat[0], **as_fields(seat[1] @ sensor.origin)),
        "samples_per_step": sensor.rate * world.timestep,
        "stream": int.from_bytes(digest[:7], "little"),
    }
    kind = Imu if isinstance(sensor, data.Imu) else Lidar
    return kind(**common, **{name: getattr(sensor, name) for name in kind.__annotations__ if name not in common})


def assemble(world: data.World) -> Assembly:
    ground, ruts = build_ground(world.terrain)
    terrain = None if world.terrain is None else Terrain(ground, ruts)
    forest = Forest()
    robots: dict[str, RobotIndex] = {}
    imus: list[Imu] = []
    lidars: list[Lidar] = []
    for robot in world.robots:
        moving = [joint for joint in robot.joints if joint.kind != "fixed"]
        index = robots[robot.name] = RobotIndex(
            joints={joint.name: number for number, joint in enumerate(moving, len(forest.joints))},
            links={link.name: number for number, link in enumerate(robot.links, len(forest.mounts))},
        )
        placed = link_transforms(robot)
        shapes = [(shape, placed[link.name] @ shape.origin) for link in robot.links for shape in link.collisions]
        pose = starting_pose(robot.position, robot.rotation, shapes, terrain, free=not robot.fixed_base)
        seats = forest.add_robot(robot, pose)
        index.coordinates = [int(forest.joints[joint].coordinate) for joint in index.joints.values()]
        index.freedoms = [int(forest.joints[joint].freedom) for joint in index.joints.values()]
        for described in robot.sensors:
            sensor = _build_sensor(world, robot, described, seats[described.link])
            if isinstance(sensor, Imu):
                index.imus[described.name] = len(imus)
                imus.append(sensor)
            else:
                index.lidars[described.name] = len(lidars)
                lidars.append(sensor)
    objects = {thing.name: number for number, thing in enumerate(world.objects, len(forest.mounts))}
    for thing in world.objects:
        shapes, free = [(thing.geometry, thing.geometry.origin)], thing.inertial is not None
        forest.add_object(thing, starting_pose(thing.position, thing.rotation, shapes, terrain, free=free))

    model = Model(
        timestep=world.timestep,
        gravity=world.gravity,
        contact_stiffness=world.contact_stiffness,
        bodies=Table.of(Body, forest.bodies),
        freedoms=Table.of(Freedom, forest.freedoms),
        trees=Table.of(Tree, forest.trees),
        joints=Table.of(Joint, forest.joints),
        shapes=Table.of(Shape, forest.shapes),
        mounts=Table.of(Mount, forest.mounts),
        ground=ground,
        imus=Table.of(Imu, imus),
        lidars=Table.of(Lidar, lidars),
    )
    state = State(
        positions=Table.of(float, forest.positions),
        velocities=Table.of(float, forest.velocities),
        joints=Table(JointMemory, len(forest.joints)),
        contacts=Contacts(items=Table(Contact, FIRST_CONTACTS)),
        ruts=ruts,
        imus=Table(ImuState, len(imus)),
        scan_steps=Table(int, len(lidars)),
        scan_positions=Table(float, len(lidars) * len(forest.positions)),
    )
    control = Control(commands=Table.of(Command, [Command(expires=NEVER)] * len(forest.joints)))
    corners = max((len(shape.corners) for shape in forest.shapes if shape.kind >= BOX), default=0)
    work = allocate_workspace(model, state, corners)
    return Assembly(world, model, state, control, work, terrain, robots, objects, forest.body_names)
