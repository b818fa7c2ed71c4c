"""The motion node. Its frames lie on a fixed grid of time, and any message moves it along."""

import math
from pathlib import Path

import msgspec
import numpy as np

from engaged.arrays import Floats
from engaged.bundled import MODELS
from engaged.config import Config
from engaged.detectors.network import Network
from engaged.detectors.roster import SKEW_S
from engaged.detectors.timeline import Series, Spans
from engaged.extensions.motion import features
from engaged.extensions.motion.features import ANGLES, CUE_RATE_HZ, RATE_HZ, MotionCard
from engaged.extensions.motion.sampler import Sampler
from engaged.extensions.prosody import FRAMES_PER_S, Tape
from engaged.extensions.turn_log import TurnLog
from engaged.geometry import position_of
from engaged.protocol.messages import Audio, Heads, Message, Motion, Notes, Tick
from engaged.protocol.wire import arrival_t

SHIPPED = MODELS / "motion.onnx"
INPUT_LOST_S = 0.5
# After a longer hole in time, the frames in it are not made up for.
MAX_CATCH_UP_FRAMES = 4 * RATE_HZ
FRAMES_PER_CUE = RATE_HZ // CUE_RATE_HZ
PROSODY_PER_CUE = FRAMES_PER_S // CUE_RATE_HZ


def read_motion_model(path: str | None) -> tuple[Network, MotionCard]:
    network = Network(Path(path or SHIPPED), "listener motion")
    return network, msgspec.json.decode(network.metadata["card"], type=MotionCard)


class MotionNode:
    topics = (Audio.TOPIC, Heads.TOPIC, "turn.")
    problem = None

    def __init__(self, config: Config) -> None:
        self._network, self._card = read_motion_model(config.motion.model)
        self._config = config
        self._sampler: Sampler | None = None
        self._turns, self._tape = TurnLog(), Tape()
        self._speaker = Series[list[float]]()
        self._sensed = Spans()
        self._frame = 0
        card = self._card
        self._video: Floats = np.full((card.window_s * RATE_HZ, len(card.video.names)), np.nan)
        self._audio: Floats = np.full((card.window_s * FRAMES_PER_S, len(card.audio.names)), np.nan)
        self._speaking: Floats = np.zeros(features.CUE_STEPS)

    @property
    def notes(self) -> Notes:
        return {"outputs": ", ".join(self._card.outputs.names)}

    def handle(self, message: Message) -> list[Message]:
        self._turns.note(message)
        if isinstance(message, Audio):
            self._tape.push(message)
        elif isinstance(message, Heads) and message.heads:
            nearest = min(message.heads, key=lambda head: math.hypot(*position_of(head)))
            self._speaker.add(message.t, features.values_of(nearest, self._card.video.names))
        elif not isinstance(message, Heads | Tick):
            return []
        t = arrival_t(message)
        if isinstance(message, Audio) or (isinstance(message, Heads) and message.heads):
            self._sensed.add(message.t, t + INPUT_LOST_S)
        last = math.floor(t * RATE_HZ + 1e-3)
        frames = range(max(self._frame + 1, last - MAX_CATCH_UP_FRAMES), last + 1)
        self._frame = max(self._frame, last)
        return [motion for frame in frames if (motion := self._step(frame))]

    def _step(self, frame: int) -> Motion | None:
        t = frame / RATE_HZ
        known_t = t - SKEW_S  # By now, every stream has come this far.
        sensed = self._sensed.last_by(known_t) == known_t
        if self._sampler is None and sensed:
            # Seeded by the time, so that a replay of a session moves as the session did.
            self._sampler = Sampler(self._card, self._config.motion, frame)
        if self._sampler is None:
            return None
        listening = sensed and self._turns.at(known_t) is None
        self._take_in(frame, known_t, listening)
        pose = self._sampler.step(self._predict() if listening else None, self._speaking)
        if not sensed and self._sampler.at_rest:
            self._sampler = None
        if self._turns.at(t):
            return None
        outputs = self._card.outputs
        yaw, pitch, roll, *rest = pose.round(3).tolist()
        others = zip(outputs.names[len(ANGLES) :], outputs.mean[len(ANGLES) :], rest, strict=True)
        face = {
            name: max(0, mean + x) if name.startswith("au") else mean + x
            for name, mean, x in others
        }
        return Motion(t=t, yaw_deg=yaw, pitch_deg=pitch, roll_deg=roll, face=face)

    def _take_in(self, frame: int, known_t: float, listening: bool) -> None:
        seen = self._speaker.between(known_t - INPUT_LOST_S, known_t)
        self._video = _shifted_in(
            self._video, np.array(seen[-1:] or [[np.nan] * self._video.shape[1]])
        )
        if frame % FRAMES_PER_CUE == 0:
            prosody = self._tape.prosody(known_t, PROSODY_PER_CUE)
            self._speaking = _shifted_in(
                self._speaking, np.array([listening and features.is_speech(prosody)])
            )
            if self._audio.size:
                self._audio = _shifted_in(self._audio, prosody.descriptors())

    def _predict(self) -> Floats:
        return self._network(features.network_input(self._video, self._audio, self._card)[None])[0][
            0
        ]


def _shifted_in(window: Floats, newest: Floats) -> Floats:
    return np.concatenate([window[len(newest) :], newest])
