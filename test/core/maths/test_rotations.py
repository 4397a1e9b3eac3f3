import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from sim_core.maths.rotations import Quaternion, sine_and_cosine, turned
from sim_core.maths.vectors import Vec3, perpendicular


def test_sines_and_cosines_are_the_librarys_to_the_last_digit_over_many_turns():
    random = np.random.default_rng(0)
    angles = np.append(random.uniform(-1, 1, 2000) * 10 ** random.uniform(-9, 6, 2000), np.arange(-16, 17) * np.pi / 4)
    found = np.array([sine_and_cosine(angle) for angle in angles])
    assert found == pytest.approx(np.column_stack([np.sin(angles), np.cos(angles)]), abs=3e-16, rel=0)


def test_a_turn_of_any_size_is_scipys():
    random = np.random.default_rng(1)
    for size in (0.0, 1e-14, 1e-3, 1.41, 1.42, 3.0, 50.0):
        start, vector = Rotation.from_quat(random.normal(size=4)), random.normal(size=3)
        vector *= size / np.linalg.norm(vector)
        found = Rotation.from_quat(turned(Quaternion(*start.as_quat()), Vec3(*vector)))
        assert (found.inv() * Rotation.from_rotvec(vector) * start).magnitude() < 1e-13


def test_a_perpendicular_is_of_unit_length_and_at_right_angles():
    for axis in [*np.eye(3), *-np.eye(3), *np.random.default_rng(2).normal(size=(200, 3))]:
        found = np.array(perpendicular(Vec3(*(unit := axis / np.linalg.norm(axis)))))
        assert [found @ found, found @ unit] == pytest.approx([1.0, 0.0], abs=1e-15)
