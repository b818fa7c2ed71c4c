"""From landmarks to a head's angles and position, by fitting a mean face to them."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from engaged.arrays import Floats
from engaged.bundled import MODELS
from engaged.geometry import angles_of, angles_toward, rotation
from engaged.protocol.messages import Head, Position

MEAN_FACE = MODELS / "mean-face.csv"
# A face that is aimed up or down shows only part of that in its landmarks. Fitted on Pointing'04.
PITCH_GAIN = 1.4


@dataclass
class Fit:
    """landmarks = scale * turn @ shape + offset"""

    turn: Floats
    scale: float
    offset: Floats


@cache
def mean_face() -> tuple[Floats, Floats]:
    """Metres from between the eyes, and each landmark's weight."""
    table = np.loadtxt(MEAN_FACE, delimiter=",", skiprows=1)
    return table[:, :3] / 1000, table[:, 3]


def fit_shape(shape: Floats, weights: Floats, landmarks: Floats) -> Fit:
    """Weighted least squares (Umeyama 1991)."""
    shape_center, center = weights @ shape / weights.sum(), weights @ landmarks / weights.sum()
    centered = shape - shape_center
    u, sizes, vt = np.linalg.svd((landmarks - center).T * weights @ centered)
    signs = [1, 1, np.linalg.det(u @ vt)]
    turn, scale = u * signs @ vt, float(sizes @ signs / (weights @ np.square(centered).sum(axis=1)))
    return Fit(turn, scale, center - scale * turn @ shape_center)


def position_in(fit: Fit, size_px: tuple[int, int], field_of_view_deg: float) -> Position:
    """Assuming a head of average size."""
    focal_px = max(size_px) / 2 / math.tan(math.radians(field_of_view_deg) / 2)
    x, y = (fit.offset[:2] - np.array(size_px) / 2).tolist()
    return x / fit.scale, y / fit.scale, focal_px / fit.scale


def angles_seen(fit: Fit) -> tuple[float, float, float]:
    """Yaw, pitch and roll against the line of sight."""
    yaw, pitch, roll = angles_of(fit.turn)
    return yaw, min(max(PITCH_GAIN * pitch, -89), 89), roll


def head_at(person: str, fit: Fit, position_m: Position, confidence: float) -> Head:
    """A face that looks into the lens seems frontal wherever it is in the picture, so its angles
    are turned from the line of sight to the optical axis."""
    line_of_sight = rotation(*angles_toward(position_m, (0, 0, 0)), 0)
    yaw, pitch, roll = angles_of(line_of_sight @ rotation(*angles_seen(fit)))
    x, y, z = (round(min(max(metres, -100), 100), 4) for metres in position_m)
    return Head(
        person=person,
        yaw_deg=round(yaw, 3),
        pitch_deg=round(pitch, 3),
        roll_deg=round(roll, 3),
        position_m=(x, y, z),
        confidence=round(confidence, 3),
    )
