import math

import pytest

from sim_core.description import load_world
from sim_core.description.data import Location
from sim_core.description.sensors.noise import Flaws

G = 9.80665
KALIBR = """accelerometer_noise_density: 1.86e-03  # m/s^2/sqrt(Hz)
accelerometer_random_walk: 4.33e-04
gyroscope_noise_density: 1.87e-04
gyroscope_random_walk: 2.66e-05
rostopic: /imu0
update_rate: 200.0
"""
NOISE = """<noise type="gaussian"><mean>1</mean><stddev>2</stddev><bias_mean>3</bias_mean><bias_stddev>4</bias_stddev>
<dynamic_bias_stddev>5</dynamic_bias_stddev><dynamic_bias_correlation_time>6</dynamic_bias_correlation_time>
<precision>7</precision></noise>"""
FLAWS = Flaws(bias=1, noise=2, unsigned_bias=3, turn_on_bias=4, random_walk=5, bias_correlation_time=6, resolution=7)


@pytest.fixture
def sensor(read_world):
    return lambda keys: read_world(f"robots: [{{description: cart.urdf, sensors: [{{{keys}}}]}}]").robots[0].sensors[0]


@pytest.fixture
def tagged(urdf, read_robot):
    tag = '<gazebo reference="base_link"><sensor name="s" type="{}">{}</sensor></gazebo>'
    return lambda kind, content: read_robot(urdf.cart(tag.format(kind, content)))


@pytest.mark.parametrize(
    ("key", "text", "value"),
    [
        ("gyroscope_noise_density", "0.3 deg/sqrt(h)", math.radians(0.005)),
        ("gyroscope_noise_density", "0.3°/√hr", math.radians(0.005)),
        ("gyroscope_noise_density", "5 mdps/rtHz", math.radians(0.005)),
        ("gyroscope_noise_density", "18 deg/h/Hz^0.5", math.radians(0.005)),
        ("gyroscope_random_walk", "2e-5 rad/s²/√Hz", 2e-5),
        ("gyroscope_bias_instability", "36 deg/h", math.radians(0.01)),
        ("gyroscope_range", "±2000 dps", math.radians(2000)),
        ("accelerometer_noise_density", "60 µg/√Hz", 60e-6 * G),
        ("accelerometer_noise_density", "0.06 m/sec/sqrt(hr)", 1e-3),
        ("accelerometer_resolution", "0.25 mg/LSB", 0.25e-3 * G),
        ("accelerometer_bias", "-1e-2", -0.01),
    ],
)
def test_a_datasheets_units_become_si(sensor, key, text, value):
    part, _, name = key.partition("_")
    axes = getattr(sensor(f"type: imu, {key}: '{text}'"), part).axes
    assert [getattr(axis, name) for axis in axes] == pytest.approx([value] * 3)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("type: imu, gyroscope_noise_density: 3 deg/h", "gyroscope_noise_density: 'deg/h' is the wrong kind of unit"),
        ("type: imu, gyroscope_range: 3 degs/s", "'degs' is not a known unit. Did you mean 'deg'?"),
        ("type: imu, gyroscope_noise: '0,5 deg/s'", "with a decimal point"),
        ("type: imu, gyroscope_noise: [1, 2]", "one value, or three"),
        ("type: imu, gyroscope_noise: -1", "must be from 0 to"),
        ("type: imu, gyroscope_scale_error: 2", "must be from 0 to 0.2"),
        ("type: imu, gyroscope_range: 1, gyroscope_resolution: 16", "is the size of one count"),
        ("type: imu, orientation: false, orientation_noise: 0.1", "has no use"),
        ("type: imu, kalibr: gone.yaml", "sensors[0].kalibr: "),
        ("type: magnetometer, hard_iron: [12, 0, 0]", "hard_iron: must be from -0.01 to 0.01"),
        ("type: magnetometer, soft_iron: [[0, 0, 0], [0, 0, 0], [0, 0, 0]]", "would lose an axis"),
        ("type: gnss, systems: [gps, glonass]", "'glonass' is not available"),
        ("type: gnss, accuracy: 1, range_error: 2", "range_error: `accuracy` takes its place"),
    ],
)
def test_a_wrong_setting_is_refused_by_name(sensor, refusal, keys, message):
    assert message in refusal(sensor, keys)


