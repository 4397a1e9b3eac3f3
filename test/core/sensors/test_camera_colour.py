import math

import numpy as np
import pytest
import trimesh
from PIL import Image

from benchmarks.sensors import camera_trials as trials
from benchmarks.sensors.camera_trials import on_tripod, picture

SMALL = {"width": 64, "height": 48}
BEHIND = {"azimuth_deg": 270, "elevation_deg": 0, "brightness": 1.35, "sky_light": 0}  # white then just saturates
QUARTERS = np.uint8([[[255, 0, 0], [0, 255, 0]], [[0, 0, 255], [200, 100, 50]]])


def wall_seen(colour=(1, 1, 1), sun=BEHIND, **keys):
    wall = {"box": [0.2, 200, 200], "position": [2, 0, 0], "colour": list(colour)}
    return picture(on_tripod(SMALL | keys, objects=[wall], sun=sun))


def quarters_of(image):
    return image[[15, 32]][:, [23, 40]]


def test_a_colour_in_full_light_comes_back_as_it_was_given():
    assert (wall_seen((0.8, 0.4, 0.2)).colour == [204, 102, 51]).all()
    assert (wall_seen((0.8, 0.4, 0.2), encoding="bgr8").image == [51, 102, 204]).all()
    assert (wall_seen((0, 1, 0), encoding="mono8", gamma=1).image == round(0.7152 * 255)).all()


def test_light_follows_lamberts_cosine_the_exposure_and_the_gamma():
    assert (wall_seen(sun=BEHIND | {"elevation_deg": 60}, exposure=0.8, gamma=1).colour == 102).all()
    assert (wall_seen(exposure=0.08, gain=2, gamma=2).colour == 102).all()
    for brightness in (0.01, 50):
        assert (wall_seen(sun=BEHIND | {"brightness": brightness}, exposure="auto", gamma=1).colour == 46).all()


def test_vignetting_is_a_power_of_the_cosine():
    rows, columns = np.indices((48, 64))
    cosines = np.cos(np.arctan(np.hypot(rows - 23.5, columns - 31.5) / 32))
    seen = wall_seen(horizontal_fov_deg=90, vignetting=4, gamma=1).colour[..., 0]
    assert seen == pytest.approx(255 * cosines**4, abs=0.51)


def test_shot_noise_is_the_root_of_the_signal_and_read_noise_adds_to_it():
    signal, noise = trials.photon_transfer(64, 2000, 0, exposures := np.array([0.005, 0.05, 0.5]))
    assert signal == pytest.approx(2000 * exposures, rel=0.02) and noise == pytest.approx(np.sqrt(signal), rel=0.03)
    signal, noise = trials.photon_transfer(64, 2000, 8, np.array([0.02, 0.1]))
    assert noise == pytest.approx(np.sqrt(signal + 64), rel=0.03)


@pytest.mark.parametrize(("azimuth", "elevation"), [(0, 30), (110, 20), (235, 55)])
def test_a_shadow_falls_where_the_closed_form_puts_it(azimuth, elevation):
    shaded, wrong = trials.shadow_misses(150, azimuth, elevation)
    assert shaded > 100 and wrong <= 1


def test_the_sky_lights_a_shadow_and_a_sun_below_the_horizon_lights_nothing():
    assert wall_seen(sun={"azimuth_deg": 90}).colour.min() > 50
    assert wall_seen(sun=BEHIND | {"elevation_deg": -5}).colour.max() == 0


@pytest.mark.parametrize("pattern", ["rggb", "bggr", "gbrg", "grbg"])
def test_a_raw_image_has_its_pattern_and_opencv_demosaics_it_as_we_do(pattern):
    raw = wall_seen((0.8, 0.4, 0.2), encoding=f"bayer_{pattern}8").image
    assert raw[:2, :2].ravel().tolist() == [{"r": 204, "g": 102, "b": 51}[letter] for letter in pattern]
    cv2 = pytest.importorskip("cv2")
    noisy = wall_seen((0.8, 0.4, 0.2), encoding=f"bayer_{pattern}8", full_well=100)
    theirs = cv2.cvtColor(noisy.image, getattr(cv2, f"COLOR_Bayer{pattern.upper()}2RGB"))
    assert np.abs(theirs - noisy.colour.astype(int))[1:-1, 1:-1].max() <= 1


