"""Moving what is selected, by a gizmo or by typed numbers; setting it down; and deleting it."""

from collections.abc import Callable
from functools import partial

import numpy as np
import viser
from numpy.typing import ArrayLike
from transforms3d.euler import euler2quat

from sim_core.description.data import Floats
from sim_core.sensors.frame import Frame, Pose
from sim_ros.control.entities import Entities, pose_of
from sim_tools.viewer.picking import pose_in
from sim_tools.viewer.scene import ROOT, place
from sim_tools.viewer.section import Context, Section
from sim_tools.viewer.selection import degrees_of, selected_name
from sim_tools.viewer.widgets import GREY, display, side_by_side

GIZMO_PIXELS = 80.0


def _at_rest(position: ArrayLike, wxyz: ArrayLike) -> Pose:
    return Pose(np.array(position, float), np.roll(np.array(wxyz, float), -1), np.zeros(3), np.zeros(3))


def _six_numbers(pose: Pose) -> Floats:
    return np.append(pose.position, degrees_of(pose))


class Moving(Section):
    tab = "Edit"
    changes = True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        gui, self._entities, self._selection = context.gui, Entities(context.clock), context.selection
        self._folder = gui.add_folder(None, visible=False)
        with self._folder:
            self._fields = (
                gui.add_vector3("Position (m)", (0.0, 0.0, 0.0), step=0.001),
                gui.add_vector3("Angles (°)", (0.0, 0.0, 0.0), step=0.1, hint="Roll, pitch and yaw"),
            )
            buttons = (
                gui.add_button("Move", hint="To the numbers that you have typed"),
                gui.add_button("Set down", hint="Upright on the ground, or on what stands there"),
                gui.add_button("Delete", color=GREY),
            )
            side_by_side(gui, *buttons)
        for button, job in zip(buttons, (self._move_as_typed, self._set_down, self._entities.delete), strict=True):
            context.on_click(button, partial(self._to_selected, job))
        self._name = ""  # of the entity that the fields are for
        self._filled = self._last = np.zeros(6)  # what was put in the fields, and the pose when they were last shown
        self._gizmo: viser.TransformControlsHandle | None = None
        self._holder: int | None = None  # the browser that drags the gizmo

    def _to_selected(self, job: Callable[[str], object]) -> None:
        if name := selected_name(self.context):
            job(name)

    @property
    def _typed(self) -> Floats:
        return np.ravel([field.value for field in self._fields])

    def _move_as_typed(self, name: str) -> None:
        """A number that was not changed stays as it is now, which the field may have rounded or missed."""
        typed, now = self._typed, _six_numbers(pose_of(self.context.clock.frame, name))
        numbers = np.where(typed != self._filled, typed, now)
        self._filled = typed
        self._entities.set_state(name, _at_rest(numbers[:3], euler2quat(*np.radians(numbers[3:]))))

    def _set_down(self, name: str) -> None:
        with self.context.clock.changing():
            self.context.sim.set_down(name)
        self._filled = self._typed

    def show(self, frame: Frame) -> None:
        """The fields are filled when the entity comes to rest, and not while they hold something that was typed."""
        entity = self._selection.entity
        self._folder.visible = entity is not None
        if entity is None:
            self._name = ""
            return
        exact = _six_numbers(pose_in(frame, entity))
        now = np.append(exact[:3].round(3), exact[3:].round(1)) + 0.0
        is_due = (now == self._last).all() and (self._typed == self._filled).all() and (now != self._filled).any()
        if is_due or entity.name != self._name:
            for field, values in zip(self._fields, now.reshape(2, 3).tolist(), strict=True):
                display(field, tuple(values))
            self._name, self._filled = entity.name, self._typed  # a field that has the cursor is left as it is
        self._last = now

    def draw(self, frame: Frame) -> None:
        context, entity = self.context, self._selection.entity
        if context.tab != "Edit" or context.drag_pulls or self._selection.on_pick:
            entity = None
        if self._holder is not None and (entity is None or self._holder not in context.server.get_clients()):
            self._let_go()
        if entity is None and self._gizmo is not None:
            self._gizmo.remove()
            self._gizmo = None
        if entity is not None and self._gizmo is None:
            self._gizmo = context.server.scene.add_transform_controls(
                f"{ROOT}/gizmo", GIZMO_PIXELS, fixed=True, depth_test=False, line_width=3.5
            )
            self._gizmo.on_update(self._dragged)
        if entity is not None and self._gizmo is not None and self._holder is None:
            place(self._gizmo, pose_in(frame, entity))

    async def _dragged(self, event: viser.TransformControlsEvent) -> None:
        """The box follows the gizmo, and the entity goes there in one move when it is let go."""
        if event.phase == "start":
            self._holder = event.client_id
            self.context.scene.grips.add(self)
        elif event.phase == "update" and self._holder is not None:
            self._selection.preview = _at_rest(event.target.position, event.target.wxyz)
        elif event.phase == "end":
            self.context.run(partial(self._drop, self._selection.preview))

    def _drop(self, pose: Pose | None) -> None:
        try:
            if pose is not None:
                self._to_selected(partial(self._entities.set_state, pose=pose))
        finally:
            self._let_go()

    def _let_go(self) -> None:
        self._holder = self._selection.preview = None
        self.context.scene.grips.discard(self)
