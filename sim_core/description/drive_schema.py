"""The keys of a robot's `drive`."""

from typing import Annotated, Any, Literal

from pydantic import Field

from .fields import Length, Section, Text, one_of, shorthand


class DriveKeys(Section):
    type: Annotated[Literal["differential", "none"], one_of("differential", "none")] = "differential"
    left: tuple[Text, ...] = Field(default=(), description="Wheel joints. With both sides left out they are inferred.")
    right: tuple[Text, ...] = ()
    wheel_radius: Length | None = None
    wheel_separation: Length | None = None
    separation_multiplier: float = Field(default=1.0, ge=0.01, le=100)


def named_drive(given: Any) -> Any:
    return {"type": given} if isinstance(given, str) else given


DriveSetting = Annotated[DriveKeys, shorthand(Literal["differential", "none"] | DriveKeys, named_drive)]
