"""The attention node."""

import math

from engaged.config import AttentionSettings, Config
from engaged.detectors.roster import MAX_PEOPLE
from engaged.extensions.attention.fixations import Fixations
from engaged.extensions.attention.grams import (
    HEAD,
    TARGET,
    Fixation,
    Gram,
    GramFormer,
    own_threshold,
)
from engaged.extensions.attention.table import ScoreTable, read_table
from engaged.protocol.messages import Attention, Event, Message, Notes


class Judge:
    """Scores one person's 3-grams, and finds their threshold from the first of them."""

    def __init__(self, settings: AttentionSettings, table: ScoreTable) -> None:
        self.threshold = table.threshold
        self.away_s = 0.0
        self.told_t = -math.inf
        self._settings, self._table = settings, table
        self._former = GramFormer(settings)
        self._watched_s, self._last_t = 0.0, -math.inf
        self._first_scores: list[float] | None = []

    def push(self, fixation: Fixation) -> tuple[Gram, float] | None:
        length_s, unbroken = (
            fixation.end - fixation.start,
            fixation.start - self._last_t <= self._settings.max_gap_s,
        )
        self.away_s = 0 if fixation.on in (TARGET, HEAD) else length_s + self.away_s * unbroken
        self._watched_s, self._last_t = self._watched_s + length_s, fixation.end
        if self._first_scores is not None and self._watched_s > self._settings.calibration_s:
            own = own_threshold(self._first_scores) or self.threshold
            self.threshold, self._first_scores = max(own, self._table.least_threshold), None
        if not (gram := self._former.push(fixation)):
            return None
        score = self._table.score(gram.pattern)
        if self._first_scores is not None:
            self._first_scores.append(score)
        return gram, score


class AttentionNode:
    topics = Fixations.topics
    problem = None

    def __init__(self, config: Config) -> None:
        self._settings, self._table = config.attention, read_table(config.attention.model)
        self._fixations = Fixations(config)
        self._judges: dict[str, Judge] = {}

    @property
    def notes(self) -> Notes:
        return {"table": "fitted" if self._table.fitted else "a prior"}

    def handle(self, message: Message) -> list[Message]:
        outputs: list[Message] = []
        for person, turn, fixation in self._fixations.push(message):
            judge, t = self._judge_of(person), fixation.end
            lapse = None
            if scored := judge.push(fixation):
                gram, score = scored
                outputs.append(
                    Attention(
                        t=t,
                        turn=turn,
                        person=person,
                        pattern=gram.pattern,
                        score=score,
                        threshold=round(judge.threshold, 2),
                        fitted=self._table.fitted,
                    )
                )
                lapse = (gram.start, score / 100) if score > judge.threshold else None
            # One long stare elsewhere forms no 3-gram at all.
            if not lapse and judge.away_s > (self._settings.away_s or math.inf):
                lapse = (t - judge.away_s, 1.0)
            if lapse and t - judge.told_t >= self._settings.hold_off_s:
                judge.told_t = t
                outputs.append(
                    Event(
                        t=t,
                        kind="attention_lapse",
                        start=lapse[0],
                        end=t,
                        p=round(lapse[1], 4),
                        person=person,
                    )
                )
        return outputs

    def _judge_of(self, person: str) -> Judge:
        known = self._judges.pop(person, None)
        self._judges[person] = Judge(self._settings, self._table) if known is None else known
        if len(self._judges) > MAX_PEOPLE:
            del self._judges[next(iter(self._judges))]
        return self._judges[person]
