"""Gaze: how long the ray out of a head stayed near the robot's head, or near a turn's target."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from engaged.config import Config
from engaged.detectors.heads import HeadDetector
from engaged.detectors.roster import SKEW_S, Step
from engaged.detectors.timeline import EPSILON_S, Series, Spans
from engaged.geometry import miss_distance_m, rotation
from engaged.protocol.messages import Event, Heads, Message, Position, RobotPose, Span, Window

MIN_LOOK_S = 1.0
# A face is lost for a moment far more often than a person leaves.
LEAVE_AFTER_S = 2.0
ARRIVE_AFTER_S = 0.5
# Somebody who is there this long without one look suggests that the scene is set wrong.
SUSPICIOUS_S = 60.0


@dataclass
class Looks:
    person: str
    at_robot: Spans = field(default_factory=Spans)
    at_object: dict[str, Spans] = field(default_factory=lambda: defaultdict(Spans))
    look: Span | None = None
    visit: Span | None = None
    announced: bool = False


class GazeNode(HeadDetector[Looks]):
    """Also says who arrives and leaves."""

    BEHAVIOR = "gaze"
    topics = (Heads.TOPIC, RobotPose.TOPIC)

    def __init__(self, config: Config) -> None:
        super().__init__(config.scene)
        self._scene, self._settings = config.scene, config.gaze
        self._objects_m = Series[dict[str, Position]]()
        self._visiting: dict[str, Looks] = {}
        self._ignored_s = 0.0

    @property
    def problem(self) -> str | None:
        if self._ignored_s < SUSPICIOUS_S:
            return None
        return "a listener is there but never seems to look at the robot; run `engaged calibrate`"

    def new_track(self, person: str) -> Looks:
        return Looks(person)

    def sense(self, message: Message) -> Iterable[Message]:
        if isinstance(message, RobotPose) and self._scene.objects_m:
            # The robot's head turns with its camera; the things in the room stay behind.
            turn = rotation(message.yaw_deg, message.pitch_deg, message.roll_deg)
            objects_m = self._scene.objects_m
            self._objects_m.add(message.t, {n: tuple(p @ turn) for n, p in objects_m.items()})
        if not isinstance(message, Heads) or not self.roster.is_new(message):
            return ()
        step = self.roster.push(message)
        events = [*self._expire(step.start if step else message.t)]
        return [*events, *self._follow(step)] if step else events

    def finish(self) -> Iterable[Message]:
        t = self.roster.t or 0
        return [event for looks in self._visiting.values() for event in self._end_look(looks, t)]

    def measure(self, track: Looks, window: Window) -> tuple[float, dict[str, float]]:
        wanted = [track.at_robot, *(track.at_object[name] for name in window.turn.targets)]
        parts = sorted(part for spans in wanted for part in spans.within(window.spans))
        looks = _joined(parts, max(self._settings.bridge_s - EPSILON_S, EPSILON_S))
        longest_s = max((end - start for start, end in looks), default=0.0)
        looked_s = sum(end - start for start, end in _joined(parts, EPSILON_S))
        p = self._probability(longest_s) if looks else 0.0
        return p, {"longest_s": longest_s, "fraction": looked_s / window.duration_s}

    def _probability(self, look_s: float) -> float:
        """A logistic curve that rises from 0.12 to 0.88 between 8 and 12 s, at the default."""
        return 1 / (1 + math.exp(10 * (1 - look_s / self._settings.sustained_s)))

    def _follow(self, step: Step) -> Iterator[Event]:
        objects_m = self._objects_m.as_of(step.start - SKEW_S) or self._scene.objects_m
        self._ignored_s += step.end - step.start if step.heads else 0
        for head in step.heads:
            looks = self._visiting[head.person] = self.track_of(head.person)
            looks.visit = (looks.visit[0] if looks.visit else step.start, step.end)
            if not looks.announced and step.end - looks.visit[0] >= ARRIVE_AFTER_S:
                looks.announced = True
                yield Event(
                    t=step.end,
                    kind="arrive",
                    start=looks.visit[0],
                    end=None,
                    p=1,
                    person=head.person,
                )
            for name, position_m in objects_m.items():
                if miss_distance_m(head, position_m) <= self._settings.radius_m:
                    looks.at_object[name].add(step.start, step.end)
            if miss_distance_m(head, self._scene.robot_head_m) <= self._settings.radius_m:
                self._ignored_s = 0
                looks.at_robot.add(step.start, step.end)
                looks.look = (looks.look[0] if looks.look else step.start, step.end)
                # A look that never ends would otherwise never be told.
                if step.end - looks.look[0] >= self._settings.sustained_s:
                    yield from self._end_look(looks, step.end)

    def _expire(self, t: float) -> Iterator[Event]:
        for name, looks in list(self._visiting.items()):
            if looks.look and t - looks.look[1] > self._settings.bridge_s:
                yield from self._end_look(looks, t)
            if looks.visit and t - looks.visit[1] > LEAVE_AFTER_S:
                yield from self._end_look(looks, t)
                if looks.announced:
                    start, end = looks.visit
                    yield Event(t=t, kind="leave", start=start, end=end, p=1, person=name)
                looks.visit, looks.announced = None, False
                del self._visiting[name]

    def _end_look(self, looks: Looks, t: float) -> Iterator[Event]:
        look, looks.look = looks.look, None
        if look and look[1] - look[0] >= MIN_LOOK_S:
            share = round(looks.at_robot.seconds([look]) / (look[1] - look[0]), 3)
            yield Event(t=t, kind="gaze", start=look[0], end=look[1], p=share, person=looks.person)


def _joined(parts: list[Span], max_gap_s: float) -> list[Span]:
    joined: list[Span] = []
    for start, end in parts:
        if joined and start - joined[-1][1] < max_gap_s:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    return joined
