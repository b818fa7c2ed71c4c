"""What the nod and gaze detectors share: following each person, and answering for each."""

import math
from abc import abstractmethod
from collections.abc import Iterable
from typing import Generic, TypeVar

from engaged.config import SceneSettings
from engaged.detectors.base import Answer, Detector
from engaged.detectors.roster import Roster
from engaged.protocol.messages import BehaviorName, Window

Track = TypeVar("Track")


class HeadDetector(Detector, Generic[Track]):
    BEHAVIOR: BehaviorName

    def __init__(self, scene: SceneSettings) -> None:
        super().__init__()
        self.roster = Roster(scene.min_confidence)
        self.tracks: dict[str, Track] = {}

    @property
    def reached_t(self) -> float | None:
        return self.roster.t

    @abstractmethod
    def new_track(self, person: str) -> Track: ...

    @abstractmethod
    def measure(self, track: Track, window: Window) -> tuple[float, dict[str, float]]:
        """One person's probability and evidence."""

    def track_of(self, person: str) -> Track:
        if person not in self.tracks:
            known = self.roster.people
            self.tracks = {name: track for name, track in self.tracks.items() if name in known}
            self.tracks[person] = self.new_track(person)
        return self.tracks[person]

    def answer(self, window: Window) -> Iterable[Answer]:
        verdict = self.roster.coverage.judge(window)
        people = {}
        for name, presence in self.roster.during(window).items():
            p, evidence = self.measure(self.track_of(name), window)
            position = self.roster.people[name].positions.as_of(window.until) or (0, 0, 0)
            people[name] = verdict.on(
                p, **evidence, presence=presence, distance_m=math.hypot(*position)
            )
        nobody = verdict.on(0.0, presence=0.0)
        if window.turn.person is not None:
            people.setdefault(window.turn.person, nobody)
        yield self.BEHAVIOR, max(people.values(), key=lambda r: r.p or 0, default=nobody), people
