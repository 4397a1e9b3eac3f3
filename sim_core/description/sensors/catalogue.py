"""Every type of sensor."""

from typing import Annotated, get_args

from pydantic import Field

from .bumper import BumperKeys
from .camera import CameraKeys
from .common import SensorKeys
from .encoder import EncoderKeys
from .force_torque import ForceTorqueKeys
from .imu import ImuKeys
from .lidar import LidarKeys

AnyKeys = BumperKeys | CameraKeys | EncoderKeys | ForceTorqueKeys | ImuKeys | LidarKeys
SensorEntry = Annotated[AnyKeys, Field(discriminator="type")]
KEYS: dict[str, type[SensorKeys]] = {
    name: keys for keys in get_args(AnyKeys) for name in get_args(keys.model_fields["type"].annotation)
}
