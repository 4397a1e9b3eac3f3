"""The keys that say how a surface touches, and how a body moves through the air."""

from pydantic import Field

from .fields import Direction, Friction, Gain, Reflectivity, Section, Text


class MaterialKeys(Section):
    friction: Friction | None = Field(default=None, description="A contact takes the lower of its two values.")
    kinetic_friction: Friction | None = Field(default=None, description="Once sliding, for penalty contact.")
    cross_friction: Friction | None = Field(default=None, description="Across friction_direction.")
    friction_direction: Direction | None = Field(default=None, description="In the owner's axes. Left out: x.")
    direction_link: Text | None = Field(default=None, description="For a link: whose axes friction_direction is in.")
    restitution: float | None = Field(default=None, ge=0, le=1)
    rolling_friction: float | None = Field(default=None, ge=0, le=10, description="Torque over normal force, in m.")
    spinning_friction: float | None = Field(default=None, ge=0, le=10, description="Torque over normal force, in m.")
    reflectivity: Reflectivity | None = None
    radar_reflectivity: float | None = Field(
        default=None, ge=0, le=1e6, description="Cross-section over projected area. Left out: 1, or 0.001 for ground."
    )
    radio_loss_db: float | None = Field(default=None, ge=0, le=1e3, description="Of RFID through it. Left out: 6.")


class SurfaceKeys(MaterialKeys):
    material: Text | None = Field(default=None, description="One of `materials`. The keys beside it come first.")


class DragKeys(Section):
    area: float = Field(default=0.0, ge=0, le=1e6, description="Drag coefficient times frontal area, in m^2.")
    linear: Gain = Field(default=0.0, description="N s/m")
    angular: Gain = Field(default=0.0, description="N m s/rad")
