"""Tables of head pose, ours and OpenFace's, as streams of sensor messages."""

import math
import re
from collections.abc import Iterator
from pathlib import Path

from engaged.errors import InputError
from engaged.geometry import angles_of, axis_rotation
from engaged.protocol.messages import MAX_HEADS, Head, Heads
from engaged.sessions.tables import Row, Table

ANGLES = ("yaw_deg", "pitch_deg", "roll_deg")
POSITION = ("x_m", "y_m", "z_m")
PLAIN = ("t_s", *ANGLES)
OPENFACE = ("timestamp", "pose_rx", "pose_ry", "pose_rz")
OPENFACE_POSITION = ("pose_tx", "pose_ty", "pose_tz")
FACE = re.compile(r"au\d+_r|gaze_(\d|angle)_[xyz]|lean_\w+")
ONLY_PERSON = "1"


def read_pose(path: Path, with_face: bool = False) -> Iterator[Heads]:
    """Rows with the same time are the people of one frame."""
    table = Table(path, PLAIN, OPENFACE)
    head_of = _plain_head if table.layout is PLAIN else _openface_head
    face_columns = [name for name in table.columns if with_face and FACE.fullmatch(name)][:64]
    frame, seq = None, 0
    for row in table:
        t = row.seconds(table.layout[0])
        if frame and t < frame.t:
            raise row.error(f"time runs backwards, from {frame.t:g} to {t:g} s")
        if frame is None or t > frame.t:
            if frame:
                yield frame
            frame, seq = Heads(t=t, seq=seq, heads=[]), seq + 1
        if head := head_of(row):
            head.face = {name: row.number(name) for name in face_columns if row.has(name)} or None
            # A tracker that is faster than its clock's resolution repeats a time.
            frame.heads = [other for other in frame.heads if other.person != head.person] + [head]
            if len(frame.heads) > MAX_HEADS:
                raise row.error(f"more than {MAX_HEADS} people in one frame")
    if frame is None:
        raise InputError(f"{path}: has a header but no frames")
    yield frame


def _plain_head(row: Row) -> Head | None:
    """A row without angles is a frame in which nobody was seen."""
    if not any(map(row.has, ANGLES)):
        return None
    yaw, pitch, roll = (_within(row, name, -360, 360, "degrees") for name in ANGLES)
    position_m = None
    if all(map(row.has, POSITION)):
        x, y, z = (_within(row, name, -100, 100, "metres") for name in POSITION)
        position_m = (x, y, z)
    return Head(
        person=row.text("person")[:128] or ONLY_PERSON,
        yaw_deg=yaw,
        pitch_deg=pitch,
        roll_deg=roll,
        position_m=position_m,
        confidence=_confidence(row),
    )


def _openface_head(row: Row) -> Head | None:
    if row.has("success") and not row.flag("success"):
        return None
    # Its axes are ours, but it turns about x, y and z in that order, in radians.
    x, y, z = (_within(row, name, -2 * math.pi, 2 * math.pi, "radians") for name in OPENFACE[1:])
    yaw, pitch, roll = angles_of(axis_rotation(0, x) @ axis_rotation(1, y) @ axis_rotation(2, z))
    position_m = None
    if all(map(row.has, OPENFACE_POSITION)):
        x, y, z = (_within(row, name, -1e5, 1e5, "mm") / 1000 for name in OPENFACE_POSITION)
        position_m = (x, y, z)
    return Head(
        person=row.text("face_id")[:128] or ONLY_PERSON,
        yaw_deg=yaw,
        pitch_deg=pitch,
        roll_deg=roll,
        position_m=position_m,
        confidence=_confidence(row),
    )


def _confidence(row: Row) -> float:
    # OpenFace 1 writes a confidence below zero for a face that it has all but lost.
    return max(0, _within(row, "confidence", -1, 1, "")) if row.has("confidence") else 1.0


def _within(row: Row, column: str, low: float, high: float, unit: str) -> float:
    value = row.number(column)
    if not low <= value <= high:
        raise row.error(f"{column} is {value:g}, outside {low:g} to {high:g} {unit}".rstrip())
    return value
