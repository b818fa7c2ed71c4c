"""What a replay plays: a recorded session, plain files, or a session with some of it replaced."""

from typing import Literal

from msgspec import Struct

Source = Literal["session", "audio", "robot_audio", "pose", "video"]


class File(Struct):
    path: str
    # When its first moment is, in seconds from the start of the replay. It may be negative.
    offset_s: float = 0.0
    channels: list[int] | None = None


class Inputs(Struct):
    files: dict[Source, File]
    turns: File | None = None
    tier: str | None = None
    # Where on the session's clock plain files begin.
    origin_t: float = 0.0
