"""The reading of a user's own sensor."""

from dataclasses import make_dataclass
from itertools import accumulate
from typing import get_type_hints

from sim_core.assembly.plugins import plugin_class
from sim_core.assembly.world import Assembly
from sim_core.description import data
from sim_core.rigid.sampling.plugins import Sensor
from sim_core.sensors.frame import Delivery, Reader


def build_reader(sensor: data.PluginSensor, _robot: data.Robot, _parts: Assembly) -> Reader:
    """It has `time` and the attributes of the plug-in's `Reading`, with arrays for vectors."""
    fields = get_type_hints(plugin_class(sensor.plugin, Sensor).Reading)
    reading = make_dataclass("PluginReading", ["time", *fields], frozen=True, eq=False)
    scalars = [kind is float for kind in fields.values()]
    places = list(zip(accumulate([1 if scalar else 3 for scalar in scalars], initial=0), scalars, strict=False))

    def read(sample: Delivery) -> object:
        values = sample.values
        return reading(sample.time, *(float(values[at]) if one else values[at : at + 3].copy() for at, one in places))

    return read
