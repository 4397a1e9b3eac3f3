import math
import re
from dataclasses import fields, replace

import numpy as np
import pytest
from scipy.spatial import KDTree

from sim_core.description import DescriptionError, load_world
from sim_core.description.data import Grains
from sim_core.description.terrain.clumps import SHAPES, build_clump
from sim_core.description.terrain.grains import stable_substep
from sim_core.grains import beds
from sim_core.grains.packing import spheres_of
from sim_core.grains.system import GrainSystem

SMALL = Grains(size=(0.2, 0.16), depth=0.1, spread=0.1, youngs_modulus=1e7, restitution=0.6, threads=1)
TINY = replace(SMALL, size=(0.1, 0.1), depth=0.07)
PAIR = build_clump(SHAPES["pair"])


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(beds, "cache_root", lambda: tmp_path / "cache")
    return tmp_path / "cache"


@pytest.fixture
def small_tiles(monkeypatch):
    for name, value in {"FEWEST_IN_A_TILE": 0, "SHORTEST_TILE": 6, "MOST_IN_A_TILE": 200, "NARROWEST_STRIP": 4}.items():
        monkeypatch.setattr(beds, name, value)


def spheres(material, bed):
    return spheres_of(material.clump, bed.positions, bed.radii, bed.orientations)


def as_bytes(bed):
    return [getattr(bed, name).tobytes() for name in ("positions", "radii", "orientations", "contacts")]


def woken(material, bed, gravity=9.81):
    """How far each grain moves, in radii, with all awake; and the mean force on the floor and sides."""
    system = GrainSystem(replace(material, sleep=False), bed, (0, 0, -gravity))
    system.advance(600)
    moved = np.linalg.norm(system.present().positions - bed.positions, axis=1) / material.radius
    return moved, -system.wall_impulses[:, 2].sum() / system.time / system.masses.sum()


def solid_share(material, bed):
    """Of random points well inside the bed."""
    (length, width), edge = material.size, 3 * material.radius
    low, high = (
        (edge - length / 2, edge - width / 2, edge - material.depth),
        (length / 2 - edge, width / 2 - edge, -edge),
    )
    centres, radii = spheres(material, bed)
    distances, nearest = KDTree(centres).query(np.random.default_rng(0).uniform(low, high, (30_000, 3)), k=3)
    return (distances < radii[nearest]).any(axis=1).mean()


