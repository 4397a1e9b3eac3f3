import numpy as np
import pytest
from laid_beds import RADIUS, bed, laid, lattice, patch

from sim_tools.viewer import colouring, grains

SIZE = (0.8, 0.4)
SPHERES, SOLID = "/world/grains/spheres", "/world/grains/solid"


def opened(sim, view, open_page):
    viewer, _ = view(sim)
    page = open_page(viewer.url)
    page.until(lambda: SPHERES in page.nodes and SOLID in page.nodes)
    return viewer, page


def shown(node):
    """The spheres' colours in sRGB."""
    return 255 * (node["batched_colors"].reshape(-1, 3) / 255) ** (1 / 2.2)


def test_the_page_follows_the_grains_and_colours_them_by_height_or_speed(world_file, view, open_page):
    sim = laid(world_file(terrain=bed(SIZE)), [[0.1, 0.0, 0.3], [-0.1, 0.0, -0.052]], [0.01, 0.008])
    viewer, page = opened(sim, view, open_page)
    node = page.nodes[SPHERES]
    assert node["batched_scales"] == pytest.approx([0.01, 0.008])
    assert shown(node)[0] == pytest.approx(colouring.GRAIN_RAMPS["Height"][-1], abs=2)
    assert not [name for name in page.nodes if name.startswith("/world/ground")]

    sim.step(100)
    viewer.show(sim.frame())
    page.until(lambda: node["batched_positions"] == pytest.approx(sim.terrain.grain_positions.ravel(), abs=1e-6))
    page.set("Colour grains by", "Speed")
    page.until(lambda: "speed, mm/s" in page.text() and shown(node)[0] == pytest.approx((110, 15, 85), abs=6))
    assert shown(node)[1] == pytest.approx(colouring.GRAIN_RAMPS["Speed"][0], abs=8)


def test_a_large_bed_is_bounded_and_its_solid_does_not_hide_a_rut(world_file, view, open_page, monkeypatch):
    monkeypatch.setattr(grains, "MOST_SPHERES", 300)
    monkeypatch.setattr(grains, "MOST_NODES", 200)
    positions = lattice(SIZE, layers=6)
    sim = laid(world_file(terrain=bed(SIZE)), positions[(np.abs(positions[:, 1]) > 0.06) | (positions[:, 2] < 0)])
    _, page = opened(sim, view, open_page)
    assert len(page.nodes[SPHERES]["batched_scales"]) == 300
    x, y, z = page.nodes[SOLID]["vertices"].reshape(-1, 3).T
    assert len(z) < 2 * 200
    assert (z < sim.terrain.height(x, y) - 2 * RADIUS).all()
    assert z.max() == pytest.approx(0.06 - grains.COVER * RADIUS)


@pytest.mark.parametrize("ground", [{"model": "rigid"}, {"model": "bekker", "soil": "dry_sand"}], ids=["rigid", "soil"])
def test_no_ground_is_drawn_over_a_pit(ground, world_file, view, open_page):
    crate = {"box": [0.1, 0.1, 0.1], "mass": 10, "position": [0.5, 0.1]}  # which puts a rut's tile across the pit
    sim = laid(world_file(terrain=patch(SIZE, **ground), objects=[crate]), [[0.0, 0.0, -0.05]])
    sim.step(50)
    _, page = opened(sim, view, open_page)
    last = "/world/ground/sheet" if "soil" in ground else "/world/ground/block"
    page.until(lambda: page.ground_heights(-1.013, 0.107) and len(page.triangles(last)))
    for x, y in [(0.391, 0.113), (-0.393, -0.191), (0.013, 0.107)]:
        assert page.ground_heights(x, y) == []
    for x, y in [(0.403, 0.187), (-0.407, -0.191), (0.013, 0.207)]:
        assert page.ground_heights(x, y) == pytest.approx([0.0], abs=2e-3)
    if "/world/ground/grid" in page.nodes:
        middles = page.triangles("/world/ground/grid").mean(axis=1)
        assert not (np.abs(middles[:, :2]) < (0.4, 0.2)).all(axis=1).any()
