"""Training scenes: clips spliced on real timing, in a room, beside a talking robot.

Every class goes through the same rooms, noise, echo, gain and pitch, so that the way a corpus was
recorded tells nothing about its labels.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from scipy.ndimage import binary_closing, binary_dilation

from engaged.arrays import Floats
from engaged.detectors.spectrum import BLOCK, RATE_HZ, Framer
from engaged.detectors.voice.echo import EchoCanceller
from engaged.detectors.voice.gate import gate_input
from engaged.training.voice import acoustics as ac
from engaged.training.voice.corpus import Clip, Mark

SCENE_S = 20
SAMPLES = SCENE_S * RATE_HZ

LISTENER_SHARES = {
    "backchannel": 0.28,
    "laughter": 0.17,
    "speech": 0.3,
    "mixed": 0.07,
    "filler": 0.03,
    "vocal_other": 0.1,
    "cough": 0.04,
    "breath": 0.03,
    "noise": 0.06,
}
# The robot also laughs and agrees, so that the echo of either is seen to count for nothing.
ROBOT_SHARES = {"robot_tts": 0.45, "speech": 0.35, "backchannel": 0.13, "laughter": 0.07}
# Many a groan or a gasp is just the "oh" of a backchannel, so they are seldom taught not to be one.
EXCUSED_SHARE = 0.75
# Said alone while a robot talks, these are backchannels, whatever prompted them in a corpus.
RESPONSE_WORDS = {"yes", "yeah", "yep", "right", "alright", "okay", "'kay", "wow", "mm-hmm", "sure"}


@dataclass
class Scene:
    near: Floats  # the listener and the room's noise
    echo: Floats
    reference: Floats
    marks: list[Mark]
    voiced: Floats  # for each block: 1, 0, or NaN where either is fine

    @property
    def microphone(self) -> Floats:
        return np.round(np.clip(self.near + self.echo, -1, 1) * 32_768) / 32_768

    def gate_input(self) -> Floats:
        """What the gate sees when the daemon's echo canceller has heard this scene."""
        heard = left = self.microphone
        aligned = self.reference
        if self.reference.any():
            padded = np.pad(self.reference, SAMPLES)
            canceller = EchoCanceller(1, lambda start, count: padded[start + SAMPLES :][:count])
            steps = [canceller.step(block[None]) for block in heard.reshape(-1, BLOCK)]
            left, aligned = (np.concatenate(part, axis=None) for part in zip(*steps, strict=True))
        return gate_input(Framer(3).push(np.stack([left, heard - left, aligned])))


class Pool:
    """Draws clips by kind. Within a kind, small corpora come up more often than their size."""

    def __init__(self, clips: Sequence[Clip], shares: dict[str, float]) -> None:
        self.clips = [clip for clip in clips if clip.kind in shares]
        sizes = Counter((clip.kind, clip.corpus) for clip in self.clips)
        totals = {kind: sum(n**0.5 for (k, _), n in sizes.items() if k == kind) for kind in shares}
        self._bounds = np.cumsum(
            [shares[c.kind] / totals[c.kind] / sizes[c.kind, c.corpus] ** 0.5 for c in self.clips]
        )

    def draw(self, rng: Generator) -> Clip:
        return self.clips[np.searchsorted(self._bounds, rng.uniform(0, self._bounds[-1]))]


