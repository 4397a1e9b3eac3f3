"""Switches faults on and off."""

import math
from functools import partial
from typing import Any, NamedTuple

import viser

from sim_core import CommandError
from sim_core.description import data
from sim_core.description.world.faults import KEYS, FaultKeys
from sim_core.sensors.frame import Frame
from sim_tools.viewer.section import Context, Section
from sim_tools.viewer.widgets import GREY, display, wide_labels


class Amount(NamedTuple):
    """A key of a fault, as it is first offered: large enough to be noticed."""

    key: str
    label: str
    value: float | data.Triple
    step: float = 0.01


TYPES = {kind.replace("_", " ").capitalize(): kind for kind in KEYS}
CHANCE = Amount("probability", "Probability", 0.5)
AMOUNTS = {
    "weak_motor": [Amount("strength", "Strength", 0.1)],
    "sensor_dropout": [CHANCE],
    "sensor_delay": [Amount("delay", "Delay, s", 0.2, 0.001)],
    "packet_loss": [CHANCE],
    "gust": [Amount("velocity", "Wind, m/s", (0.0, 8.0, 0.0))],
}
BIASES = {
    "accelerometer": Amount("accelerometer", "Bias, m/s²", (0.5, 0.0, 0.0), 0.001),
    "gyroscope": Amount("gyroscope", "Bias, rad/s", (0.0, 0.0, 0.05), 0.0001),
    "range": Amount("range", "Bias, m", 0.2, 0.001),
    "offset": Amount("offset", "Bias", 1.0, 0.001),
    "vector": Amount("vector", "Bias", (1.0, 0.0, 0.0), 0.001),
}
MAGNETIC_BIAS = Amount("vector", "Bias, T", (1e-5, 0.0, 0.0), 1e-7)
GUST_SECONDS = 2.0


def part_key(kind: str) -> str | None:
    return next(iter(KEYS[kind][0] & {"joint", "sensor"}), None)


def amounts(kind: str, sensor: data.Sensor | None) -> list[Amount]:
    if kind != "sensor_bias" or sensor is None:
        return AMOUNTS.get(kind, [])
    return [MAGNETIC_BIAS] if sensor.type == "magnetometer" else [BIASES[key] for key in sensor.bias_keys]


def in_words(fault: data.Fault, now: float) -> str:
    start = fault.start or 0.0
    words = [
        fault.type.replace("_", " ") + ":" * bool(fault.target),
        fault.target,
        f"of {fault.robot}" if fault.robot else "",
    ]
    words.append(f"from {start:g} s" if start > now + 1e-9 else "")
    words.append(f"until {start + fault.duration:g} s" if math.isfinite(fault.duration) else "")
    return " ".join(filter(None, words))


class FaultSwitches(Section):
    tab, changes = "Faults", True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        gui = context.gui
        self._kind = gui.add_dropdown("Fault", list(TYPES))
        self._part = gui.add_dropdown("Of", [""])
        self._amounts = gui.add_folder(None)
        self._duration = gui.add_number("Lasts, s", 0.0, min=0.0, step=0.01, hint="0: until it is switched off")
        gui.add_button("Switch on").on_click(self._press)
        self._style = gui.add_html("")
        self._list = gui.add_folder("Active faults")
        with self._list:
            self._none = gui.add_html('<p style="margin:0 0.8em 0.5em;font-size:0.8em">None</p>')
            self._clear = gui.add_button("Switch all off", color=GREY, visible=False, order=1e9)
        context.on_click(self._clear, context.sim.faults.clear)
        self._offered, self._asked = "", list[Amount]()
        self._presses = self._served = 0  # each waits for the form to catch up with the choices above it
        self._fields: dict[str, Any] = {}  # by key
        self._switches: dict[data.Fault, viser.GuiCheckboxHandle] = {}

    def show(self, frame: Frame) -> None:
        presses, kind, robot = self._presses, TYPES.get(self._kind.value, "dead_motor"), self.context.robot
        self._show_form(kind, robot)
        if presses != self._served:
            self._served, values = presses, {key: field.value for key, field in self._fields.items()}
            if self._duration.value:
                values["duration"] = self._duration.value
            self.context.run(partial(self._switch_on, kind, robot, self._part.value, values))
        now, robots = self.context.sim.time, {"", *(robot.name for robot in frame.world.robots)}
        faults = [f for f in self.context.sim.faults.all if f.robot in robots and now < (f.start or 0.0) + f.duration]
        for fault in self._switches.keys() - set(faults):
            self._switches.pop(fault).remove()
        for fault in faults:
            if fault not in self._switches:
                with self._list:
                    self._switches[fault] = self.context.gui.add_checkbox("", True, hint=fault.name)
                self._switches[fault].on_update(partial(self._switch_off, fault))
            self._switches[fault].label = in_words(fault, now)
        self._style.content = wide_labels(*self._switches.values(), share=0.88)
        self._none.visible, self._clear.visible = not faults, bool(faults)

    def _parts(self, kind: str, robot: data.Robot) -> list[str]:
        if part_key(kind) == "sensor":
            return [sensor.name for sensor in robot.sensors if kind != "sensor_bias" or sensor.bias_keys]
        if (
            part_key(kind) is None
            or robot.kinematic
            or (index := self.context.frame.parts.robots.get(robot.name)) is None
        ):
            return []
        wheels = {wheel.joint for wheel in robot.drive.wheels if wheel.driven} if robot.drive else set()
        return sorted(index.joints if kind == "stuck_motor" else index.commands, key=lambda name: name not in wheels)

    def _show_form(self, kind: str, robot: data.Robot | None) -> None:
        parts, gui = tuple(self._parts(kind, robot) if robot else ()), self.context.gui
        if (parts or ("",)) != self._part.options:
            self._part.options = parts or ("",)
        self._part.visible = bool(parts)
        sensor = next((each for each in robot.sensors if each.name == self._part.value), None) if robot else None
        if (asked := amounts(kind, sensor)) != self._asked:
            for field in self._fields.values():
                field.remove()
            with self._amounts:
                self._asked, self._fields = asked, {amount.key: _add_field(gui, amount) for amount in asked}
        if kind != self._offered and "gust" in (kind, self._offered):
            display(self._duration, GUST_SECONDS if kind == "gust" else 0.0)
        self._offered = kind

    async def _press(self, _: Any) -> None:
        self._presses += 1

    def _switch_on(self, kind: str, robot: data.Robot | None, part: str, keys: dict[str, Any]) -> None:
        if kind != "gust":
            if robot is None:
                raise CommandError("there is no robot to give that fault")
            keys["robot"] = robot.name
            if key := part_key(kind):
                if not part:
                    raise CommandError(f"robot '{robot.name}' has no {key} that can have that fault")
                keys[key] = part
        self.context.sim.faults.add(type=kind, **keys)

    async def _switch_off(self, fault: data.Fault, _: Any) -> None:
        self.context.run(partial(self.context.sim.faults.remove, fault.name))


def _add_field(gui: viser.GuiApi, amount: Amount) -> Any:
    hint = FaultKeys.model_fields[amount.key].description
    if isinstance(amount.value, tuple):
        return gui.add_vector3(amount.label, amount.value, step=amount.step, hint=hint)
    return gui.add_number(amount.label, amount.value, step=amount.step, hint=hint)
