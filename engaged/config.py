"""Typed settings. Their defaults and meanings stand once, in configs/default.yaml."""

import ipaddress
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, Struct

from engaged.bundled import CONFIGS
from engaged.documents import Document, overlay, write_document
from engaged.errors import InputError
from engaged.protocol.messages import MAX_CHANNELS, Character, Degrees, Position, Probability, Rate

# Detectors remember this much: the longest turn, given with the oldest edge that is accepted.
HISTORY_S = 900.0
MAX_BACKDATING_S = 280.0

Seconds = Annotated[float, Meta(gt=0, le=600)]
Channel = Annotated[int, Meta(ge=0, lt=MAX_CHANNELS)]
Limit = Annotated[float, Meta(ge=0, le=90)]
PixelCount = Annotated[int, Meta(ge=64, le=8192)]

_PATH_SETTINGS = (
    ("voice", "model"),
    ("nod", "model"),
    ("engagement", "model"),
    ("attention", "model"),
    ("hesitation", "model"),
    ("motion", "model"),
    ("recording", "folder"),
    ("bus", "keys"),
    ("sensors", "face_models"),
)


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class BusSettings(Section, frozen=True):
    output: str
    input: str
    control: str
    keys: str | None

    def __post_init__(self) -> None:
        for endpoint in (self.output, self.input, self.control):
            if not is_loopback(endpoint) and not self.keys:
                raise ValueError(
                    f"{endpoint} is open to other machines, which needs keys; "
                    "see `engaged keys --help`"
                )


class SoundDevice(Section, frozen=True):
    device: str | int | None
    rate_hz: Rate | None
    channels: Annotated[int, Meta(ge=1, le=MAX_CHANNELS)] | None


class CameraSettings(Section, frozen=True):
    source: str | int | None
    field_of_view_deg: Annotated[float, Meta(ge=10, le=150)]
    mirrored: bool
    size_px: tuple[PixelCount, PixelCount]


class SensorSettings(Section, frozen=True):
    microphone: SoundDevice
    loopback: SoundDevice
    camera: CameraSettings
    kinect: bool
    face_models: str | None


class MonitorSettings(Section, frozen=True):
    port: Annotated[int, Meta(ge=1, le=65_535)] | None


class TurnSettings(Section, frozen=True):
    source: Literal["auto", "client", "robot_audio", "windows"]
    pause_s: Annotated[float, Meta(ge=0.1, le=10)]
    max_s: Seconds
    reaction_s: Annotated[float, Meta(ge=0, le=10)]
    recent_s: Seconds
    deadline_s: Annotated[float, Meta(ge=0.05, le=10)]


class MicrophoneSettings(Section, frozen=True):
    echo_free: bool
    preset: Literal["respeaker-usb", "respeaker-4-hat", "respeaker-6-hat"] | None
    channels: Annotated[list[Channel], Meta(min_length=1)] | None
    reference_channel: Channel | None
    processed_channel: Channel | None
    positions_m: Annotated[list[Position], Meta(min_length=2, max_length=MAX_CHANNELS)] | None
    yaw_deg: Degrees

    @property
    def is_echo_free(self) -> bool:
        return self.echo_free or self.processed_channel is not None

    def __post_init__(self) -> None:
        if self.channels and self.reference_channel in self.channels:
            raise ValueError("reference_channel cannot also be one of channels")
        if self.channels and self.positions_m and len(self.channels) != len(self.positions_m):
            raise ValueError("positions_m needs one position for each of channels")


class SceneSettings(Section, frozen=True):
    robot_head_m: Position
    robot_body_m: Position | None
    objects_m: dict[str, Position]
    min_confidence: Probability


class VoiceSettings(Section, frozen=True):
    model: str | None
    pause_s: Annotated[float, Meta(ge=0.1, le=2)]


class NodSettings(Section, frozen=True):
    model: str | None
    min_s: Annotated[float, Meta(gt=0, le=2)]


class GazeSettings(Section, frozen=True):
    radius_m: Annotated[float, Meta(gt=0, le=10)]
    sustained_s: Seconds
    bridge_s: Annotated[float, Meta(ge=0, le=10)]


class EngagementSettings(Section, frozen=True):
    model: str | None
    character: Character
    threshold: Probability


