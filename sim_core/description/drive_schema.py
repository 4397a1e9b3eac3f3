"""The keys of a robot's `drive`."""

from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, Field, model_validator

from .drive_data import DriveType
from .fields import Coordinate, Length, Section, Text, WrongKeyError, count, one_of, shorthand

TYPES = (*get_args(DriveType), "none")
TypeName = Literal[DriveType, "none"]
# Keys that only some types use.
USED_BY = {
    "wheel_separation": ("differential", "tracked", "unicycle"),
    "separation_multiplier": ("differential", "tracked", "unicycle"),
    "max_steering": ("ackermann", "corner_steering", "bicycle"),
    "wheelbase": ("bicycle",),
    "roller_angle": ("mecanum",),
    "tracks": ("tracked",),
}


def around_zero(limits: tuple[float, float]) -> tuple[float, float]:
    if not limits[0] <= 0 <= limits[1]:
        raise ValueError(f"[{limits[0]:g}, {limits[1]:g}] must be [least, greatest] with zero between, to allow a stop")
    return limits


Limits = Annotated[tuple[Coordinate, ...], count(2), AfterValidator(around_zero)]


class DriveKeys(Section):
    type: Annotated[TypeName, one_of(*TYPES)] | None = Field(default=None, description="Left out, it is inferred.")
    kinematic: bool = Field(default=False, description="Follow the twist exactly. Unicycles and bicycles always do.")
    wheels: tuple[Text, ...] = Field(default=(), description="Wheel joints. With none named they are inferred.")
    left: tuple[Text, ...] = Field(default=(), description="Wheel joints by side, in place of `wheels`.")
    right: tuple[Text, ...] = ()
    passive: tuple[Text, ...] = Field(default=(), description="Wheel joints that roll freely.")
    tracks: dict[Text, Text] = Field(default={}, description="The link of the belt that each sprocket joint drives.")
    wheel_radius: Length | None = None
    wheel_separation: Length | None = None
    separation_multiplier: float = Field(default=1.0, ge=0.01, le=100)
    wheelbase: Length | None = None
    max_steering: float | None = Field(default=None, ge=0.01, le=1.571, description="Radians to either side.")
    roller_angle: float | None = Field(default=None, ge=0.1, le=1.4, description="Radians from straight ahead.")
    speed_limits: Limits | None = Field(default=None, description="The least and greatest commanded speed, in m/s.")
    turn_rate_limits: Limits | None = Field(default=None, description="Likewise, in rad/s.")

    @model_validator(mode="after")
    def one_list_of_wheels(self) -> "DriveKeys":
        if self.wheels and (self.left or self.right):
            raise WrongKeyError("wheels", "cannot be given with `left` and `right`; name each wheel in one way")
        if self.tracks and (self.wheels or self.left or self.right):
            raise WrongKeyError("tracks", "already names the sprockets; leave out `wheels`, `left` and `right`")
        return self


def named_drive(given: Any) -> Any:
    return {"type": given} if isinstance(given, str) else given


DriveSetting = Annotated[DriveKeys, shorthand(TypeName | DriveKeys, named_drive)]
