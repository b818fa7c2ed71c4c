"""One class for each kind of bus message. docs/protocol.md is the same contract in prose."""

from typing import Annotated, Any, ClassVar, Literal, get_args

from msgspec import Meta, Struct

MAX_HEADS = 16
MAX_CHANNELS = 32
MIN_RATE_HZ = 8000
MAX_RATE_HZ = 192_000
SAMPLE_BYTES = 2

# A bound also refuses NaN and infinity.
Time = Annotated[float, Meta(ge=0, le=1e10)]
Degrees = Annotated[float, Meta(ge=-360, le=360)]
Metres = Annotated[float, Meta(ge=-100, le=100)]
Probability = Annotated[float, Meta(ge=0, le=1)]
Name = Annotated[str, Meta(min_length=1, max_length=128)]
Rate = Annotated[int, Meta(ge=MIN_RATE_HZ, le=MAX_RATE_HZ)]
Position = tuple[Metres, Metres, Metres]
Span = tuple[float, float]
# A role or annotator, a weight for each latent character, or Big Five scores.
Character = Name | list[Probability] | dict[str, float]

BehaviorName = Literal["backchannel", "laughter", "nod", "gaze"]
# In the order of a pattern's bits, lowest first.
BEHAVIORS: tuple[BehaviorName, ...] = get_args(BehaviorName)

EventKind = Literal[
    "backchannel", "laughter", "filler", "speech", "barge_in",
    "nod", "shake", "gaze", "arrive", "leave", "attention_lapse",
]  # fmt: skip
WindowKind = Literal["turn", "settled", "live", "recent"]
EndedBy = Literal["request", "next_turn", "limit", "pause", "shutdown"]


class Message(Struct, kw_only=True):
    """`t` is when the thing happened, in seconds on the daemon's clock."""

    TOPIC: ClassVar[str]

    v: Literal[1] = 1
    t: Time

    @property
    def topic(self) -> str:
        return self.TOPIC


class SensorMessage(Message, kw_only=True):
    seq: int | None = None


class Sound(SensorMessage, kw_only=True):
    """Interleaved little-endian int16 samples; `t` is the first one's time."""

    rate: Rate
    channels: Annotated[int, Meta(ge=1, le=MAX_CHANNELS)]
    pcm: bytes

    def __post_init__(self) -> None:
        if not self.pcm or len(self.pcm) % (SAMPLE_BYTES * self.channels):
            raise ValueError("pcm must hold at least one int16 sample, and as many of each channel")

    @property
    def duration_s(self) -> float:
        return len(self.pcm) / (SAMPLE_BYTES * self.channels * self.rate)


class Audio(Sound):
    TOPIC = "sensor.audio"


class RobotAudio(Sound):
    """What the loudspeaker plays, stamped at playback. Gaps mean silence."""

    TOPIC = "sensor.robot_audio"


class Head(Struct, kw_only=True):
    person: Name
    yaw_deg: Degrees
    pitch_deg: Degrees
    roll_deg: Degrees
    position_m: Position | None = None
    confidence: Probability = 1.0
    # Action units, eye gaze and lean, by their column names. Only the motion node reads them.
    face: (
        Annotated[dict[Name, Annotated[float, Meta(ge=-1e6, le=1e6)]], Meta(max_length=64)] | None
    ) = None


class Heads(SensorMessage, kw_only=True):
    """One camera frame. No heads means that nobody is there, unless the camera is `blind`."""

    TOPIC = "sensor.head"

    heads: Annotated[list[Head], Meta(max_length=MAX_HEADS)]
    blind: bool = False


class RobotPose(SensorMessage, kw_only=True):
    """How the camera is turned from rest, or only that it is moving."""

    TOPIC = "sensor.robot_pose"

    yaw_deg: Degrees = 0.0
    pitch_deg: Degrees = 0.0
    roll_deg: Degrees = 0.0
    moving: bool = False


class Gaze(SensorMessage, kw_only=True):
    """From an eye tracker: the ray out of the eyes, in the angles that a head's has."""

    TOPIC = "sensor.gaze"

    person: Name = "1"
    yaw_deg: Degrees
    pitch_deg: Degrees
    position_m: Position | None = None
    confidence: Probability = 1.0


class Transcript(SensorMessage, kw_only=True):
    """What a recognizer heard the listener say. `t` is when it knew."""

    TOPIC = "sensor.transcript"

    start: Time
    end: Time
    text: Annotated[str, Meta(max_length=2000)]


class Image(SensorMessage, kw_only=True):
    """A camera frame for people to look at. No detector reads it."""

    TOPIC = "sensor.image"

    jpeg: bytes


class TurnStart(Message, kw_only=True):
    TOPIC = "turn.start"

    turn: int
    meta: Any = {}
    person: str | None = None
    targets: list[str] = []
    question: bool = False
    character: Character | None = None


