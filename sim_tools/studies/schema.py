"""The keys of a study file, and of its scenario: what happens in each run, and when it ends."""

from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator, Field, model_validator

from sim_core.description.data import MOST_FAULTS
from sim_core.description.schema.fields import (
    Coordinate,
    Length,
    Modest,
    Section,
    Signed,
    Text,
    Vector,
    WrongKeyError,
    count,
    listed,
    named_file,
    one_of,
    shorthand,
    whole,
)
from sim_core.description.world.faults import FaultKeys

Condition = Literal["arrived", "stuck", "tipped_over", "at_rest", "off_terrain"]
CONDITIONS: tuple[str, ...] = get_args(Condition)
Seconds = Annotated[float, Field(ge=0, le=1e7)]
Period = Annotated[float, Field(gt=0, le=1e7)]
MOST_RUNS = 1_000_000
MOST_COLUMNS = 50  # of parameters, and of outputs
MOST_CELLS = 20_000_000
MOST_VALUES = 10_000
Method = Literal["grid", "monte_carlo", "sobol"]


class Event(Section):
    at: Seconds = 0.0
    name: Text | None = None  # for a parameter's path
    robot: Text | None = None
    twist: Annotated[tuple[Modest, ...], count(2, 3)] | None = None  # ahead, turning, and perhaps to the left
    positions: dict[str, Signed] = Field(default_factory=dict)
    velocities: dict[str, Signed] = Field(default_factory=dict)
    efforts: dict[str, Signed] = Field(default_factory=dict)
    wind: Vector | None = None
    fault: FaultKeys | None = None

    @model_validator(mode="after")
    def possible(self) -> "Event":
        if not (self.twist or self.moves_joints or self.wind or self.fault):
            raise ValueError("does nothing; give it a twist, positions, velocities, efforts, wind or fault")
        if self.fault and self.fault.start is not None:
            raise WrongKeyError("fault", "starts `at` the event's time, so it takes no `start`")
        return self

    @property
    def moves_joints(self) -> bool:
        return bool(self.positions or self.velocities or self.efforts)


class Waypoints(Section):
    points: Annotated[tuple[Annotated[tuple[Coordinate, ...], count(2)], ...], count(1, 10_000)]
    speed: float = Field(default=0.5, gt=0, le=1e3)
    turn_rate: float = Field(default=1.0, gt=0, le=1e3)
    tolerance: Length = 0.3
    start: Seconds = 0.0


class Stuck(Section):
    progress: float = Field(default=0.1, gt=0, lt=1)
    seconds: Period = 3.0


class TippedOver(Section):
    tilt_deg: float = Field(default=60.0, gt=0, lt=180)


class AtRest(Section):
    speed: float = Field(default=1e-3, gt=0)  # m/s, and rad/s
    seconds: Seconds = 0.5


class Script(Section):
    file: Text
    function: Text = "control"
    arguments: dict[str, Any] = Field(default_factory=dict)
    records: tuple[Text, ...] = ()


class Scenario(Section):
    duration: Period
    body: Text | None = None
    rate: float = Field(default=50.0, ge=1e-6, le=1e6)
    measure_from: Seconds = 0.0
    events: tuple[Event, ...] = Field(default=(), max_length=10_000)
    waypoints: Waypoints | None = None
    stop: Annotated[tuple[Annotated[Condition, one_of(*CONDITIONS)], ...], shorthand(Any, listed)] = ()
    stuck: Stuck = Stuck()
    tipped_over: TippedOver = TippedOver()
    at_rest: AtRest = AtRest()
    script: Annotated[Script, shorthand(Any, named_file)] | None = None

    @model_validator(mode="after")
    def possible(self) -> "Scenario":
        if self.measure_from >= self.duration:
            raise WrongKeyError("measure_from", f"{self.measure_from:g} s is not before the end, {self.duration:g} s")
        if (last := max((event.at for event in self.events), default=0.0)) > self.duration:
            raise WrongKeyError("events", f"one at {last:g} s would never happen: the end is at {self.duration:g} s")
        if sum(event.fault is not None for event in self.events) > MOST_FAULTS:
            raise WrongKeyError("events", f"has more than the limit of {MOST_FAULTS} faults")
        return self


class ParameterKeys(Section):
    """Those beside the keys of a distribution."""

    keys: Annotated[tuple[Text, ...], shorthand(Any, listed), count(1, 100)] | None = None
    values: Annotated[tuple[Any, ...], count(1, MOST_VALUES)] | None = None
    steps: Annotated[int, Field(ge=2, le=MOST_VALUES), BeforeValidator(whole)] | None = None


class StudyKeys(Section):
    title: Text | None = None
    world: Text
    changes: dict[str, Any] = Field(default_factory=dict)
    method: Annotated[Method, one_of(*get_args(Method))]
    samples: Annotated[int, Field(ge=1, le=MOST_RUNS), BeforeValidator(whole)] | None = None
    second_order: bool = False
    seed: Annotated[int, Field(ge=0, lt=2**63), BeforeValidator(whole)] = 0
    confidence: float = Field(default=0.95, ge=0.5, le=0.9999)
    parameters: Annotated[dict[Text, Any], count(1, MOST_COLUMNS)]
    scenario: dict[str, Any]  # checked for each run, once the parameters are in it
    outputs: Annotated[tuple[Text, ...], shorthand(Any, listed), count(1, MOST_COLUMNS)]

    @model_validator(mode="after")
    def possible(self) -> "StudyKeys":
        if self.second_order and self.method != "sobol":
            raise WrongKeyError("second_order", f"is for the method sobol, not {self.method}")
        if self.method == "sobol" and self.samples and (self.samples < 4 or self.samples.bit_count() != 1):
            nearest = max(2 ** self.samples.bit_length(), 4)
            raise WrongKeyError("samples", f"must be a power of two from 4 up, such as {nearest}; found {self.samples}")
        return self
