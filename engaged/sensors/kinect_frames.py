"""What passes from the Kinect's binding to the sensor above it."""

from dataclasses import dataclass
from typing import Protocol

from engaged.arrays import Pixels
from engaged.protocol.messages import Position


@dataclass
class Body:
    """The Head joint as the Kinect gives it: in camera space, and in the mirrored picture."""

    tracking_id: int
    position_m: Position
    pixel: tuple[float, float]


@dataclass
class Frame:
    sensor_s: float
    bodies: list[Body]
    bgra: Pixels


class Kinect(Protocol):
    def read(self) -> Frame | None:
        """The newest frame, or None if there is none since the last."""

    def close(self) -> None: ...