class TurnEnd(Message, kw_only=True):
    TOPIC = "turn.end"

    turn: int
    meta: Any = {}
    ended_by: EndedBy = "request"


class Window(Struct, kw_only=True):
    """A question from the hub: how did the listener behave during these spans?"""

    id: int
    kind: WindowKind
    turn: TurnStart
    end: float
    spans: list[Span]
    # When a detector stops waiting for its sensor, and the engagement node for the detectors.
    detect_by: float
    score_by: float

    @property
    def until(self) -> float:
        """Where the evidence ends: past the turn's `end` if the reaction to it counts."""
        return self.spans[-1][1]

    @property
    def duration_s(self) -> float:
        return sum(end - start for start, end in self.spans)

    @property
    def final(self) -> bool:
        return self.kind in ("turn", "settled")


class Tick(Message, kw_only=True):
    """Repeats the open turn and every unanswered window, so a restarted worker picks them up."""

    TOPIC = "tick"

    run_id: str
    turn: TurnStart | None
    windows: list[Window]


class Event(Message, kw_only=True):
    """`t` is when it could first be known."""

    kind: EventKind
    start: float
    end: float | None
    p: float
    person: str | None
    direction_deg: float | None = None

    @property
    def topic(self) -> str:
        return f"event.{self.kind}"


class Reading(Struct, kw_only=True):
    """A behavior's probability. Without one there is a `reason`; with one there may be."""

    p: float | None
    reason: str | None = None
    evidence: dict[str, float] = {}


class Behavior(Message, kw_only=True):
    """A detector's answer to a window: for whoever was there, and each person it tells apart."""

    behavior: BehaviorName
    window: int
    kind: WindowKind
    turn: int
    p: float | None
    reason: str | None
    evidence: dict[str, float]
    people: dict[str, Reading]

    @property
    def topic(self) -> str:
        return f"behavior.{self.behavior}"


class ModelInfo(Struct, kw_only=True):
    name: str
    character: str
    threshold: float
    fitted: bool


class Listener(Struct, kw_only=True):
    person: str | None
    present: bool | None
    score: float | None
    interval: Span | None
    engaged: bool | None
    behaviors: dict[BehaviorName, float | None]
    degraded: dict[BehaviorName, str]
    evidence: dict[BehaviorName, dict[str, float]]


class Engagement(Message, kw_only=True):
    """The result for a window. The primary listener's fields stand at the top level."""

    kind: WindowKind
    window: int
    turn: int
    run_id: str
    meta: Any
    start: float
    end: float
    short: bool
    model: ModelInfo
    person: str | None
    present: bool | None
    score: float | None
    interval: Span | None
    engaged: bool | None
    behaviors: dict[BehaviorName, float | None]
    degraded: dict[BehaviorName, str]
    evidence: dict[BehaviorName, dict[str, float]]
    people: list[Listener]

    @property
    def topic(self) -> str:
        return f"engagement.{self.kind}"


class Attention(Message, kw_only=True):
    """A person's newest 3-gram of fixations. A `score` over the `threshold` is a lapse."""

    TOPIC = "state.attention"

    turn: int
    person: str
    pattern: str
    score: float
    threshold: float
    fitted: bool


class Uttered(Struct, kw_only=True):
    start: float
    end: float
    backchannel: float
    laughter: float
    filler: float
    speech: float


class Waiting(Message, kw_only=True):
    """What has been heard `since` a question ended."""

    TOPIC = "state.waiting"

    turn: int
    person: str | None
    since: float
    sounds: list[Uttered]


class Answering(Message, kw_only=True):
    """How somebody seems who has not answered yet."""

    TOPIC = "state.answering"

    turn: int
    perplexed: float | None = None
    thinking: float | None = None
    neutral: float | None = None
    fitted: bool
    reason: str | None = None
    evidence: dict[str, float] = {}
    head_deg: list[list[float]] | None = None


class Motion(Message, kw_only=True):
    """For the robot's own head, as offsets from wherever it is aimed."""

    TOPIC = "robot.motion"

    yaw_deg: float
    pitch_deg: float
    roll_deg: float
    face: dict[str, float]


Notes = dict[str, str | float | None]
NodeState = Literal["starting", "running", "restarting", "finished"]


class NodeHealth(Struct, kw_only=True):
    pid: int | None = None
    state: NodeState = "starting"
    restarts: int = 0
    drops: int = 0
    problem: str | None = None
    # What it can tell of its work: the device it chose, the echo's delay, the input's level.
    notes: Notes = {}


class StreamHealth(Struct, kw_only=True):
    state: Literal["absent", "live", "stale"]
    rate_hz: float
    age_s: float | None
    drops: int


class Health(Message, kw_only=True):
    TOPIC = "health"

    nodes: dict[str, NodeHealth]
    streams: dict[str, StreamHealth]
    refused: int
    last_refusal: str | None
    recording: str | None
    recording_problem: str | None
