import math

import pytest

from sim_core.description.units import sizes, unit_of


# NIST Special Publication 811, appendix B.8, which gives seven figures.
@pytest.mark.parametrize(
    ("unit", "size"),
    [
        ("psi", 6.894757e3),
        ("lbf", 4.448222),
        ("kgf", 9.80665),
        ("ftUS", 0.3048006),
        ("rpm", 0.1047198),
        ("km/h", 0.2777778),
        ("N/mm2", 1e6),
        ("kNm", 1e3),
        ("\N{MICRO SIGN}s", 1e-6),
    ],
)
def test_a_unit_has_its_size_in_si(unit, size):
    assert sizes(unit)[unit] == pytest.approx(size, rel=1e-6)


@pytest.mark.parametrize(("text", "size"), [("(KPA)", 1e3), ("in kPa", 1e3), ("kN_m²", 1e3), ("mpa", 1e6), ("m", None)])
def test_a_heading_names_a_unit_in_any_case_and_punctuation(text, size):
    assert unit_of(text, sizes("kPa", "MPa", "kN/m2")) == size


def test_a_key_takes_the_units_that_a_heading_does(read_world, write, urdf):
    write("cart.urdf", urdf.cart())
    sensors = "[{type: barometer, noise: 0.2 N/cm2}, {type: imu, gyroscope_range: 30 rpm}]"
    barometer, imu = read_world(f"robots: [{{description: cart.urdf, sensors: {sensors}}}]").robots[0].sensors
    assert (barometer.flaws.noise, imu.gyroscope.axes[0].range) == pytest.approx((2e3, math.pi))
