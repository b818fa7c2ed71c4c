"""The utterances of the last minutes, and what they say about any window."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from engaged.arrays import Floats
from engaged.detectors.roster import SKEW_S
from engaged.detectors.spectrum import BLOCK_S
from engaged.detectors.timeline import EPSILON_S, Series
from engaged.detectors.voice.labeller import LABELS, STEP_S, Label, Labeller
from engaged.detectors.voice.utterances import MAX_BLOCKS, MIN_VOICED_S, Utterance
from engaged.detectors.voice.words import sharpened
from engaged.protocol.messages import Span, Transcript

# An open utterance that has gone on this long is somebody talking.
SURELY_SPEECH_S = 1.5
MAX_WORDS_LAG_S = 10.0
WORDS_SLACK_S = 0.15


@dataclass
class Labelled:
    utterance: Utterance
    times: Floats
    steps: Floats
    p: dict[Label, float]


@dataclass
class Contribution:
    """What one utterance adds to one window."""

    person: str | None
    p: dict[Label, float]
    start: float
    seconds: float


class Heard:
    def __init__(self, labeller: Labeller) -> None:
        self._labeller = labeller
        self._closed = Series[Labelled]()
        self._transcripts = Series[Transcript]()

    def read(self, transcript: Transcript) -> None:
        self._transcripts.add(transcript.t, transcript)

    def label(self, utterance: Utterance) -> Labelled:
        rows = utterance.to_label() if utterance.sure_s() >= MIN_VOICED_S else None
        steps = np.zeros((0, len(LABELS))) if rows is None else self._labeller.steps(rows)
        times = utterance.first_t + STEP_S * (np.arange(len(steps)) + 0.5)
        # CTC may emit in the quiet just around the voice, which is still the voice's doing.
        times = times.clip(utterance.start + BLOCK_S / 2, utterance.end - BLOCK_S / 2)
        return Labelled(utterance, times, steps, self._labeller.probabilities(steps))

    def close(self, utterance: Utterance) -> Labelled:
        labelled = self.label(utterance)
        self._closed.add(utterance.start, labelled)
        return labelled

    def during(
        self, spans: Sequence[Span], still_open: Utterance | None = None, final: bool = True
    ) -> Iterator[Contribution]:
        until = spans[-1][1]
        closed = self._closed.between(spans[0][0] - MAX_BLOCKS * BLOCK_S, until - BLOCK_S)
        if closed and closed[-1].utterance.last_t > until + EPSILON_S:
            still_open = closed.pop().utterance  # It was open then, however late we are asked.
        for labelled in closed:
            yield from self._within(labelled, spans)
        if still_open is None or still_open.start > until - BLOCK_S + EPSILON_S:
            return
        if final:
            yield from self._within(self.label(still_open.as_of(until)), spans)
        elif until - still_open.start > SURELY_SPEECH_S:  # Too costly to label at every tick.
            p = {label: float(label == "speech") for label in LABELS}
            yield Contribution(
                None, p, still_open.start, _overlap_s(still_open.start, until, spans)
            )

    def _within(self, labelled: Labelled, spans: Sequence[Span]) -> Iterator[Contribution]:
        utterance, p = labelled.utterance, labelled.p
        seconds = _overlap_s(utterance.start, utterance.end, spans)
        if seconds <= EPSILON_S:
            return
        if seconds < utterance.end - utterance.start - EPSILON_S:
            inside = np.any([(labelled.times >= a) & (labelled.times <= b) for a, b in spans], 0)
            p = self._labeller.probabilities(labelled.steps[inside])
        if text := self._words_of(utterance, known_by=spans[-1][1] - SKEW_S):
            p = sharpened(p, text)
        yield Contribution(utterance.person, p, utterance.start, seconds)

    def _words_of(self, utterance: Utterance, known_by: float) -> str:
        """Of the transcripts that are mostly about this utterance, and not a longer stretch."""
        recent = self._transcripts.between(
            utterance.start, min(known_by, utterance.end + MAX_WORDS_LAG_S)
        )
        own = [(utterance.start - WORDS_SLACK_S, utterance.end + WORDS_SLACK_S)]
        return " ".join(
            words.text
            for words in recent
            if _overlap_s(words.start, words.end, own) > 0.6 * abs(words.end - words.start)
        )


def _overlap_s(start: float, end: float, spans: Sequence[Span]) -> float:
    return sum(max(0, min(end, high) - max(start, low)) for low, high in spans)