def assert_level_and_at_rest(material, bed, gravity=9.81):
    (centres, radii), radius = spheres(material, bed), material.radius
    tops = centres[:, 2] + radii
    assert bed.settled and not bed.velocities.any() and 0 < tops.max() <= 0.4 * radius
    assert np.all(np.abs(centres[:, :2]) + 0.95 * radii[:, None] < np.array(material.size) / 2)
    axis = int(np.argmax(material.size))
    for part in np.array_split(tops[np.argsort(centres[:, axis])], max(len(bed) // 150, 1)):
        assert part.max() > -0.8 * radius
    moved, carried = woken(material, bed, gravity)
    assert moved.mean() < 0.002 and np.quantile(moved, 0.99) < 0.02
    assert carried == pytest.approx(gravity, rel=0.01, abs=1e-3)


@pytest.mark.parametrize(
    ("changes", "gravity"),
    [
        ({}, 9.81),
        ({}, 1.62),
        ({}, 0.0),
        ({"clump": PAIR}, 9.81),
        ({"cohesion": 2}, 9.81),
        ({"youngs_modulus": 1e9}, 9.81),
    ],
    ids=["earth", "moon", "weightless", "clumps", "cohesive", "stiff"],
)
def test_a_bed_is_level_and_stays_put_when_it_wakes(changes, gravity):
    material = replace(SMALL, **changes)
    bed = beds.make_bed(material, gravity)
    assert_level_and_at_rest(material, bed, gravity)
    assert 0.5 < solid_share(material, bed) < 0.65


def test_without_its_contacts_a_bed_would_slump():
    bed = beds.make_bed(SMALL, 9.81)
    kept = woken(SMALL, bed)[0].mean()
    bed.contacts = bed.contacts[:0]
    assert woken(SMALL, bed)[0].mean() > 20 * kept


@pytest.mark.parametrize(
    "changes",
    [{"size": (0.9, 0.12)}, {"size": (0.3, 0.8)}, {"size": (1.0, 0.13), "clump": PAIR, "spread": 0.0}],
    ids=["long", "mirrored", "clumps"],
)
def test_a_tiled_bed_repeats_and_stays_put_when_it_wakes(small_tiles, changes):
    material = replace(SMALL, **changes)
    bed = beds.make_bed(material, 9.81)
    assert len(np.unique(bed.positions[:, 2])) < 0.8 * len(bed)
    assert_level_and_at_rest(material, bed)


@pytest.mark.parametrize("packing", [0.56, 0.61])
def test_a_bed_has_the_packing_asked_for(packing):
    material = replace(SMALL, size=(0.26, 0.26), depth=0.14, packing=packing)
    assert solid_share(material, beds.make_bed(material, 9.81)) == pytest.approx(packing, abs=0.012)


def test_a_packing_out_of_reach_is_refused_with_a_range_that_is_in_reach(cache):
    ranges = set()
    for packing in (0.4, 0.74):
        with pytest.raises(DescriptionError, match=r"terrain\.grains\.packing") as caught:
            beds.make_bed(replace(SMALL, packing=packing), 9.81)
        ranges.add(tuple(map(float, re.search(r"from ([\d.]+) to ([\d.]+)", str(caught.value)).groups())))
    ((least, most),) = ranges
    assert 0.48 < least < 0.58 and 0.6 < most < 0.67 and not cache.exists()
    assert len(beds.make_bed(replace(SMALL, packing=least), 9.81)) < len(
        beds.make_bed(replace(SMALL, packing=most), 9.81)
    )


def test_a_seed_gives_the_same_bytes_with_any_threads_and_another_seed_does_not(monkeypatch):
    monkeypatch.setattr("sim_core.grains.system.SLOTS_PER_THREAD", 50)
    first = as_bytes(beds.pour_bed(TINY, 9.81))
    unrelated = {"threads": 2, "restitution": 0.9, "wall_friction": 0.1, "timestep": 1e-5, "sleep": False, "slope": 0.2}
    assert as_bytes(beds.pour_bed(replace(TINY, **unrelated), 9.81)) == first
    assert as_bytes(beds.pour_bed(replace(TINY, seed=1), 9.81)) != first


def test_a_cached_bed_is_the_poured_one_and_is_not_poured_again(monkeypatch):
    poured = beds.make_bed(TINY, 9.81)
    monkeypatch.delattr(beds, "pour_bed")
    kept = beds.make_bed(replace(TINY, position=(3.0, 0.0), threads=4), 9.81)
    assert kept.settled and as_bytes(kept) == as_bytes(poured)


def test_whatever_shapes_a_bed_is_in_its_key(monkeypatch):
    changes = {"radius": 0.011, "spread": 0.2, "clump": PAIR, "density": 2e3, "youngs_modulus": 2e7, "poisson": 0.2}
    changes |= {"friction": 0.5, "rolling_friction": 0, "cohesion": 1, "size": (0.1, 0.2), "depth": 0.2}
    changes |= {"packing": 0.6, "seed": 1}
    assert {*changes, *beds.IMMATERIAL} == {part.name for part in fields(Grains)}
    entries = [beds.cache_entry(replace(TINY, **{key: value}), 9.81) for key, value in changes.items()]
    entries += [beds.cache_entry(replace(TINY, clump=build_clump(SHAPES["rod"])), 9.81)]
    entries += [beds.cache_entry(TINY, 9.81), beds.cache_entry(TINY, 1.62)]
    monkeypatch.setattr(beds, "FORMAT", 0)
    assert beds.cache_entry(TINY, 9.81) not in entries and len(set(entries)) == len(entries)


@pytest.mark.parametrize(
    "damage",
    [lambda whole: b"", lambda whole: whole[:-40], lambda whole: whole[:900] + bytes([whole[900] ^ 1]) + whole[901:]],
    ids=["empty", "truncated", "one bit"],
)
def test_a_damaged_cache_is_rebuilt(damage, caplog):
    poured, entry = beds.make_bed(TINY, 9.81), beds.cache_entry(TINY, 9.81)
    entry.write_bytes(damage(entry.read_bytes()))
    assert as_bytes(beds.make_bed(TINY, 9.81)) == as_bytes(poured) == as_bytes(beds.make_bed(TINY, 9.81))
    assert caplog.text.count("is damaged") == 1


def test_a_cache_that_cannot_be_written_is_passed_over(cache, caplog):
    cache.write_text("a file in the folder's place")
    assert beds.make_bed(TINY, 9.81).settled and "XDG_CACHE_HOME" in caplog.text


def test_an_interrupted_pour_leaves_nothing_behind(cache, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(beds.Progress, "update", interrupt)
    with pytest.raises(KeyboardInterrupt):
        beds.make_bed(TINY, 9.81)
    assert not cache.exists()


@pytest.mark.parametrize("terminal", [True, False])
def test_the_progress_bar_is_only_on_a_terminal_and_never_on_stdout(monkeypatch, capsys, terminal):
    console = beds.Console(stderr=True, force_terminal=terminal, _environ={"TERM": "xterm"})
    monkeypatch.setattr(beds, "Console", lambda **_: console)
    beds.make_bed(TINY, 9.81)
    out, err = capsys.readouterr()
    assert out == "" and ("Pouring grains" in err if terminal else err == "")


def test_a_soft_bed_lies_still_at_the_longest_substep_that_is_allowed(world_file):
    grains = {"youngs_modulus": 2e6, "restitution": 0.2, "threads": 1}
    material = load_world(world_file(terrain={"model": "dem", "size": [0.12, 0.12], "grains": grains})).terrain.grains
    system = GrainSystem(
        replace(material, sleep=False, timestep=stable_substep(material, 9.81)), beds.make_bed(material, 9.81)
    )
    system.advance(3000)
    assert np.median(np.abs(system.present().velocities)) < 1e-4 * math.sqrt(9.81 * 0.02)


def test_a_post_in_the_bed_wakes_only_the_grains_round_its_hole(simulate):
    terrain = {"model": "dem", "size": [0.8, 0.1], "grains": {"depth": 0.07, "youngs_modulus": 1e7, "threads": 1}}
    sim = simulate(terrain=terrain, objects=[{"name": "post", "cylinder": [0.02, 0.2], "position": [0.3, 0, 0]}])
    sim.step(5)
    awake = sim.terrain.grain_positions[sim.terrain.bed.system.awake]
    assert len(awake) > 20 and awake[:, 0].min() > 0.1
    assert list(sim.objects) == ["post"]
