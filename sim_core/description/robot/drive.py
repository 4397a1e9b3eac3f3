"""A robot's drive: what its world file names, and the rest inferred from the wheels."""

import math
from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any, Literal, NamedTuple
from xml.etree import ElementTree

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from ..data import Drive, DriveTopics, DriveType, Joint, Link, Note, Robot, Steering, Track, Wheel
from ..errors import DescriptionError, Place, suggest
from ..geometry.spatial import Tree, triple
from ..schema.fields import Coordinate, Length, Section, Text, WrongKeyError, count, shorthand
from . import wheels as parts
from .moved_base import is_moved, with_mover, without_mover

TypeName = Literal[DriveType, "none"]
# Keys that only some types use.
USED_BY = {
    "wheel_separation": ("differential", "tracked", "unicycle"),
    "separation_multiplier": ("differential", "tracked", "unicycle"),
    "wheel_acceleration": ("differential", "tracked", "unicycle"),
    "max_steering": ("ackermann", "corner_steering", "bicycle"),
    "wheelbase": ("bicycle",),
    "roller_angle": ("mecanum",),
    "tracks": ("tracked",),
}
WHEEL_LISTS = ("wheels", "left", "right", "passive", "tracks")
LIMITS = (
    *("speed_limits", "turn_rate_limits", "acceleration_limits", "turn_acceleration_limits"),
    *("jerk_limits", "turn_jerk_limits", "wheel_acceleration"),
)
SKIDDING = ("differential", "tracked", "unicycle")
USUAL_STEERING = math.pi / 4  # rad, for a car that states no limit
SHARPEST_STEERING = 1.5  # rad, for any car: at a quarter turn it could not roll forward
LEAST_SKID = 1.05  # a smaller multiplier is within the error of its estimate
ROLLER_FRICTION = 0.01  # of a mecanum wheel in the direction in which its rollers turn


def around_zero(limits: tuple[float, float]) -> tuple[float, float]:
    if not limits[0] <= 0 <= limits[1]:
        raise ValueError(f"[{limits[0]:g}, {limits[1]:g}] must be [least, greatest] with zero between, to allow a stop")
    return limits


def either_way(limits: tuple[float, float]) -> tuple[float, float]:
    if not limits[0] < 0 < limits[1]:
        raise ValueError(f"[{limits[0]:g}, {limits[1]:g}] must be [below zero, above zero], to start and to stop")
    return limits


Limits = Annotated[tuple[Coordinate, ...], count(2), AfterValidator(around_zero)]
Unbounded = Annotated[float, Field(allow_inf_nan=True)]
RampLimits = Annotated[tuple[Unbounded, ...], count(2), AfterValidator(either_way)]


