"""Tells an interruption from a backchannel while the person is still talking."""

from engaged.detectors.timeline import EPSILON_S
from engaged.detectors.voice.floor import PAUSE_S, Floor
from engaged.detectors.voice.heard import Heard, Labelled
from engaged.detectors.voice.utterances import Utterance
from engaged.protocol.messages import Event

# The first look is as late as a decision within half a second of the onset allows. "Yeah, but"
# sounds like a backchannel at first, so there are more.
LOOKS_AFTER_S = (0.4, 0.6, 0.8, 1.1, 1.5, 2.2)
# Stopping for nothing costs more than stopping a moment late.
INTERRUPTION_P = 0.7
MIN_SURE_S = 0.15
MIN_SURE_SHARE = 0.6


class BargeIn:
    def __init__(self, heard: Heard, floor: Floor) -> None:
        self._heard = heard
        self._floor = floor
        self._utterance: Utterance | None = None
        self._looks = 0
        self._told_until = -1.0

    def while_open(self, utterance: Utterance, t: float) -> list[Event]:
        if utterance is not self._utterance:
            self._utterance, self._looks = utterance, 0
        due = LOOKS_AFTER_S[self._looks : self._looks + 1]
        if not due or t - utterance.start < due[0] - EPSILON_S or not self._matters(utterance):
            return []
        self._looks += 1
        return self._judge(self._heard.label(utterance), t)

    def on_close(self, labelled: Labelled, t: float) -> list[Event]:
        """A single "stop" can be over before the first look."""
        utterance = labelled.utterance
        events = self._judge(labelled, t) if self._matters(utterance) else []
        if utterance.start <= self._told_until:
            self._told_until = utterance.end + PAUSE_S
        return events

    def _matters(self, utterance: Utterance) -> bool:
        """Whether it began while the robot held the floor, and is not more of what was told."""
        return utterance.start > self._told_until and self._floor.held_at(utterance.start)

    def _judge(self, labelled: Labelled, t: float) -> list[Event]:
        utterance, p = labelled.utterance, labelled.p["speech"]
        needed_s = max(MIN_SURE_S, MIN_SURE_SHARE * (utterance.end - utterance.start))
        if p < INTERRUPTION_P or utterance.sure_s() < needed_s:
            return []
        self._told_until = t
        return [
            Event(
                t=t,
                kind="barge_in",
                start=utterance.start,
                end=None,
                p=round(p, 4),
                person=utterance.person,
                direction_deg=utterance.direction_deg,
            )
        ]
