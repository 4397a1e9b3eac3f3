"""Closed loops, and the starting joint positions that close them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field, model_validator
from transforms3d.axangles import axangle2mat

from ..data import Floats, Joint, Loop, Note
from ..errors import DescriptionError, Place, some
from ..geometry.spatial import Tree, frame_along
from ..schema.fields import ZERO, Direction, Section, Text, Vector, WrongKeyError
from .links import known_link

TOLERANCE = 1e-10  # m, and rad between a hinge's two axes
ATTEMPTS = (8, 60)  # the fewest, for a large linkage, and the most
ITERATIONS = 100
LARGEST_STEP = 0.5  # rad or m; short steps find the nearest of a linkage's assemblies


class LoopKeys(Section):
    """A joint between two links that the description's tree already joins."""

    name: Text | None = Field(default=None, description="Left out: loop and its index, such as loop_0.")
    type: Literal["ball", "hinge", "weld"] = Field(
        default="ball", description="What it holds: a point, an axis too, or everything."
    )
    first: Text = Field(description="A link.")
    first_position: Vector = Field(default=ZERO, description="In the first link's frame.")
    second: Text = Field(description="A link.")
    second_position: Vector | None = Field(
        default=None, description="In the second link's frame. Left out: wherever first_position is at the start."
    )
    axis: Direction | None = Field(default=None, description="Required for a hinge; in the first link's frame.")

    @model_validator(mode="after")
    def possible(self) -> "LoopKeys":
        if self.type == "hinge" and not self.axis:
            raise WrongKeyError("axis", "is required for a hinge: [x, y, z] in the first link's frame")
        if self.axis and "type" not in self.model_fields_set:
            raise WrongKeyError("axis", "only a hinge has one; add `type: hinge`")
        return self


class Linkage:
    """A robot's links in the root link's frame, as a function of the positions of the joints that follow no other."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.couplings: dict[str, tuple[str, float, float]] = {}
        for joint in tree.moving.values():
            self.couple(joint)
        self.starts = {
            name: float(np.clip(0.0, joint.lower, joint.upper)) if joint.start is None else joint.start
            for name, joint in tree.moving.items()
            if not joint.mimic
        }

    def couple(self, joint: Joint) -> None:
        """Finds the joint at the head of its mimics, and the multiplier and offset from that one's position."""
        followers = []
        while joint.name not in self.couplings and joint.mimic:
            followers.append((joint.name, joint.mimic))
            joint = self.tree.moving[joint.mimic.leader]
        leader, multiplier, offset = self.couplings.setdefault(joint.name, (joint.name, 1.0, 0.0))
        for name, mimic in reversed(followers):
            multiplier, offset = mimic.multiplier * multiplier, mimic.multiplier * offset + mimic.offset
            self.couplings[name] = leader, multiplier, offset

    def position(self, joint: str, leaders: Mapping[str, float]) -> float:
        leader, multiplier, offset = self.couplings[joint]
        return multiplier * leaders[leader] + offset

    def frame(self, link: str, leaders: Mapping[str, float]) -> Floats:
        """The product of exponentials, with each joint's axis as it lies when all are at zero."""
        frame = self.tree.frames[link]
        for joint in reversed(self.tree.chains[link]):
            position, axis, pivot = self.position(joint.name, leaders), self.tree.axis(joint), self.tree.pivot(joint)
            motion = np.eye(4)
            if joint.kind == "prismatic":
                motion[:3, 3] = position * axis
            else:
                motion[:3, :3] = axangle2mat(axis, position)
                motion[:3, 3] = pivot - motion[:3, :3] @ pivot
            frame = motion @ frame
        return frame

    def bounds(self, leader: str) -> tuple[float, float]:
        """The positions that keep a joint and all that follow it within their limits."""
        lower, upper = -np.inf, np.inf
        for name, (head, multiplier, offset) in self.couplings.items():
            if head == leader and multiplier:
                joint = self.tree.moving[name]
                least, most = sorted((end - offset) / multiplier for end in (joint.lower, joint.upper))
                lower, upper = max(lower, least), min(upper, most)
        return (lower, upper) if lower <= upper else (self.starts[leader], self.starts[leader])

    def around(self, loop: Loop) -> set[Joint]:
        return set(self.tree.chains[loop.first]) ^ set(self.tree.chains[loop.second])

    def leaders_of(self, loops: Iterable[Loop]) -> list[str]:
        heads = {self.couplings[joint.name][0] for loop in loops for joint in self.around(loop)}
        return [name for name in self.starts if name in heads]

    def free_leaders(self, loops: Iterable[Loop]) -> list[str]:
        return [name for name in self.leaders_of(loops) if self.tree.moving[name].start is None]

    def gearing(self, leader: str, joints: set[Joint]) -> float:
        """How far a leader goes to move the joints by a metre or, if none slides, by a radian: far, for a screw."""
        led = [joint for joint in joints if self.couplings[joint.name][0] == leader]
        led = [joint for joint in led if joint.kind == "prismatic"] or led
        return 1 / (max(abs(self.couplings[joint.name][1]) for joint in led) or 1.0)

    def first_in_second(self, loop: Loop, leaders: Mapping[str, float]) -> Floats:
        return np.linalg.inv(self.frame(loop.second, leaders)) @ self.frame(loop.first, leaders) @ loop.first_frame

    def gap(self, loop: Loop, leaders: Mapping[str, float]) -> Floats:
        """(6,): between the two origins and, for a hinge, between the two axes."""
        apart = (
            self.frame(loop.first, leaders) @ loop.first_frame - self.frame(loop.second, leaders) @ loop.second_frame
        )
        return np.concatenate([apart[:3, 3], apart[:3, 2] * (loop.kind == "hinge")])


