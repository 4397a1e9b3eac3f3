import numpy as np
import pytest
from builders import G, arm, cart, joint, link, robot
from scipy.spatial.transform import Rotation


def with_imu(simulate, urdf, link, position, world=None, rpy=(0, 0, 0), sensor=None):
    imu = {"name": "imu", "type": "imu", "link": link, "rate": 200, **(sensor or {})}
    entry = {"name": "robot", "urdf": urdf, "position": position, "rpy": list(rpy), "sensors": [imu]}
    sim = simulate(robots=[entry], **(world or {}))
    return sim, sim.robots["robot"].sensors["imu"]


@pytest.mark.parametrize("terrain", [{"model": "rigid"}, {"model": "bekker", "soil": "dry_sand"}])
def test_at_rest_it_reads_g_upwards_and_the_yaw_it_was_spawned_at(simulate, terrain):
    sim, imu = with_imu(simulate, cart(), "base_link", [0, 0], {"terrain": terrain}, rpy=(0, 0, 1.0))
    sim.robots["robot"].command_twist(0, 0)
    assert Rotation.from_quat(imu.read().orientation).as_rotvec() == pytest.approx([0, 0, 1.0])
    sim.step(2000)
    assert Rotation.from_quat(imu.read().orientation).as_rotvec() == pytest.approx([0, 0, 1.0], abs=2e-3)
    assert imu.read().linear_acceleration == pytest.approx([0, 0, G], abs=0.02)
    assert imu.read().angular_velocity == pytest.approx([0, 0, 0], abs=1e-4)


def test_in_free_fall_it_reads_nothing(simulate):
    sim, imu = with_imu(simulate, cart(), "base_link", [0, 0, 10], rpy=(0.3, 0.2, 1.0))
    assert not imu.read().linear_acceleration.any()
    sim.step(500)
    assert imu.read().linear_acceleration == pytest.approx([0, 0, 0], abs=1e-9)


def test_on_a_turning_arm_it_reads_the_centripetal_acceleration(simulate):
    sim, imu = with_imu(simulate, arm(kind="continuous", axis=(0, 0, 1)), "tip", [0, 0, 0])
    sim.robots["robot"].set_joint_state(velocities={"hinge": 4.0})
    sim.step(500)
    assert imu.read().linear_acceleration == pytest.approx([-(4.0**2) * 0.5, 0, G])
    assert imu.read().angular_velocity == pytest.approx([0, 0, 4.0])


def test_on_a_welded_link_it_reads_in_that_links_frame(simulate):
    urdf = robot(link("world"), link("bracket"), joint("weld", "fixed", "world", "bracket", rpy=(np.pi / 2, 0, 0)))
    sim, imu = with_imu(simulate, urdf, "bracket", [0, 0, 0], sensor={"rpy": [0, 0, np.pi / 2]})
    sim.step(10)
    assert imu.read().linear_acceleration == pytest.approx([G, 0, 0])


def test_its_readings_add_up_to_the_change_in_velocity_through_an_impact(simulate):
    sim, imu = with_imu(simulate, cart(), "base_link", [0, 0, 0.4], {"terrain": {"model": "rigid"}})
    total = 0.0
    for _ in range(200):
        sim.step(5)
        total += (imu.read().linear_acceleration[2] - G) / 200
    assert total == pytest.approx(0.0, abs=1e-6)


def test_its_noise_has_the_size_asked_for_and_follows_the_seed(simulate):
    def record(seed, count=3000):
        noise = {"accelerometer_noise": 0.3, "gyroscope_noise": 0.02}
        sim, imu = with_imu(
            simulate, cart(), "base_link", [0, 0, 0], {"seed": seed, "gravity": [0, 0, 0]}, sensor=noise
        )
        readings = [sim.step(5) or imu.read() for _ in range(count)]
        return np.array(
            [[*reading.linear_acceleration / 0.3, *reading.angular_velocity / 0.02] for reading in readings]
        )

    first, other = record(1), record(2)
    assert np.array_equal(first[:50], record(1, 50))
    assert np.cov(np.hstack([first, other]).T) == pytest.approx(np.eye(12), abs=0.1)
    assert first.mean(axis=0) == pytest.approx(0, abs=0.08)


def test_a_rate_that_does_not_divide_the_step_rate_is_kept_on_average(simulate):
    sim, imu = with_imu(simulate, cart(), "base_link", [0, 0, 0], sensor={"rate": 400})
    assert len({sim.step() or imu.read().time for _ in range(1000)} - {0.0}) == 400
