"""Finds faces in a picture, and 468 landmarks in a face. Pictures are BGR, as OpenCV has them."""

import math
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from ai_edge_litert.interpreter import Interpreter

from engaged.arrays import Floats, Pixels
from engaged.sensors.face.weights import DETECTOR, LANDMARKS

SIDE_PX = 192
MARGIN = 1.5
# The detector is often unsure of a plain face. The landmark network then decides.
CANDIDATE_LOGIT = -0.8
# The outer corners of the eyes, on the image's left and right.
LEFT_EYE, RIGHT_EYE = 33, 263

_CELLS = 48
_ANCHORS_PX = (np.indices((_CELLS, _CELLS))[::-1].reshape(2, -1).T + 0.5) * SIDE_PX / _CELLS

cv2.setNumThreads(0)


@dataclass
class Region:
    """A square of the picture, turned so that the eyes are level."""

    center_px: Floats
    side_px: float
    turn_rad: float

    @staticmethod
    def around(landmarks: Floats) -> "Region":
        across, down, _ = landmarks[RIGHT_EYE] - landmarks[LEFT_EYE]
        turn_rad = math.atan2(down, across)
        level = landmarks[:, :2] @ _turning(turn_rad)
        low, high = level.min(axis=0), level.max(axis=0)
        return Region(_turning(turn_rad) @ (low + high) / 2, MARGIN * max(high - low), turn_rad)

    def apart(self, other: "Region") -> float:
        """In widths of the larger face."""
        return (
            math.dist(self.center_px, other.center_px) * MARGIN / max(self.side_px, other.side_px)
        )


class FaceNetworks:
    def __init__(self, folder: Path) -> None:
        self._detector, self._landmarks = _Network(folder / DETECTOR), _Network(folder / LANDMARKS)

    def detect(self, picture: Pixels) -> list[Region]:
        """The surest first."""
        height, width = picture.shape[:2]
        whole = Region(np.array([width, height]) / 2, max(width, height), 0)
        crop, to_picture = _crop(picture, whole)
        boxes, logits = self._detector(crop * 2 - 1)
        scale, found = whole.side_px / SIDE_PX, list[Region]()
        for at in sorted(np.flatnonzero(logits > CANDIDATE_LOGIT), key=lambda at: -logits[at]):
            x, y, box_width, box_height, *eyes = boxes.reshape(len(logits), -1)[at, :8]
            region = Region(
                to_picture @ [*(_ANCHORS_PX[at] + [x, y]), 1],
                MARGIN * scale * max(box_width, box_height),
                math.atan2(eyes[3] - eyes[1], eyes[2] - eyes[0]),
            )
            if all(region.apart(other) > 0.6 for other in found):
                found.append(region)
        return found

    def landmarks(self, picture: Pixels, region: Region) -> tuple[Floats, float]:
        """In the picture's pixels, with depth on the same scale; and the chance of a face."""
        crop, to_picture = _crop(picture, region)
        points, (logit,) = self._landmarks(crop)
        points = points.reshape(-1, 3).astype(float)
        flat = points[:, :2] @ to_picture[:, :2].T + to_picture[:, 2]
        depth = points[:, 2] * region.side_px / SIDE_PX
        return np.column_stack([flat, depth]), 0.5 + 0.5 * math.tanh(logit / 2)


class _Network:
    def __init__(self, path: Path) -> None:
        self._interpreter = Interpreter(str(path), num_threads=1)
        self._interpreter.allocate_tensors()
        self._input = self._interpreter.get_input_details()[0]["index"]
        self._outputs = [port["index"] for port in self._interpreter.get_output_details()]

    def __call__(self, crop: Floats) -> list[Floats]:
        self._interpreter.set_tensor(self._input, crop[None])
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(index).ravel() for index in self._outputs]


def _turning(radians: float) -> Floats:
    cos, sin = math.cos(radians), math.sin(radians)
    return np.array([[cos, -sin], [sin, cos]])


def _crop(picture: Pixels, region: Region) -> tuple[Floats, Floats]:
    """RGB from 0 to 1, and the affine map from its pixels to the picture's."""
    linear = _turning(region.turn_rad) * region.side_px / SIDE_PX
    to_picture = np.column_stack([linear, region.center_px - linear @ [SIDE_PX / 2, SIDE_PX / 2]])
    # A large region is sampled twice as finely and averaged, or its noise would alias into jitter.
    finer = 2 if region.side_px > 2 * SIDE_PX else 1
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    crop = cv2.warpAffine(
        picture, to_picture / [finer, finer, 1], (finer * SIDE_PX,) * 2, flags=flags
    )
    crop = cv2.resize(crop, (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_AREA)
    return cv2.cvtColor(crop, cv2.COLOR_BGR2RGB).astype(np.float32) / 255, to_picture
