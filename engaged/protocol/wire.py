"""The topic table, and messages to and from their two frames."""

from typing import Any, get_args

import msgspec

from engaged.protocol import messages as m

MAX_MESSAGE_BYTES = 4 * 2**20
# Clocks are never matched exactly, but nothing can be sensed before it happens.
MAX_AHEAD_S = 0.5
# Anything older was stamped on some other clock.
MAX_BEHIND_S = 600.0

SENSOR_TOPICS: dict[str, type[m.SensorMessage]] = {
    kind.TOPIC: kind
    for kind in (m.Audio, m.RobotAudio, m.Heads, m.RobotPose, m.Gaze, m.Transcript, m.Image)
}
TOPICS: dict[str, type[m.Message]] = {
    **SENSOR_TOPICS,
    **{kind.TOPIC: kind for kind in (m.TurnStart, m.TurnEnd, m.Tick, m.Health)},
    **{kind.TOPIC: kind for kind in (m.Attention, m.Waiting, m.Answering, m.Motion)},
    **{f"event.{kind}": m.Event for kind in get_args(m.EventKind)},
    **{f"behavior.{name}": m.Behavior for name in m.BEHAVIORS},
    **{f"engagement.{kind}": m.Engagement for kind in get_args(m.WindowKind)},
}

_DECODERS = {topic.encode(): msgspec.msgpack.Decoder(kind) for topic, kind in TOPICS.items()}


class ProtocolError(Exception):
    """A message or request that breaks the contract. The text says how."""


def encode(message: m.Message) -> list[bytes]:
    return [message.topic.encode(), msgspec.msgpack.encode(message)]


def decode(topic: bytes, payload: bytes) -> m.Message:
    """Read a message that the hub has already admitted."""
    return _DECODERS[topic].decode(payload)


def unpack(payload: bytes) -> dict[str, Any]:
    """Read a map from outside the daemon."""
    try:
        return msgspec.msgpack.decode(payload, type=dict[str, Any])
    except (ValueError, RecursionError, OverflowError, TypeError) as error:
        raise ProtocolError(f"not a msgpack map with text keys: {error}") from None


def admit(frames: list[bytes], now: float) -> tuple[m.SensorMessage, list[bytes]]:
    """Check a sensor's frames. Returns the message, and the frames to pass on: stamped, if the
    publisher gave no time, and with any keys of the publisher's own kept."""
    if len(frames) != 2:
        raise ProtocolError(f"a message has two frames, not {len(frames)}")
    topic = frames[0][:64].decode(errors="replace")
    if topic not in SENSOR_TOPICS:
        raise ProtocolError(f"{topic!r} is not a sensor topic")
    fields = unpack(frames[1])
    stamped = fields.get("t") is not None
    try:
        message = msgspec.convert(fields if stamped else fields | {"t": now}, SENSOR_TOPICS[topic])
    except msgspec.ValidationError as error:
        raise ProtocolError(f"{topic}: {error}") from None
    if not now - MAX_BEHIND_S <= message.t <= now + MAX_AHEAD_S:
        raise ProtocolError(f"{topic}: t is {message.t - now:+.1f} s from the daemon's clock")
    if stamped and "v" in fields:
        return message, frames
    if not stamped and isinstance(message, m.Audio):  # Sound is captured before it is sent.
        message.t = max(0.0, now - message.duration_s)
    return message, [frames[0], msgspec.msgpack.encode(fields | {"v": 1, "t": message.t})]


def arrival_t(message: m.Message) -> float:
    """The earliest time at which a live sensor could send this message."""
    return message.t + message.duration_s if isinstance(message, m.Audio) else message.t


def to_json(message: m.Message) -> bytes:
    return msgspec.json.encode({"topic": message.topic, **msgspec.structs.asdict(message)})
