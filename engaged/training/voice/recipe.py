"""`engaged train voice`: from folders of labelled audio to a model folder."""

import logging
import shutil
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import chain
from multiprocessing import get_context
from pathlib import Path
from typing import TypeVar

import onnx
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic

from engaged.detectors.voice.gate import ECHO_COLUMN
from engaged.errors import InputError, blaming
from engaged.training.export import to_onnx
from engaged.training.voice import examples, gate, papers
from engaged.training.voice.corpus import load_clips, load_pauses_s
from engaged.training.voice.labeller import train_labeller
from engaged.training.voice.networks import CtcNet, Encoder
from engaged.training.voice.scenes import SCENE_S, Studio

log = logging.getLogger(__name__)

T = TypeVar("T")

GATE_EPOCHS = 12
LABELLER_EPOCHS = 10
SCENES_PER_JOB = 250


def train_voice(
    folders: Sequence[Path],
    output: Path,
    start: Path | None,
    hours: float,
    held_out: Sequence[str],
    method: str = "whisper",
) -> None:
    """With a model to `start` from, its gate is kept, and by the default method its encoder
    too, while its labeller is tuned."""
    torch.manual_seed(0)
    clips, pauses_s = load_clips(folders, held_out), load_pauses_s(folders)
    training, validation = Studio(clips["train"], pauses_s), Studio(clips["validation"], pauses_s)
    if not training.listeners.clips or not validation.listeners.clips:
        raise InputError(
            f"{folders[0]}: too few speakers to keep some for validation; about ten are needed"
        )
    scenes = max(2, round(hours * 3600 / SCENE_S))

    if start:
        with blaming(start):
            shutil.copyfile(start / "gate.onnx", output / "gate.onnx")
    else:
        log.info("training the gate")
        gate.train_gate(
            render(gate.make_example, training, range(scenes // 2)),
            render(gate.make_example, validation, range(1 + scenes // 40)),
            GATE_EPOCHS,
            output / "gate.onnx",
        )
    if start and method == "whisper":
        shutil.copyfile(start / "encoder.onnx", output / "encoder.onnx")
    else:
        export_encoder(method, output / "encoder.onnx")

    log.info("training the labeller on %d scenes", scenes)
    make = partial(examples.make_examples, output)
    taught = [*chain(*render(make, training, range(scenes, 2 * scenes)))]
    unseen = [*chain(*render(make, validation, range(scenes, scenes + 3 + scenes // 10)))]
    if method == "whisper":
        train_labeller(CtcNet(), taught, unseen, LABELLER_EPOCHS, start, output)
    elif method == "log-mel":
        train_labeller(papers.deep_blstm(), taught, unseen, LABELLER_EPOCHS, None, output)
    else:
        papers.train_prosodic(taught, unseen, method == "prosody-forest", output)


def export_encoder(method: str, path: Path) -> None:
    module = {"whisper": Encoder, "log-mel": papers.LogMel}.get(method, papers.Prosody)()
    model = to_onnx(module, (torch.randn(21, ECHO_COLUMN + 1),), "voice encoder")
    if method != "whisper":
        onnx.save(model, path)
        return
    # In 8 bits before the labeller is trained, so that it learns from what it will be given.
    # Seven bits of weight, because processors without VNNI saturate on eight.
    quantize_dynamic(
        model, path, ["MatMul"], per_channel=True, reduce_range=True, weight_type=QuantType.QInt8
    )


def render(make: Callable[[Studio, int], T], studio: Studio, seeds: range) -> list[T]:
    if len(seeds) <= SCENES_PER_JOB:
        return [make(studio, seed) for seed in seeds]
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        return list(pool.map(partial(make, studio), seeds, chunksize=SCENES_PER_JOB))
