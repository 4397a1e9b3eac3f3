"""How a plug-in declares its inputs: keys that Python, ROS 2 and the viewer can change while it runs."""

from typing import Any

from pydantic import Field
from pydantic.fields import FieldInfo

from sim_core.description.inputs import BOOL, EMPTY, FLOAT, TWIST, TWIST_FIELDS, Input


def _declared(start: float, hint: str, message: str, field: str, most: tuple[float, float] | None, unit: str) -> Any:
    least, greatest = most or (None, None)
    key: Any = Field(default=start, ge=least, le=greatest, description=hint)
    key.metadata.append(Input("", message, (field,) if field else (), range=most, unit=unit, hint=hint))
    return key


def button(hint: str = "", start: bool = False) -> Any:
    """A bool that is true for one call after each press. With `start`, it is pressed at time zero."""
    return _declared(start, hint, EMPTY, "", None, "")


def switch(hint: str = "", start: bool = False) -> Any:
    """A bool that stays as it was last set."""
    return _declared(start, hint, BOOL, "data", None, "")


def slider(start: float, least: float, most: float, unit: str = "", hint: str = "") -> Any:
    """A float that stays as it was last set. One outside its range is refused."""
    if not least < most:
        raise ValueError(f"a slider's range is from {least} to {most}; give the lesser first")
    return _declared(start, hint, FLOAT, "data", (least, most), unit)


def cmd_vel(field: str, most: float) -> Any:
    """A float from the robot's `cmd_vel` and the driving keys, such as "linear.x". It is limited to `most` each way."""
    if field not in TWIST_FIELDS or not most > 0:
        raise ValueError(f"cmd_vel takes one of {', '.join(TWIST_FIELDS)}, and a positive limit")
    return _declared(0.0, "", TWIST, field, (-most, most), "")


def declared_inputs(keys: dict[str, FieldInfo]) -> dict[str, Input]:
    """By their keys. They have yet to be given a topic and a part."""
    return {name: each for name, key in keys.items() for each in key.metadata if isinstance(each, Input)}
