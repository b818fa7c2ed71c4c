"""From labelled utterances to the messages that report them."""

from collections.abc import Iterator
from typing import Literal, get_args

from engaged.detectors.base import Answer
from engaged.detectors.coverage import SEEN_P, Verdict
from engaged.detectors.timeline import EPSILON_S
from engaged.detectors.voice.heard import Contribution, Labelled
from engaged.detectors.voice.labeller import LABELS
from engaged.protocol.messages import Event, Reading, Window

VoiceBehavior = Literal["backchannel", "laughter"]
VOICE_BEHAVIORS: tuple[VoiceBehavior, ...] = get_args(VoiceBehavior)

# CTC marks a moment. Amid speech, this much around it is reported as the event.
REACH_S = 0.4


def events_of(labelled: Labelled, t: float) -> Iterator[Event]:
    utterance = labelled.utterance
    for index, label in enumerate(LABELS):
        if labelled.p[label] < SEEN_P:
            continue
        start, end = utterance.start, utterance.end
        if label != "speech" and labelled.p["speech"] >= SEEN_P:
            moment = float(labelled.times[labelled.steps[:, index].argmax()])
            start, end = max(start, moment - REACH_S), min(end, moment + REACH_S)
        yield Event(
            t=t,
            kind=label,
            start=start,
            end=end,
            p=round(labelled.p[label], 4),
            person=utterance.person,
            direction_deg=utterance.direction_deg,
        )


def readings_of(
    window: Window, contributions: list[Contribution], verdict: Verdict, people: list[str]
) -> Iterator[Answer]:
    voiced_fraction = sum(part.seconds for part in contributions) / (window.duration_s + EPSILON_S)

    def reading(behavior: VoiceBehavior, parts: list[Contribution]) -> Reading:
        ps = [part.p[behavior] for part in parts]
        count = sum(p >= SEEN_P for p in ps)
        return verdict.on(max(ps, default=0.0), count=count, voiced_fraction=voiced_fraction)

    def reading_for(behavior: VoiceBehavior, person: str) -> Reading:
        own = reading(behavior, [part for part in contributions if part.person == person])
        unclaimed = (part.p[behavior] for part in contributions if part.person is None)
        if (own.p or 0) < SEEN_P <= max(unclaimed, default=0):
            return Reading(p=None, reason="heard, but from whom is unclear", evidence=own.evidence)
        return own

    if people and window.turn.person not in (None, *people):
        people = [*people, str(window.turn.person)]
    for behavior in VOICE_BEHAVIORS:
        each = {person: reading_for(behavior, person) for person in people if len(people) > 1}
        yield behavior, reading(behavior, contributions), each
