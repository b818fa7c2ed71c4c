"""What an annotator is shown of a session: its sound, and its pictures or else its head pose."""

import wave
from bisect import bisect_right
from pathlib import Path

import numpy as np
import soxr

from engaged.config import load_config
from engaged.microphones import layout_of
from engaged.protocol.messages import Audio, Heads, Image, RobotAudio, Sound
from engaged.sessions.audio import FULL_SCALE, samples_of
from engaged.sessions.recording import read_messages, read_settings
from engaged.sessions.results import Results

RATE_HZ = 16_000
JITTER_S = 0.05
POSE_EVERY_S = 0.06
# The robot is mixed in quietly, so that it can be followed even where the microphone misses it.
ROBOT_GAIN = 0.25
PEAK = 0.9
TAIL_S = 2.0
TOPICS = (Audio.TOPIC, RobotAudio.TOPIC, Heads.TOPIC, Image.TOPIC)


class Footage:
    """Unpacked into `folder`. Times are seconds from the start."""

    def __init__(self, session: Results, folder: Path) -> None:
        self.sound_path, self._pictures_path = folder / "sound.wav", folder / "pictures"
        self.poses: list[tuple[float, list[list[float]]]] = []
        self._picture_times_s: list[float] = []
        self._picture_ends = [0]
        size = round((session.duration_s + TAIL_S) * RATE_HZ)
        mix = np.memmap(folder / "mix", np.float32, "w+", shape=size)
        channels = layout_of(
            load_config().changed(**read_settings(session.path)).microphone
        ).channels
        tracks = {
            Audio: _Track(mix, 1, channels[0] if channels else 0),
            RobotAudio: _Track(mix, ROBOT_GAIN, 0),
        }
        with self._pictures_path.open("wb") as pictures:
            for _, message in read_messages(session.path, TOPICS):
                t = message.t - session.start_t
                if isinstance(message, Audio | RobotAudio):
                    tracks[type(message)].add(message, t)
                elif isinstance(message, Image):
                    self._picture_times_s.append(t)
                    self._picture_ends.append(self._picture_ends[-1] + pictures.write(message.jpeg))
                elif isinstance(message, Heads) and (
                    not self.poses or t > self.poses[-1][0] + POSE_EVERY_S
                ):
                    angles = [
                        [round(a, 1) for a in (h.yaw_deg, h.pitch_deg, h.roll_deg)]
                        for h in message.heads
                    ]
                    self.poses.append((round(t, 3), angles))
        self._write_sound(mix)

    @property
    def has_pictures(self) -> bool:
        return bool(self._picture_times_s)

    def picture_at(self, t: float) -> bytes:
        index = max(0, bisect_right(self._picture_times_s, t) - 1)
        with self._pictures_path.open("rb") as pictures:
            pictures.seek(self._picture_ends[index])
            return pictures.read(self._picture_ends[index + 1] - self._picture_ends[index])

    def _write_sound(self, mix: np.memmap) -> None:
        gain = PEAK * FULL_SCALE / max(mix.max(), -mix.min(), 0.05)
        with wave.open(str(self.sound_path), "wb") as file:
            file.setparams((1, 2, RATE_HZ, 0, "NONE", ""))
            for at in range(0, len(mix), 60 * RATE_HZ):
                file.writeframes((mix[at : at + 60 * RATE_HZ] * gain).astype("<i2").tobytes())


class _Track:
    """Chunks are joined by their count of samples, since following each stamp would click."""

    def __init__(self, mix: np.memmap, gain: float, channel: int) -> None:
        self._mix, self._gain, self._channel = mix, gain, channel
        self._at, self._rate_hz = 0, RATE_HZ
        self._resampler = soxr.ResampleStream(RATE_HZ, RATE_HZ, 1, quality="QQ")

    def add(self, chunk: Sound, t: float) -> None:
        if chunk.rate != self._rate_hz:
            self._rate_hz, self._resampler = (
                chunk.rate,
                soxr.ResampleStream(chunk.rate, RATE_HZ, 1, quality="LQ"),
            )
        if abs(t - self._at / RATE_HZ) > JITTER_S:
            self._at = max(0, round(t * RATE_HZ))
        samples = self._resampler.resample_chunk(
            samples_of(chunk)[:, min(self._channel, chunk.channels - 1)].copy()
        )
        room = self._mix[self._at : self._at + len(samples)]
        room += self._gain * samples[: len(room)]
        self._at += len(samples)
