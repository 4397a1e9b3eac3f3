import math

import numpy as np
import pytest
from scipy import stats

from benchmarks.sensors import camera_trials as trials
from benchmarks.sensors.camera_trials import on_tripod, picture
from sim_core.description import load_entity
from sim_core.host import threads
from sim_core.sensors import camera as camera_module

SMALL = {"width": 64, "height": 48}
DOWN = {"position": [0, 0, 4], "rpy": [0, math.pi / 2, 0]}


def wall(x, **keys):
    return {"box": [0.2, 200, 200], "position": [x + 0.1, 0, 0], **keys}


def depth_of(*objects, **keys):
    return picture(on_tripod(SMALL | {"outputs": "depth"} | keys, objects=list(objects))).depth


def test_depth_is_along_the_axis_and_says_what_is_too_near_or_too_far():
    assert depth_of(wall(3), horizontal_fov_deg=120) == pytest.approx(np.full((48, 64), 3.0), abs=1e-6)
    assert (depth_of(wall(3), range=[0.1, 2.9]) == np.inf).all() and (depth_of(depth_noise=0.01) == np.inf).all()
    assert (depth_of(wall(3), range=[3.1, 9]) == -np.inf).all()


def test_what_is_up_and_to_the_left_is_at_the_top_left_and_the_axis_lies_between_the_middle_pixels():
    seen = np.isfinite(depth_of({"box": [0.1, 9, 9], "position": [2, 4.5, 4.5]}))
    assert seen[:24, :32].all() and seen.sum() == 24 * 32


def test_a_slanted_surface_has_no_depth_beyond_the_greatest_incidence():
    depth = depth_of(wall(3), horizontal_fov_deg=90, max_incidence_deg=30)
    rows, columns = np.indices(depth.shape)
    assert (np.isnan(depth) == (np.hypot(rows - 23.5, columns - 31.5) / 32 > math.tan(math.pi / 6))).all()


@pytest.mark.parametrize(("distance", "power", "deviation"), [(1, 2, 0.002), (5, 2, 0.05), (5, 1, 0.01)])
def test_the_noise_of_depth_grows_with_range(distance, power, deviation):
    errors = depth_of(wall(distance), depth_noise=0.002, depth_noise_power=power) - distance
    assert errors.std() == pytest.approx(deviation, rel=0.05) and abs(errors.mean()) < 0.06 * deviation


def test_noise_is_normal_and_independent_from_pixel_to_pixel():
    errors = (depth_of(wall(1), depth_noise=0.01, width=322, height=240) - 1) / 0.01
    assert stats.kstest(errors.ravel(), "norm").pvalue > 0.01 and abs(stats.kurtosis(errors.ravel())) < 0.06
    for shift in ((0, 1), (0, 4), (1, 0)):
        assert abs((errors * np.roll(errors, shift, (0, 1))).mean()) < 4 / math.sqrt(errors.size)


def test_a_bias_fault_adds_to_depth():
    sim = on_tripod(SMALL, objects=[wall(3)])
    sim.faults.add(type="sensor_bias", sensor="camera", range=0.25)
    sim.step(2)
    assert picture(sim).depth == pytest.approx(np.full((48, 64), 3.25), abs=1e-5)


def test_a_balls_points_and_normals_are_those_of_a_ball():
    camera = SMALL | {"position": [0, 1, 2], "rpy": [0.3, 0.4, -0.2], "distortion": trials.DISTORTION}
    reading, centre = picture(on_tripod(camera, objects=[{"sphere": 0.8, "position": [3, 0.5, 1]}])), [3, 0.5, 1]
    seen = np.isfinite(reading.depth)
    assert seen.sum() > 500 and np.isnan(reading.normals[~seen]).all() and np.isnan(reading.cloud[~seen]).all()
    assert reading.normals[seen] @ reading.rotation.T == pytest.approx((reading.points() - centre) / 0.8, abs=1e-5)


def test_depth_projected_through_camera_info_lands_on_a_lidars_points():
    pytest.importorskip("cv2")
    gaps = trials.gaps_to_lidar(240, seconds=0.5)
    assert len(gaps) > 1500 and np.median(gaps) < 1e-4 and np.quantile(gaps, 0.9) < 2e-3


def test_opencv_recovers_the_lens_from_chessboards():
    pytest.importorskip("cv2")
    fit = trials.calibrate(320, intrinsics := [260.0, 263.0, 163.0, 117.0], views=10, supersampling=2)
    assert fit.boards >= 8 and fit.offset == pytest.approx([0, 0], abs=0.03)
    assert fit.intrinsics == pytest.approx(intrinsics, abs=1.5)
    assert fit.distortion == pytest.approx(trials.DISTORTION, abs=0.02)


def test_pixels_beyond_the_fold_of_a_distortion_are_blind():
    """r - 0.3 r^3 is greatest at r^2 = 1 / 0.9."""
    reading = picture(on_tripod(SMALL | {"horizontal_fov_deg": 90, "distortion": [-0.3, 0, 0, 0]}, objects=[wall(2)]))
    rows, columns = np.indices((48, 64))
    beyond = np.hypot(rows - 23.5, columns - 31.5) / 32 > 2 / 3 / math.sqrt(0.9)
    assert (np.isnan(reading.depth) == beyond).all() and ((reading.colour.max(axis=2) == 0) == beyond).all()


