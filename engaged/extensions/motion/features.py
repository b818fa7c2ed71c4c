"""What the network and the nod timing are told, in training and live alike."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from engaged.arrays import Booleans, Floats
from engaged.extensions.prosody import VOICED, Prosody
from engaged.protocol.messages import Head

RATE_HZ = 30
DESCRIPTORS = 16
ANGLES = ("yaw_deg", "pitch_deg", "roll_deg")
POSITION = ("x_m", "y_m", "z_m")

CUE_RATE_HZ = 10
CUE_STEPS = 100
_CUE_SPANS = (2, 5, 10, 20, 40, CUE_STEPS)
_CUE_MEANS = np.array([(np.arange(CUE_STEPS) >= CUE_STEPS - span) / span for span in _CUE_SPANS]).T
QUIETEST_VOICE = 10 ** (-58 / 20)


class Columns(Struct):
    names: list[str]
    mean: list[float]
    scale: list[float]

    def standard(self, values: Floats) -> Floats:
        """A value that is missing is taken as usual, and a wild one is held to the range seen."""
        return np.nan_to_num((values - self.mean) / self.scale).clip(-5, 5)


class MotionCard(Struct):
    """What the ONNX file holds besides the network."""

    window_s: int
    video: Columns
    audio: Columns
    outputs: Columns
    # For each output, the autoregression of what the network leaves unexplained, newest first.
    sway_weights: list[list[float]]
    sway_noise: list[float]
    # The log odds that a nod begins in a tenth of a second: a constant, then `speech_cues`.
    nod_weights: list[float]


def values_of(head: Head, names: Sequence[str]) -> list[float]:
    pose = (head.yaw_deg, head.pitch_deg, head.roll_deg, *(head.position_m or ()))
    known = dict(zip((*ANGLES, *POSITION), pose, strict=False)) | (head.face or {})
    return [known.get(name, np.nan) for name in names]


def network_input(video: Floats, audio: Floats, card: MotionCard) -> Floats:
    """From windows (..., frames, columns) of each to one row. Pose is taken from its mean in the
    window, so that it does not matter where the speaker sits."""
    is_pose = np.isin(card.video.names, (*ANGLES, *POSITION))
    seen, heard = (
        card.video.standard(video - is_pose * video.mean(axis=-2, keepdims=True)),
        card.audio.standard(audio),
    )
    return np.concatenate(
        [part.reshape(*part.shape[:-2], -1) for part in (seen, heard)], axis=-1, dtype=np.float32
    )


def is_speech(prosody: Prosody) -> bool:
    """Of the last tenth of a second or two."""
    return bool(np.sum((prosody.voicing > VOICED) & (prosody.energy > QUIETEST_VOICE)) >= 3)


def speech_cues(speaking: Booleans) -> Floats:
    """From (..., CUE_STEPS): how much was speech over several spans, and a pause after each."""
    shares = speaking @ _CUE_MEANS
    return np.concatenate([shares, shares[..., 2:] * (1 - shares[..., :1])], axis=-1)
