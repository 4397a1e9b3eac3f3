"""An IMU from SDF's <sensor type="imu">, or from RotorS's plug-in."""

from collections.abc import Callable
from dataclasses import replace

from ..gazebo_tags import Tag, TagError
from .common import Mount
from .flaw_tags import read_flaws
from .flaws import NO_FLAWS
from .imu import ADIS16448, PARTS, Imu, Instrument, instrument
from .noise_tags import plugin_noise


def read_imu(tag: Tag, mount: Mount, _: Callable[[str], None]) -> Imu:
    """Until SDF 1.5 there was one <noise> for all the axes."""
    added = plugin_noise(tag)
    is_off = tag.text("imu/noise/type") == "none"

    def part(quantity: str, old_name: str) -> Instrument:
        shared = read_flaws(tag, f"imu/noise/{old_name}")
        own = (read_flaws(tag, f"imu/{quantity}/{axis}/noise") for axis in "xyz")
        axes = (shared if axis == NO_FLAWS and not is_off else axis for axis in own)
        return Instrument(tuple(replace(axis, noise=max(axis.noise, added)) for axis in axes))

    return Imu(
        **mount,
        gyroscope=part("angular_velocity", "rate"),
        accelerometer=part("linear_acceleration", "accel"),
        orientation=tag.flag("imu/enable_orientation") is not False,
    )


def read_rotors_imu(plugin: Tag, mount: Mount, _: Callable[[str], None]) -> Imu:
    """The plug-in reads gyroscopeBiasRandomWalk, and RotorS's own descriptions write gyroscopeRandomWalk."""
    given = {}
    for key, usual in ADIS16448.items():
        names = dict.fromkeys([key, f"{key}_sigma", key.replace("random", "bias_random")])
        value = plugin.number(*names, least=0, most=1e9 if key.endswith("time") else 10)
        if value == 0 and key.endswith("time"):
            raise TagError(f"its {key.replace('_', ' ')} is 0")
        given[key] = (usual if value is None else value,) * 3
    gyroscope, accelerometer = (instrument(part, given) for part in PARTS)
    return Imu(**mount, gyroscope=gyroscope, accelerometer=accelerometer)
