"""From the detectors' answers for a window to the result that a dialogue manager gets."""

from collections.abc import Mapping

from msgspec.structs import asdict

from engaged.engagement.model import Observer
from engaged.protocol.messages import (
    BEHAVIORS,
    Behavior,
    BehaviorName,
    Engagement,
    Listener,
    Reading,
    Window,
)

SHORT_S = 3.0
# Somebody seen for less than this share of the best seen person's time is passing by.
STAYING = 0.5

Answers = Mapping[BehaviorName, Behavior]


def build_result(
    window: Window,
    answers: Answers,
    observer: Observer,
    run_id: str,
    previous: Listener | None = None,
    silence: str = "its detector did not answer in time",
) -> Engagement:
    """`previous` is the last turn's primary listener. `silence` explains a missing answer."""
    sightings = _sightings(answers)
    in_view = {person: seen for person, seen in sightings.items() if seen.get("presence")}
    primary = window.turn.person or _choose(in_view, previous.person if previous else None)

    def listener(person: str | None) -> Listener:
        readings = {
            name: _reading(answers[name], person)
            if name in answers
            else Reading(p=None, reason=silence)
            for name in BEHAVIORS
        }
        # Without a camera there are no names, and the listener is taken to be the same.
        context = previous.score if previous and previous.person == person else None
        score, interval = observer.score([reading.p for reading in readings.values()], context)
        unseen = readings["gaze"].p is None and readings["nod"].p is None
        return Listener(
            person=person,
            present=True if person in in_view else None if unseen else False,
            score=score,
            interval=interval,
            engaged=None if score is None else score >= observer.info.threshold,
            behaviors={name: reading.p for name, reading in readings.items()},
            degraded={name: reading.reason for name, reading in readings.items() if reading.reason},
            evidence={name: reading.evidence for name, reading in readings.items()},
        )

    people = {person: listener(person) for person in in_view}
    start = window.spans[0][0] if window.kind == "recent" else window.turn.t
    return Engagement(
        t=window.until,
        kind=window.kind,
        window=window.id,
        turn=window.turn.turn,
        run_id=run_id,
        meta=window.turn.meta,
        start=start,
        end=window.end,
        short=window.duration_s - (window.until - window.end) < SHORT_S - 1e-6,
        model=observer.info,
        people=list(people.values()),
        **asdict(people[primary] if primary in people else listener(primary)),
    )


def _sightings(answers: Answers) -> dict[str, dict[str, float]]:
    """Both head detectors say who was there, so either may be missing."""
    found = [answers[name].people for name in BEHAVIORS[2:] if name in answers]
    return {person: reading.evidence for people in found for person, reading in people.items()}


def _choose(in_view: dict[str, dict[str, float]], previous: str | None) -> str | None:
    most = max((seen["presence"] for seen in in_view.values()), default=0)
    staying = [person for person, seen in in_view.items() if seen["presence"] >= STAYING * most]
    if previous in staying:
        return previous
    return min(staying, key=lambda person: in_view[person]["distance_m"], default=None)


def _reading(answer: Behavior, person: str | None) -> Reading:
    if person in answer.people:
        return answer.people[person]
    return Reading(p=answer.p, reason=answer.reason, evidence=answer.evidence)