def test_a_camera_sees_through_its_housing_and_sees_the_rest_of_its_robot(simulate):
    shapes = "".join(
        f'<visual><origin xyz="{x} 0 0"/><geometry><box size="0.02 9 9"/></geometry></visual>' for x in (0.05, 0.5)
    )
    urdf = f'<robot name="r"><link name="world">{shapes}</link></robot>'
    reading = simulate(robots=[{"urdf": urdf, "sensors": [SMALL | {"type": "camera"}]}]).robots["r"].sensors["camera"]
    assert reading.read().depth == pytest.approx(np.full((48, 64), 0.49), abs=1e-6)


def test_ruts_show_in_depth_and_in_colour():
    sim = trials.rutted({"width": 120, "height": 90, "rpy": [0, 0.8, 0]}, seconds=1.5, sun={"elevation_deg": 90})
    reading = picture(sim)
    x, y, z = reading.points().T
    assert z == pytest.approx(sim.terrain.height(x, y), abs=1e-4) and (z < -0.01).sum() > 200
    green = reading.colour[..., 1].ravel()
    assert green[z < -0.01].mean() < 0.9 * green[abs(z) < 1e-5].mean() and green[abs(z) < 1e-5].std() > 2


def test_an_image_that_is_first_used_after_a_restore_shows_its_own_ruts():
    sim = trials.rutted({"width": 60, "height": 45, "rpy": [0, 0.8, 0]}, seconds=1.0)
    rutted = sim.snapshot()
    depth = picture(sim).depth
    sim.reset()
    smooth = sim.snapshot()
    sim.restore(rutted)
    unused = picture(sim)
    sim.restore(smooth)
    assert np.array_equal(unused.depth, depth) and (unused.points()[:, 2] < -0.01).any()


def test_classes_and_instances_have_names():
    terrain = {"soil": "dry_sand", "size": [9, 9]}
    terrain["patches"] = [{"soil": {"base": "dry_sand", "label": "mud"}, "rectangle": [8, 3], "position": [0, -2.5]}]
    things = [
        {"name": name, "box": [0.4] * 3, "position": [x, 0], **label}
        for name, x, label in [("crate_1", -1, {}), ("crate_2", 0, {}), ("x", 1, {"label": 1})]
    ]
    reading = picture(on_tripod(SMALL | DOWN | {"classes": ["tree", "mud"]}, terrain=terrain, objects=things))
    assert reading.label_names == {0: "sky", 1: "1", 2: "tree", 3: "mud", 4: "dry_sand", 5: "robot", 6: "crate"}
    pixels = [(39, 32), (24, 32), (8, 32), (24, 2), (24, 61)]
    assert [reading.labels[pixel] for pixel in pixels] == [6, 6, 1, 4, 3]
    names = [reading.instance_names[reading.instances[pixel]] for pixel in pixels]
    assert names == ["crate_1", "crate_2", "x", "terrain", "terrain"]


def test_each_rock_is_an_instance_of_its_own():
    terrain = {"size": [5, 5], "rocks": {"abundance": 0.1, "diameter": [0.25, 0.4]}}
    reading = picture(on_tripod({"width": 120, "height": 120} | DOWN, terrain=terrain))
    rocks = np.unique(reading.instances[reading.labels == 3])
    assert reading.label_names[3] == "rocks" and len(rocks) >= 3
    for rock in rocks:
        assert reading.instance_names[rock].startswith("rocks_1/")
        assert np.ptp(reading.cloud[reading.instances == rock], axis=0).max() < 0.6


def test_a_spawned_object_is_seen_and_named():
    sim = on_tripod(SMALL)
    link = '<link name="l"><collision name="c"><geometry><sphere/></geometry></collision></link>'
    text = f'<sdf version="1.9"><model name="ball"><static>1</static>{link}</model></sdf>'
    sim.spawn(load_entity(sim.world, text=text, position=(4, 0, 0)))
    sim.step()
    assert picture(sim).label_names[picture(sim).labels[24, 32]] == "ball"


def test_a_reading_casts_its_rays_once_and_only_when_an_image_is_asked_for(monkeypatch):
    passes, cast = [], camera_module.find_surfaces
    monkeypatch.setattr(camera_module, "find_surfaces", lambda *given: passes.append(cast(*given)))
    reading = picture(on_tripod(SMALL, objects=[wall(2)]))
    assert reading.lens.width == 64 and not passes
    assert all(getattr(reading, name).shape[:2] == (48, 64) for name in ("depth", "colour", "normals", "labels"))
    assert len(passes) == 1
    with pytest.raises(ValueError, match="add colour to its `outputs`"):
        _ = picture(on_tripod({"outputs": "depth"})).colour


@pytest.mark.parametrize("supersampling", [1, 2])
def test_the_bytes_are_the_same_on_any_number_of_threads_and_differ_by_step_and_seed(monkeypatch, supersampling):
    camera = {"width": 160, "height": 120, "position": [0, 0, 1], "supersampling": supersampling}
    camera |= {"distortion": trials.DISTORTION, "full_well": 300, "mosaic": True, "depth_noise": 0.01}

    def taken(count, steps=0, seed=0):
        monkeypatch.setattr(camera_module, "spread", lambda *given: threads.spread(*given, threads=count))
        sim = on_tripod(camera, terrain={}, objects=[{"sphere": 1, "position": [4, 0]}], seed=seed)
        sim.step(steps)
        return picture(sim).colour.tobytes(), picture(sim).depth.tobytes()

    alone = taken(1)
    assert alone == taken(3)
    assert len({*alone, *taken(1, steps=1), *taken(1, seed=1)}) == 6
