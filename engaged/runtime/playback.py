"""Turns the files of a replay into timed messages."""

import heapq
import logging
import math
from collections.abc import Iterator
from operator import itemgetter
from pathlib import Path

from engaged import media
from engaged.config import Config
from engaged.errors import InputError
from engaged.microphones import layout_of
from engaged.protocol.messages import Audio, Heads, Image, Message, RobotAudio, TurnEnd, TurnStart
from engaged.protocol.wire import SENSOR_TOPICS, arrival_t
from engaged.sessions.audio import as_messages
from engaged.sessions.inputs import File, Inputs, Source
from engaged.sessions.pose import read_pose
from engaged.sessions.recording import read_messages
from engaged.sessions.script import Edge, Script, edges_of
from engaged.sessions.turn_files import read_turns

log = logging.getLogger(__name__)

Timed = tuple[float, Message]

REPLACES = {
    "audio": [Audio.TOPIC],
    "robot_audio": [RobotAudio.TOPIC],
    "pose": [Heads.TOPIC],
    "video": [Heads.TOPIC, Image.TOPIC],
}
MAX_DURATION_S = 7 * 24 * 3600


def merged(inputs: Inputs, config: Config) -> Iterator[Timed]:
    return heapq.merge(
        *(stream(inputs, source, config) for source in inputs.files), key=itemgetter(0)
    )


def stream(inputs: Inputs, source: Source, config: Config) -> Iterator[Timed]:
    """One file's sensor messages, each with the time at which to deliver it."""
    file = inputs.files[source]
    if source == "session":
        replaced = {topic for other in inputs.files for topic in REPLACES.get(other, ())}
        yield from read_messages(Path(file.path), tuple(SENSOR_TOPICS.keys() - replaced))
        return
    for message in _read(source, file, config):
        if message.t + file.offset_s >= 0:
            message.t += inputs.origin_t + file.offset_s
            yield arrival_t(message), message


def survey(inputs: Inputs, config: Config) -> Script:
    """Find the extent of the input and its turns, and fix `origin_t`. This reads the tables
    through, so that a bad row is reported before any result."""
    session = inputs.files.get("session")
    script = _survey_session(Path(session.path)) if session else Script(0, 0)
    inputs.origin_t = script.start_t
    for source, file in inputs.files.items():
        if source != "session":
            end_s = _duration_s(source, file) + file.offset_s
            script.end_t = max(script.end_t, inputs.origin_t + end_s)
    if inputs.turns:
        shift_s = inputs.turns.offset_s
        turns = read_turns(Path(inputs.turns.path), inputs.tier, config.turns.max_s)
        if turns[0][0] + shift_s < 0:
            raise InputError(f"{inputs.turns.path}: with that offset, a turn starts before zero")
        script.edges = edges_of(turns, inputs.origin_t + shift_s)
        script.end_t = max(script.end_t, script.edges[-1].due_t)
    if not 0 < script.end_t - script.start_t <= MAX_DURATION_S:
        names = ", ".join(file.path for file in [*inputs.files.values(), inputs.turns] if file)
        raise InputError(
            f"{names}: spans {script.end_t - script.start_t:g} s, and must span more than 0 and at "
            "most a week; times are seconds from the start"
        )
    loopback = layout_of(config.microphone).reference_channel is not None
    script.has_robot_audio |= "robot_audio" in inputs.files or loopback
    return script


def _read(source: Source, file: File, config: Config) -> Iterator[Message]:
    path = Path(file.path)
    if source == "pose":
        return read_pose(path, with_face=config.motion.enabled)
    if source == "video":
        from engaged.sensors.camera import heads_in

        return heads_in(media.read_pictures(path), config)
    pieces = (piece[:, file.channels or slice(None)] for piece in media.read_sound(path))
    return as_messages(pieces, media.SOUND_RATE_HZ, Audio if source == "audio" else RobotAudio)


def _duration_s(source: Source, file: File) -> float:
    if source == "pose":
        return max(frame.t for frame in read_pose(Path(file.path)))
    found = media.contents(Path(file.path))
    if not (found.has_pictures if source == "video" else found.channels):
        raise InputError(f"{file.path}: holds no {'video' if source == 'video' else 'sound'}")
    if file.channels and max(file.channels) >= found.channels:
        raise InputError(
            f"{file.path}: has no channel {max(file.channels)}; its last is {found.channels - 1}"
        )
    return found.duration_s


def _survey_session(path: Path) -> Script:
    script = Script(math.inf, -math.inf)
    for due_t, message in read_messages(path, (*SENSOR_TOPICS, TurnStart.TOPIC, TurnEnd.TOPIC)):
        script.start_t, script.end_t = min(script.start_t, message.t), max(script.end_t, due_t)
        script.has_robot_audio |= isinstance(message, RobotAudio)
        if isinstance(message, TurnStart | TurnEnd):
            script.edges.append(Edge(max(due_t, message.t), message))
    if script.start_t == math.inf:
        raise InputError(f"{path}: holds no sensor data and no turns")
    return script
