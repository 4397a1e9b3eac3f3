"""Choosing a robot or object, by a click or from a list, and showing what it is."""

import bisect
import html
import itertools
import math
from functools import partial

import numpy as np
import viser
from transforms3d.euler import mat2euler

from sim_core.description import data
from sim_core.description.data import Floats
from sim_core.description.world.edits import rock_numbers, singled_out
from sim_core.sensors.frame import Frame, Pose
from sim_ros.control.entities import Entity, is_static, rotation_of
from sim_tools.viewer.picking import Hit, Selected, pick, pose_in
from sim_tools.viewer.scene import ROOT, place
from sim_tools.viewer.section import Context, Section
from sim_tools.viewer.widgets import display

NOTHING = "(click something)"
HIGHLIGHT = 255, 200, 0
CORNERS = np.array(list(itertools.product((0, 1), repeat=3)))
EDGES = np.array([pair for pair in itertools.combinations(CORNERS, 2) if np.abs(pair[0] - pair[1]).sum() == 1])


def degrees_of(pose: Pose) -> Floats:
    """Roll, pitch and yaw."""
    return np.degrees(mat2euler(rotation_of(pose)))


def _numbers(values: Floats, decimals: int) -> str:
    return ", ".join(f"{value:.{decimals}f}" for value in np.round(values, decimals) + 0.0)


def _table(rows: list[tuple[str, str]]) -> str:
    cells = (f"<tr><td>{html.escape(name)}<td align=right style='white-space: nowrap'>{value}" for name, value in rows)
    return f"<table style='width: 100%; overflow-wrap: anywhere'>{''.join(cells)}</table>"


def describe(entity: Entity, frame: Frame) -> str:
    pose, joints = pose_in(frame, entity), []
    if isinstance(entity, data.Robot):
        mass = math.fsum(link.inertial.mass for link in entity.links)
        weight = f"{mass:.4g} kg" + " (fixed base)" * is_static(entity)
        moving = [joint for joint in entity.joints if joint.kind != "fixed"]
        for joint, position in zip(moving, frame.robots[entity.name].joint_positions, strict=True):
            joints.append((joint.name, f"{_numbers(position[None], 3)} {'m' if joint.kind == 'prismatic' else 'rad'}"))
    else:
        weight = f"{entity.inertial.mass:.4g} kg" if entity.inertial else "static"
    rows = [("x, y, z", f"{_numbers(pose.position, 3)} m"), ("Roll, pitch, yaw", f"{_numbers(degrees_of(pose), 1)} °")]
    listed = f"<div style='max-height: 5.6em; overflow-y: auto'>{_table(joints)}</div>" if joints else ""
    content = _table([*rows, ("Mass, joints", f"{weight}, {len(joints) or 'none'}")]) + listed
    return f"<div style='font-size: 0.8em; padding: 0 1em 0.5em; font-variant-numeric: tabular-nums'>{content}</div>"


def selected_name(context: Context) -> str:
    """For an edit. A rock that is still one of a field is singled out first."""
    selected, sim = context.selection, context.sim
    if (entity := selected.entity) is None:
        return ""
    if selected.rock is not None and entity.name not in sim.objects:
        with context.clock.changing():
            sim.single_out(selected.name, selected.rock)
    return entity.name


def _rock_at(hit: Hit) -> int | None:
    """Its number, if the body is a field of several generated rocks."""
    if hit.body is None or len(numbers := rock_numbers(hit.body.entity)) < 2:
        return None
    return numbers[bisect.bisect_right(hit.body.part.collisions[0].members, hit.triangle) - 1]


class Selection(Section):
    tab = "Edit"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        context.selection = self._selected = Selected()
        self._entities: dict[str, Entity] = {}
        self._found: tuple[Entity | None, int | None] = None, None  # what the name and the rock's number led to
        self._listed: data.World | None = None
        self._list = context.gui.add_dropdown("Selected", [NOTHING])
        self._facts = context.gui.add_html("")
        self._box: viser.LineSegmentsHandle | None = None
        self._bounds = np.zeros((2, 3))
        self._list.on_update(self._chosen)
        context.server.scene.on_click()(self._clicked)  # type: ignore[arg-type]

    async def _chosen(self, event: viser.GuiEvent) -> None:
        if event.client_id is not None:
            self._selected.select(event.target.value)

    async def _clicked(self, event: viser.SceneClickEvent) -> None:
        scene = self.context.scene
        self.context.run(partial(self._pick, scene.in_world(event.ray_origin), np.array(event.ray_direction)))

    def _pick(self, origin: Floats, direction: Floats) -> None:
        frame, bodies = self.context.scene.drawn
        hit = pick(bodies, frame, origin, direction)
        if (on_pick := self._selected.on_pick) is not None:
            on_pick(hit)
        elif hit and hit.body and hit.body.entity.name in self._entities:
            self._selected.select(hit.body.entity.name, _rock_at(hit))
            self.context.tab = "Edit"
        else:
            self._selected.select("")

    def draw(self, frame: Frame) -> None:
        if frame.world is not self._listed:
            self._listed = world = frame.world
            entities: list[Entity] = [*world.robots, *(thing for thing in world.objects if not thing.lines_pit)]
            self._entities = {each.name: each for each in entities}
            self._found = None, -1
        selected = self._selected
        if (found := (self._entities.get(selected.name), selected.rock)) != self._found:
            self._found = entity, rock = found
            if isinstance(entity, data.Object) and rock is not None:
                is_held = rock in rock_numbers(entity)
                entity = singled_out(entity, rock)[1] if is_held else self._entities.get(f"{entity.name}_{rock}")
            selected.entity, name = entity, entity.name if entity else NOTHING
            self._list.options = list(dict.fromkeys([NOTHING, *self._entities, name]))
            display(self._list, name)
        if selected.entity is not None:
            self._highlight(selected.entity, frame)
        elif self._box is not None:
            self._box.remove()
            self._box = None

    def show(self, frame: Frame) -> None:
        self._facts.content = describe(entity, frame) if (entity := self._selected.entity) else ""

    def _highlight(self, entity: Entity, frame: Frame) -> None:
        """A box round all its links, in its own axes."""
        pose, points = pose_in(frame, entity), []
        for body in (body for body in self.context.scene.drawn[1] if body.entity is entity):
            own, (low, high) = body.pose(frame), body.bounds
            points.append((low + CORNERS * (high - low)) @ rotation_of(own).T + own.position - pose.position)
        if not points and isinstance(entity, data.Object):  # a rock of a field
            points = [shape.hull @ entity.rotation.T for shape in entity.collisions if shape.hull is not None]
        inside = np.concatenate(points or [0.1 * CORNERS - 0.05]) @ rotation_of(pose)
        low, high = bounds = np.array([inside.min(axis=0), inside.max(axis=0)])
        if self._box is None or np.abs(bounds - self._bounds).max() > 0.01 * (high - low).max():
            margin, self._bounds = 0.01 * (high - low).max(), bounds
            edges = (low - margin + EDGES * (high - low + 2 * margin)).astype(np.float32)
            if self._box is None:
                self._box = self.context.server.scene.add_line_segments(
                    f"{ROOT}/selection", edges, HIGHLIGHT, thickness=3, thickness_units="screen"
                )
            self._box.points = edges
        place(self._box, self._selected.preview or pose)
