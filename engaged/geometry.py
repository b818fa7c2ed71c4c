"""The sensor frame: metres, x to the image's right, y down, z away from the sensor.

With all angles zero a face points along -z. Yaw is positive toward the image's right, pitch
upward, roll clockwise in the image: R = Ry(-yaw) Rx(-pitch) Rz(roll).
"""

import math

import numpy as np

from engaged.arrays import Floats
from engaged.protocol.messages import Head, Position

ASSUMED_POSITION_M: Position = (0.0, 0.0, 1.0)


def position_of(head: Head) -> Position:
    return head.position_m or ASSUMED_POSITION_M


def facing(yaw_deg: float, pitch_deg: float) -> Position:
    """The unit vector out of a face."""
    yaw, pitch = math.radians(yaw_deg), math.radians(pitch_deg)
    return (math.sin(yaw) * math.cos(pitch), -math.sin(pitch), -math.cos(yaw) * math.cos(pitch))


def angles_toward(origin_m: Position, target_m: Position) -> tuple[float, float]:
    """The yaw and pitch of a face at `origin_m` that points at `target_m`."""
    x, y, z = (to - at for to, at in zip(target_m, origin_m, strict=True))
    return math.degrees(math.atan2(x, -z)), math.degrees(math.atan2(-y, math.hypot(x, z)))


def miss_distance_m(head: Head, target_m: Position) -> float:
    """How close the ray out of a face comes to a point; infinite if the point is behind it."""
    offset = [to - at for to, at in zip(target_m, position_of(head), strict=True)]
    ray = facing(head.yaw_deg, head.pitch_deg)
    along_m = sum(a * b for a, b in zip(offset, ray, strict=True))
    return math.sqrt(max(0, math.hypot(*offset) ** 2 - along_m**2)) if along_m > 0 else math.inf


def axis_rotation(axis: int, radians: float) -> Floats:
    """About x, y or z, for an `axis` of 0, 1 or 2."""
    first, second = (axis + 1) % 3, (axis + 2) % 3
    matrix = np.eye(3)
    matrix[first, first] = matrix[second, second] = math.cos(radians)
    matrix[second, first], matrix[first, second] = math.sin(radians), -math.sin(radians)
    return matrix


def rotation(yaw_deg: float, pitch_deg: float, roll_deg: float) -> Floats:
    yaw, pitch, roll = map(math.radians, (yaw_deg, pitch_deg, roll_deg))
    return axis_rotation(1, -yaw) @ axis_rotation(0, -pitch) @ axis_rotation(2, roll)


def quaternion_rotation(x: float, y: float, z: float, w: float) -> Floats:
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return np.eye(3) + 2 * (w * cross + cross @ cross) / (x * x + y * y + z * z + w * w or 1)


def angles_of(matrix: Floats) -> tuple[float, float, float]:
    """Yaw, pitch and roll: the inverse of `rotation`."""
    return (
        -math.degrees(math.atan2(matrix[0, 2], matrix[2, 2])),
        math.degrees(math.atan2(matrix[1, 2], math.hypot(matrix[1, 0], matrix[1, 1]))),
        math.degrees(math.atan2(matrix[1, 0], matrix[1, 1])),
    )
