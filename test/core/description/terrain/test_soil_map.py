import math

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy import ndimage

COLOURS = '{white: dry_sand, "#ff0000": clay, "#00A000": snow}'


def soil_names(terrain):
    """As an image, with +y at the top."""
    return np.array([soil.name for soil in (terrain.soil, *terrain.other_soils)])[terrain.soil_map[::-1]]


def drawing(fills=("white", "#ff0000", "#00a000")):
    """Eight times too large, so that shrinking it softens its edges. All three colours meet."""
    image = Image.new("RGB", (800, 640), fills[0])
    ImageDraw.Draw(image).ellipse((100, 60, 450, 400), fills[1])
    ImageDraw.Draw(image).polygon([(300, 300), (760, 204), (700, 604), (360, 604)], fills[2])
    return image


def in_light(image):
    light = (np.asarray(image) / 255).reshape(80, 8, 100, 8, 3) ** 2.2
    return Image.fromarray(np.uint8(np.round(255 * light.mean(axis=(1, 3)) ** (1 / 2.2))))


TRUTH = np.asarray(drawing(("#000000", "#010101", "#020202")))[4::8, 4::8, 0]
INSIDE = ndimage.minimum_filter(TRUTH, 3) == ndimage.maximum_filter(TRUTH, 3)


@pytest.fixture
def painted(read_world, tmp_path):
    def painted(image, soils=COLOURS, name="map.png", more=""):
        image.save(tmp_path / name)
        return read_world(f"terrain: {{soil: dry_sand, soil_map: {{file: {name}, soils: {soils}}}, {more}}}")

    return painted


@pytest.mark.parametrize(
    ("name", "image"),
    [
        ("hard.png", drawing().resize((100, 80), Image.Resampling.NEAREST)),
        ("soft.png", drawing().reduce(8)),
        ("ringing.png", drawing().resize((100, 80), Image.Resampling.LANCZOS)),
        ("light.png", in_light(drawing())),
        ("alpha.png", drawing().reduce(8).convert("RGBA")),
        ("palette.png", drawing().reduce(8).quantize(64)),
        ("palette.gif", drawing().reduce(8)),
        ("lossy.jpg", drawing().reduce(8)),
    ],
)
def test_a_map_gives_the_same_soils_however_it_was_saved(painted, name, image):
    names = soil_names(painted(image, name=name).terrain)
    right = names == np.array(["dry_sand", "clay", "snow"])[TRUTH]
    assert right[INSIDE].all() and right.mean() > 0.985


@pytest.mark.parametrize("deep", [False, True])
def test_a_soft_edge_from_black_to_white_is_not_a_strip_of_the_grey_soil(painted, deep):
    image = drawing(("#000000", "#ffffff", "#808080")).reduce(8).convert("L")
    image = Image.fromarray(np.asarray(image).astype(np.uint16) * 257) if deep else image
    snow = soil_names(painted(image, "{0: dry_sand, 255: clay, 128: snow}").terrain) == "snow"
    assert snow[INSIDE & (TRUTH == 2)].all() and not snow[:28, :60].any()


def test_a_stroke_may_taper_away_to_nothing(painted):
    image = Image.new("RGB", (800, 80), "white")
    ImageDraw.Draw(image).polygon([(0, 30), (0, 50), (799, 43)], "#ff0000")
    clay = (soil_names(painted(image.reduce(8)).terrain) == "clay").any(axis=0)
    assert clay[:30].all() and not clay[80:].any()


def test_each_pixel_of_a_map_of_labels_counts(painted):
    terrain = painted(Image.fromarray(np.uint8([[0, 1, 2], [2, 2, 0]])), "{0: clay, 1: dry_sand, 2: snow}").terrain
    assert soil_names(terrain).tolist() == [["clay", "dry_sand", "snow"], ["snow", "snow", "clay"]]
    assert [soil.name for soil in terrain.other_soils] == ["clay", "snow"]


def test_transparent_pixels_are_the_terrains_own_soil(painted, noted):
    world = painted(Image.fromarray(np.uint8([[[255, 0, 0, 255], [255, 0, 0, 40], [0, 0, 0, 0]]])))
    assert soil_names(world.terrain).tolist() == [["clay", "dry_sand", "dry_sand"]]
    assert "#00A000, which is nowhere" in noted(world, "ignored")


@pytest.mark.parametrize(
    ("colour", "box"),
    [
        ("#0000ff", (70, 2, 99, 20)),
        ("#0000ff", (12, 26, 12, 26)),
        ("#ff8080", (9, 20, 14, 25)),
        ("#ff8080", (95, 3) * 2),
    ],
)
def test_a_colour_that_is_not_listed_is_named(painted, refusal, colour, box):
    image = drawing().reduce(8)
    ImageDraw.Draw(image).rectangle(box, colour)
    message = refusal(painted, image)
    assert "terrain.soil_map.file" in message and "map.png" in message and colour in message


@pytest.mark.parametrize(
    ("soils", "cause"),
    [
        ("\n      #ff0000: clay", "starts a comment"),
        ("{ff0000: clay}", "not a colour"),
        ("{300: clay}", "not a colour"),
        ('{red: clay, "#F00": snow}', "same colour as red"),
        ("{red: cley}", "Did you mean 'clay'?"),
    ],
)
def test_a_wrong_legend_is_explained(read_world, refusal, soils, cause):
    assert cause in refusal(read_world, f"terrain:\n  soil_map:\n    file: map.png\n    soils: {soils}")


def test_patches_have_their_area_place_and_heading_and_later_ones_lie_on_top(read_world):
    patches = (
        "{soil: clay, circle: 2, position: [-5, 3]}, {soil: snow, rectangle: [6, 1], position: [4, -2], yaw_deg: 30}"
    )
    patches += ", {soil: dry_sand, circle: 1, position: [-5, 3]}"
    terrain = read_world(f"terrain: {{size: [20, 12], soil: dry_sand, patches: [{patches}]}}").terrain
    pixel = 20 / terrain.soil_map.shape[1]
    clay, snow = ((np.argwhere(terrain.soil_map == index)[:, ::-1] + 0.5) * pixel - (10, 6) for index in (1, 2))
    assert (len(clay) * pixel**2, len(snow) * pixel**2) == pytest.approx((math.pi * (4 - 1), 6), rel=0.005)
    assert (*clay.mean(axis=0), *snow.mean(axis=0)) == pytest.approx((-5, 3, 4, -2), abs=0.005)
    x, y = np.linalg.eigh(np.cov(snow.T))[1][:, 1]
    assert y / x == pytest.approx(math.tan(math.radians(30)), abs=0.005)


def test_a_patch_is_finer_than_the_map_under_it(painted):
    image = Image.fromarray(np.uint8([[[255, 255, 255], [255, 0, 0]]]))
    names = soil_names(painted(image, more="size: [10, 10], patches: [{soil: snow, rectangle: [2, 2]}]").terrain)
    assert [(names == name).mean() for name in ("dry_sand", "clay", "snow")] == pytest.approx([0.48, 0.48, 0.04])


def test_a_patch_off_the_ground_is_refused_and_one_on_rigid_ground_is_reported(read_world, refusal, noted):
    patches = "patches: [{soil: clay, circle: 1, position: [40, 0]}]"
    assert "terrain.patches[0]: covers no ground" in refusal(read_world, f"terrain: {{{patches}}}")
    assert "exactly one" in refusal(read_world, "terrain: {patches: [{soil: clay}]}")
    assert "terrain.patches" in noted(read_world(f"terrain: {{model: rigid, {patches}}}"), "ignored")
