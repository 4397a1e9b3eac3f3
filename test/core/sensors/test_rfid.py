import math

import numpy as np
import pytest
from builders import link, robot

from sim_core.description import DescriptionError

WAVELENGTH = 299_792_458 / 915e6
REACH = WAVELENGTH / (4 * math.pi) * 10 ** ((30 + 6 - 3 + 18) / 20)  # m, by Friis's law with the default keys


def answer(distance, loss=0.0):
    return 30 - 6 + 2 * (6 - 3 - loss + 20 * math.log10(WAVELENGTH / (4 * math.pi * distance)))


def at(name, distance, bearing_deg=0.0):
    bearing = math.radians(bearing_deg)
    return {"id": name, "position": [distance * math.cos(bearing), distance * math.sin(bearing), 1]}


@pytest.fixture
def reader(simulate):
    def reader(*tags, world=None, **keys):
        sensor = {"type": "rfid", "fading_db": 0, **keys}
        entry = {"urdf": robot(link("world")), "position": [0, 0, 1], "sensors": [sensor]}
        sim = simulate(robots=[entry], rfid_tags=list(tags), **(world or {}))
        return sim, sim.robots["test"].sensors["rfid"]

    return reader


def test_tags_are_read_out_to_friiss_range_and_by_the_antennas_pattern(reader):
    edge = REACH / math.sqrt(2)
    inside = at("ahead", 0.99 * REACH), at("aside", 0.99 * edge, 35), at("behind", 0.099 * REACH, 180), at("near", 1)
    outside = at("a", 1.01 * REACH), at("b", 1.01 * edge, -35), at("c", 0.101 * REACH, 180)
    tags = reader(*inside, *outside)[1].read().tags
    assert (next(iter(tags)), sorted(tags)) == ("near", ["ahead", "aside", "behind", "near"])
    assert tags["near"] == pytest.approx(answer(1))


def test_a_deaf_reader_loses_a_tag_that_it_wakes(reader):
    assert list(reader(at("a", 1.9), at("b", 2.1), sensitivity_dbm=answer(2))[1].read().tags) == ["a"]


@pytest.mark.parametrize(("second", "expected"), [(2, {"a": answer(2, 8)}), (100, {})])
def test_each_obstacle_takes_its_loss_each_way(reader, second, expected):
    walls = [{"box": [0.1, 3, 3], "position": [x, 0, 1]} for x in (1, 1.5)]
    walls[1]["radio_loss_db"] = second
    assert reader(at("a", 2), world={"objects": walls})[1].read().tags == pytest.approx(expected)


def test_a_tag_on_the_ground_is_read_and_a_buried_one_is_not(reader):
    tags = {"id": "on", "position": [3, 0]}, {"id": "under", "position": [3, 0, -0.1]}
    assert list(reader(*tags, world={"terrain": {"slope_deg": 5}})[1].read().tags) == ["on"]


def test_a_tag_rides_on_its_object_turns_behind_it_and_goes_with_it(reader):
    drum = {"name": "drum", "cylinder": [0.5, 1], "mass": 1, "position": [2, 0, 1], "angular_velocity": [0, 0, math.pi]}
    tag = {"id": "007", "object": "drum", "position": [-0.5, 0, 0]}
    sim, sensor = reader(tag, world={"objects": [drum], "gravity": [0, 0, 0]})
    assert sensor.read().tags == pytest.approx({"007": answer(1.5)})
    sim.step(1000)
    assert sensor.read().tags == pytest.approx({"007": answer(2.5, 6)}, abs=1e-3)
    sim.delete("drum")
    assert sensor.read().tags == {}


def test_fading_and_loss_miss_reads_as_often_as_they_should(reader):
    rings = {"near": 1, "edge": REACH, "beyond": REACH * 10 ** (2 / 20)}
    tags = [at(f"{name} {number}", distance) for name, distance in rings.items() for number in range(40)]
    sim, sensor = reader(*tags, fading_db=2, loss=0.1, rate=1000)
    heard = [tag.split()[0] for _ in range(50) for tag in sim.step() or sensor.read().tags]
    assert [heard.count(name) / 2000 for name in rings] == pytest.approx(0.9 * np.array([1, 0.5, 0.1587]), abs=0.03)


@pytest.mark.parametrize(
    ("tags", "message"),
    [([at("a", 1), at("a", 2)], "another tag has the id 'a'"), ([{"id": "a", "object": "crate"}], "no object 'crate'")],
)
def test_an_impossible_tag_is_refused_by_name(reader, tags, message):
    with pytest.raises(DescriptionError, match=message):
        reader(*tags)
