"""Where turn edges come from when no dialogue manager gives them."""

import logging
import math
from collections import deque
from typing import Protocol

import numpy as np

from engaged.config import Config
from engaged.microphones import layout_of
from engaged.protocol.messages import Audio, Message, RobotAudio, TurnEnd, TurnStart
from engaged.sessions.script import Edge, Script

log = logging.getLogger(__name__)

# About 40 dB under full scale: above the hiss of a recorded channel, and below any speech.
AUDIBLE = 330
MIN_SOUND_S = 0.2


class TurnSource(Protocol):
    def peek(self) -> Edge | None:
        """The next edge, as far as is known."""

    def pop(self) -> None: ...


class Written:
    def __init__(self, edges: list[Edge]) -> None:
        self._edges = deque(edges)

    def peek(self) -> Edge | None:
        return self._edges[0] if self._edges else None

    def pop(self) -> None:
        self._edges.popleft()


class FixedWindows:
    """The last takes up any remainder that is too short to stand alone."""

    def __init__(self, start_t: float, end_t: float, length_s: float) -> None:
        self._start_t, self._end_t, self._length_s = start_t, end_t, length_s
        self._windows = max(1, np.floor((end_t - start_t) / length_s + 0.8))
        self._edges = 0

    def peek(self) -> Edge | None:
        done, ending = divmod(self._edges, 2)
        if done >= self._windows:
            return None
        last = ending and done + 1 == self._windows
        t = self._end_t if last else self._start_t + (done + ending) * self._length_s
        return Edge(t, (TurnEnd if ending else TurnStart)(t=t, turn=done + 1))

    def pop(self) -> None:
        self._edges += 1


class RobotSpeech:
    """A turn lasts until the robot's audio pauses. If `tentative`, the first is told only when it
    is over, in case a dialogue manager is about to announce it."""

    def __init__(self, config: Config, tentative: bool) -> None:
        self._pause_s, self._max_s = config.turns.pause_s, config.turns.max_s
        self._channel = layout_of(config.microphone).reference_channel
        self._tentative = tentative
        self._spans: deque[list[float]] = deque()
        self._edges = 0

    def hear(self, chunk: Message) -> None:
        if not isinstance(chunk, RobotAudio if self._channel is None else Audio):
            return
        samples = np.frombuffer(chunk.pcm, "<i2").reshape(-1, chunk.channels)
        chosen = samples if self._channel is None else samples[:, self._channel :][:, :1]
        times = chunk.t + np.nonzero(np.abs(chosen) > AUDIBLE)[0] / chunk.rate
        for run in (
            np.split(times, np.flatnonzero(np.diff(times) > self._pause_s) + 1)
            if len(times)
            else ()
        ):
            self._extend(float(run[0]), float(run[-1]))

    def peek(self) -> Edge | None:
        if not self._spans or self._spans[0][1] - self._spans[0][0] < MIN_SOUND_S:
            return None
        (start, end), (done, ending) = self._spans[0], divmod(self._edges, 2)
        if ending:
            return Edge(end + self._pause_s, TurnEnd(t=end, turn=done + 1, ended_by="pause"))
        due_t = end + self._pause_s if self._tentative else start + MIN_SOUND_S
        return Edge(due_t, TurnStart(t=start, turn=done + 1))

    def pop(self) -> None:
        if self._tentative:
            log.info("no turns are being given, so they are taken from the robot's audio")
        self._tentative, self._edges = False, self._edges + 1
        if self._edges % 2 == 0:
            self._spans.popleft()

    def _extend(self, start: float, end: float) -> None:
        last = self._spans[-1] if self._spans else None
        if (
            last
            and start - last[1] <= self._pause_s
            and end - last[0] < self._max_s - self._pause_s
        ):
            last[1] = max(last[1], end)
            return
        if last and last[1] - last[0] < MIN_SOUND_S:  # It was only a click.
            self._spans.pop()
        self._spans.append([start, end])


def turn_source(config: Config, script: Script | None, now: float) -> TurnSource:
    if script and script.edges:
        return Written(script.edges)
    choice = config.turns.source
    if choice == "auto" and script:
        choice = "robot_audio" if script.has_robot_audio else "windows"
    if choice == "windows":
        log.info("no turns are given, so these are windows of %g s", config.turns.recent_s)
        return FixedWindows(now, script.end_t if script else math.inf, config.turns.recent_s)
    if choice == "robot_audio":
        log.info("no turns are given, so they are taken from the robot's audio")
    return Written([]) if choice == "client" else RobotSpeech(config, tentative=choice == "auto")
