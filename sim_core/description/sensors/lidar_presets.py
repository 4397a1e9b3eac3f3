"""Real lidars, as the keys of a world file. docs/guides/sensors/lidar.md gives the sources, and marks the estimates."""

import re
from typing import Any

from ..errors import suggest

PRESETS: dict[str, dict[str, Any]] = {
    "lms200": {
        "rate": 75,
        "samples": 181,
        "horizontal_fov_deg": (-90, 90),
        "sweep": True,
        "range": (0.1, 81),
        "housing": 0.15,
        "range_error": ((1, 0.0), (8, 0.015), (20, 0.04)),
        "noise": 0.005,
        "resolution": 0.01,
        "range_at_10_percent": 10,
        "loss": 0.001,
    },
    "vlp16": {
        "rate": 10,
        "samples": 1800,
        "channels": 16,
        "vertical_fov_deg": (-15, 15),
        "layout": "velodyne",
        "range": (0.9, 100),
        "housing": 0.1,
        "range_error": ((1, 0.01), (10, 0.0), (100, -0.02)),
        "noise": ((20, 0.008), (100, 0.03)),
        "resolution": 0.002,
        "range_at_10_percent": 50,
        "loss": 0.002,
    },
    "os1_64": {
        "rate": 10,
        "samples": 1024,
        "channels": 64,
        "vertical_fov_deg": (-16.6, 16.6),
        "layout": "ouster",
        "range": (0.8, 120),
        "housing": 0.1,
        "noise": ((20, 0.015), (40, 0.03), (120, 0.1)),
        "resolution": 0.012,
        "range_at_10_percent": 40,
        "loss": 0.002,
    },
}


def preset_name(given: str) -> str:
    """The makers' spellings serve too, such as VLP-16 and SICK LMS 200."""
    plain = re.sub("^(sick|velodyne|ouster)|[-_ ]", "", given.lower())
    for name in PRESETS:
        if plain == name.replace("_", ""):
            return name
    raise ValueError(f"there is no preset {given!r}. {suggest(given, PRESETS)}")
