"""The hesitation node. It is paced by the voice node's reports of the wait."""

import math
from collections import deque

import numpy as np

from engaged.config import Config
from engaged.detectors.roster import SKEW_S
from engaged.extensions.hesitation.filled_pauses import filled_pause_s
from engaged.extensions.hesitation.model import POINTS, TIMES, read_hesitation_model
from engaged.extensions.prosody import FRAMES_PER_S, Tape
from engaged.geometry import position_of
from engaged.protocol.messages import (
    Answering,
    Audio,
    Heads,
    Message,
    Notes,
    Tick,
    TurnEnd,
    TurnStart,
    Uttered,
    Waiting,
)

ANSWER_P = 0.7
# An utterance that may still go on is no answer before this: "um" starts like many words.
MIN_OPEN_S = 0.35
STILL_OPEN_S = 0.15
# "Hmm" and "yes" are both backchannels to the labeller. The one that holds still is a filler.
FILLED_SHARE = 0.4
DEAF_S = 1.0
KEPT_FRAMES = 1200
MIN_SEEN_SHARE = 0.5


class HesitationNode:
    topics = (Audio.TOPIC, Heads.TOPIC, Waiting.TOPIC, "turn.")
    problem = None

    def __init__(self, config: Config) -> None:
        self._model = read_hesitation_model(config.hesitation.model)
        self._min_confidence = config.scene.min_confidence
        self._tape = Tape()
        self._frames: deque[Heads] = deque(maxlen=KEPT_FRAMES)
        self._question: TurnStart | None = None
        self._asking = False
        self._heard_t = math.inf
        self._answered_turn = 0
        self._filled_s: dict[tuple[float, float], float] = {}

    @property
    def notes(self) -> Notes:
        return {"model": "fitted" if self._model.fitted else "a prior"}

    def handle(self, message: Message) -> list[Message]:
        if isinstance(message, Audio):
            if self._asking:
                self._tape.push(message)
        elif isinstance(message, Heads):
            self._frames.append(message)
        elif isinstance(message, TurnStart):
            self._asking = message.question
            self._question, self._heard_t = message if message.question else None, math.inf
        elif isinstance(message, TurnEnd):
            self._heard_t = message.t
        elif isinstance(message, Waiting) and message.turn != self._answered_turn:
            self._question = None
            return self._judge(message)
        elif isinstance(message, Tick) and self._question and message.t > self._heard_t + DEAF_S:
            turn, self._question = self._question.turn, None
            reason = "no data from the microphone"
            return [
                Answering(
                    t=self._heard_t + DEAF_S, turn=turn, fitted=self._model.fitted, reason=reason
                )
            ]
        return []

    def _judge(self, wait: Waiting) -> list[Message]:
        keys = [(sound.start, sound.end) for sound in wait.sounds]
        self._filled_s = {
            key: self._filled_s[key] if key in self._filled_s else self._measure(*key)
            for key in keys
        }
        filler_s = 0.0
        for sound, filled_s in zip(wait.sounds, self._filled_s.values(), strict=True):
            if _is_answer(sound, filled_s, wait.t):
                self._answered_turn = wait.turn
                return []
            if max(sound.filler, sound.backchannel) >= 0.5 or filled_s:
                filler_s += sound.end - sound.start
        wait_s = wait.t - wait.since
        silence_s = wait_s - sum(end - start for start, end in keys)
        times_s = [round(s, 3) for s in (wait_s, silence_s, filler_s, sum(self._filled_s.values()))]
        head_deg = self._head_turns(wait)
        perplexed, thinking, neutral = (
            self._model.probabilities(times_s, head_deg).round(4).tolist()
        )
        return [
            Answering(
                t=wait.t,
                turn=wait.turn,
                perplexed=perplexed,
                thinking=thinking,
                neutral=neutral,
                fitted=self._model.fitted,
                reason=None if head_deg else "the head is not seen",
                evidence=dict(zip(TIMES, times_s, strict=True)),
                head_deg=head_deg,
            )
        ]

    def _measure(self, start: float, end: float) -> float:
        return filled_pause_s(self._tape.prosody(end, max(1, round((end - start) * FRAMES_PER_S))))

    def _head_turns(self, wait: Waiting) -> list[list[float]] | None:
        """How far each angle has moved since the question ended, in equal parts of the wait.

        The sign is dropped, or a linear model could not learn "away, to either side".
        """
        start, end = wait.since - 2 * SKEW_S, wait.t - SKEW_S
        frames = [frame for frame in self._frames if start <= frame.t <= end]
        seen = [
            (f.t, head)
            for f in frames
            for head in f.heads
            if head.confidence >= self._min_confidence
        ]
        if not seen:
            return None
        person = (
            wait.person or min(seen, key=lambda pair: math.hypot(*position_of(pair[1])))[1].person
        )
        own = np.array(
            [(t, h.yaw_deg, h.pitch_deg, h.roll_deg) for t, h in seen if h.person == person]
        )
        if len(own) <= MIN_SEEN_SHARE * len(frames) or own[-1, 0] < end - DEAF_S:
            return None
        times = np.linspace(start, end, 4 * POINTS)
        turned = [
            np.interp(times, own[:, 0], np.abs((angle - angle[0] + 180) % 360 - 180))
            for angle in own.T[1:]
        ]
        return np.reshape(turned, (3, POINTS, -1)).mean(axis=2).round(1).tolist()


def _is_answer(sound: Uttered, filled_s: float, t: float) -> bool:
    length_s, still_open = sound.end - sound.start, t - sound.end < STILL_OPEN_S
    if filled_s > FILLED_SHARE * length_s or (still_open and length_s < MIN_OPEN_S):
        return False
    return sound.speech >= ANSWER_P or (
        not still_open and sound.backchannel >= ANSWER_P > sound.filler
    )
