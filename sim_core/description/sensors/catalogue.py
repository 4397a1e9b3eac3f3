"""Every type of sensor."""

from typing import Annotated, get_args

from pydantic import Field

from .camera import CameraKeys
from .common import SensorKeys
from .imu import ImuKeys
from .lidar import LidarKeys

AnyKeys = CameraKeys | ImuKeys | LidarKeys
SensorEntry = Annotated[AnyKeys, Field(discriminator="type")]
KEYS: dict[str, type[SensorKeys]] = {
    name: keys for keys in get_args(AnyKeys) for name in get_args(keys.model_fields["type"].annotation)
}
