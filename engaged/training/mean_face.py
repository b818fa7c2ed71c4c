"""Derives the face tracker's mean face, and measures the tracker, on pictures at known angles."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from engaged.arrays import Floats, Pixels
from engaged.sensors.face.networks import LEFT_EYE, RIGHT_EYE, FaceNetworks
from engaged.sensors.face.pose import angles_seen, fit_shape
from engaged.sensors.face.tracker import FaceTracker, follow
from engaged.sessions.tables import Table

# Between the outer corners of an adult's eyes. It sets the scale of every distance.
EYE_SPAN_MM = 90.0
UNDER_NOSE = 2
# The first people by name shape the face; the rest are only tested on.
SHAPING_PEOPLE = 6
NEAR_FRONTAL_DEG = 30


class Still(NamedTuple):
    person: str
    yaw_deg: float
    pitch_deg: float
    picture: Pixels


def stills(folder: Path, shaping: bool) -> Iterator[Still]:
    rows = list(Table(folder / "poses.tsv", ("file", "subject", "yaw_deg", "pitch_deg")))
    shapers = sorted({row.name("subject") for row in rows})[:SHAPING_PEOPLE]
    for row in rows:
        angles_deg = row.number("yaw_deg"), row.number("pitch_deg")
        if (row.name("subject") in shapers) == shaping and max(
            map(abs, angles_deg)
        ) <= NEAR_FRONTAL_DEG:
            yield Still(
                row.name("subject"),
                *angles_deg,
                np.asarray(cv2.imread(str(folder / row.name("file")))),
            )


def derive(folder: Path, networks: FaceNetworks) -> Floats:
    """Rows of x, y, z in millimetres and a weight. The poses and their mirror images balance
    around zero, so the mean of all faces looks straight ahead."""
    faces = []
    for still in stills(folder, shaping=True):
        for picture in (still.picture, still.picture[:, ::-1].copy()):
            faces += [
                follow(networks, picture, region)[0] for region in networks.detect(picture)[:1]
            ]
    shape, weights = (
        np.mean([(f - f.mean(axis=0)) / f.std(axis=0).sum() for f in faces], axis=0),
        np.ones(len(faces[0])),
    )
    for _ in range(3):
        fits = [fit_shape(shape, weights, face) for face in faces]
        upright = [
            (face - fit.offset) @ fit.turn / fit.scale
            for face, fit in zip(faces, fits, strict=True)
        ]
        u, _, vt = np.linalg.svd(np.mean([fit.turn for fit in fits], axis=0))
        shape = np.mean(upright, axis=0) @ (u @ vt).T
        # The mouth and jaw move in talk and laughter, which must not look like a nod.
        weights = (shape[:, 1] <= shape[UNDER_NOSE, 1]) / np.var(upright, axis=0).sum(axis=1) ** 0.5
    eyes = shape[[LEFT_EYE, RIGHT_EYE]]
    shape_mm = (shape - eyes.mean(axis=0)) * EYE_SPAN_MM / np.linalg.norm(eyes[0] - eyes[1])
    return np.column_stack([shape_mm, weights / weights.max()])


def measure(folder: Path, networks: FaceNetworks) -> dict[str, Any]:
    """Against the line of sight, as the pictures' angles are. The interval resamples people."""
    errors: dict[str, list[Floats]] = {}
    missed, wrong_signs = 0, np.zeros(2, int)
    for still in stills(folder, shaping=False):
        if not (faces := FaceTracker(networks).track(still.picture, 0)):
            missed += 1
            continue
        found, truth = np.array(angles_seen(faces[0].fit)[:2]), np.array(still[1:3])
        errors.setdefault(still.person, []).append(np.abs(found - truth))
        wrong_signs += found * truth < 0
    by_person = np.array([np.mean(own, axis=0) for own in errors.values()])
    resampled = np.random.default_rng(0).choice(by_person, (2000, len(by_person))).mean(axis=1)
    return {
        "people": len(errors),
        "pictures": sum(map(len, errors.values())),
        "missed": missed,
        "yaw_and_pitch_wrong_signs": wrong_signs.tolist(),
        "yaw_and_pitch_error_deg": by_person.mean(axis=0).round(1).tolist(),
        "intervals_deg": np.percentile(resampled, [2.5, 97.5], axis=0).T.round(1).tolist(),
    }
