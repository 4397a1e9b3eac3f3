"""Buttons, switches and sliders for the inputs of the chosen robot's plug-ins. The driving keys send its twist."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import viser

from sim_core import CommandError
from sim_core.api.robot import Robot
from sim_core.description import data
from sim_core.description.inputs import BOOL, Input
from sim_core.errors import LARGEST_VALUE
from sim_core.sensors.frame import Frame
from sim_tools.viewer.joints import HANDS_OFF, Axis, Slider, joint_axes, joint_unit
from sim_tools.viewer.section import Context, Section
from sim_tools.viewer.widgets import display


def _label(own: Input, robot: Robot) -> str:
    """A user's input goes by its key, and one of Gazebo's by its topic."""
    if own in robot.description.inputs:
        return own.topic
    is_alone = len({each.part for each in robot.declared_inputs if each.topic != robot.twist_input}) == 1
    words = (own.topic.removeprefix(f"{own.part}/") if is_alone else own.topic).replace("_", " ").replace("/", ": ")
    return words[:1].upper() + words[1:]


def _scale_of(own: Input, robot: data.Robot) -> tuple[str, float, float]:
    """Its unit and its range. One that commands a joint has the joint's."""
    for joint in (joint for joint in robot.joints if joint.name in own.joints and abs(own.scale) == 1.0):
        for axis in (axis for axis in joint_axes(robot, own.term) if axis.name == joint.name):
            least, most = sorted((own.scale * axis.lower, own.scale * axis.upper))
            return joint_unit(joint, own.term), least, most
    return own.unit, *(own.range or (-math.inf, math.inf))


class Box:
    """A switch, or a number that has no range."""

    def __init__(self, widget: Any, send: Callable[[float], None]) -> None:
        self.widget, self._send, self._touched = widget, send, -math.inf
        widget.on_update(self._edit)

    def show(self, value: float, _remark: str) -> None:
        if time.monotonic() > self._touched + HANDS_OFF and value != self.widget.value:
            display(self.widget, bool(value) if isinstance(self.widget.value, bool) else value)

    async def _edit(self, event: viser.GuiEvent) -> None:
        if event.client_id is not None and abs(value := float(self.widget.value)) <= LARGEST_VALUE:  # None: by `show`
            self._touched = time.monotonic()
            self._send(value)


class Inputs(Section):
    """Sends one message for each touch, and shows what any other sender has set."""

    tab, changes = "Robot", True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._robot: Robot | None = None
        self._folder = context.gui.add_folder("Inputs", visible=False)
        self._buttons: list[viser.GuiButtonHandle] = []
        self._fields: dict[tuple[str, str], Box | Slider] = {}  # by topic and field

    def show(self, frame: Frame) -> None:
        chosen = self.context.robot
        robot = self.context.sim.robots.get(chosen.name) if chosen else None
        with suppress(CommandError, KeyError):  # it was deleted a moment ago
            if robot is not self._robot:
                self._offer(robot)
            if robot is not None:
                held = {topic: robot.sent(topic) for topic in {topic for topic, _ in self._fields}}
                for (topic, field), control in self._fields.items():
                    control.show(held[topic][field], "")

    def _offer(self, robot: Robot | None) -> None:
        for widget in (*self._buttons, *(control.widget for control in self._fields.values())):
            widget.remove()
        self._robot, self._buttons, self._fields = robot, [], {}
        if robot is not None:
            with self._folder:
                for topic, fields in robot.inputs.items():
                    if topic != robot.twist_input:
                        self._add(robot, topic, fields)
        self._folder.visible = bool(self._buttons or self._fields)

    def _add(self, robot: Robot, topic: str, fields: tuple[str, ...]) -> None:
        gui, inputs = self.context.gui, [each for each in robot.declared_inputs if each.topic == topic]
        name, hint = _label(inputs[0], robot), inputs[0].hint or None
        if not fields:
            self._buttons.append(gui.add_button(name, hint=hint))
            self.context.on_click(self._buttons[-1], partial(robot.send, topic))
        for field in fields:
            own = next(each for each in inputs if field in each.fields)
            label, send = name if len(fields) == 1 else f"{name} {field}", partial(self._send, robot, topic, field)
            unit, least, most = _scale_of(own, robot.description)
            control: Box | Slider
            if own.message == BOOL:
                control = Box(gui.add_checkbox(label, False), send)
            elif 0.0 < most - least < math.inf:
                axis = Axis(label, own.term, unit, least, most, {})
                control = Slider(gui, axis, lambda _, value, send=send: send(value))  # type: ignore[misc]
            else:
                control = Box(gui.add_number(", ".join(filter(None, (label, unit))), 0.0, step=0.01), send)
            control.widget.hint, self._fields[topic, field] = hint, control

    def _send(self, robot: Robot, topic: str, field: str, value: float) -> None:
        self.context.run(lambda: robot.send(topic, robot.sent(topic) | {field: value}))
