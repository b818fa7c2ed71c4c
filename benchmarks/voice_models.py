"""Our voice model beside recognition with a word list, and the paper's design."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch
import transformers
from transformers import WhisperForConditionalGeneration, WhisperProcessor

from benchmarks.material import DATA, RATE_HZ
from engaged.bundled import MODELS
from engaged.config import load_config
from engaged.detectors.network import Network
from engaged.detectors.spectrum import BLOCK, Framer
from engaged.detectors.voice.gate import Gate, gate_input
from engaged.detectors.voice.labeller import Labeller
from engaged.detectors.voice.words import labels_in, sharpened
from engaged.training.scoring import figures
from engaged.training.voice import papers
from engaged.training.voice.corpus import Clip, load_clips
from engaged.training.voice.networks import WHISPER
from engaged.training.voice.trials import Rig, run

PER_KIND = 60
BEHAVIORS = ("backchannel", "laughter")


def voice_models(log_mel_model: Path | None) -> Iterator[dict]:
    """Times are for the model alone on one core. `log_mel_model` gives the paper's design an F1."""
    torch.set_num_threads(1)
    transformers.logging.set_verbosity_error()
    unseen, rng = load_clips([DATA / "audio"])["test"], np.random.default_rng(0)
    clips = [
        own[index]
        for kind in (*BEHAVIORS, "speech")
        for own in [
            [clip for clip in unseen if clip.kind == kind and clip.corpus != "japanese-words"]
        ]
        for index in rng.choice(len(own), PER_KIND, replace=False)
    ]
    rows, labeller = [_rows(clip) for clip in clips], Labeller(MODELS / "voice")
    speech_s = sum(clip.duration_s for clip in clips)

    def cost_ms(work: Callable[[], object]) -> float:
        started = time.process_time()
        work()
        return 1000 * (time.process_time() - started) / speech_s

    def row(model: str, ms: float | None, found: list[dict] | None) -> dict:
        result = {
            "model": model,
            "clips": len(clips),
            "ms_per_s": ms and round(ms, 1),
            "times_ours": ms and round(ms / ours_ms, 1),
        }
        for name in BEHAVIORS if found else ():
            scored = figures(
                [p[name] for p in found],
                [c.kind == name for c in clips],
                [c.speaker for c in clips],
            )
            result[f"{name}_f1"] = np.round([scored["f1"], *scored["f1_interval"]], 2).tolist()
        return result

    ours_ms, ours = cost_ms(lambda: [labeller.steps(it) for it in rows]), _by_node(clips, None)
    yield row("ours", ours_ms, ours)
    texts: list[str] = []
    recognize = _recognizer()
    whisper_ms = cost_ms(lambda: texts.extend(recognize(clip) for clip in clips))
    yield row(
        "whisper-tiny and a word list",
        whisper_ms,
        [{n: n in labels_in(t) for n in BEHAVIORS} for t in texts],
    )
    yield row(
        "ours with those words",
        None,
        [sharpened(p, text) for p, text in zip(ours, texts, strict=True)],
    )
    paper = [torch.nn.LSTM(120, 256, 5, bidirectional=True) for _ in BEHAVIORS]
    with torch.no_grad():  # At the paper's 100 frames a second.
        inputs = [papers.LogMel()(torch.from_numpy(it)).repeat_interleave(4, 0) for it in rows]
        paper_ms = cost_ms(lambda: [net(it) for it in inputs for net in paper])
    yield row(
        "two log-mel BLSTMs of 5 x 256", paper_ms, log_mel_model and _by_node(clips, log_mel_model)
    )


def _rows(clip: Clip) -> np.ndarray:
    signals = np.zeros((3, len(clip.samples) // BLOCK * BLOCK), np.float32)
    signals[0] = clip.samples[: signals.shape[1]]
    return Gate(Network(MODELS / "voice/gate.onnx", "voice gate")).push(
        gate_input(Framer(3).push(signals))
    )[:250]


def _by_node(clips: list[Clip], model: Path | None) -> list[dict]:
    """In a room and in noise, where the recognizer gets the clean clip."""
    config = load_config().changed(
        voice={"model": model and str(model)}, microphone={"echo_free": True}
    )
    trials = [
        trial
        for take in Rig([], []).listening(clips, with_robot=False)
        for trial in run(take, config)
    ]
    return [
        {name: min(trial.readings[name].p or 0, 0.9999) for name in BEHAVIORS} for trial in trials
    ]


def _recognizer() -> Callable[[Clip], str]:
    processor, model = (
        WhisperProcessor.from_pretrained(WHISPER),
        WhisperForConditionalGeneration.from_pretrained(WHISPER),
    )

    def recognize(clip: Clip) -> str:
        heard = processor(clip.samples, sampling_rate=RATE_HZ, return_tensors="pt").input_features
        # By default it may not write "[laughs]".
        tokens = model.generate(heard, language="en", max_new_tokens=12, suppress_tokens=[])
        return processor.batch_decode(tokens, skip_special_tokens=True)[0]

    return recognize
