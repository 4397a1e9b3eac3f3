import numpy as np
import pytest
from PIL import Image

LEVELS = np.uint8([[10, 20, 30], [40, 50, 210]])


def test_ground_is_rigid_unless_a_soil_is_given(read_world, noted):
    assert read_world("terrain: {}").terrain.soil is None
    assert read_world("terrain: {soil: clay}").terrain.soil.n == 0.5
    assert read_world("terrain: {model: bekker}").terrain.soil == read_world("terrain: {soil: dry_sand}").terrain.soil
    rigid = read_world("terrain: {model: rigid, soil: clay}")
    assert rigid.terrain.soil is None and "terrain.soil" in noted(rigid, "ignored")


def test_soil_is_limited_to_four_million_tiles(read_world, refusal):
    assert read_world("terrain: {soil: snow, size: [1280, 1280]}").terrain.size == (1280, 1280)
    assert "terrain.size: 1290 x 1280 m" in refusal(read_world, "terrain: {soil: snow, size: [1290, 1280]}")


def test_a_slope_rises_towards_x_through_the_origin(read_world):
    heights = read_world("terrain: {size: [10, 4], slope_deg: 45}").terrain.heights
    np.testing.assert_allclose(heights, [[-5, 5], [-5, 5]])


def palette_image():
    image = Image.fromarray(np.uint8([[5, 4, 3], [2, 1, 0]]))
    image.putpalette(np.repeat(LEVELS.ravel()[::-1], 3).tolist())
    return image


@pytest.mark.parametrize(
    ("name", "image"),
    [
        *((f"{mode}.png", Image.fromarray(LEVELS).convert(mode)) for mode in ("L", "LA", "RGB", "RGBA")),
        ("palette.png", palette_image()),
        ("deep.png", Image.fromarray(LEVELS.astype(np.uint16) + 30_000)),
        ("float.tif", Image.fromarray(LEVELS.astype(np.float32) / 8 - 3)),
    ],
)
def test_an_images_top_is_plus_y_and_it_spans_zero_to_height(read_world, tmp_path, name, image):
    image.save(tmp_path / name)
    heights = read_world(f"terrain: {{heightmap: {{file: {name}, height: 2}}}}").terrain.heights
    np.testing.assert_allclose(heights, [[0.3, 0.4, 2.0], [0.0, 0.1, 0.2]], atol=1e-12)


def test_an_even_image_is_flat_ground(read_world, tmp_path, noted):
    Image.new("RGB", (4, 4), "grey").save(tmp_path / "even.png")
    world = read_world("terrain: {heightmap: even.png}")
    assert not world.terrain.heights.any() and "flat" in noted(world, "assumed")


def test_an_unusable_image_is_named(read_world, write, tmp_path, refusal):
    write("text.png", "not an image")
    Image.new("L", (1, 9)).save(tmp_path / "thin.png")
    Image.new("1", (5000, 5000)).save(tmp_path / "vast.png")
    Image.fromarray(np.full((2, 2), np.nan, np.float32)).save(tmp_path / "holes.tif")
    causes = {
        "lost.png": "not found",
        "text.png": "cannot be",
        "thin.png": "1 x 9",
        "vast.png": "5000",
        "holes.tif": "NaN",
    }
    for name, cause in causes.items():
        message = refusal(read_world, f"terrain:\n  heightmap: {{file: {name}}}")
        assert ":2: terrain.heightmap.file" in message and name in message and cause in message
