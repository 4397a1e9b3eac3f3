"""The keys of a robot's link to a controller board."""

import ipaddress
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from .fields import Section, Text, WrongKeyError, one_of, whole

PORTS = ("udp", "serial", "pty")


def ip_address(text: str) -> str:
    try:
        return str(ipaddress.ip_address("127.0.0.1" if text == "localhost" else text))
    except ValueError:
        raise ValueError(f"{text!r} is not an IP address. Give one of this machine's, or 0.0.0.0 for all") from None


class BoardKeys(Section):
    """A link to a controller that does not speak ROS. It takes one of udp, serial and pty."""

    udp: int | None = Field(default=None, ge=0, le=65535, description="The port to listen on. 0: any that is free.")
    listen: Annotated[Text, AfterValidator(ip_address)] = Field(
        default="127.0.0.1", description="For udp: the address to listen on. 0.0.0.0 lets in any host."
    )
    serial: Text | None = Field(default=None, description="A serial device, such as /dev/ttyUSB0.")
    baud: Annotated[int, Field(ge=50, le=4_000_000), BeforeValidator(whole)] = Field(
        default=921_600, description="For serial: 8 data bits, no parity, 1 stop bit."
    )
    pty: Text | None = Field(default=None, description="A new path, which will lead to a pseudo-terminal.")
    rate: float | None = Field(default=None, ge=1e-3, description="Of sensor frames, in Hz. Left out: every step.")
    watchdog: float | None = Field(
        default=None, gt=0, le=1e6, description="Simulated s without a command. Left out: 0.1, or three frames."
    )
    safe_state: Annotated[Literal["brake", "coast"], one_of("brake", "coast")] = Field(
        default="brake", description="Of the motors, once the watchdog trips."
    )
    wait: bool = Field(default=False, description="Start the clock only when the controller has answered.")
    lockstep: bool = Field(default=False, description="Wait for the answer to every frame.")

    @model_validator(mode="after")
    def possible(self) -> "BoardKeys":
        given = [key for key in PORTS if getattr(self, key) is not None]
        if not given:
            raise ValueError("needs one of `udp: PORT`, `serial: DEVICE` and `pty: PATH`")
        if len(given) > 1:
            raise WrongKeyError(given[1], f"a board has one port, and this one has `{given[0]}` too; remove one")
        for key, port in (("listen", "udp"), ("baud", "serial")):
            if key in self.model_fields_set and port not in given:
                raise WrongKeyError(key, f"is for `{port}`, and this board has `{given[0]}`; remove it")
        return self
