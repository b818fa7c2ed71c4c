"""The hub: everything passes through it, and it owns the turns and the clock."""

import math
import time
import uuid
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from engaged.config import Config
from engaged.errors import InputError
from engaged.protocol import control
from engaged.protocol.messages import Engagement, Health, Message, Tick
from engaged.protocol.wire import ProtocolError, decode, encode
from engaged.runtime.clock import Clock
from engaged.runtime.desk import Desk, Reply
from engaged.runtime.jobs import REPORT_TOPIC, Report
from engaged.runtime.ports import Ports
from engaged.runtime.questions import Questions
from engaged.runtime.recorder import Recorder, unused_path
from engaged.runtime.streams import Streams
from engaged.runtime.supervisor import Supervisor
from engaged.runtime.turns import Turns
from engaged.sessions.script import Script
from engaged.sockets import drain, send

# A little over the pace of live windows, so that a turn's own ticks make these needless.
IDLE_TICK_S = 0.22
STARTING_TICK_S = 0.02
EASING_TICK_S = 0.035
EASING_S = 3.0
HEALTH_EVERY_S = 1.0
DRAIN_MESSAGES = 200

Tap = Callable[[list[bytes]], None]


class Hub:
    def __init__(
        self,
        config: Config,
        ports: Ports,
        supervisor: Supervisor,
        clock: Clock,
        script: Script | None,
    ) -> None:
        self.questions = Questions(config, uuid.uuid4().hex[:12], clock.speed)
        self.turns = Turns(config, self.questions, script, clock.now())
        self.recorder: Recorder | None = None
        self.taps: list[Tap] = []
        self._config, self._ports, self._supervisor, self._clock = config, ports, supervisor, clock
        self._desk = Desk(config, self.turns, self.questions.model)
        self._streams = Streams(clock.now())
        self._ticked = self._told_health = self._sensed = 0.0

    def step(self) -> None:
        """Wait for a message or for something to fall due, and deal with all there is."""
        ports, clock = self._ports, self._clock
        tick_s = self._tick_s()
        due_s = clock.wall_s_until(self.turns.next_due) if clock.running else math.inf
        readable = ports.wait(max(0, min(due_s, self._ticked + tick_s - time.perf_counter())))
        # Sensors first: a turn's end should find the evidence that was sent before it.
        if ports.input in readable:
            for frames in drain(ports.input, DRAIN_MESSAGES):
                self._from_sensor(frames)
        if ports.private in readable:
            for frames in drain(ports.private, DRAIN_MESSAGES):
                self._from_child(frames)
        if ports.control in readable:
            for *envelope, payload in drain(ports.control, DRAIN_MESSAGES):
                self._from_client(envelope, payload)
        if clock.running:
            for message in self.turns.advance(clock.now()):
                self._publish(message)
        if time.perf_counter() - self._ticked >= tick_s:
            self._publish(self.questions.tick(clock.now(), self.turns.open))
        if time.perf_counter() - self._told_health >= HEALTH_EVERY_S:
            self._told_health = time.perf_counter()
            self._streams.measure_rates(clock.now())
            self._publish(self.health())

    def health(self) -> Health:
        now, recorder = self._clock.now(), self.recorder
        return Health(
            t=now,
            nodes=self._supervisor.health,
            streams=self._streams.health(now),
            refused=self._streams.refused,
            last_refusal=self._streams.last_refusal,
            recording=str(recorder.path) if recorder and not recorder.problem else None,
            recording_problem=recorder.problem if recorder else None,
        )

    def _tick_s(self) -> float:
        if not self._supervisor.ready:
            return STARTING_TICK_S
        # When the sensors fall silent, ticks alone pace the robot's way back to rest.
        if self._config.motion.enabled and time.perf_counter() - self._sensed < EASING_S:
            return min(IDLE_TICK_S, max(0, self._sensed - self._ticked) + EASING_TICK_S)
        return IDLE_TICK_S

    def _publish(self, message: Message) -> None:
        self._forward(encode(message))
        if isinstance(message, Tick):
            self._ticked = time.perf_counter()
        elif isinstance(message, Engagement):
            self._desk.deliver(message)

    def _forward(self, frames: list[bytes]) -> None:
        send(self._ports.output, frames)
        if self.recorder:
            self.recorder.write(frames, self._clock.now())
        for tap in self.taps:
            tap(frames)

    def _from_sensor(self, frames: list[bytes]) -> None:
        if admitted := self._streams.admit(frames, self._clock.now()):
            self._forward(admitted[1])
            self.turns.hear(admitted[0])
            self._sensed = time.perf_counter()

    def _from_child(self, frames: list[bytes]) -> None:
        topic = frames[0]
        if topic.startswith((b"behavior.", b"event.", b"state.", b"robot.")):
            self._forward(frames)
        elif topic == REPORT_TOPIC:
            self._supervisor.hear(msgspec.msgpack.decode(frames[1], type=Report))
        elif topic.startswith(b"engagement."):
            result = decode(*frames)
            if isinstance(result, Engagement) and self.questions.accept(result):
                self._desk.deliver(result)
                self._forward(frames)
        else:
            self._from_sensor(frames)

    def _from_client(self, envelope: list[bytes], payload: bytes) -> None:
        respond, now = partial(self._respond, envelope), self._clock.now()
        try:
            match request := control.parse_request(payload):
                case control.StartTurn():
                    respond(self._desk.start_turn(request, now))
                case control.EndTurn():
                    self._desk.end_turn(request, now, respond)
                case control.GetResult():
                    self._desk.get_result(request, respond)
                case control.SetCharacter():
                    respond(self._desk.set_character(request))
                case control.GetStatus():
                    respond(self._status())
                case control.StartRecording():
                    respond(self._start_recording(request.name, request.meta))
                case control.StopRecording():
                    respond(self._stop_recording())
        except (ProtocolError, InputError) as error:
            respond({"ok": False, "error": str(error)})

    def _respond(self, envelope: list[bytes], reply: Reply) -> None:
        self._ports.control.send_multipart(
            [*envelope, msgspec.msgpack.encode({"ok": True} | reply)]
        )

    def _status(self) -> Reply:
        return msgspec.structs.asdict(self.health()) | {
            "run_id": self.questions.run_id,
            "ready": self._supervisor.ready and self._clock.running,
            "started": self._clock.running,
            "speed": self._clock.speed,
            "turn": self.turns.open.turn if self.turns.open else None,
        }

    def _start_recording(self, name: str | None, meta: Any) -> Reply:
        if self.recorder and not self.recorder.problem:
            raise ProtocolError(f"already recording to {self.recorder.path}")
        folder = Path(self._config.recording.folder)
        path = unused_path(folder, name or time.strftime("%Y-%m-%d_%H-%M-%S"))
        self.recorder = Recorder(path, self._config, meta)
        if self.turns.open:
            self.recorder.write(encode(self.turns.open), self._clock.now())
        return {"file": str(path)}

    def _stop_recording(self) -> Reply:
        recorder, self.recorder = self.recorder, None
        if recorder is None:
            raise ProtocolError("nothing is being recorded")
        recorder.stop(timeout_s=0.05)  # Long enough for a sound disk; a slow one finishes later.
        return {"file": str(recorder.path), "problem": recorder.problem}