class Studio:
    def __init__(self, clips: Sequence[Clip], pauses_s: Floats) -> None:
        clips = [replace(clip, marks=[*map(_as_taught, clip.marks)]) for clip in clips]
        # Spontaneous laughs and backchannels are rare, so they are also heard out of context.
        clips += [
            clip.excerpt(mark)
            for clip in clips
            for mark in clip.marks
            if clip.kind == "mixed"
            and mark.label in ("laughter", "backchannel", "filler")
            and mark.end_s - mark.start_s > 0.15
            and not mark.overlapped
        ]
        self.listeners = Pool(clips, LISTENER_SHARES)
        self.rooms = [clip.samples for clip in clips if clip.kind == "impulse_response"]
        self._robots = Pool(clips, ROBOT_SHARES)
        self._noises = Pool(clips, {"noise": 1})
        self._talkers = Pool(clips, {"speech": 1})
        self._pauses_s = pauses_s

    def scene(self, seed: int, robot_share: float) -> Scene:
        rng = np.random.default_rng(seed)
        dry, marks, voiced = self._splice(rng, sparse=rng.random() < robot_share / 2)
        rms = ac.gain(rng.uniform(-48, -18))
        response = ac.room(rng, self.rooms, rng.uniform(-4, 20) if rng.random() < 0.7 else 60)
        near: Floats = ac.through(dry, response / np.linalg.norm(response)) + self._noise(rng)
        near = ac.through(near, ac.transducer(rng)) if rng.random() < 0.7 else near
        echo: Floats = np.zeros(SAMPLES, np.float32)
        reference = echo
        if self._robots.clips and rng.random() < robot_share:
            played, reference = robot_speech(rng, self._robots, SAMPLES)
            if rng.random() < 0.88:  # Otherwise it talks through headphones.
                echo_rms = min(0.15, rms * ac.gain(rng.triangular(-20, 8, 18)))
                echo = ac.at_level(ac.echo_of(rng, played, self.rooms), echo_rms)
        return Scene((near * rms).astype(np.float32), echo, reference, marks, voiced)

    def _splice(self, rng: Generator, sparse: bool) -> tuple[Floats, list[Mark], Floats]:
        dry = np.zeros(SAMPLES, np.float32)
        voiced = np.zeros(SAMPLES // BLOCK, np.float32)
        marks: list[Mark] = []
        pauses_s = np.roll(self._pauses_s, rng.integers(len(self._pauses_s)))[:60]
        end, previous = 0, ""
        for pause_s in pauses_s * (4 if sparse else 1):
            clip, stretch = self.listeners.draw(rng), float(np.exp(rng.uniform(-0.14, 0.14)))
            # With speech right after it, "yeah" would no longer be a backchannel.
            if {clip.kind, previous} & {"backchannel", "filler"}:
                pause_s = max(pause_s, 0.4)
            start = (end + int(pause_s * RATE_HZ)) // BLOCK * BLOCK
            sound = ac.faded(ac.stretched(clip.samples, stretch))
            if start + len(sound) > SAMPLES - BLOCK:
                continue
            end, previous = start + len(sound), clip.kind
            dry[start:end] = ac.at_level(sound, ac.gain(rng.uniform(-9, 4)))
            if clip.kind == "vocal_other" and rng.random() < EXCUSED_SHARE:
                clip = replace(clip, marks=[replace(m, label="exclamation") for m in clip.marks])
            marks += [mark.moved(start / RATE_HZ, stretch) for mark in clip.marks]
            if clip.kind != "noise":
                targets = _voice_targets(sound, clip.kind)
                voiced[start // BLOCK :][: len(targets)] = targets
        return dry, marks, voiced

    def _noise(self, rng: Generator) -> Floats:
        noise = np.zeros(SAMPLES, np.float32)
        if rng.random() < 0.9:
            noise += ac.at_level(ac.hiss(rng, SAMPLES), ac.gain(rng.uniform(-55, -12)))
        if self._noises.clips and rng.random() < 0.35:
            noise += ac.at_level(self._endless(rng, self._noises), ac.gain(rng.uniform(-35, -8)))
        if self._talkers.clips and rng.random() < 0.08:
            babble = np.sum([self._endless(rng, self._talkers) for _ in range(7)], axis=0)
            babble = ac.through(babble, ac.room(rng, self.rooms, -10))
            noise += ac.at_level(babble, ac.gain(rng.uniform(-32, -16)))
        return noise

    @staticmethod
    def _endless(rng: Generator, pool: Pool) -> Floats:
        pieces = [ac.at_level(ac.faded(pool.draw(rng).samples), 1) for _ in range(8)]
        return np.resize(np.concatenate(pieces), SAMPLES)


def robot_speech(
    rng: Generator, voices: Pool, samples: int, pauses_s: Sequence[float] = (0.05, 0.3, 0.6, 2.5)
) -> tuple[Floats, Floats]:
    """What the loudspeaker plays, and the reference, whose sentences may be stamped unevenly."""
    played, reference = np.zeros((2, 3 * samples), np.float32)
    jitter = rng.choice([0, 150], p=[0.7, 0.3])
    rms, at, error = ac.gain(rng.uniform(-30, -15)), int(rng.uniform(0, 2) * RATE_HZ), 0
    while at < samples:
        sound = ac.stretched(voices.draw(rng).samples, rng.uniform(0.85, 1.15))
        sound = ac.at_level(ac.faded(sound), rms)[:samples].clip(-1, 1)
        played[at:][: len(sound)] = reference[at + error :][: len(sound)] = sound
        pause_s = rng.choice(pauses_s, p=[0.4, 0.3, 0.2, 0.1])
        at += len(sound) + int(pause_s * RATE_HZ)
        error = rng.integers(jitter + 1) if pause_s > 0.5 else error
    return played[:samples], reference[:samples]


def _as_taught(mark: Mark) -> Mark:
    responds = mark.label == "short_response" and set(mark.text.lower().split()) <= RESPONSE_WORDS
    return replace(mark, label="backchannel") if responds and mark.text else mark


def _voice_targets(sound: Floats, kind: str) -> Floats:
    """Coughs and sighs may open the gate or not; the labeller turns them down."""
    active = binary_closing(np.pad(ac.active_blocks(sound), 8), np.ones(8))[8:-8]
    targets = np.where(active & (kind not in ("cough", "breath", "vocal_other")), 1, np.nan)
    # Only what is well clear of any sound is surely a pause; a long clip may hold quiet speech.
    targets[~binary_dilation(active, iterations=3)] = 0 if len(active) < 75 else np.nan
    return targets
