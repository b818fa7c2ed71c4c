"""Sessions as MCAP files: a channel for each topic, holding the bus's own msgpack maps."""

import os
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from mcap import records
from mcap.exceptions import EndOfFile, McapError
from mcap.stream_reader import StreamReader
from mcap.writer import MCAP0_MAGIC, IndexType, Writer
from zstandard import ZstdError

from engaged import __version__
from engaged.config import Config, without_secrets
from engaged.errors import InputError, blaming
from engaged.protocol.messages import Image, Message
from engaged.protocol.wire import decode

FORMAT = "1"
METADATA = "engaged"
MAX_RECORD_BYTES = 64 * 2**20
NS_PER_S = 1e9
# These describe the robot and the analysis. The rest describe the machine that recorded.
REPLAYED_SECTIONS = ("turns", "microphone", "scene", "voice", "nod", "gaze", "engagement")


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
    for record in _records(path):
        if isinstance(record, records.Metadata) and record.name == METADATA:
            if (found := record.metadata.get("format")) != FORMAT:
                raise InputError(f"{path}: has session format {found}; this version reads {FORMAT}")
            try:
                return {
                    key: msgspec.json.decode(record.metadata.get(key, "{}"), type=kind)
                    for key, kind in (("config", dict), ("meta", Any))
                }
            except (ValueError, RecursionError) as error:
                raise InputError(f"{path}: its metadata is damaged: {error}") from None
        if isinstance(record, records.Message):
            break
    raise InputError(f"{path}: was not recorded by engaged, or is empty")


def read_settings(path: Path) -> dict[str, Any]:
    """The recorded settings that a replay starts from."""
    recorded = read_metadata(path)["config"]
    return {name: recorded[name] for name in REPLAYED_SECTIONS if name in recorded}


def read_messages(path: Path, topics: tuple[str, ...]) -> Iterator[tuple[float, Message]]:
    """The messages on these topics, each with its time of arrival."""
    wanted: dict[int, str] = {}
    for record in _records(path):
        if isinstance(record, records.Channel) and record.topic in topics:
            wanted[record.id] = record.topic
        elif isinstance(record, records.Message) and (topic := wanted.get(record.channel_id)):
            arrival_t = record.log_time / NS_PER_S
            try:
                yield arrival_t, decode(topic.encode(), record.data)
            except (ValueError, RecursionError) as error:
                raise InputError(f"{path}: {topic} at {arrival_t:.3f} s: {error}") from None


def _records(path: Path) -> Iterator[records.McapRecord]:
    with blaming(path), path.open("rb") as file:
        if file.read(len(MCAP0_MAGIC)) != MCAP0_MAGIC:
            raise InputError(f"{path}: is not an MCAP file")
        file.seek(-len(MCAP0_MAGIC), os.SEEK_END)
        finished = file.read() == MCAP0_MAGIC
        file.seek(0)
        try:
            yield from StreamReader(
                file, validate_crcs=True, record_size_limit=MAX_RECORD_BYTES
            ).records
        except (EndOfFile, McapError, ZstdError, struct.error, ValueError, MemoryError):
            # A file that a crash has cut short is good up to the cut. Any other has lost its middle.
            if finished:
                raise InputError(f"{path}: is damaged near byte {file.tell()}") from None