class AttentionSettings(Section, frozen=True):
    enabled: bool
    model: str | None
    merge_s: Seconds
    max_gap_s: Seconds
    calibration_s: Seconds
    hold_off_s: Seconds
    away_s: Seconds | None


class HesitationSettings(Section, frozen=True):
    enabled: bool
    model: str | None


class MotionSettings(Section, frozen=True):
    enabled: bool
    model: str | None
    max_deg: tuple[Limit, Limit, Limit]
    max_deg_per_s: Annotated[float, Meta(gt=0, le=1000)]
    nod_scale: Annotated[float, Meta(ge=0, le=50)]


class RecordingSettings(Section, frozen=True):
    folder: str
    sensors: bool
    video: bool
    rotate_mb: Annotated[float, Meta(gt=0)]
    max_mb: Annotated[float, Meta(gt=0)]


class Config(Section, frozen=True):
    bus: BusSettings
    monitor: MonitorSettings
    sensors: SensorSettings
    turns: TurnSettings
    microphone: MicrophoneSettings
    scene: SceneSettings
    voice: VoiceSettings
    nod: NodSettings
    gaze: GazeSettings
    engagement: EngagementSettings
    attention: AttentionSettings
    hesitation: HesitationSettings
    motion: MotionSettings
    recording: RecordingSettings

    def changed(self, **sections: dict[str, Any]) -> "Config":
        """A copy with some settings replaced: `config.changed(gaze={"radius_m": 0.2})`."""
        try:
            return msgspec.convert(overlay(msgspec.to_builtins(self), sections), Config)
        except msgspec.ValidationError as error:
            raise InputError(f"bad setting: {error}") from None


def load_config(path: Path | None = None, base: Config | None = None) -> Config:
    """The file at `path` laid over `base`, which is the defaults unless given."""
    base = base or Document(CONFIGS / "default.yaml").convert(Config)
    if path is None:
        return base
    document = Document(_find(path))
    for section, key in _PATH_SETTINGS:
        values = document.values.get(section)
        if isinstance(values, dict) and isinstance(values.get(key), str):
            values[key] = str(path.parent.resolve() / Path(values[key]).expanduser())
    return document.convert(Config, msgspec.to_builtins(base))


@dataclass(frozen=True)
class Overrides:
    """What a command's options say about the settings."""

    file: Path | None = None
    model: Path | None = None
    character: str | None = None
    # An optional node to switch on, whatever the file says.
    enable: str | None = None

    def settings(self, recorded: dict[str, Any] | None = None) -> Config:
        """Options win over the file, the file over a recording's, and those over the defaults."""
        config = load_config(self.file, load_config().changed(**recorded) if recorded else None)
        if self.enable:
            config = config.changed(**{self.enable: {"enabled": True}})
        if self.model:
            config = config.changed(engagement={"model": str(self.model.resolve())})
        return (
            config.changed(engagement={"character": self.character}) if self.character else config
        )


def write_config(config: Config, path: Path) -> None:
    """Only what differs from the defaults."""
    ours, defaults = (
        msgspec.json.decode(msgspec.json.encode(it)) for it in (config, load_config())
    )
    changed = {
        section: {key: value for key, value in values.items() if value != defaults[section][key]}
        for section, values in ours.items()
        if values != defaults[section]
    }
    write_document(changed, path)


def is_loopback(endpoint: str) -> bool:
    """Raises ValueError for anything but a TCP port on an IPv4 address."""
    try:
        parts = urlsplit(endpoint)
        if parts.port and endpoint == f"tcp://{parts.hostname}:{parts.port}":
            return ipaddress.IPv4Address(parts.hostname).is_loopback
    except ValueError:
        pass
    raise ValueError(f"{endpoint!r} must have the form tcp://127.0.0.1:PORT")


def without_secrets(source: str) -> str:
    """A camera's URL may hold a password or a token, which no log or recording should."""
    return re.sub(r"(?<=://)(?:.*@)?([^/?]*).*", r"\1", source)


def _find(path: Path) -> Path:
    """`external` and `configs/external.yaml` name the shipped file, even outside a checkout."""
    shipped = CONFIGS / f"{path.stem}.yaml"
    names_it = path in (Path(path.stem), Path("configs", shipped.name))
    return shipped if names_it and shipped.exists() and not path.exists() else path