def close_loops(
    entries: Sequence[LoopKeys], tree: Tree, joints: Sequence[Joint], place: Place, notes: list[Note]
) -> tuple[tuple[Loop, ...], tuple[Joint, ...]]:
    """The loops, each with two frames that coincide at the start, and the joints with their starting positions."""
    linkage = Linkage(tree)
    loops: list[Loop] = []
    for index, keys in enumerate(entries):
        loop = draft_loop(keys.name or f"loop_{index}", keys, linkage, place / index)
        (place / index).require_new(loop.name, [other.name for other in loops], "loop")
        loops.append(loop)
    # A loop with no second_position is closed wherever the others leave it.
    pinned = {index: loop for index, loop in enumerate(loops) if entries[index].second_position}
    starts = dict(linkage.starts)
    for group in coupled_groups(pinned, linkage):
        starts |= assemble(group, linkage, place)

    moved = [name for name in tree.moving if linkage.position(name, starts) != linkage.position(name, linkage.starts)]
    if moved:
        listed = some(f"{name} {linkage.position(name, starts):.4g}" for name in moved)
        notes.append(Note("assumed", f"starting positions that close the loops: {listed}"))
    return (
        tuple(replace(loop, second_frame=linkage.first_in_second(loop, starts)) for loop in loops),
        tuple(replace(j, start=linkage.position(j.name, starts)) if j.name in moved else j for j in joints),
    )


def close_all_loops(
    own: Sequence[LoopKeys],
    tagged: Sequence[LoopKeys],
    tree: Tree,
    joints: Sequence[Joint],
    place: Place,
    notes: list[Note],
) -> tuple[tuple[Loop, ...], tuple[Joint, ...]]:
    """The world's own, and those of <gazebo> tags. One that the world closes by itself is not closed twice."""
    names = {keys.name or f"loop_{index}" for index, keys in enumerate(own)}
    pairs = [{keys.first, keys.second} for keys in own]
    added = [keys for keys in tagged if keys.name not in names and {keys.first, keys.second} not in pairs]
    if added:
        with suppress(DescriptionError):  # if the fault is the world's, it comes up again below
            return close_loops([*own, *added], tree, joints, place, notes)
        notes.append(Note("assumed", "the loops of <gazebo> are held as they start, since no start closes them"))
    loose = [keys.model_copy(update={"second_position": None}) for keys in added]
    return close_loops([*own, *loose], tree, joints, place, notes)


def draft_loop(name: str, keys: LoopKeys, linkage: Linkage, place: Place) -> Loop:
    """The second frame is turned as the first one is before any joint has moved to close a loop."""
    tree = linkage.tree
    first, second = known_link(keys.first, tree, place / "first"), known_link(keys.second, tree, place / "second")
    if tree.chains[first] == tree.chains[second]:
        raise place.error(
            f"loop {name!r} has both ends on one rigid body: no moving joint lies between {first!r} and {second!r}. "
            "Name a link from each side of the loop."
        )
    frame = frame_along(np.array(keys.axis), ZERO) if keys.axis else np.eye(4)
    frame[:3, 3] = keys.first_position
    loop = Loop(name, keys.type, first, frame, second, frame)
    second_frame = linkage.first_in_second(loop, linkage.starts)
    if keys.second_position:
        second_frame[:3, 3] = keys.second_position
    return replace(loop, second_frame=second_frame)


