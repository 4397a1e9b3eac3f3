"""Every type of sensor."""

from typing import Annotated, get_args

from pydantic import Field

from .barometer import BarometerKeys
from .bumper import BumperKeys
from .camera import CameraKeys
from .common import SensorKeys
from .encoder import EncoderKeys
from .force_torque import ForceTorqueKeys
from .gnss import GnssKeys
from .imu import ImuKeys
from .infrared import InfraredKeys
from .lidar import LidarKeys
from .magnetometer import MagnetometerKeys
from .radar import RadarKeys
from .rfid import RfidKeys
from .sonar import SonarKeys

AnyKeys = (
    BarometerKeys
    | BumperKeys
    | CameraKeys
    | EncoderKeys
    | ForceTorqueKeys
    | GnssKeys
    | ImuKeys
    | InfraredKeys
    | LidarKeys
    | MagnetometerKeys
    | RadarKeys
    | RfidKeys
    | SonarKeys
)
SensorEntry = Annotated[AnyKeys, Field(discriminator="type")]
KEYS: dict[str, type[SensorKeys]] = {
    name: keys for keys in get_args(AnyKeys) for name in get_args(keys.model_fields["type"].annotation)
}
