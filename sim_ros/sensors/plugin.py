"""The topic of a user's own sensor."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype

from sim_core.description.data import PluginSensor
from sim_core.description.errors import DescriptionError, suggest
from sim_core.errors import SimulationError
from sim_ros.messages import TYPES, Message, message_class
from sim_ros.sensors.channels import Channel, header

_DTYPES = {"byte": "int8", "char": "uint8"}


def _field(kind: Nodetype, detail: Any, given: Any, name: str) -> Any:
    if kind == Nodetype.NAME:
        return _message(detail, {} if given is None else given)
    if kind == Nodetype.BASE:
        if detail[0] == "string":
            return "" if given is None else str(given)
        return np.dtype(_DTYPES.get(detail[0], detail[0])).type(0 if given is None else float(given)).item()
    (inner, of), length = detail
    items = [None] * length * (kind == Nodetype.ARRAY) if given is None else given
    if kind == Nodetype.ARRAY and len(items) != length:
        raise ValueError(f"{name} needs {length} values, not {len(items)}")
    items = [_field(inner, of, item, name) for item in items]
    return np.array(items, _DTYPES.get(of[0], of[0])) if inner == Nodetype.BASE and of[0] != "string" else items


def _message(type_name: str, given: Any) -> Message:
    """From its fields by name or, as for a vector, in order."""
    fields: dict[str, tuple[Nodetype, Any]] = dict(TYPES.fielddefs[type_name][1])
    if isinstance(given, message_class(type_name)):
        return given
    if not isinstance(given, Mapping):
        given = dict(zip(fields, given, strict=True))
    for name in given.keys() - fields.keys():
        raise ValueError(f"{type_name} has no field {name!r}. {suggest(name, fields)}")
    return message_class(type_name)(**{name: _field(*kind, given.get(name), name) for name, kind in fields.items()})


def channels(sensor: PluginSensor, frame: str) -> list[Channel]:
    from sim_core.assembly.diagnosis import blamed_line, line_of
    from sim_core.assembly.plugins import load_plugin
    from sim_core.rigid.sampling.plugins import Sensor

    plugin = load_plugin(sensor.plugin, Sensor, None)
    if (name := plugin.message_type) not in TYPES.fielddefs:
        raise DescriptionError(
            f"{sensor.plugin.source}: {name!r} is not a standard ROS 2 message. {suggest(name, TYPES.fielddefs)}"
        )
    stamped = "header" in dict(TYPES.fielddefs[name][1])

    last: Mapping[str, Any] = {}

    def build(reading: Any) -> Message:
        nonlocal last
        try:
            if not isinstance(fields := plugin.message(reading), Mapping):
                raise TypeError(f"`message` must return a dict of the fields, not {fields!r}")
            if plugin.sends_only_changes and fields == last:
                return None
            last = fields
            return _message(name, {"header": header(reading.time, frame), **fields} if stamped else fields)
        except Exception as error:
            raise SimulationError(
                f"{blamed_line(error, line_of(plugin.message))}: at {reading.time:.6g} s, the plug-in {sensor.name!r} "
                f"gave no message: {type(error).__name__}: {error}"
            ) from None

    return [Channel(sensor.topic or sensor.name, message_class(name), build)]