def coupled_groups(loops: Mapping[int, Loop], linkage: Linkage) -> list[dict[int, Loop]]:
    """Loops that share no free joint are closed apart, so that a hard one cannot disturb the others."""
    groups: list[tuple[set[str], dict[int, Loop]]] = []
    for index, loop in loops.items():
        leaders, members = set(linkage.free_leaders([loop])), {index: loop}
        for group in [group for group in groups if group[0] & leaders]:
            groups.remove(group)
            leaders, members = leaders | group[0], group[1] | members
        groups.append((leaders, members))
    return [members for _, members in groups]


def assemble(loops: Mapping[int, Loop], linkage: Linkage, place: Place) -> dict[str, float]:
    """Positions that close the loops, of those joints that were given none."""
    free = linkage.free_leaders(loops.values())
    lower, upper = np.array([linkage.bounds(name) for name in free]).reshape(-1, 2).T
    initial = np.array([linkage.starts[name] for name in free])

    def gaps(positions: Floats) -> Floats:
        trial = linkage.starts | dict(zip(free, positions, strict=True))
        return np.concatenate([linkage.gap(loop, trial) for loop in loops.values()])

    around = {joint for loop in loops.values() for joint in linkage.around(loop)}
    gearings = np.array([linkage.gearing(name, around) for name in free])
    # A linkage that is drawn in a straight line is at a singularity, which a push in any direction leaves.
    random = np.random.default_rng(0)
    attempts = int(np.clip(600 / (1 + len(free) * len(loops)), *ATTEMPTS))
    misses = []
    for attempt, spread in enumerate((0.0, *np.geomspace(0.05, 20.0, attempts - 1))):
        units = gearings if attempt % 3 < 2 else np.ones(len(free))  # it may be the screw's angle that matters
        reach = min(spread, np.pi) * units
        guess = random.uniform(*np.clip([initial - reach, initial + reach], lower, upper))
        positions = least_squares(gaps, guess, lower, upper, units)
        misses.append(gaps(positions))
        if np.linalg.norm(misses[-1]) < TOLERANCE:
            return dict(zip(free, positions.tolist(), strict=True))

    nearest = np.linalg.norm(min(misses, key=lambda miss: miss @ miss).reshape(-1, 2, 3), axis=2)
    worst = int(nearest.sum(axis=1).argmax())
    (index, loop), (distance, chord) = list(loops.items())[worst], nearest[worst]
    tilt = f", and its axes {2 * np.arcsin(min(chord / 2, 1.0)):.3g} rad apart" if chord > TOLERANCE else ""
    given = [name for name in linkage.leaders_of(loops.values()) if name not in free]
    advice = f", or leave out the `position` of {some(given)}" if given else ""
    raise (place / index).error(
        f"loop {loop.name!r} cannot close: at best its ends on {loop.first!r} and {loop.second!r} stay "
        f"{distance:.3g} m apart{tilt}. Check first_position, second_position and the joints' limits{advice}."
    )


def least_squares(
    residual: Callable[[Floats], Floats], point: Floats, lower: Floats, upper: Floats, units: Floats
) -> Floats:
    """Levenberg-Marquardt within bounds. Its steps, measured in `units`, are the shortest that serve, so what the
    loops leave free stays where it is."""
    error, damping = residual(point), 1e-3
    for _ in range(ITERATIONS):
        if not len(point) or np.linalg.norm(error) < TOLERANCE / 1000:
            break
        nudges = 1e-6 * np.diag(units)
        jacobian = np.column_stack([residual(point + nudge) - residual(point - nudge) for nudge in nudges]) / 2e-6
        slope = jacobian.T @ error
        jacobian[:, ((point <= lower) & (slope > 0)) | ((point >= upper) & (slope < 0))] = 0
        left, values, right = np.linalg.svd(jacobian, full_matrices=False)
        while True:
            step = -right.T @ (values / (values**2 + damping * np.linalg.norm(error)) * (left.T @ error))
            trial = np.clip(point + units * step, lower, upper)
            if np.abs(step).max() <= LARGEST_STEP and (gain := error @ error - (new := residual(trial)) @ new) > 0:
                break
            damping *= 4
            if damping > 1e8:
                return point
        point, error, damping = trial, new, max(damping / 4, 1e-6)
        if gain < 1e-8 * (error @ error):
            break
    return point
