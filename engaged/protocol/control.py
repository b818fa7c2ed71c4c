"""Requests on the control socket, and where a daemon listens unless told otherwise."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from engaged.protocol.messages import Character, Name, Time
from engaged.protocol.wire import ProtocolError, unpack

OUTPUT_ENDPOINT = "tcp://127.0.0.1:7810"
INPUT_ENDPOINT = "tcp://127.0.0.1:7811"
CONTROL_ENDPOINT = "tcp://127.0.0.1:7812"
# Every result repeats its turn's meta, ten times a second.
MAX_META_BYTES = 16_384
MAX_META_DEPTH = 16

RequestId = Name | int


class Request(Struct, kw_only=True, tag_field="op"):
    pass


class StartTurn(Request, tag="turn.start"):
    t: Time | None = None
    id: RequestId | None = None
    person: Name | None = None
    targets: Annotated[list[Name], Meta(max_length=32)] = []
    question: bool = False
    meta: Any = {}

    def __post_init__(self) -> None:
        _check_meta(self.meta)


class EndTurn(Request, tag="turn.end"):
    t: Time | None = None
    id: RequestId | None = None
    turn: int | None = None
    wait: bool | Literal["settled"] = False


class GetResult(Request, tag="result"):
    turn: int | None = None


class GetStatus(Request, tag="status"):
    pass


class SetCharacter(Request, tag="character"):
    character: Character


class StartRecording(Request, tag="record.start"):
    name: Name | None = None
    meta: Any = {}

    def __post_init__(self) -> None:
        _check_meta(self.meta)


class StopRecording(Request, tag="record.stop"):
    pass


AnyRequest = (
    StartTurn | EndTurn | GetResult | GetStatus | SetCharacter | StartRecording | StopRecording
)


def parse_request(payload: bytes) -> AnyRequest:
    # Many msgpack libraries write an absent field as nil.
    fields = {key: value for key, value in unpack(payload).items() if value is not None}
    try:
        request: AnyRequest = msgspec.convert(fields, AnyRequest)
    except msgspec.ValidationError as error:
        raise ProtocolError(str(error)) from None
    return request


def _check_meta(meta: Any) -> None:
    """Meta is echoed to every subscriber and into JSON, so it must be readable by all of them."""
    if len(msgspec.msgpack.encode(meta)) > MAX_META_BYTES:
        raise ValueError(f"meta is over {MAX_META_BYTES} bytes")
    if not _is_json(meta, MAX_META_DEPTH):
        raise ValueError(f"meta must hold only JSON values, at most {MAX_META_DEPTH} levels deep")


def _is_json(value: Any, depth: int) -> bool:
    if isinstance(value, dict):
        return all(isinstance(key, str) for key in value) and _is_json([*value.values()], depth)
    if isinstance(value, list):
        return depth > 0 and all(_is_json(item, depth - 1) for item in value)
    return isinstance(value, str | int | float | None)
