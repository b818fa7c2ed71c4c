"""Head angles at an even rate, and what the LSTM is told about them."""

import numpy as np

from engaged.arrays import Floats

RATE_HZ = 30
# Half a second: each frame's features describe this many steps.
STEPS = 15
FEATURES = 15
YAW, PITCH, ROLL = range(3)

# The LSTM says what the head was doing this long ago. Until the head comes back, a nod cannot be
# told from a look down.
LAG_FRAMES = 12

# Slow motion stays linear and fast motion is compressed, so that a listener's nod of 2 degrees and
# a posed one of 30 both fall in the LSTM's range.
_KNEE_DEG_PER_STEP = 0.25


def features(angles_deg: Floats) -> Floats:
    """From (frames, STEPS + 1, 3), each frame's recent angles, to (frames, FEATURES)."""
    velocity = angles_deg[:, 1:] - angles_deg[:, :-1]
    speed = np.abs(velocity)
    now, mean_speed = velocity[:, -1], speed.sum(axis=1) / STEPS
    spread = (angles_deg.max(axis=1) - angles_deg.min(axis=1)) / 4
    pitch = velocity[:, :, PITCH]
    columns = [
        # Lala et al. 2017: three speeds, then pitch's mean speed, velocity, acceleration, range.
        speed[:, -1],
        mean_speed[:, PITCH, None],
        pitch.sum(axis=1, keepdims=True) / STEPS,
        (pitch[:, -1:] - pitch[:, :1]) / 2,
        spread[:, PITCH, None],
        # Speeds hide the rhythm that makes a nod, and a shake needs the same of the yaw.
        now,
        mean_speed[:, YAW, None],
        spread[:, ::2],
        (angles_deg[:, -1, :ROLL] - angles_deg[:, :, :ROLL].sum(axis=1) / (STEPS + 1)) / 3,
    ]
    result: Floats = np.arcsinh(np.concatenate(columns, axis=1) / _KNEE_DEG_PER_STEP) / 2
    return result.astype(np.float32)


class EvenFrames:
    """Turns one head's frames, at any rate and with jitter, into RATE_HZ."""

    def __init__(self, t: float, angles_deg: Floats) -> None:
        self._origin_t = self._t = t
        self._angles_deg = angles_deg
        self._count = 0
        self._recent = np.tile(angles_deg, (STEPS + 1, 1))

    def push(self, t: float, angles_deg: Floats) -> list[tuple[float, Floats]]:
        """The time of each even frame up to `t`, and the recent angles that end with it."""
        # The short way round, for a tracker whose angles wrap.
        change = (angles_deg - self._angles_deg + 180) % 360 - 180
        frames = []
        # A little early is allowed, so that a camera at this very rate is not a frame behind.
        while (due_t := self._origin_t + (self._count + 1) / RATE_HZ) <= t + 0.002:
            between = self._angles_deg + change * min(1, (due_t - self._t) / (t - self._t))
            self._recent = np.concatenate([self._recent[1:], between[None]])
            self._count += 1
            frames.append((min(due_t, t), self._recent))
        self._t, self._angles_deg = t, self._angles_deg + change
        return frames