class DriveKeys(Section):
    type: TypeName | None = Field(default=None, description="Left out, it is inferred.")
    kinematic: bool = Field(default=False, description="Follow the twist exactly. Unicycles and bicycles always do.")
    wheels: tuple[Text, ...] = Field(default=(), description="Wheel joints. With none named they are inferred.")
    left: tuple[Text, ...] = Field(
        default=(), description="Wheel joints by side, in place of `wheels`. With no type, it is differential."
    )
    right: tuple[Text, ...] = Field(default=(), description="Likewise.")
    passive: tuple[Text, ...] = Field(
        default=(), description="Wheel joints that get no command. They still count in odometry."
    )
    tracks: dict[Text, Text] = Field(default={}, description="The link of the belt that each sprocket joint drives.")
    wheel_radius: Length | None = Field(default=None, description="m, of a sprocket too. Left out: each wheel's own.")
    wheel_separation: Length | None = Field(
        default=None, description="m, for differential, tracked and unicycle. Left out: between the sides' centres."
    )
    separation_multiplier: float | None = Field(
        default=None,
        ge=0.01,
        le=100,
        description="For the same three. Above 1 makes up for skidding in turns. Left "
        "out: from the wheels' layout, but 1 for tracks on soil, or if the world gives wheel_separation.",
    )
    wheelbase: Length | None = Field(default=None, description="m, for a bicycle. Left out: from the steered wheels.")
    max_steering: float | None = Field(
        default=None,
        ge=0.01,
        le=1.571,
        description="The most that any wheel steers, in rad; of a bicycle, its one front wheel. Left out: the "
        "joints' limits, or else pi/4 for a car and pi/2 for corners.",
    )
    roller_angle: float | None = Field(
        default=None,
        ge=0.1,
        le=1.4,
        description="For mecanum: rad from straight ahead to a roller's axis. Left out: pi/4.",
    )
    speed_limits: Limits | None = Field(default=None, description="The least and greatest commanded speed, in m/s.")
    turn_rate_limits: Limits | None = Field(default=None, description="Likewise, in rad/s.")
    acceleration_limits: RampLimits | None = Field(
        default=None, description="The least and greatest rate at which the commanded speed changes, in m/s^2."
    )
    turn_acceleration_limits: RampLimits | None = Field(default=None, description="Likewise, in rad/s^2.")
    jerk_limits: RampLimits | None = Field(default=None, description="Likewise of the acceleration, in m/s^3.")
    turn_jerk_limits: RampLimits | None = Field(default=None, description="Likewise, in rad/s^3.")
    wheel_acceleration: Annotated[Unbounded, Field(gt=0)] | None = Field(
        default=None,
        description="m/s^2 either way, of each side's rims, for differential, tracked and unicycle.",
    )

    @model_validator(mode="after")
    def one_list_of_wheels(self) -> "DriveKeys":
        if self.wheels and (self.left or self.right):
            raise WrongKeyError("wheels", "cannot be given with `left` and `right`; name each wheel in one way")
        if self.tracks and (self.wheels or self.left or self.right):
            raise WrongKeyError("tracks", "already names the sprockets; leave out `wheels`, `left` and `right`")
        return self


def named_drive(given: Any) -> Any:
    return {"type": given} if isinstance(given, str) else given


DriveSetting = Annotated[DriveKeys, shorthand(TypeName | DriveKeys, named_drive)]


class DrivePlugin(NamedTuple):
    name: str  # as a note calls it
    keys: DriveKeys
    topics: DriveTopics
    torque: float | None  # of each wheel that it names, N m

    def under(self, world: DriveKeys | None) -> DriveKeys:
        """Its keys, less those that the world's own replace or contradict."""
        given = world.model_dump(exclude_unset=True) if world else {}
        own = self.keys.model_dump(exclude_unset=True)
        if given.get("type", own["type"]) != own["type"]:
            own = {key: value for key, value in own.items() if key not in (*WHEEL_LISTS, *USED_BY)}
        elif given.keys() & set(WHEEL_LISTS) - {"passive"}:
            own = {key: value for key, value in own.items() if key not in WHEEL_LISTS}
        return DriveKeys.model_validate(own | given)


def with_drive(robot: Robot, keys: DriveKeys | None, plugin: DrivePlugin | None, place: Place, on_soil: bool) -> Robot:
    """Fills in the drive, its tracks and its wheels' materials. With no keys, an unknown layout has no drive."""
    if is_moved(robot):
        if not robot.fixed_base and not (keys and keys.model_fields_set - {"speed_limits", "turn_rate_limits"}):
            return with_mover(robot, keys.model_dump(exclude_unset=True, exclude_none=True) if keys else {})
        robot = without_mover(robot, "that is fixed" if robot.fixed_base else "the world gives a `drive`")
    # Soil bears a track along its whole length, and gives as it is sheared, so there a track hardly skids.
    tracked = keys is not None and (keys.type == "tracked" or bool(keys.tracks))
    allows_for_skid = not (keys and keys.wheel_separation) and not (tracked and on_soil)
    if plugin and not (keys and keys.type == "none"):
        try:
            reader = DriveReader(robot, plugin.under(keys), Place(Path(plugin.name)), allows_for_skid, on_soil)
            return reader.read_whichever_way_it_faces()
        except DescriptionError as error:  # if the fault is in the world's keys, it comes up again below
            note = Note("ignored", f"the wheels and limits of {error}")
            robot = replace(robot, notes=(*robot.notes, note), left_out=(*robot.left_out, f"the {plugin.name}"))
    if keys is not None:
        return robot if keys.type == "none" else DriveReader(robot, keys, place, allows_for_skid, on_soil).read()
    if robot.fixed_base:
        return robot
    try:
        inferred = DriveReader(robot, DriveKeys(), place, on_soil=on_soil).read()
        return replace(inferred, joints=robot.joints) if plugin is None and is_propelled(inferred) else inferred
    except DescriptionError as error:
        tree = Tree(robot.root, robot.links, robot.joints)
        reason = (
            str(error).rpartition("drive: ")[2] if len(parts.ground_wheels(tree)) > 1 else parts.why_no_wheels(tree)
        )
        return replace(robot, notes=(*robot.notes, Note("assumed", f"no drive: {reason}"))) if reason else robot


