"""The voice detector."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path

from engaged.bundled import MODELS
from engaged.config import Config
from engaged.detectors.base import Answer, Detector
from engaged.detectors.coverage import Coverage, Verdict
from engaged.detectors.network import Network
from engaged.detectors.roster import Roster
from engaged.detectors.spectrum import BLOCK_S
from engaged.detectors.timeline import Series, Spans
from engaged.detectors.voice.array import MicrophoneArray
from engaged.detectors.voice.barge_in import BargeIn
from engaged.detectors.voice.ear import Ear, Sensed
from engaged.detectors.voice.floor import AT_ONCE_S, Floor, sounds_like_robot
from engaged.detectors.voice.heard import Contribution, Heard
from engaged.detectors.voice.intake import Intake
from engaged.detectors.voice.labeller import Labeller
from engaged.detectors.voice.readings import events_of, readings_of
from engaged.detectors.voice.speakers import Speakers
from engaged.detectors.voice.utterances import Segmenter, Utterance
from engaged.detectors.voice.waiting import MAX_WAIT_S, Waits
from engaged.microphones import layout_of
from engaged.protocol.messages import Audio, Heads, Message, Notes, RobotAudio, Transcript, Window

ZEROS = "the microphone gives only zeros"
# Zeros that begin this soon after a voice are a noise gate closing, not a dead microphone.
NOISE_GATE_S = 0.8
# Without sound on the reference for this long, it cannot be counted on to be there.
REFERENCE_LOST_S = 3.0
MAX_LATE_REFERENCE_S = 0.25
# Work is far cheaper in bulk, so blocks are gathered unless an answer or an event waits for them.
BATCH_BLOCKS = 12
SPEAKING_BATCH_BLOCKS = 3


class VoiceNode(Detector):
    topics = (Audio.TOPIC, RobotAudio.TOPIC, Heads.TOPIC, Transcript.TOPIC, "turn.")

    def __init__(self, config: Config) -> None:
        super().__init__()
        folder = Path(config.voice.model or MODELS / "voice")
        layout, yaw_deg = layout_of(config.microphone), config.microphone.yaw_deg
        array = MicrophoneArray(layout.positions_m, yaw_deg) if layout.positions_m else None
        self._echo_free = config.microphone.is_echo_free
        self._intake = Intake(layout)
        gate = Network(folder / "gate.onnx", "voice gate")
        self._ear = Ear(self._intake.microphones, self._intake.read_reference, gate)
        self._segmenter = Segmenter(config.voice.pause_s)
        self._heard = Heard(Labeller(folder))
        self._floor = Floor()
        self._barge_in = BargeIn(self._heard, self._floor)
        self._waits = Waits(self._heard)
        self._roster = Roster(config.scene.min_confidence)
        self._speakers = Speakers(self._roster, array)
        self._coverage = Coverage("microphone")
        self._noise_gate_closings = Series[bool]()
        self._echo_found = Spans()
        self._t: float | None = None
        self._voice_t = -math.inf
        self._zeros = False

    @property
    def reached_t(self) -> float | None:
        return self._t

    @property
    def problem(self) -> str | None:
        return self._intake.problem

    @property
    def notes(self) -> Notes:
        delay_s = self.echo_delay_s
        return {"echo_delay_s": delay_s and round(delay_s, 3), **self._ear.levels_db()}

    @property
    def echo_delay_s(self) -> float | None:
        return self._ear.canceller.delay_s

    def sense(self, message: Message) -> Iterator[Message]:
        if isinstance(message, Audio):
            if not self._intake.continues(message):
                if self._intake.is_stale(message):
                    return
                yield from self.finish()
                if not self._intake.restart(message):
                    return
                self._t = message.t
            self._intake.push(message)
            yield from self.hurry(-math.inf)
        elif isinstance(message, RobotAudio):
            self._intake.push_reference(message, self.echo_delay_s or 0)
            yield from self.hurry(-math.inf)
        elif isinstance(message, Heads) and self._roster.is_new(message):
            self._roster.push(message)
        elif isinstance(message, Transcript):
            self._heard.read(message)
        else:
            self._floor.note(message)
            self._waits.note(message)

    def hurry(self, t: float) -> Iterator[Message]:
        if t == -math.inf and not self._is_due():
            return
        blocks, ends = [], []
        while (block := self._intake.take(self._ear.canceller.lookahead, t)) is not None:
            blocks.append(self._ear.clean(block, self._speakers.beam(self._intake.next_t)))
            self._intake.done()
            ends.append(self._intake.next_t)
        for sensed, end in zip(self._ear.sense(blocks) if blocks else (), ends, strict=True):
            yield from self._step(sensed, end)

    def finish(self) -> Iterator[Message]:
        yield from self.hurry(math.inf)
        if utterance := self._segmenter.close():
            yield from self._close(utterance, utterance.last_t)

    def answer(self, window: Window) -> Iterable[Answer]:
        contributions = list(self._heard.during(window.spans, self._segmenter.open, window.final))
        gated = self._noise_gate_closings.between(window.spans[0][0], window.until)
        verdict = self._coverage.judge(window, harmless=[ZEROS] if gated else [])
        if doubt := self._intake.problem or self._echo_doubt(window, contributions):
            verdict, contributions = Verdict(verdict.fraction, doubt, enough=False), []
        return readings_of(window, contributions, verdict, list(self._roster.during(window)))

    def _echo_doubt(self, window: Window, contributions: list[Contribution]) -> str | None:
        """Why what was heard may be the robot, if it may."""
        if self._echo_free:
            return None
        if self._intake.reference_late.seconds(window.spans) > MAX_LATE_REFERENCE_S:
            return "the robot's audio arrived too late to be cancelled"
        turn_s = window.duration_s - (window.until - window.end)
        if not sounds_like_robot(contributions, window.spans[0][0], turn_s):
            return None
        if not self._intake.referenced.seconds(window.spans):
            return "mostly speech and no reference, so taken as the robot's own voice"
        if not self._echo_found.seconds(window.spans):
            return "mostly speech and no echo found in it, so it may be the robot's own voice"
        return None

    def _is_due(self) -> bool:
        blocks = self._intake.blocks_waiting
        speaking = self.prompt and self._segmenter.open is not None
        answerable = self._intake.next_t + (blocks + 1e-3) * BLOCK_S > self.asked_until
        return answerable or blocks >= (SPEAKING_BATCH_BLOCKS if speaking else BATCH_BLOCKS)

    def _step(self, sensed: Sensed, end: float) -> Iterator[Message]:
        assert self._t is not None
        self._keep_records(self._t, end, sensed)
        self._t = end

        closed = self._segmenter.push(end - BLOCK_S, sensed.row)
        if closed:
            yield from self._close(closed, end)
        if utterance := self._segmenter.open:
            if not utterance.speakers:
                self._speakers.begin()
            if self._segmenter.voiced:
                self._voice_t = end
                if self._speakers.listen(sensed.spectra) or not utterance.speakers:
                    utterance.speakers.append((end, *self._speakers.identify(utterance.start)))
            if self._can_tell_robot_apart(utterance):
                yield from self._barge_in.while_open(utterance, end)
        if (
            not self._zeros or self._voice_t > end - MAX_WAIT_S
        ):  # Silence from a dead one is no wait.
            yield from self._waits.until(end, self._segmenter.open)

    def _keep_records(self, start: float, end: float, sensed: Sensed) -> None:
        zeros = sensed.zeros
        self._coverage.add(start, end, ZEROS if zeros else None)
        if zeros and not self._zeros and start - self._voice_t < NOISE_GATE_S:
            self._noise_gate_closings.add(end, True)
        self._zeros = zeros
        if sensed.robot_audible:
            self._floor.robot_audible.add(start, end)
        if sensed.echo_found:
            self._echo_found.add(start, end)

    def _close(self, utterance: Utterance, t: float) -> Iterator[Message]:
        labelled = self._heard.close(utterance)
        if self._can_tell_robot_apart(utterance):
            yield from self._barge_in.on_close(labelled, t)
        elif (start := self._floor.turn_start_at(utterance.start + AT_ONCE_S / 4)) is not None:
            so_far = list(self._heard.during([(start, t)]))
            if sounds_like_robot(so_far, start, utterance.end - start):
                return
        yield from events_of(labelled, t)

    def _can_tell_robot_apart(self, utterance: Utterance) -> bool:
        start = utterance.start
        return self._echo_free or self._intake.referenced.last_by(start) > start - REFERENCE_LOST_S
