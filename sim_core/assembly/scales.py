"""How a world differs from its description for one run."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Scales:
    """Factors on what the description has, but for the delay."""

    mass: float = 1.0  # and inertia, of every robot's links
    friction: float = 1.0  # of every surface
    joint_friction: float = 1.0
    damping: float = 1.0
    motor_strength: float = 1.0  # as a `weak_motor` fault has it
    gravity: float = 1.0
    soil_stiffness: float = 1.0  # kc and kphi, or the resistance of `rft`
    soil_friction: float = 1.0  # the tangent of the friction angle
    soil_cohesion: float = 1.0
    soil_shear_modulus: float = 1.0
    delay: float = 0.0  # s, added to that of every joint's commands


NOMINAL = Scales()
