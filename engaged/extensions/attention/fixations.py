"""What each person is looking at while the robot has the turn."""

import math
from collections import deque
from collections.abc import Iterator
from itertools import count

from engaged.config import Config
from engaged.detectors.roster import MAX_FRAME_GAP_S, MAX_PEOPLE, SKEW_S
from engaged.extensions.attention.grams import BODY, HEAD, TARGET, Fixation
from engaged.extensions.turn_log import TurnLog
from engaged.geometry import facing, miss_distance_m
from engaged.protocol.messages import Gaze, Head, Heads, Message, Position

# A fixation is a ray that stays within so many degrees for so many seconds.
HEAD_STEADY = (6.0, 0.12)
EYE_STEADY = (2.0, 0.06)
# Two looks at nothing that the scene names are at the same thing if they are this close.
SAME_THING_DEG = 15.0
# While an eye tracker reports, head pose is ignored.
EYE_TRACKER_LOST_S = 5.0
BODY_BELOW_HEAD_M = 0.5


class _Looker:
    def __init__(self) -> None:
        self.t = self.since_t = -math.inf
        self.ray: Position = (0, 0, 0)
        self.on: str | None = None
        self.spots: deque[tuple[Position, str]] = deque(maxlen=3)


class Fixations:
    topics = (Heads.TOPIC, Gaze.TOPIC, "turn.")

    def __init__(self, config: Config) -> None:
        scene, (x, y, z) = config.scene, config.scene.robot_head_m
        self._things_m = {f"object {name}": at for name, at in scene.objects_m.items()}
        self._things_m |= {
            HEAD: (x, y, z),
            BODY: scene.robot_body_m or (x, y + BODY_BELOW_HEAD_M, z),
        }
        self._radius_m, self._min_confidence = config.gaze.radius_m, scene.min_confidence
        self._turns = TurnLog()
        self._lookers: dict[str, _Looker] = {}
        self._spot_numbers = count()
        self._eye_t = -math.inf

    def push(self, message: Message) -> Iterator[tuple[str, int, Fixation]]:
        """Person, turn, and the piece of a fixation that this message adds."""
        self._turns.note(message)
        if isinstance(message, Gaze):
            self._eye_t, steady = message.t, EYE_STEADY
            rays = [
                Head(
                    person=message.person,
                    yaw_deg=message.yaw_deg,
                    pitch_deg=message.pitch_deg,
                    roll_deg=0,
                    position_m=message.position_m,
                    confidence=message.confidence,
                )
            ]
        elif (
            isinstance(message, Heads)
            and not message.blind
            and message.t > self._eye_t + EYE_TRACKER_LOST_S
        ):
            rays, steady = message.heads, HEAD_STEADY
        else:
            return
        turn = self._turns.at(message.t - SKEW_S)
        for ray in rays:
            if (
                ray.confidence >= self._min_confidence
                and (piece := self._follow(ray, message.t, *steady))
                and turn
            ):
                # A robot that explains no object is itself what should be attended to.
                wanted = [f"object {name}" for name in turn.targets] or [HEAD]
                yield (
                    ray.person,
                    turn.turn,
                    piece._replace(on=TARGET) if piece.on in wanted else piece,
                )

    def _follow(self, head: Head, t: float, spread_deg: float, least_s: float) -> Fixation | None:
        looker = self._lookers[head.person] = self._lookers.pop(head.person, _Looker())
        if len(self._lookers) > MAX_PEOPLE:
            del self._lookers[next(iter(self._lookers))]
        if t <= looker.t:
            return None
        ray, before_t, looker.t = facing(head.yaw_deg, head.pitch_deg), looker.t, t
        if t - before_t > MAX_FRAME_GAP_S or _apart_deg(ray, looker.ray) > spread_deg:
            looker.ray, looker.since_t, looker.on = ray, t, None
        if looker.on is None and t - looker.since_t >= least_s:
            looker.on, before_t = self._thing(head, ray, looker), looker.since_t
        return Fixation(before_t, t, looker.on) if looker.on else None

    def _thing(self, head: Head, ray: Position, looker: _Looker) -> str:
        miss_m, name = min((miss_distance_m(head, at), name) for name, at in self._things_m.items())
        if miss_m <= self._radius_m:
            return name
        for earlier, name in looker.spots:
            if _apart_deg(ray, earlier) < SAME_THING_DEG:
                return name
        looker.spots.append((ray, f"spot {next(self._spot_numbers)}"))
        return looker.spots[-1][1]


def _apart_deg(first: Position, second: Position) -> float:
    return math.degrees(2 * math.asin(min(1, math.dist(first, second) / 2)))
