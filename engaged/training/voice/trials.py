"""Test recordings: unseen people's clips, one to a turn, in a room, with or without the robot."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from engaged.arrays import Floats
from engaged.config import Config
from engaged.detectors.spectrum import RATE_HZ
from engaged.detectors.voice.node import VoiceNode
from engaged.protocol.messages import (
    Audio,
    BehaviorName,
    Event,
    Message,
    Reading,
    RobotAudio,
    Span,
    TurnEnd,
    TurnStart,
)
from engaged.protocol.wire import arrival_t
from engaged.sessions.audio import as_messages
from engaged.training.probe import probe
from engaged.training.voice import acoustics as ac
from engaged.training.voice.corpus import Clip
from engaged.training.voice.scenes import Pool, robot_speech

# A detector starts afresh, in a new room and knowing nothing of its echo, after this many turns.
TURNS_PER_TAKE = 12
LEAD_S = 1.0
TAIL_S = 0.8
LISTENER_DB = -30
NOISE_DB = -30  # under the listener
ROBOT_DB = 6  # over the listener


@dataclass
class Take:
    microphone: Floats
    reference: Floats | None
    turns: list[Span]


@dataclass
class Trial:
    """What the detector made of one turn."""

    turn: Span
    readings: dict[BehaviorName, Reading]
    events: list[Event]

    def marked(self, behavior: BehaviorName) -> bool:
        return (self.readings[behavior].p or 0) >= 0.5


class Rig:
    def __init__(self, rooms: Sequence[Floats], robot_voices: Sequence[Clip]) -> None:
        self._rooms = rooms
        speakers = sorted({clip.speaker for clip in robot_voices})
        self.voices = [[clip for clip in robot_voices if clip.speaker == name] for name in speakers]

    def listening(self, clips: Sequence[Clip], with_robot: bool) -> Iterator[Take]:
        """The same rooms and noise with the robot as without."""
        for at in range(0, len(clips), TURNS_PER_TAKE):
            rng = np.random.default_rng(at)
            padding = [(round(LEAD_S * RATE_HZ), round(TAIL_S * RATE_HZ))]
            parts = [
                np.pad(ac.at_level(ac.faded(c.samples), 1), padding)
                for c in clips[at:][:TURNS_PER_TAKE]
            ]
            dry = np.concatenate(parts)
            near = ac.at_level(ac.through(dry, ac.room(rng, self._rooms, rng.uniform(3, 15))), 1)
            heard, reference = near + self._noise(rng, len(dry)), None
            if with_robot:
                voice = Pool(self.voices[at // TURNS_PER_TAKE % len(self.voices)], {"robot_tts": 1})
                played, reference = robot_speech(
                    rng, voice, len(dry), pauses_s=(0.05, 0.2, 0.3, 0.4)
                )
                heard += ac.at_level(ac.echo_of(rng, played, self._rooms), ac.gain(ROBOT_DB))
            yield Take(heard * ac.gain(LISTENER_DB), reference, _turns(parts, 0))

    def robot_alone(self, turns: int, with_reference: bool) -> Iterator[Take]:
        """Each turn is one to three of a voice's clips, and lasts as long as they do."""
        for take in range(-(-turns // TURNS_PER_TAKE)):
            rng, voice = np.random.default_rng(take), self.voices[take % len(self.voices)]
            lines = [ac.at_level(ac.faded(clip.samples), 0.08) for clip in voice]
            parts = [
                np.concatenate(
                    [*(np.pad(lines[at], (0, RATE_HZ // 5)) for at in chosen), np.zeros(RATE_HZ)]
                )
                for chosen in (
                    rng.integers(len(lines), size=1 + n % 3) for n in range(TURNS_PER_TAKE)
                )
            ]
            played = np.concatenate(parts, dtype=np.float32)
            heard = ac.at_level(ac.echo_of(rng, played, self._rooms), ac.gain(ROBOT_DB))
            heard = (heard + self._noise(rng, len(played))) * ac.gain(LISTENER_DB)
            yield Take(heard, played if with_reference else None, _turns(parts, 1))

    @staticmethod
    def _noise(rng: Generator, count: int) -> Floats:
        return ac.at_level(ac.hiss(rng, count), ac.gain(NOISE_DB))


def _turns(parts: list[Floats], pause_s: float) -> list[Span]:
    ends = np.cumsum([len(part) for part in parts]).tolist()
    return [
        ((end - len(part)) / RATE_HZ, end / RATE_HZ - pause_s)
        for part, end in zip(parts, ends, strict=True)
    ]


def run(take: Take, config: Config) -> list[Trial]:
    edges = [
        e
        for n, (a, b) in enumerate(take.turns)
        for e in (TurnStart(t=a, turn=n), TurnEnd(t=b, turn=n))
    ]
    streams: list[Iterator[Message]] = [iter(edges)]
    for sound, kind in ((take.microphone, Audio), (take.reference, RobotAudio)):
        if sound is not None:
            streams.append(as_messages(iter([sound.reshape(len(sound), -1)]), RATE_HZ, kind))
    readings, events = probe(VoiceNode(config), heapq.merge(*streams, key=arrival_t), take.turns)
    return [
        Trial((start, end), reading, [event for event in events if start <= event.start < end])
        for (start, end), reading in zip(take.turns, readings, strict=True)
    ]
