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
    file: Text
    left_out: bool = False
    set: dict[Text, Any] = Field(default_factory=dict)


class LogKeys(FileKeys):
    start: Seconds | None = None
    end: Seconds | None = None
    columns: dict[Text, Text] = Field(default_factory=dict)
    cmd_vel_timeout: Seconds | None = None
    drive: Annotated[tuple[Modest, ...], count(2)] | None = None


class WheelFileKeys(FileKeys):
    wheel: WheelKeys
    load: Load | None = None
    speed: Speed = 0.1
    slip: Span = (-1.0, 0.99)
    slip_angle_deg: Span = (-90.0, 90.0)


class CalibrationKeys(Section):
    world: Text
    robot: Text | None = None
    parameters: Annotated[dict[Text, Any], count(1, MOST_PARAMETERS)]
    patch_width: Size | None = None
    signals: Annotated[dict[Text, Annotated[float, Field(ge=0)] | None], BeforeValidator(_with_no_noise), count(1, 500)]
    logs: Annotated[tuple[Annotated[LogKeys, BeforeValidator(named_file)], ...], Field(max_length=MOST_FILES)] = ()
    plates: Annotated[tuple[Annotated[FileKeys, BeforeValidator(named_file)], ...], Field(max_length=MOST_FILES)] = ()
    wheels: Annotated[tuple[WheelFileKeys, ...], Field(max_length=MOST_FILES)] = ()
    leave_out: float | None = Field(default=None, ge=0, le=0.5)
    window: float = Field(default=0.2, gt=0, le=100)
    method: Annotated[Literal["least_squares", "mcmc"], one_of("least_squares", "mcmc")] = "least_squares"
    residual_force: bool = False
    starts: int = Field(default=8, ge=0, le=1000)
    seed: int = Field(default=0, ge=0, lt=2**32)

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
