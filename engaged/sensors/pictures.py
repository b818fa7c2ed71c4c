"""What the camera and the Kinect both do with a picture, besides finding faces in it."""

import math

import cv2
import numpy as np

from engaged.arrays import Pixels
from engaged.protocol.messages import Image

# Of 255. Below this even the brightest parts are too dark to find a face in.
DARK_LEVEL = 20
# A covered or dazzled lens shows nothing but one tone.
FLAT_LEVELS = 3
# A live sensor's noise never repeats.
FROZEN_S = 1.0

KEPT_PER_S = 15
KEPT_WIDTH_PX = 640
JPEG_QUALITY = 75


class Sight:
    """Tells a camera that sees nobody from one that cannot see."""

    def __init__(self) -> None:
        self._sample: Pixels = np.zeros(0, np.uint8)
        self._changed_t = 0.0

    def is_blind(self, picture: Pixels, t: float) -> bool:
        step = max(1, len(picture) // 48)
        sample = picture[::step, ::step, 1].copy()
        if not np.array_equal(sample, self._sample):
            self._sample, self._changed_t = sample, t
        brightest = np.partition(sample, -10, axis=None)[-10] if sample.size >= 10 else 0
        return bool(
            brightest < DARK_LEVEL or np.ptp(sample) < FLAT_LEVELS or t - self._changed_t > FROZEN_S
        )


class Album:
    """Small copies of the pictures, for a recording."""

    def __init__(self) -> None:
        self._slot = -math.inf

    def keep(self, picture: Pixels, t: float) -> Image | None:
        slot, before = math.floor(t * KEPT_PER_S + 1e-3), self._slot
        self._slot = slot
        if slot == before:
            return None
        scale = min(1, KEPT_WIDTH_PX / max(picture.shape))
        small = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        return Image(
            t=t,
            jpeg=cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes(),
        )
