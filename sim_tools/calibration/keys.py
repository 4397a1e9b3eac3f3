"""The keys of a calibration file."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from sim_core.description.schema.fields import (
    Modest,
    Section,
    Text,
    WrongKeyError,
    ascending,
    count,
    named_file,
    one_of,
)
from sim_tools.rigs.schema import Load, Size, Speed, WheelKeys

MOST_PARAMETERS = 20
MOST_FILES = 200

Span = Annotated[tuple[Modest, ...], count(2), AfterValidator(ascending)]
Seconds = Annotated[float, Field(ge=0, le=1e6)]


def _with_no_noise(given: Any) -> Any:
    names = [given] if isinstance(given, str) else given
    return dict.fromkeys(names) if isinstance(names, list) and all(isinstance(n, str) for n in names) else given


class FileKeys(Section):
    file: Text = Field(description="A bare name in the list stands for this key.")
    left_out: bool = Field(default=False, description="Compare it, but do not fit to it.")
    set: dict[Text, Any] = Field(
        default_factory=dict, description="The world's keys that differ for this file, by path."
    )


class LogKeys(FileKeys):
    start: Seconds | None = Field(
        default=None,
        description="s from which it is compared. The model runs from 0. Left out: 0.5, or 0 for a fixed base.",
    )
    end: Seconds | None = Field(default=None, description="s up to which it is compared. Left out: its end.")
    columns: dict[Text, Text] = Field(default_factory=dict, description="The log's name for each signal or topic.")
    cmd_vel_timeout: Seconds | None = Field(
        default=None,
        description="Brake after so many s with no command; 0 never does. Left out: 0.5 in a bag, 0 in CSV.",
    )
    drive: Annotated[tuple[Modest, ...], count(2)] | None = Field(
        default=None, description="[linear, angular], for a log with no commands."
    )


class WheelFileKeys(FileKeys):
    wheel: WheelKeys = Field(description="The wheel that was measured.")
    load: Load | None = Field(default=None, description="N, if the file has no such column.")
    speed: Speed = Field(default=0.1, description="m/s, if the file has no such column.")
    slip: Span = Field(default=(-1.0, 0.99), description="Only rows within this range are used.")
    slip_angle_deg: Span = Field(default=(-90.0, 90.0), description="Only rows within this range are used.")


class CalibrationKeys(Section):
    world: Text = Field(description="A world file, or a shipped world.")
    robot: Text | None = Field(default=None, description="That made the logs. Left out: the only one.")
    parameters: Annotated[dict[Text, Any], count(1, MOST_PARAMETERS)] = Field(
        description="What to fit: a prior for each path."
    )
    patch_width: Size | None = Field(
        default=None, description="The b of the soil's stiffness, in m. Left out: the wheels' width."
    )
    signals: Annotated[
        dict[Text, Annotated[float, Field(ge=0)] | None], BeforeValidator(_with_no_noise), count(1, 500)
    ] = Field(description="What to compare, each with its noise if that is known.")
    logs: Annotated[tuple[Annotated[LogKeys, BeforeValidator(named_file)], ...], Field(max_length=MOST_FILES)] = Field(
        default=(), description="rosbag2 folders or CSV files."
    )
    plates: Annotated[tuple[Annotated[FileKeys, BeforeValidator(named_file)], ...], Field(max_length=MOST_FILES)] = (
        Field(default=(), description="CSV files of plate tests.")
    )
    wheels: Annotated[tuple[WheelFileKeys, ...], Field(max_length=MOST_FILES)] = Field(
        default=(), description="CSV files of wheel tests."
    )
    leave_out: float | None = Field(
        default=None,
        ge=0,
        le=0.5,
        description="The share of each file that is not fitted. Left out: 0.25, or 0 if a file is `left_out`.",
    )
    window: float = Field(
        default=0.2,
        gt=0,
        le=100,
        description="s that are averaged into one point. Keep it well under the period of the motion.",
    )
    method: Annotated[Literal["least_squares", "mcmc"], one_of("least_squares", "mcmc")] = Field(
        default="least_squares", description="mcmc needs the extra `studies`."
    )
    residual_force: bool = Field(default=False, description="Also learn a force that the model lacks.")
    starts: int = Field(
        default=8, ge=0, le=1000, description="Candidates spread over the priors. The search starts from the best."
    )
    seed: int = Field(default=0, ge=0, lt=2**32, description="Of those candidates, and of the chain.")

    @property
    def share_left_out(self) -> float:
        """Of each file that is fitted."""
        some_are = any(keys.left_out for keys in (*self.logs, *self.plates, *self.wheels))
        return self.leave_out if self.leave_out is not None else 0.0 if some_are else 0.25

    @model_validator(mode="after")
    def has_data(self) -> "CalibrationKeys":
        if all(keys.left_out for keys in (*self.logs, *self.plates, *self.wheels)):
            raise ValueError("has nothing to fit: give `logs`, `plates` or `wheels`, and do not leave all of them out")
        if self.residual_force and all(keys.left_out for keys in self.logs):
            raise WrongKeyError("residual_force", "is learned from `logs`, and none is fitted")
        return self