def test_a_mosaic_fringes_an_edge_and_supersampling_softens_it():
    board = {"box": [1e-4, 9, 9], "position": [2, 4.5 + 0.25 / 16, 0], "colour": [1, 1, 1]}  # a quarter of a pixel

    def row(**keys):
        camera = SMALL | {"horizontal_fov_deg": 90, "gamma": 1} | keys
        return picture(on_tripod(camera, objects=[board], sun=BEHIND)).colour[24, 29:35].astype(int)

    assert row()[:, 0].tolist() == [255, 255, 255, 0, 0, 0] and not np.ptp(row(), axis=1).any()
    assert row(supersampling=2)[:, 0].tolist() == [255, 255, 191, 0, 0, 0]
    assert (np.ptp(row(mosaic=True), axis=1) > 0).tolist() == [False, False, True, True, False, False]


@pytest.mark.parametrize("quarter_turns", range(4))
def test_a_boxs_texture_is_upright_and_not_mirrored_on_each_side(tmp_path, quarter_turns):
    Image.fromarray(QUARTERS).save(tmp_path / "tag.png")
    box = {"box": [1, 1, 1], "position": [2, 0, 0], "rpy": [0, 0, quarter_turns * math.pi / 2]}
    sim = on_tripod(SMALL, objects=[box | {"texture": str(tmp_path / "tag.png")}], sun=BEHIND)
    assert (quarters_of(picture(sim).colour) == QUARTERS).all()


def sheet():
    """Faces -x; its first corner is at the bottom left as the camera sees it."""
    corners = [[0, 0.5, -0.5], [0, -0.5, -0.5], [0, -0.5, 0.5], [0, 0.5, 0.5]]
    return trimesh.Trimesh(corners, [[0, 1, 2], [0, 2, 3]], process=False)


def mesh_seen(file, scale=1, **keys):
    thing = {"mesh": {"file": str(file), "scale": scale, "convex": True}, "position": [1.5, 0, 0], **keys}
    return quarters_of(picture(on_tripod(SMALL, objects=[thing], sun=BEHIND)).colour).astype(int)


@pytest.mark.parametrize(("suffix", "rpy"), [("obj", [0, 0, 0]), ("glb", [-math.pi / 2, 0, 0])])
def test_a_mesh_shows_its_own_texture(tmp_path, suffix, rpy):
    mesh, image = sheet(), Image.fromarray(QUARTERS).resize((16, 16), Image.Resampling.NEAREST)
    material = trimesh.visual.material.SimpleMaterial(image, diffuse=[255] * 4)
    mesh.visual = trimesh.visual.TextureVisuals([[0, 0], [1, 0], [1, 1], [0, 1]], material)
    mesh.export(file := tmp_path / f"sheet.{suffix}")
    assert (mesh_seen(file, rpy=rpy) == QUARTERS).all()
    assert (mesh_seen(file, [-1.2] * 3, rpy=rpy) == QUARTERS[::-1, ::-1]).all()
    assert (mesh_seen(file, rpy=rpy, colour=[0, 1, 1]) == [0, 255, 255]).all()


@pytest.mark.parametrize("suffix", ["ply", "dae"])
def test_a_mesh_shows_its_own_colour(tmp_path, suffix):
    mesh = sheet()
    if suffix == "ply":
        mesh.visual.face_colors = [200, 100, 50, 255]
        mesh.export(tmp_path / "sheet.ply")
    else:
        material = trimesh.visual.material.PBRMaterial(baseColorFactor=[200, 100, 50, 255])
        mesh.visual = trimesh.visual.TextureVisuals(np.zeros((4, 2)), material)
        mesh.export(tmp_path / "sheet.dae")
    assert np.abs(mesh_seen(tmp_path / f"sheet.{suffix}") - [200, 100, 50]).max() <= 1