def is_propelled(robot: Robot) -> bool:
    """By stock plug-ins of its wheels, rotors or forces. A drive that is only inferred must then hold nothing."""
    wheels = robot.drive.wheels if robot.drive else ()
    movers = {rotor.joint for rotor in robot.rotors} | {wheel.joint for wheel in wheels}
    forces = {part.name for part in robot.plugins if part.kind == "force"}
    return any(each.part in forces or movers.intersection(each.joints) for each in robot.inputs)


def with_parking(robot: Robot, freed: Collection[str]) -> Robot:
    """A drive holds its driven wheels at the start, but for those that are `freed` or that hold a position."""
    if robot.drive is None or robot.kinematic:
        return robot
    others = {joint.name for joint in robot.joints if joint.hold or joint.mimic or joint.name in freed}
    parked = tuple(wheel.joint for wheel in robot.drive.wheels if wheel.driven and wheel.joint not in others)
    return replace(robot, drive=replace(robot.drive, parked=parked))


class DriveReader:
    """Until `_arrange`, a wheel's x and y are in the root link's frame."""

    def __init__(
        self, robot: Robot, keys: DriveKeys, place: Place, allows_for_skid: bool = True, on_soil: bool = False
    ) -> None:
        self._on_soil = on_soil
        self._robot, self._keys, self._place, self._allows_for_skid = robot, keys, place, allows_for_skid
        self._tree = Tree(robot.root, robot.links, robot.joints)
        self._notes: list[Note] = []

    def read_whichever_way_it_faces(self) -> Robot:
        """Gazebo's drives only turn the joints, so many models from CAD face along y or backwards."""
        try:
            return self.read()
        except DescriptionError as error:
            if not (named := (*self._keys.left, *self._keys.wheels)):
                raise
            self._tree = parts.facing(self._tree, named[0])
            x, y, _ = self._tree.frames[self._tree.root][0, :3].round(3) + 0.0
            self._notes = [Note("assumed", f"it drives along [{x:g}, {y:g}] of its root link, as its wheels roll")]
            try:
                return self.read()
            except DescriptionError:
                raise error from None

    def read(self) -> Robot:
        robot, keys = self._robot, self._keys
        named = self._named_joints()
        tracked = keys.type == "tracked" or (keys.type is None and bool(keys.tracks))
        joints = named or (parts.sprockets(self._tree) if tracked else parts.ground_wheels(self._tree))
        kind = "tracked" if tracked else self._type(joints)
        for key, kinds in USED_BY.items():
            if key in keys.model_fields_set and kind not in kinds:
                raise (self._place / key).error(f"does not apply to the {kind} drive, only to: {', '.join(kinds)}")
        kinematic = keys.kinematic or kind in ("unicycle", "bicycle")
        if kinematic and robot.fixed_base:
            raise self._place.error("a kinematic robot moves its base; set `fixed_base: false`")

        tracks = tuple(self._track(joint) for joint in joints) if tracked else ()
        if tracked:
            wheels = [self._sprocket(track) for track in tracks]
        else:
            wheels = [self._wheel(joint, kind) for joint in joints]
        drive = replace(self._arrange(kind, wheels), **keys.model_dump(include=set(LIMITS), exclude_none=True))
        self._check_passive(drive)
        if drive.wheels and not named:
            listed = ", ".join(wheel.joint for wheel in drive.wheels)
            self._notes.append(Note("assumed", f"the {kind} drive turns {listed}"))
        steering = {wheel.steering.joint for wheel in drive.wheels if wheel.steering}
        return replace(
            robot,
            drive=drive,
            tracks=tuple({track.link: track for track in (*robot.tracks, *tracks)}.values()),
            kinematic=kinematic,
            links=self._with_rollers(drive),
            # Free steering would flop over before the first command.
            joints=tuple(replace(j, hold=True) if j.name in steering and not j.mimic else j for j in robot.joints),
            notes=robot.notes + tuple(self._notes),
        )

    def _named_joints(self) -> list[Joint]:
        keys, tree = self._keys, self._tree
        if bool(keys.left) != bool(keys.right):
            empty = self._place / ("right" if keys.left else "left")
            raise empty.error("needs at least one wheel joint, since the other side is given")
        named = [(name, self._place / "tracks" / name) for name in keys.tracks]
        for key in ("wheels", "left", "right"):
            named += [(name, self._place / key / index) for index, name in enumerate(getattr(keys, key))]
        names = [name for name, _ in named]
        turning = {name: joint for name, joint in tree.moving.items() if joint.kind != "prismatic"}
        for name, place in named:
            place.require(name, turning, "{} is not a revolute or continuous joint")
            if names.count(name) > 1:
                raise place.error(f"{name!r} is listed twice")
            if abs(tree.axis(turning[name])[1]) < 0.5:
                raise place.error(f"{name!r} cannot roll the robot forward: its axis is not along the root's y")
        return [turning[name] for name in names]

    def _type(self, joints: list[Joint]) -> DriveType:
        """A car steers at one end only."""
        if self._keys.type is not None and self._keys.type != "none":
            return self._keys.type
        steered = [self._tree.pivot(joint)[0] for joint in joints if parts.swivel_of(self._tree, joint)]
        fixed = [self._tree.pivot(joint)[0] for joint in joints if not parts.swivel_of(self._tree, joint)]
        if self._keys.left or not steered:
            return "differential"
        return "ackermann" if fixed and (min(steered) > max(fixed) or max(steered) < min(fixed)) else "corner_steering"

    def _rolling(self, joint: Joint, radius: float, x: float, y: float) -> Wheel:
        direction = float(np.sign(self._tree.axis(joint)[1]))
        return Wheel(joint.name, radius, direction, float(x), float(y), driven=joint.name not in self._keys.passive)

    def _wheel(self, joint: Joint, kind: DriveType) -> Wheel:
        radius, centre = parts.rim(self._tree, joint)
        if not (radius := self._keys.wheel_radius or radius):
            raise self._place.error(f"joint {joint.name!r} carries no round collision shape; give wheel_radius")
        wheel = self._rolling(joint, radius, centre[0], centre[1])
        swivel = parts.swivel_of(self._tree, joint)
        if swivel is None or kind not in USED_BY["max_steering"]:
            return wheel
        if parts.trail(self._tree, joint, swivel) > radius:
            raise self._place.error(
                f"the axle of {joint.name!r} passes far from the axis of {swivel.name!r}, which steers it. No drive "
                "steers by bending the frame: use `drive: none`, and command the joints"
            )
        x, y, _ = self._tree.pivot(swivel).tolist()
        direction = float(np.sign(self._tree.axis(swivel)[2]))
        lower, upper = sorted(direction * limit for limit in self._steering_range(swivel, kind))
        if not lower < 0 < upper:
            raise self._place.error(f"joint {swivel.name!r} must steer to both sides of zero; widen its <limit>")
        return replace(wheel, x=x, y=y, steering=Steering(swivel.name, direction, lower, upper, wheel.y - y))

    @cached_property
    def _written_limits(self) -> dict[str | None, ElementTree.Element | None]:
        return {
            joint.get("name"): joint.find("limit")
            for joint in ElementTree.fromstring(self._robot.urdf).iterfind("joint")
        }

    def _steering_range(self, swivel: Joint, kind: DriveType) -> tuple[float, float]:
        lower, upper = swivel.lower, swivel.upper
        if swivel.kind == "continuous" and (limit := self._written_limits[swivel.name]) is not None:
            # Such a joint has no stops, but a range written in its <limit> is still what its maker steers within.
            written = float(limit.get("lower", 0)), float(limit.get("upper", 0))
            lower, upper = written if written[0] < written[1] else (lower, upper)
        most = math.pi / 2 if kind == "corner_steering" else SHARPEST_STEERING
        if self._keys.max_steering and kind != "bicycle":
            most = min(most, self._keys.max_steering)
        elif upper - lower >= parts.ENDLESS and kind != "corner_steering" and not self._keys.max_steering:
            most = USUAL_STEERING
            self._notes.append(Note("assumed", f"joint {swivel.name!r} steers {most:.3g} rad, as no limit is given"))
        return max(lower, -most), min(upper, most)

    def _track(self, sprocket: Joint) -> Track:
        place, tree = self._place / "tracks" / sprocket.name, self._tree
        link = self._keys.tracks.get(sprocket.name) or parts.belt_round(tree, sprocket)
        if link is None:
            raise place.error("no link with a collision shape surrounds this sprocket; name its belt's link here")
        if link not in (belts := parts.belt_links(tree, sprocket)):
            raise place.error(
                f"{link!r} is not a link that collides and is fixed to the sprocket's parent. " + suggest(link, belts)
            )
        if list(self._keys.tracks.values()).count(link) > 1:
            raise place.error(f"{link!r} is listed twice; a belt has one sprocket")
        least, most = parts.bounds(tree, link)
        radius = self._keys.wheel_radius or parts.rim(tree, sprocket).radius
        if not radius:
            radius = float(most[2] - least[2]) / 2
            self._notes.append(
                Note("assumed", f"sprocket {sprocket.name!r}: a radius of {radius:.4g} m, from its belt")
            )
        return Track(link, sprocket.name, radius)

    def _sprocket(self, track: Track) -> Wheel:
        x, y, _ = np.mean(parts.bounds(self._tree, track.link), axis=0)
        return self._rolling(self._tree.moving[track.joint], track.radius, x, y)

    def _arrange(self, kind: DriveType, wheels: list[Wheel]) -> Drive:
        if not wheels and kind == "tracked":
            raise self._place.error("the tracks could not be inferred; give `tracks: {sprocket joint: belt link}`")
        if not wheels and kind not in ("unicycle", "bicycle"):
            raise self._place.error("the wheels could not be inferred; name their joints in `left` and `right`")
        if not wheels:
            return Drive(kind, (), least_radius=self._least_radius([]) if kind == "bicycle" else 0.0)
        if kind in SKIDDING:
            return self._skidding(kind, wheels)
        return self._mecanum(wheels) if kind == "mecanum" else self._steered(kind, wheels)

    def _skidding(self, kind: DriveType, wheels: list[Wheel]) -> Drive:
        """Each side acts as one wheel."""
        keys = self._keys
        least, most = min(wheel.y for wheel in wheels), max(wheel.y for wheel in wheels)
        middle, margin = (least + most) / 2, max((most - least) / 10, 1e-3)
        left = [wheel for wheel in wheels if (wheel.joint in keys.left if keys.left else wheel.y > middle + margin)]
        right = [wheel for wheel in wheels if (wheel.joint in keys.right if keys.left else wheel.y < middle - margin)]
        if not (left and right):
            raise self._place.error("the wheels could not be told apart; name their joints in `left` and `right`")
        left_y, right_y = (fmean(wheel.y for wheel in side) for side in (left, right))
        if left_y < right_y:
            raise self._place.error(
                f"the left wheels, at y = {left_y:.3g}, are to the right of the right ones; swap the sides"
            )
        separation = keys.wheel_separation or left_y - right_y
        if separation < 1e-4:
            raise self._place.error("the left and right wheels are in one line; give wheel_separation")
        is_tuned = not 1 / LEAST_SKID < separation / max(left_y - right_y, 1e-9) < LEAST_SKID
        multiplier = keys.separation_multiplier or (1.0 if is_tuned else self._skid(kind, left, right, separation))
        half = separation * multiplier / 2
        sides = [replace(wheel, x=0.0, y=y) for side, y in ((left, half), (right, -half)) for wheel in side]
        return Drive(kind, tuple(sides), (fmean(wheel.x for wheel in left + right), (left_y + right_y) / 2))

    def _skid(self, kind: DriveType, left: list[Wheel], right: list[Wheel], separation: float) -> float:
        keys = self._keys
        if keys.kinematic or kind == "unicycle" or not self._allows_for_skid:
            return 1.0
        if not self._on_soil and all(parts.creeps_sideways(self._tree, wheel) for wheel in left + right):
            return 1.0
        tracks = [self._track(self._tree.moving[wheel.joint]) for wheel in left + right if kind == "tracked"]
        multiplier = round(parts.skid_separation(self._tree, left, right, tracks) / separation, 2)
        if multiplier <= LEAST_SKID:
            return 1.0
        self._notes.append(Note("assumed", f"a separation_multiplier of {multiplier:g}, for the skid in turns"))
        return multiplier

    def _mecanum(self, wheels: list[Wheel]) -> Drive:
        """On the ground the rollers' axes form a diamond, the only layout that can turn whatever its proportions."""
        x, y = fmean(wheel.x for wheel in wheels), fmean(wheel.y for wheel in wheels)
        quarters = [(np.sign(round(wheel.x - x, 4)), np.sign(round(wheel.y - y, 4))) for wheel in wheels]
        if set(quarters) != {(1, 1), (1, -1), (-1, 1), (-1, -1)}:
            found = ", ".join(wheel.joint for wheel in wheels)
            raise self._place.error(
                f"mecanum needs wheels at four corners and none between, not {found}; give `wheels`"
            )
        slope = math.tan(self._keys.roller_angle or math.pi / 4)
        rollers = (-slope * float(front * left) for front, left in quarters)
        return Drive(
            "mecanum", tuple(replace(w, roller=r) for w, r in zip(wheels, rollers, strict=True)), holonomic=True
        )

    def _steered(self, kind: DriveType, wheels: list[Wheel]) -> Drive:
        """The centre of every turn lies on the line of the axles that do not steer."""
        ranges = [wheel.steering for wheel in wheels if wheel.steering]
        if not ranges and kind != "bicycle":
            raise self._place.error(f"{kind} needs a wheel that hangs from an upright hinge; try `type: differential`")
        fixed = [wheel for wheel in wheels if not wheel.steering]
        if kind == "corner_steering" and not fixed and all(min(-r.lower, r.upper) >= 1.57 for r in ranges):
            return Drive(kind, tuple(wheels), holonomic=True)
        x, y = fmean(wheel.x for wheel in fixed or wheels), fmean(wheel.y for wheel in wheels)
        wheels = [replace(wheel, x=wheel.x - x, y=wheel.y - y) for wheel in wheels]
        return Drive(kind, tuple(wheels), (x, y), least_radius=self._least_radius(wheels) if kind == "bicycle" else 0.0)

    def _least_radius(self, wheels: list[Wheel]) -> float:
        """Of a bicycle, whose one front wheel may be imaginary."""
        keys, steered = self._keys, [abs(wheel.x) for wheel in wheels if wheel.steering]
        if steered and not (keys.wheelbase or keys.max_steering):
            return 0.0
        if not (steered or keys.wheelbase):
            raise (self._place / "wheelbase").error("is needed for a bicycle that has no steered wheel to measure")
        if not keys.max_steering:
            self._notes.append(Note("assumed", f"the bicycle steers {USUAL_STEERING:.3g} rad, as no limit is given"))
        return (keys.wheelbase or max(steered)) / math.tan(min(keys.max_steering or USUAL_STEERING, SHARPEST_STEERING))

    def _check_passive(self, drive: Drive) -> None:
        names = [wheel.joint for wheel in drive.wheels]
        for index, name in enumerate(self._keys.passive):
            (self._place / "passive" / index).require(name, names, "{} is not a wheel")
        if names and not any(wheel.driven for wheel in drive.wheels):
            raise (self._place / "passive").error("lists every wheel; leave at least one to drive the robot")

    def _with_rollers(self, drive: Drive) -> tuple[Link, ...]:
        """A mecanum wheel grips along the axis of its lowest roller, which stays put as the wheel spins."""
        links = dict(self._tree.links)
        for wheel in (wheel for wheel in drive.wheels if wheel.roller):
            joint = self._tree.moving[wheel.joint]
            axis = np.array([1.0, wheel.roller, 0.0]) @ self._tree.frames[joint.parent][:3, :3]
            for link in self._tree.body(joint):
                across = link.material.cross_friction
                material = replace(
                    link.material,
                    friction_direction=triple(axis / np.linalg.norm(axis)),
                    direction_link=joint.parent,
                    cross_friction=ROLLER_FRICTION if across is None else across,
                )
                links[link.name] = replace(link, material=material)
        return tuple(links.values())
