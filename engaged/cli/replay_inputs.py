"""From the options of `engaged replay` to its inputs."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engaged.errors import InputError, suggestion

if TYPE_CHECKING:
    from engaged.sessions.inputs import Inputs


def gather_inputs(
    paths: dict[str, Path | None],
    tier: str | None,
    listener_channels: list[int] | None,
    robot_channel: int | None,
    offsets: list[str],
) -> "Inputs":
    from engaged.media import contents
    from engaged.sessions.inputs import File, Inputs

    files: dict[Any, File] = {name: File(str(path)) for name, path in paths.items() if path}
    if not files:
        raise InputError("nothing to replay: give a session, --demo, --audio, --pose or --video")
    if "pose" in files and "video" in files:
        raise InputError("give either --pose or --video; for a video's sound alone, use --audio")
    for text in offsets:
        name, seconds = _offset(text, [name for name in files if name != "session"])
        files[name].offset_s = seconds
    video = files.get("video")
    if video and "audio" not in files and contents(Path(video.path)).channels:
        files["audio"] = File(video.path, video.offset_s)

    audio = files.get("audio")
    if robot_channel is not None and audio and "robot_audio" not in files:
        files["robot_audio"] = File(audio.path, audio.offset_s)
        others = [n for n in range(contents(Path(audio.path)).channels) if n != robot_channel]
        listener_channels = listener_channels or others
        if not listener_channels or robot_channel in listener_channels:
            raise InputError(f"{audio.path}: channel {robot_channel} cannot be the listener's too")
    for name, channels in (
        ("audio", listener_channels),
        ("robot_audio", None if robot_channel is None else [robot_channel]),
    ):
        if channels and name not in files:
            raise InputError("choosing a channel needs --audio, or a --video with sound")
        if channels:
            files[name].channels = channels
    if tier and "turns" not in files:
        raise InputError("--tier needs --turns")
    turns = files.pop("turns", None)
    return Inputs(files, turns, tier)


def _offset(text: str, names: list[str]) -> tuple[str, float]:
    name, _, number = text.partition("=")
    try:
        seconds = float(number.replace(",", "."))
    except ValueError:
        seconds = math.nan
    if not math.isfinite(seconds):
        raise InputError(f"--offset {text}: write the input and the seconds, as in pose=1.5")
    if (name := name.strip().replace("-", "_")) not in names:
        raise InputError(f"--offset {text}: no such file is given; {suggestion(name, names)}")
    return name, seconds
