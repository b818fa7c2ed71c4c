"""`engaged calibrate`: where a thing is, from a head's rays to it from several places."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from engaged.arrays import Floats
from engaged.errors import InputError
from engaged.geometry import facing
from engaged.protocol.messages import Heads, Position

STEADY_S = 1.5
STEADY_DEG = 2.5
STEADY_M = 0.05
NEW_PLACE_M = 0.3
# Rays that are nearly parallel say little about how far away they meet.
MIN_ANGLE_DEG = 12
MAX_MISS_M = 0.25


class Look(NamedTuple):
    origin_m: Floats
    direction: Floats


def steady_looks(frames: Iterable[Heads]) -> Iterator[Look]:
    """Each time that the nearest person holds still somewhere new."""
    recent: deque[tuple[float, ...]] = deque()
    places: list[Floats] = []
    for frame in frames:
        placed = [(head.position_m, head) for head in frame.heads if head.position_m]
        if not placed:
            continue
        position_m, head = min(placed, key=lambda pair: math.hypot(*pair[0]))
        recent.append((frame.t, head.yaw_deg, head.pitch_deg, *position_m))
        if frame.t - recent[0][0] < STEADY_S:
            continue
        values = np.array(recent)[:, 1:]
        middle, spread = np.median(values, axis=0), values.std(axis=0)
        steady = len(values) > 10 and max(spread[:2]) < STEADY_DEG and max(spread[2:]) < STEADY_M
        if steady and all(math.dist(place, middle[2:]) > NEW_PLACE_M for place in places):
            places.append(middle[2:])
            yield Look(middle[2:], np.array(facing(*middle[:2])))
        while frame.t - recent[0][0] >= STEADY_S:
            recent.popleft()


def meeting_point(looks: Sequence[Look]) -> tuple[Position, float]:
    """The point nearest to all the rays, and the furthest that any of them passes from it."""
    if len(looks) < 2:
        raise InputError(
            f"found {len(looks)} steady looks; it takes a head with a position, held still for "
            f"{STEADY_S:g} s in each of two or more places"
        )
    if min(a.direction @ b.direction for a, b in combinations(looks, 2)) > math.cos(
        math.radians(MIN_ANGLE_DEG)
    ):
        raise InputError(
            "the looks are nearly parallel; stand further to the left and to the right"
        )
    across = np.array([np.eye(3) - np.outer(look.direction, look.direction) for look in looks])
    origins_m = np.array([look.origin_m for look in looks])
    point_m = np.linalg.solve(across.sum(axis=0), np.einsum("nij,nj->i", across, origins_m))
    miss_m = float(
        np.linalg.norm(np.einsum("nij,nj->ni", across, point_m - origins_m), axis=1).max()
    )
    if miss_m > MAX_MISS_M or any((point_m - look.origin_m) @ look.direction < 0 for look in looks):
        raise InputError(
            "the looks do not meet; turn the whole head to the target, not only the eyes"
        )
    x, y, z = point_m.round(3).tolist()
    return (x, y, z), miss_m
