"""Cuts the gate's rows into inter-pausal units."""

from collections import deque
from dataclasses import dataclass, field

import numpy as np

from engaged.arrays import Floats
from engaged.detectors.spectrum import BLOCK_S
from engaged.detectors.timeline import EPSILON_S
from engaged.detectors.voice.gate import ECHO_COLUMN, VOICE_COLUMN

START_P = 0.5
CONTINUE_P = 0.35
LEAD_BLOCKS = 6
TRAIL_BLOCKS = 5
MIN_VOICED_S = 0.05
# What is left of an echo can half open the gate. A person under it opens it fully, if briefly.
NOTABLE_ECHO = 0.1
SURE_P = 0.9
# Bounds the work, and so the delay, of labelling an utterance that is open when a turn ends.
MAX_BLOCKS = 250


@dataclass
class Utterance:
    """Its rows run from a little before `start` to the end of the pause that closed it."""

    first_t: float
    start: float
    end: float
    rows: list[Floats]
    # Each new opinion of whose voice it is and from where, with the time it was formed.
    speakers: list[tuple[float, str | None, float | None]] = field(default_factory=list)

    @property
    def person(self) -> str | None:
        return self.speakers[-1][1] if self.speakers else None

    @property
    def direction_deg(self) -> float | None:
        return self.speakers[-1][2] if self.speakers else None

    @property
    def last_t(self) -> float:
        return self.first_t + len(self.rows) * BLOCK_S

    def as_of(self, t: float) -> "Utterance":
        """The utterance as it stood at `t`, which is at least a block after its start."""
        rows = self.rows[: int((t - self.first_t + EPSILON_S) / BLOCK_S)]
        end = self.first_t + _voiced_until(rows) * BLOCK_S
        speakers = [opinion for opinion in self.speakers if opinion[0] <= t + EPSILON_S]
        return Utterance(self.first_t, self.start, end, rows, speakers)

    def sure_s(self) -> float:
        """For how long it is a person's voice and cannot be the echo."""
        voice, echo = np.array(self.rows)[:, [VOICE_COLUMN, ECHO_COLUMN]].T
        voiced = voice >= CONTINUE_P
        return BLOCK_S * int(
            np.sum(voice >= SURE_P if echo[voiced].mean() > NOTABLE_ECHO else voiced)
        )

    def to_label(self) -> Floats | None:
        """The rows up to just after the voice; None if they hold too little of it."""
        if self.end - self.start < MIN_VOICED_S:
            return None
        return np.array(self.rows[: _voiced_until(self.rows) + TRAIL_BLOCKS], np.float32)


def _voiced_until(rows: list[Floats]) -> int:
    return next(n for n in range(len(rows), 0, -1) if rows[n - 1][VOICE_COLUMN] >= CONTINUE_P)


class Segmenter:
    def __init__(self, pause_s: float) -> None:
        self.open: Utterance | None = None
        self._pause_blocks = round(pause_s / BLOCK_S)
        self._quiet_blocks = 0
        self._lead: deque[Floats] = deque(maxlen=LEAD_BLOCKS)

    @property
    def voiced(self) -> bool:
        return self.open is not None and not self._quiet_blocks

    def push(self, t: float, row: Floats) -> Utterance | None:
        """Take the block that starts at `t`. Returns the utterance it closes, if any."""
        row = row.astype(np.float16)  # Minutes of these are kept, for turn edges that come late.
        voiced = row[VOICE_COLUMN] >= (CONTINUE_P if self.open else START_P)
        if voiced and not self.open:
            self.open = Utterance(t - len(self._lead) * BLOCK_S, t, t, list(self._lead))
        self._lead.append(row)
        if not self.open:
            return None
        self.open.rows.append(row)
        self._quiet_blocks = 0 if voiced else self._quiet_blocks + 1
        if voiced:
            self.open.end = t + BLOCK_S
        if self._quiet_blocks >= self._pause_blocks or len(self.open.rows) >= MAX_BLOCKS:
            return self.close()
        return None

    def close(self) -> Utterance | None:
        closed, self.open = self.open, None
        return closed
