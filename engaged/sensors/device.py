"""What every sensor has in common."""

from collections.abc import Generator
from dataclasses import dataclass

from engaged.protocol.messages import SensorMessage

# A sensor that is waiting for its device says so at least this often.
POLL_S = 0.1


class DeviceError(Exception):
    """The device is missing or has stopped. It may work when it is opened again."""


@dataclass
class Opened:
    description: str


# First `Opened`, then messages stamped with time.perf_counter(), and None while there are none.
Capture = Generator[Opened | SensorMessage | None]
