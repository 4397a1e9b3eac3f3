"""A magnetometer, a barometer and a satellite receiver from SDF's <sensor>."""

from collections.abc import Callable

from ..files.tags import Tag
from .barometer import Barometer
from .common import Mount
from .gnss import Gnss
from .magnetometer import Magnetometer
from .noise import deviation, read_flaws

DEGREE = 111_320.0  # m, on the equator
FINEST = 1e-4  # m


def read_magnetometer(tag: Tag, mount: Mount, _: Callable[[str], None]) -> Magnetometer:
    return Magnetometer(**mount, axes=tuple(read_flaws(tag, f"magnetometer/{axis}/noise") for axis in "xyz"))


def read_barometer(tag: Tag, mount: Mount, _: Callable[[str], None]) -> Barometer:
    altitude = tag.number("air_pressure/reference_altitude", least=-12_000, most=100_000)
    return Barometer(**mount, flaws=read_flaws(tag, "air_pressure/pressure/noise"), reference_altitude=altitude or None)


def read_gnss(tag: Tag, mount: Mount, remark: Callable[[str], None]) -> Gnss:
    """SDF gives the noise in metres, but gz-sensors adds it to the degrees, and its users write it so."""
    (horizontal, vertical), velocity = (
        tuple(
            max(deviation(tag, f"{block}/{quantity}_sensing/{way}/noise") for block in ("navsat", "gps"))
            for way in ("horizontal", "vertical")
        )
        for quantity in ("position", "velocity")
    )
    if 0 < horizontal < FINEST:
        remark(f"that its horizontal noise of {horizontal:g} is in degrees, as in gz-sim: {horizontal * DEGREE:.3g} m")
        horizontal *= DEGREE
    return Gnss(**mount, slow_share=0.0, accuracy=(horizontal, vertical), velocity_accuracy=velocity)
