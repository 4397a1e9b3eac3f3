"""A pinhole with Brown and Conrady's distortion, in the terms of OpenCV and sensor_msgs/CameraInfo."""

import math
from dataclasses import dataclass

import numpy as np

from ..data import Floats

MOST_SIDE = 8192
MOST_PIXELS = 4096 * 2160
WIDEST = math.radians(170)
NO_DISTORTION = (0.0, 0.0, 0.0, 0.0, 0.0)
# The optical frame in the camera's own: z forward, x right and y down (REP 103).
OPTICAL = np.array([[0.0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]])


@dataclass(frozen=True)
class Lens:
    """The centre of the top left pixel is at (0, 0)."""

    width: int
    height: int
    fx: float  # pixels
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = NO_DISTORTION  # k1, k2, p1, p2, k3

    @classmethod
    def centred(cls, width: int, height: int, horizontal_fov: float) -> "Lens":
        focal_length = 0.5 * width / math.tan(0.5 * horizontal_fov)
        return cls(width, height, focal_length, focal_length, 0.5 * (width - 1), 0.5 * (height - 1))

    @property
    def matrix(self) -> Floats:
        """K."""
        return np.array([[self.fx, 0.0, self.cx], [0.0, self.fy, self.cy], [0.0, 0.0, 1.0]])

    @property
    def fold(self) -> float:
        """The squared tangent of the angle off the axis at which the radial polynomial turns back, if it does."""
        k1, k2, _, _, k3 = self.distortion
        roots = np.roots([7 * k3, 5 * k2, 3 * k1, 1.0])
        return float(roots.real[(roots.imag == 0) & (roots.real > 0)].min(initial=math.inf))

    @property
    def has_blind_corners(self) -> bool:
        """Whether the image reaches past the fold, where no ray leads."""
        (k1, k2, _, _, k3), fold = self.distortion, self.fold
        across, down = max(self.cx, self.width - 1 - self.cx), max(self.cy, self.height - 1 - self.cy)
        corner = math.hypot(across / self.fx, down / self.fy)
        return fold < math.inf and corner > math.sqrt(fold) * (1 + fold * (k1 + fold * (k2 + fold * k3)))


def size_problem(width: int, height: int) -> str | None:
    if max(width, height) <= MOST_SIDE and width * height <= MOST_PIXELS:
        return None
    return f"{width} x {height} is too large: a camera has at most {MOST_SIDE} pixels a side, and 4096 x 2160 in all"
