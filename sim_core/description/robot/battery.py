"""The keys of a robot's battery."""

from pydantic import Field

from ..schema.fields import Section


class BatteryKeys(Section):
    """If the description has a battery, these replace its values. Otherwise `capacity` and `voltage` are needed."""

    capacity: float | None = Field(default=None, ge=1e-9, le=1e9, description="A h")
    voltage: float | None = Field(default=None, ge=0.01, le=1e6, description="V, when it is full and unloaded.")
    charge: float | None = Field(default=None, ge=0, le=1e9, description="A h, at the start. Left out: full.")
    voltage_drop: float | None = Field(default=None, ge=0, le=1e6, description="V, from full to empty. Left out: 0.")
    resistance: float | None = Field(default=None, ge=0, le=1e6, description="ohm. Left out: 0.")
    power_load: float | None = Field(
        default=None, ge=0, le=1e9, description="W, that all but the motors draw. Left out: 0."
    )
    charging_current: float | None = Field(
        default=None, ge=0, le=1e9, description="A, while it is recharged. Left out: its capacity in an hour."
    )
    efficiency: float = Field(
        default=1.0, ge=0.01, le=1, description="Work over energy drawn, for joints that have no DC `motor`."
    )
