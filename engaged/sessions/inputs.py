"""What a replay plays: a recorded session, plain files, or a session with some of it replaced."""

import heapq
import math
from collections.abc import Iterator
from operator import itemgetter
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from engaged.config import Config
from engaged.errors import InputError
from engaged.protocol.messages import Audio, Heads, Message, RobotAudio, TurnEnd, TurnStart
from engaged.protocol.wire import SENSOR_TOPICS, arrival_t
from engaged.sessions import audio
from engaged.sessions.pose import read_pose
from engaged.sessions.recording import read_messages, read_settings
from engaged.sessions.script import Edge, Script, edges_of, fixed_windows, read_turns

Source = Literal["session", "audio", "robot_audio", "pose"]
Timed = tuple[float, Message]

TOPIC_OF = {"audio": Audio.TOPIC, "robot_audio": RobotAudio.TOPIC, "pose": Heads.TOPIC}
MAX_DURATION_S = 7 * 24 * 3600


class Inputs(Struct):
    files: dict[Source, str]
    turns: str | None = None
    # Where on the session's clock plain files begin.
    origin_t: float = 0.0

    def recorded_settings(self) -> dict[str, Any]:
        return read_settings(Path(self.files["session"])) if "session" in self.files else {}

    def stream(self, source: Source) -> Iterator[Timed]:
        """One file's sensor messages, each with the time at which to deliver it."""
        path = Path(self.files[source])
        if source == "session":
            replaced = {TOPIC_OF[other] for other in self.files if other != "session"}
            yield from read_messages(path, tuple(SENSOR_TOPICS.keys() - replaced))
            return
        kind = Audio if source == "audio" else RobotAudio
        for message in read_pose(path) if source == "pose" else audio.read_sound(path, kind):
            message.t += self.origin_t
            yield arrival_t(message), message

    def merged(self) -> Iterator[Timed]:
        return heapq.merge(*map(self.stream, self.files), key=itemgetter(0))

    def survey(self, config: Config) -> Script:
        """Find the extent of the input and its turns, and fix `origin_t`. This reads the tables
        through, so that a bad row is reported before any result."""
        script = self._survey_session() if "session" in self.files else Script(0, 0)
        self.origin_t = script.start_t
        for source, name in self.files.items():
            if source == "pose":
                times = [frame.t for frame in read_pose(Path(name))]
                script.end_t = max(script.end_t, self.origin_t + times[-1])
            elif source != "session":
                script.end_t = max(script.end_t, self.origin_t + audio.duration_s(Path(name)))
        if self.turns:
            turns = read_turns(Path(self.turns), config.turns.max_s)
            script.edges = edges_of([(self.origin_t + a, self.origin_t + b) for a, b in turns])
            script.end_t = max(script.end_t, script.edges[-1].due_t)
        if not 0 < script.end_t - script.start_t <= MAX_DURATION_S:
            raise InputError(
                f"{', '.join([*self.files.values(), *filter(None, [self.turns])])}: spans "
                f"{script.end_t - script.start_t:g} s, and must span more than 0 and at most a week; "
                "times are seconds from the start"
            )
        if not script.edges:
            script.edges = edges_of(
                fixed_windows(script.start_t, script.end_t, config.turns.recent_s)
            )
            script.automatic = True
        return script

    def _survey_session(self) -> Script:
        path = Path(self.files["session"])
        script = Script(math.inf, -math.inf)
        for due_t, message in read_messages(path, (*SENSOR_TOPICS, TurnStart.TOPIC, TurnEnd.TOPIC)):
            script.start_t, script.end_t = min(script.start_t, message.t), max(script.end_t, due_t)
            if isinstance(message, TurnStart | TurnEnd):
                script.edges.append(Edge(max(due_t, message.t), message))
        if script.start_t == math.inf:
            raise InputError(f"{path}: holds no sensor data and no turns")
        return script
