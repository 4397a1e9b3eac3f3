"""A body's motion, followed from one tick of a scenario to the next."""

import math

from sim_core.api.objects import Object
from sim_core.api.robot import Robot


class Motion:
    """Its attributes are the quantities that an output can name."""

    def __init__(self, body: Robot | Object, gravity: tuple[float, float, float]) -> None:
        self.body = body
        strength = math.hypot(*gravity)
        self._up = [-part / strength for part in gravity] if strength else [0.0, 0.0, 1.0]
        self._start = self._position = body.pose.position.tolist()
        self.distance = self.yaw = 0.0
        self.update()

    def update(self) -> None:
        pose = self.body.pose
        position, (x, y, z, w) = pose.position.tolist(), pose.quaternion.tolist()
        self.distance += math.dist(position, self._position)
        self.displacement = math.dist(position, self._start)
        self._position = self.x, self.y, self.z = position
        top = 2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y)  # the body's z axis
        self.tilt = 2 * math.asin(min(math.dist(top, self._up) / 2, 1.0))
        self.roll = math.atan2(2 * (w * x + y * z), top[2])
        self.pitch = math.asin(min(max(2 * (w * y - z * x), -1.0), 1.0))
        self.yaw += math.remainder(math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z)) - self.yaw, math.tau)
        self.velocity, spin = pose.linear_velocity.tolist(), pose.angular_velocity.tolist()
        self.speed, self.spin, self.turn_rate = math.hypot(*self.velocity), math.hypot(*spin), spin[2]

    def quantity(self, name: str) -> float:
        if name == "kinetic_energy":
            return float(self.body.kinetic_energy)
        angle = name.removesuffix("_deg")
        return math.degrees(getattr(self, angle)) if angle != name else getattr(self, name)
