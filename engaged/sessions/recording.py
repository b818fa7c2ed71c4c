"""Sessions as MCAP files: a channel for each topic, holding the bus's own msgpack maps."""

import io
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.exceptions import EndOfFile, McapError
from mcap.opcode import Opcode
from mcap.stream_reader import StreamReader, get_chunk_data_stream
from mcap.writer import MCAP0_MAGIC, IndexType, Writer
from zstandard import ZstdError

from engaged import __version__
from engaged.config import Config, without_secrets
from engaged.errors import InputError, blaming
from engaged.protocol.messages import Image, Message, TurnStart
from engaged.protocol.wire import SENSOR_TOPICS, decode
from engaged.sessions.tables import Row

FORMAT = "1"
METADATA = "engaged"
MAX_RECORD_BYTES = 64 * 2**20
NS_PER_S = 1e9
# A record's opcode and length; and a message's channel, which its number and log time follow.
_RECORD_HEAD = struct.Struct("<BQH")
_LOG_TIME = struct.Struct("<6xQ")
# These describe the robot and the analysis. The rest describe the machine that recorded.
REPLAYED_SECTIONS = (
    "turns",
    "microphone",
    "scene",
    "voice",
    "nod",
    "gaze",
    "engagement",
    "attention",
    "hesitation",
    "motion",
)


def is_recorded(topic: str, config: Config) -> bool:
    if topic == Image.TOPIC and not config.recording.video:
        return False
    return topic != "tick" and (config.recording.sensors or not topic.startswith("sensor."))


class SessionWriter:
    """A message's log time is when it reached the hub."""

    def __init__(self, path: Path, config: Config, meta: Any = None) -> None:
        self.path = path
        with blaming(path):
            self._file = path.open("xb")
        self._writer = Writer(self._file, index_types=IndexType.CHUNK | IndexType.METADATA)
        self._writer.start(library=f"engaged {__version__}")
        if isinstance(source := config.sensors.camera.source, str):
            config = config.changed(sensors={"camera": {"source": without_secrets(source)}})
        texts = {"config": msgspec.json.encode(config), "meta": msgspec.json.encode(meta or {})}
        self._writer.add_metadata(
            METADATA, {"format": FORMAT} | {k: v.decode() for k, v in texts.items()}
        )
        self._channels: dict[bytes, int] = {}

    @property
    def size_bytes(self) -> int:
        return self._file.tell()

    def write(self, frames: list[bytes], arrival_t: float) -> None:
        topic, payload = frames
        if topic not in self._channels:
            self._channels[topic] = self._writer.register_channel(topic.decode(), "msgpack", 0)
        time_ns = round(arrival_t * NS_PER_S)
        self._writer.add_message(self._channels[topic], time_ns, payload, time_ns)

    def flush(self) -> None:
        """Put everything so far on the disk, as a whole chunk that survives a crash."""
        self._writer.flush()
        os.fsync(self._file.fileno())

    def close(self) -> None:
        with self._file:
            self._writer.finish()


def read_metadata(path: Path) -> dict[str, Any]:
    """The `config` and `meta` that the session was recorded with."""
    found: dict[str, str] = {}
    with _reading(path) as reader:
        ours = (
            r for r in islice(reader, 4) if isinstance(r, records.Metadata) and r.name == METADATA
        )
        found = next((record.metadata for record in ours), {})
    if not found:
        raise InputError(f"{path}: was not recorded by engaged, or is empty")
    if found.get("format") != FORMAT:
        raise InputError(
            f"{path}: has session format {found.get('format')}; this version reads {FORMAT}"
        )
    try:
        config = msgspec.json.decode(found.get("config", "{}"), type=dict[str, dict[str, Any]])
        return {"config": config, "meta": msgspec.json.decode(found.get("meta", "{}"))}
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: its metadata is damaged: {error}") from None


def read_settings(path: Path) -> dict[str, Any]:
    """The recorded settings that a replay starts from."""
    recorded = read_metadata(path)["config"]
    return {name: recorded[name] for name in REPLAYED_SECTIONS if name in recorded}


def session_named(row: Row, folder: Path, why: str = "") -> Path:
    """The recording that a row of labels is about."""
    path = folder / f"{row.name('session').removesuffix('.mcap')}.mcap"
    if not path.is_file():
        raise row.error(f"{why}there is no recording {path}")
    return path


def first_time(path: Path) -> float:
    """Where the session's seconds count from: the earliest of its first inputs and turns."""
    first = islice(read_messages(path, (*SENSOR_TOPICS, TurnStart.TOPIC)), 20)
    return min((message.t for _, message in first), default=0.0)


def read_messages(path: Path, topics: tuple[str, ...]) -> Iterator[tuple[float, Message]]:
    """The messages on these topics, each with its time of arrival."""
    wanted: dict[int, str] = {}
    with _reading(path) as reader:
        for chunk in (record for record in reader if isinstance(record, records.Chunk)):
            for topic, time_ns, payload in _unpack(chunk, topics, wanted):
                arrival_t = time_ns / NS_PER_S
                try:
                    message = decode(topic.encode(), payload)
                except (ValueError, RecursionError) as error:
                    raise InputError(f"{path}: {topic} at {arrival_t:.3f} s: {error}") from None
                yield arrival_t, message


def _unpack(
    chunk: records.Chunk, topics: tuple[str, ...], wanted: dict[int, str]
) -> Iterator[tuple[str, int, bytes]]:
    """Skips the other topics' messages, which the library would build ten times more slowly."""
    if chunk.uncompressed_size > MAX_RECORD_BYTES:
        raise ValueError("a chunk is too large")
    stream, size = get_chunk_data_stream(chunk, validate_crc=True)
    data, at = stream.read(size), 0
    while at < size:
        opcode, length, channel = _RECORD_HEAD.unpack_from(data, at)
        start, at = at + 9, at + 9 + length
        if opcode == Opcode.MESSAGE and channel in wanted:
            yield wanted[channel], _LOG_TIME.unpack_from(data, start)[0], data[start + 22 : at]
        elif opcode == Opcode.CHANNEL:
            topic = records.Channel.read(ReadDataStream(io.BytesIO(data[start:at]))).topic
            if topic in topics:
                wanted[channel] = topic


@contextmanager
def _reading(path: Path) -> Iterator[Iterator[records.McapRecord]]:
    with blaming(path), path.open("rb") as file:
        if file.read(len(MCAP0_MAGIC)) != MCAP0_MAGIC:
            raise InputError(f"{path}: is not an MCAP file")
        file.seek(-len(MCAP0_MAGIC), os.SEEK_END)
        finished = file.read() == MCAP0_MAGIC
        file.seek(0)
        try:
            yield StreamReader(file, emit_chunks=True, record_size_limit=MAX_RECORD_BYTES).records
        except (
            EndOfFile,
            McapError,
            ZstdError,
            struct.error,
            ValueError,
            MemoryError,
            OverflowError,
        ):
            # A file cut short by a crash is good up to the cut. Any other has lost its middle.
            if finished:
                raise InputError(f"{path}: is damaged near byte {file.tell()}") from None
