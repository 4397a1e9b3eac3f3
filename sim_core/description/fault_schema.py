"""The keys of a fault."""

from typing import Annotated, get_args

from pydantic import Field, model_validator

from .fault_data import LONGEST_DELAY, FaultType
from .fields import ZERO, Coordinate, Modest, Section, Text, Vector, WrongKeyError, one_of

BIAS_KEYS = {"accelerometer", "gyroscope", "range", "offset", "vector"}
COMMON = {"type", "name", "start", "duration"}
# By type: the keys that it needs, and the others that it takes.
KEYS = {
    "dead_motor": ({"joint"}, {"robot"}),
    "weak_motor": ({"joint"}, {"robot", "strength"}),
    "stuck_motor": ({"joint"}, {"robot"}),
    "sensor_dropout": ({"sensor"}, {"robot", "probability"}),
    "sensor_bias": ({"sensor"}, {"robot", *BIAS_KEYS}),
    "sensor_freeze": ({"sensor"}, {"robot"}),
    "sensor_delay": ({"sensor", "delay"}, {"robot"}),
    "packet_loss": (set(), {"robot", "probability"}),
    "gust": ({"velocity", "duration"}, set()),
}


class FaultKeys(Section):
    type: Annotated[FaultType, one_of(*get_args(FaultType))]
    name: Text | None = Field(default=None, description="Left out: its type and a number, such as gust_0.")
    start: float | None = Field(default=None, ge=0, le=1e9, description="Simulated s. Left out: at once.")
    duration: float | None = Field(default=None, gt=0, le=1e9, description="s. Left out: for good.")
    robot: Text | None = Field(default=None, description="Left out: the only one.")
    joint: Text = Field(default="", description="Or a thruster, for a dead or weak motor.")
    sensor: Text = ""
    strength: float = Field(default=0.5, ge=0, le=1, description="The share of its effort that a weak motor has left.")
    probability: float = Field(default=1.0, ge=0, le=1, description="That a sample or a packet is lost.")
    delay: float = Field(default=0.0, ge=0, le=LONGEST_DELAY, description="s")
    accelerometer: Vector = Field(default=ZERO, description="An IMU's bias, in m/s^2.")
    gyroscope: Vector = Field(default=ZERO, description="An IMU's bias, in rad/s.")
    range: Modest = Field(default=0.0, description="The bias of a sensor that measures distance, in m.")
    offset: Coordinate = Field(default=0.0, description="That of another that measures one number, in its unit.")
    vector: Vector = Field(default=ZERO, description="That of another that measures a vector, in its unit.")
    velocity: Vector = Field(default=ZERO, description="Of a gust at its peak, in m/s, on top of the wind.")

    @model_validator(mode="after")
    def possible(self) -> "FaultKeys":
        needed, allowed = KEYS[self.type]
        if spare := self.model_fields_set - COMMON - needed - allowed:
            raise WrongKeyError(
                min(spare), f"is not for a {self.type}, which takes {', '.join(sorted(needed | allowed))}"
            )
        if missing := needed - self.model_fields_set:
            raise WrongKeyError(min(missing), f"is required for a {self.type}")
        return self
