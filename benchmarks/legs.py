"""The Go2's trot and the H1's stance: joint targets for plain PD motors, the same in every engine."""

import math

from benchmarks.worlds import GO2, H1, Keys

PERIOD = 0.02  # s between commands

GO2_LEGS = {"FL": (1.0, 0.0), "FR": (-1.0, 0.5), "RL": (1.0, 0.5), "RR": (-1.0, 0.0)}  # side, and share of a cycle
GO2_BONE = 0.213  # m, of the thigh and of the calf
GO2_HEIGHT = 0.29  # m from hip to foot
CYCLE = 0.4  # s
LIFT = 0.07  # m
LEAN = 0.05  # rad, of the H1's legs, which brings its weight from its heels to the middle of its feet


def trot(time: float, speed: float = 0.6, steer: float = 0.0) -> dict[str, float]:
    """Diagonal feet move together: back along a line, then forward over an arch. `steer` > 0 turns left."""
    targets, ramp = {}, min(time, 1.0)
    for leg, (side, offset) in GO2_LEGS.items():
        phase, stride = (time / CYCLE + offset) % 1.0, 0.5 * CYCLE * speed * ramp * (1.0 - side * steer)
        if phase < 0.5:
            ahead, below = stride * (0.5 - 2.0 * phase), GO2_HEIGHT
        else:
            swing = math.tau * (phase - 0.5)
            ahead, below = -0.5 * stride * math.cos(swing), GO2_HEIGHT - ramp * LIFT * math.sin(swing)
        bend = math.acos(math.hypot(ahead, below) / (2.0 * GO2_BONE))
        targets[f"{leg}_hip_joint"] = 0.0
        targets[f"{leg}_thigh_joint"] = bend - math.atan2(ahead, below)
        targets[f"{leg}_calf_joint"] = -2.0 * bend
    return targets


def go2() -> Keys:
    return GO2 | {"joints": {name: {"kp": 300.0, "kd": 4.0, "position": at} for name, at in trot(0.0).items()}}


def stance(time: float = 0.0, effort: float = 0.0) -> dict[str, float]:
    """The H1 with bent knees. With an `effort` of 1 it also squats, twists and swings its arms."""
    bend, swing = 0.2 + 0.1 * effort * (1.0 - math.cos(math.pi * time)), effort * math.sin(math.pi * time)
    targets = {"torso_joint": 0.3 * swing}
    for side, sign in (("left", 1.0), ("right", -1.0)):
        angles = {"hip_yaw": 0.0, "hip_roll": 0.0, "hip_pitch": LEAN - bend, "knee": 2.0 * bend, "ankle": -LEAN - bend}
        angles |= {"shoulder_pitch": 0.6 * sign * swing, "shoulder_roll": 0.2 * sign, "shoulder_yaw": 0.2 * swing}
        angles |= {"elbow": 0.4 * sign * swing}
        targets |= {f"{side}_{name}_joint": angle for name, angle in angles.items()}
    return targets


def h1() -> Keys:
    """Nothing balances it, so its legs must be stiffer than its weight times its height, about 600 N m/rad."""
    arm, leg = {"kp": 100.0, "kd": 2.0}, {"kp": 1500.0, "kd": 20.0}
    joints = {
        name: (arm if "shoulder" in name or "elbow" in name else leg) | {"position": at}
        for name, at in stance().items()
    }
    return H1 | {"joints": joints}
