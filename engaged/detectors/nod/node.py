"""The nod detector."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from engaged.arrays import Floats
from engaged.bundled import MODELS
from engaged.config import Config
from engaged.detectors.heads import HeadDetector
from engaged.detectors.network import Network
from engaged.detectors.nod.features import EvenFrames, features
from engaged.detectors.nod.gestures import DELAY_S, Gesture, GestureFinder
from engaged.detectors.nod.leaning import Leaning
from engaged.detectors.roster import MAX_FRAME_GAP_S, SKEW_S
from engaged.detectors.timeline import Series, Spans
from engaged.geometry import position_of
from engaged.protocol.messages import Event, EventKind, Heads, Message, RobotPose, Window

GESTURES: tuple[EventKind, ...] = ("nod", "shake")
# Smaller probabilities are not worth remembering.
NEGLIGIBLE_P = 0.001
# Below this a turning camera looks like slow drift, which is no nod.
MOVING_DEG_PER_S = 5.0
SETTLING_S = 0.2
UNLIKELY_LOGIT = -3.0


@dataclass
class Nods:
    """Each probability, with the start of the nod that it belongs to, if it is high enough."""

    frames: Series[tuple[float, float | None]] = field(default_factory=Series)


class Follower:
    """One head, for as long as it is seen without a break."""

    def __init__(self, network: Network, min_s: float, t: float, angles_deg: Floats) -> None:
        self.t = t
        self._network = network
        self._state = network.blank_state()
        self.leaning = Leaning()
        self._frames = EvenFrames(t, angles_deg)
        lines = json.loads(network.metadata["calibration"])
        self.finders = [GestureFinder(min_s, line) for line in lines]

    def push(self, t: float, angles_deg: Floats, nods: Nods) -> Iterator[list[Gesture | None]]:
        self.t = t
        for frame_t, recent in self._frames.push(t, angles_deg):
            logits, *self._state = self._network(features(recent[None]), *self._state)
            nodding, shaking = logits[0].tolist()
            if nodding > UNLIKELY_LOGIT and self.leaning.explains_motion():
                nodding = UNLIKELY_LOGIT
            pairs = zip(self.finders, (nodding, shaking), strict=True)
            yield [finder.push(frame_t, logit) for finder, logit in pairs]
            nod = self.finders[0]
            if nod.p > NEGLIGIBLE_P:
                nods.frames.add(t, (nod.p, nod.current.start if nod.current else None))


class CameraMotion:
    """When the camera was moving, which makes every head seem to."""

    def __init__(self) -> None:
        self._moving = Spans()
        self._flags = Series[bool]()
        self._last: RobotPose | None = None
        self._last_t = -1.0

    def push(self, pose: RobotPose) -> None:
        if pose.t <= self._last_t:
            return
        self._last_t = pose.t
        self._flags.add(pose.t, pose.moving)
        last = self._last = self._last or pose
        if last.moving:
            self._moving.add(last.t, pose.t)
        # Over a tenth of a second, so that the rounding of a fast encoder is not taken for speed.
        if pose.t - last.t >= 0.1 or pose.moving != last.moving:
            turned_deg = max(abs(pose.pitch_deg - last.pitch_deg), abs(pose.yaw_deg - last.yaw_deg))
            if turned_deg > MOVING_DEG_PER_S * min(pose.t - last.t, 0.2):
                self._moving.add(max(last.t, pose.t - 0.2), pose.t)
            self._last = pose

    def disturbs(self, t: float) -> bool:
        t -= SKEW_S
        return bool(self._flags.as_of(t)) or self._moving.last_by(t) > t - SETTLING_S


class NodNode(HeadDetector[Nods]):
    BEHAVIOR = "nod"
    topics = (Heads.TOPIC, RobotPose.TOPIC)

    def __init__(self, config: Config) -> None:
        super().__init__(config.scene)
        self._network = Network(Path(config.nod.model or MODELS / "nod.onnx"), "nod")
        self._min_s = config.nod.min_s
        self._camera = CameraMotion()
        self._followers: dict[str, Follower] = {}

    def new_track(self, person: str) -> Nods:  # noqa: ARG002
        return Nods()

    def sense(self, message: Message) -> Iterator[Message]:
        if isinstance(message, RobotPose):
            self._camera.push(message)
        if not isinstance(message, Heads) or not self.roster.is_new(message):
            return
        t, moving = message.t, self._camera.disturbs(message.t)
        self.roster.push(message, "the camera is moving" if moving else None)
        yield from self._drop_followers(t, seen_before=np.inf if moving else t - MAX_FRAME_GAP_S)
        for head in () if moving else self.roster.heads:
            angles_deg = np.array([head.yaw_deg, head.pitch_deg, head.roll_deg])
            if follower := self._followers.get(head.person):
                follower.leaning.push(t, head.pitch_deg, position_of(head)[2])
                for ended in follower.push(t, angles_deg, self.track_of(head.person)):
                    yield from _events(t, head.person, ended)
            else:
                self._followers[head.person] = Follower(self._network, self._min_s, t, angles_deg)

    def finish(self) -> Iterable[Message]:
        return self._drop_followers(self.roster.t or 0, seen_before=np.inf)

    def measure(self, track: Nods, window: Window) -> tuple[float, dict[str, float]]:
        # A frame tells of the time DELAY_S before it, and none from after the window may be used.
        frames = [
            frame
            for start, end in window.spans
            for frame in track.frames.between(start + DELAY_S + self._min_s, end)
        ]
        starts = {start for _, start in frames if start is not None}
        return max((p for p, _ in frames), default=0.0), {"count": len(starts)}

    def _drop_followers(self, t: float, seen_before: float) -> Iterator[Event]:
        for person in [name for name, it in self._followers.items() if it.t < seen_before]:
            finders = self._followers.pop(person).finders
            yield from _events(t, person, [finder.finish() for finder in finders])


def _events(t: float, person: str, ended: list[Gesture | None]) -> Iterator[Event]:
    for kind, gesture in zip(GESTURES, ended, strict=True):
        if gesture:
            start, end, p = max(0, gesture.start), gesture.end, round(gesture.p, 4)
            yield Event(t=t, kind=kind, start=start, end=end, p=p, person=person)
