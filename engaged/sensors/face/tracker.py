"""Follows up to four faces from picture to picture, each under one name."""

import math
from dataclasses import dataclass
from itertools import count

from engaged.arrays import Floats, Pixels
from engaged.sensors.face.networks import FaceNetworks, Region
from engaged.sensors.face.pose import Fit, fit_shape, mean_face

MAX_FACES = 4
PRESENT_P = 0.5
NEWCOMER_P = 0.95
# A search costs two faces' worth of time, so newcomers are not looked for in every picture.
SEARCH_EVERY_S = 0.3
# Somebody who turns away or is hidden gets their name back if they reappear this soon and near.
REMEMBERED_S = 3.0
REMEMBERED_WIDTHS = 1.5
SAME_FACE_WIDTHS = 0.5


@dataclass
class Face:
    name: str
    region: Region
    fit: Fit
    confidence: float
    seen_t: float


def follow(networks: FaceNetworks, picture: Pixels, region: Region) -> tuple[Floats, float]:
    """Landmarks lean toward the pose that their region suggests, so after a jump they are found
    again from a better one."""
    for _ in range(3):
        landmarks, confidence = networks.landmarks(picture, region)
        better = Region.around(landmarks)
        close = better.apart(region) < 0.06 and abs(better.side_px / region.side_px - 1) < 0.06
        if close or confidence < PRESENT_P:
            break
        region = better
    return landmarks, confidence


class FaceTracker:
    def __init__(self, networks: FaceNetworks) -> None:
        self._networks = networks
        self._faces: list[Face] = []
        self._lost: list[Face] = []
        self._numbers = count(1)
        self._searched_t = -math.inf

    def track(self, picture: Pixels, t: float) -> list[Face]:
        before, self._faces = self._faces, []
        self._lost = [face for face in self._lost if t - face.seen_t < REMEMBERED_S]
        for face in before:
            if not self._add(picture, face.region, t, face.name):
                self._lost.append(face)
        due = t - self._searched_t >= SEARCH_EVERY_S or len(self._faces) < len(before)
        if due and len(self._faces) < MAX_FACES:
            self._searched_t = t
            for region in sorted(
                self._networks.detect(picture)[: 2 * MAX_FACES], key=lambda it: -it.side_px
            ):
                if len(self._faces) < MAX_FACES and self._is_new(region):
                    self._add(picture, region, t)
        return self._faces

    def _add(self, picture: Pixels, region: Region, t: float, name: str | None = None) -> bool:
        landmarks, confidence = follow(self._networks, picture, region)
        region = Region.around(landmarks)
        if confidence < (PRESENT_P if name else NEWCOMER_P) or not self._is_new(region):
            return False
        fit = fit_shape(*mean_face(), landmarks)
        self._faces.append(Face(name or self._name_for(region), region, fit, confidence, t))
        return True

    def _is_new(self, region: Region) -> bool:
        return all(region.apart(face.region) > SAME_FACE_WIDTHS for face in self._faces)

    def _name_for(self, region: Region) -> str:
        nearest = min(self._lost, key=lambda face: region.apart(face.region), default=None)
        if nearest is None or region.apart(nearest.region) > REMEMBERED_WIDTHS:
            return str(next(self._numbers))
        self._lost = [face for face in self._lost if face is not nearest]
        return nearest.name
