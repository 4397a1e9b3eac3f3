import math

import numpy as np
import pytest
from scipy import ndimage

from sim_core.description.errors import DescriptionError, Place
from sim_core.description.geometry.grids import grid_lines, height_at
from sim_core.description.terrain.landforms import DuneKeys, dunes


@pytest.fixture
def ground(read_world):
    return lambda keys, top="": read_world(f"{top}\nterrain: {{{keys}}}").terrain


def slopes_deg(terrain):
    """Along +x and +y."""
    x, y = grid_lines(terrain.heights.shape, terrain.size)
    return np.degrees(np.arctan(np.gradient(terrain.heights, y, x)[::-1]))


def test_even_dunes_have_the_height_and_wavelength_asked_and_a_lee_downwind(ground):
    terrain = ground("dunes: {height: 1.5, wavelength: 20, irregularity: 0, direction_deg: 90, lee_deg: 30}")
    y = np.linspace(-25, 5, 200)
    assert np.ptp(terrain.heights) == pytest.approx(1.5, rel=0.01)
    assert height_at(terrain.heights, terrain.size, y, y) == pytest.approx(
        height_at(terrain.heights, terrain.size, -y, y + 20), abs=0.01
    )
    across, along = slopes_deg(terrain)
    assert np.abs(across).max() < 1e-9 and along.min() == pytest.approx(-30, abs=1) and along.max() < 10


@pytest.mark.parametrize("seed", range(5))
def test_no_dune_is_steeper_than_its_soils_repose(ground, seed):
    soil = "soil: {base: dry_sand, repose_angle_deg: 25}"
    terrain = ground(f"{soil}, dunes: {{irregularity: 1, direction_deg: {50 * seed}, seed: {seed}}}")
    assert 21 < np.degrees(np.arctan(np.hypot(*np.tan(np.radians(slopes_deg(terrain)))))).max() <= 25


def test_dunes_too_close_for_their_height_are_lowered(read_world, noted):
    world = read_world("terrain: {dunes: {height: 4, wavelength: 8, lee_deg: 30, irregularity: 0}}")
    assert np.abs(slopes_deg(world.terrain)).max() == pytest.approx(30, abs=0.5)
    assert "lowered" in noted(world, "repaired")


def test_dunes_whose_heights_are_not_finite_are_refused():
    x = np.append(np.arange(9.0), np.nan)
    with pytest.raises(DescriptionError, match="not finite"):
        dunes(DuneKeys(), 0.6, np.random.default_rng(0), x, x, Place("world.yaml"), [])


def test_a_fresh_crater_has_a_bowl_a_rim_and_ejecta(ground):
    terrain = ground("size: [200, 200], craters: {count: 1, diameter: [20, 20], depth_ratio: 0.2, wear: 0, seed: 2}")
    x, y = grid_lines(terrain.heights.shape, terrain.size)
    row, column = np.unravel_index(terrain.heights.argmin(), terrain.heights.shape)
    out = np.linspace(0, 35, 351)
    profile = height_at(terrain.heights, terrain.size, x[column] - np.sign(x[column]) * out, y[row] + 0 * out)
    assert out[profile.argmax()] == pytest.approx(10, abs=0.5)
    assert np.ptp(profile) == pytest.approx(0.2 * 20, rel=0.04)
    assert profile.max() == pytest.approx(0.036 * 20, rel=0.15)
    assert profile[200] == pytest.approx(0.036 * 20 / 2**3, abs=0.03) and profile[-1] == 0


@pytest.mark.parametrize("exponent", [2, 3])
def test_craters_follow_the_power_law(ground, exponent):
    density = 0.001 * 4 ** (exponent - 2)
    keys = f"density: {density}, exponent: {exponent}, diameter: [4, 16], wear: 0"
    terrain = ground(f"size: [2000, 2000], spacing: 1, craters: {{{keys}}}")
    bowls, _ = ndimage.label(terrain.heights < 0)
    widths = 2 * np.sqrt(np.bincount(bowls.ravel())[1:] / math.pi / 0.82)  # the ground's level cuts 82% of the area
    for least in (3, 8):
        expected = density * 4e6 * (max(least, 4) ** -exponent - 16**-exponent)
        assert (widths > least).sum() == pytest.approx(expected, abs=2.5 * math.sqrt(expected))


@pytest.mark.parametrize("feature", ["dunes", "craters"])
def test_a_landform_follows_the_worlds_seed_unless_it_has_its_own(ground, feature):
    def heights(world_seed, own=""):
        return ground(f"{feature}: {{{own}}}", f"seed: {world_seed}").heights

    assert (heights(1) == heights(1)).all() and (heights(1) != heights(2)).any()
    assert (heights(2, "seed: 1") == heights(1)).all()


def test_landforms_add_to_each_other_and_to_the_heightmap_and_slope(ground, tmp_path):
    np.save(tmp_path / "rough.npy", np.random.default_rng(0).random((5, 9)))
    base, common = "heightmap: rough.npy, slope_deg: 7", "size: [40, 20], spacing: 0.125"
    parts = [ground(f"{common}, {keys}") for keys in (base, "dunes: {}", "craters: {}")]
    whole = ground(f"{common}, {base}, dunes: {{}}, craters: {{}}")
    x, y = np.random.default_rng(1).uniform(-0.5, 0.5, (2, 500)) * [[40], [20]]
    total = sum(height_at(part.heights, part.size, x, y) for part in parts)
    assert height_at(whole.heights, whole.size, x, y) == pytest.approx(total, abs=1e-9)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("size: [1000, 1000], spacing: 0.1, dunes: {}", "terrain.spacing: 0.1 m needs 10001 x 10001"),
        ("size: [1000, 1000], dunes: {height: 0.1}", "`spacing` at most 0.375"),
        ("craters: {diameter: [0.1, 0.2]}", "do not show"),
        ("craters: {count: 1e6}", "limit of 50,000"),
        ("craters: {count: 5000, diameter: [30, 40]}", "cover the ground"),
        ("craters: {count: 5, density: 0.1}", "keep one"),
    ],
)
def test_landforms_past_a_limit_are_refused(ground, refusal, keys, cause):
    assert cause in refusal(ground, keys)
