"""Motor gains and stop stiffness, sized from the joint so that one rule suits robots of any weight."""

import math

from sim_core.description.data import Joint

HINGE_ERROR = 0.002  # rad at which a motor with default gains gives its full effort
SLIDER_ERROR = 0.0005  # m
SETTLING_TIME = 0.03  # s; kd / kp, unless the joint's inertia asks for more damping
TRACKING_RATE = 20.0  # 1/s, at which an error decays under inverse-dynamics control
STOP_GIVE = 1e-5  # rad or m under the motor's full effort


def motor_gains(joint: Joint, inertia: float) -> tuple[float, float]:
    """kp and kd. One that the user leaves out is chosen so that the joint is at least critically damped."""
    kp, kd = joint.kp, joint.kd
    if joint.inverse_dynamics:
        kp = kp if kp is not None else (TRACKING_RATE**2 if kd is None else 0.25 * kd * kd)
        return kp, 2.0 * math.sqrt(kp or TRACKING_RATE**2) if kd is None else kd
    usual = joint.effort_limit / (SLIDER_ERROR if joint.kind == "prismatic" else HINGE_ERROR)
    if kp is None:
        kp = usual if kd is None else min(kd / SETTLING_TIME, kd * kd / (4.0 * inertia))
    if kd is None:
        kd = max((kp or usual) * SETTLING_TIME, 2.0 * math.sqrt(kp * inertia))
    return kp, kd


def stop_stiffness(joint: Joint, inertia: float, robot_mass: float) -> float:
    """Stiff against the motor and the robot's weight, but not so stiff that the joint's inertia is lost in rounding."""
    return min(max(joint.effort_limit, robot_mass, 100.0 * inertia) / STOP_GIVE, 1e14 * inertia)