@pytest.mark.parametrize(
    "text", [KALIBR, "%YAML:1.0\n---\n" + KALIBR, "imu0:\n  model: calibrated\n  " + KALIBR.replace("\n", "\n  ")]
)
def test_a_kalibr_file_lies_over_a_preset_and_under_the_sensors_own_keys(sensor, write, text):
    write("imu.yaml", text)
    imu = sensor("type: imu, preset: adis16448, kalibr: imu.yaml, gyroscope_random_walk: 0")
    axis = imu.gyroscope.axes[0]
    assert (imu.rate, axis.noise_density, axis.random_walk, axis.turn_on_bias) == (200, 1.87e-4, 0, math.radians(0.5))
    assert sensor("type: imu, kalibr: imu.yaml, rate: 50").rate == 50


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("4.33e-04", "4,33e-04", "imu.yaml:2: accelerometer_random_walk: "),
        ("gyroscope_random_walk", "gyr_w", "gyroscope_random_walk: is required"),
        ("200.0", "4000", "imu.yaml:6: update_rate: 4000 Hz is above the step rate"),
    ],
)
def test_a_fault_in_a_kalibr_file_is_named(sensor, write, refusal, old, new, message):
    write("imu.yaml", KALIBR.replace(old, new))
    assert message in refusal(sensor, "type: imu, kalibr: imu.yaml")


def test_every_part_of_sdfs_noise_is_read(tagged, noted):
    imu = f"<imu><angular_velocity><y>{NOISE}</y></angular_velocity><enable_orientation>0</enable_orientation></imu>"
    air = f"<air_pressure><reference_altitude>123</reference_altitude><pressure>{NOISE}</pressure></air_pressure>"
    field = f"<magnetometer><x>{NOISE.replace('gaussian', 'none')}</x><z>{NOISE}</z></magnetometer>"
    robots = tagged("imu", imu), tagged("air_pressure", air), tagged("magnetometer", field)
    (imu,), (barometer,), (magnetometer,) = (robot.sensors for robot in robots)
    assert (imu.gyroscope.axes, imu.orientation) == ((Flaws(), FLAWS, Flaws()), False)
    assert (barometer.flaws, barometer.reference_altitude) == (FLAWS, 123)
    assert magnetometer.axes == (Flaws(), Flaws(), FLAWS)
    assert not any(noted(robot, "ignored") for robot in robots)


def test_the_older_noise_of_an_imu_is_for_all_three_axes(tagged):
    noise = "<type>gaussian</type><accel><stddev>2</stddev><bias_mean>3</bias_mean></accel>"
    (imu,) = tagged("imu", f"<imu><noise>{noise}</noise></imu>").sensors
    assert imu.accelerometer.axes == (Flaws(noise=2, unsigned_bias=3),) * 3


def test_rotors_plugin_gives_densities_walks_and_its_own_defaults(urdf, read_robot):
    tags = {
        "linkName": "base_link",
        "gyroscopeNoiseDensity": 1,
        "gyroscopeRandomWalk": 2,
        "gyroscopeTurnOnBiasSigma": 3,
    }
    content = "".join(f"<{tag}>{value}</{tag}>" for tag, value in tags.items())
    plugin = f'<gazebo><plugin name="p" filename="librotors_gazebo_imu_plugin.so">{content}</plugin></gazebo>'
    (imu,) = read_robot(urdf.cart(plugin)).sensors
    assert imu.gyroscope.axes[2] == Flaws(noise_density=1, random_walk=2, turn_on_bias=3, bias_correlation_time=1000)
    assert imu.accelerometer.axes[0].noise_density == 4e-3


@pytest.mark.parametrize(("kind", "written", "metres"), [("gps", 0.5, 0.5), ("navsat", 1e-5, 1.113), ("navsat", 0, 0)])
def test_a_receivers_tags_give_its_accuracy_in_metres_or_degrees(tagged, noted, kind, written, metres):
    ways = f"<horizontal><noise><stddev>{written}</stddev></noise></horizontal><vertical>{NOISE}</vertical>"
    robot = tagged(kind, f"<{kind}><position_sensing>{ways}</position_sensing></{kind}>")
    assert robot.sensors[0].accuracy == pytest.approx((metres, 2), rel=1e-3)
    assert ("in degrees" in noted(robot, "assumed")) == (written != metres)


def test_an_sdf_world_gives_its_location_and_field_unless_the_world_file_does(write, read_world, refusal):
    place = "<latitude_deg>-22.9</latitude_deg><longitude_deg>-43.2</longitude_deg><elevation>5</elevation>"
    tags = f"<spherical_coordinates>{place}<heading_deg>10</heading_deg></spherical_coordinates>"
    text = f'<sdf version="1.9"><world name="w">{tags}<magnetic_field>0 2e-5 0</magnetic_field></world></sdf>'
    world = load_world(write("rio.sdf", text))
    assert (world.location, world.magnetic_field) == (Location(-22.9, -43.2, 5, 10), (0, 2e-5, 0))
    assert read_world("{sdf: rio.sdf, location: {latitude_deg: 1}}").location == Location(1)
    assert "<latitude_deg> is '-122.9'" in refusal(load_world, write("rio.sdf", text.replace("-22", "-122")))
