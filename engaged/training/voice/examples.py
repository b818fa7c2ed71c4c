"""Utterances as the daemon would cut them from a scene, encoded, with their CTC targets."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from engaged.arrays import Booleans, Floats
from engaged.detectors.network import Network
from engaged.detectors.spectrum import BLOCK_S
from engaged.detectors.voice.gate import Gate
from engaged.detectors.voice.labeller import LABELS, STEP_S
from engaged.detectors.voice.utterances import MAX_BLOCKS, Segmenter
from engaged.training.voice.corpus import Mark
from engaged.training.voice.scenes import Studio

ROBOT_SHARE = 0.45
PAUSE_S = 0.2
# Forced alignment and energy thresholds both misplace an edge by about this much.
SLACK_S = 0.15


@dataclass
class Example:
    features: Floats
    targets: list[int]  # indices into LABELS, in order
    allowed: Booleans  # (steps, labels): where a target may be emitted
    excused: Booleans  # (steps, labels): where an emission is neither right nor wrong


@cache
def _networks(folder: Path) -> tuple[Network, Network]:
    return Network(folder / "gate.onnx", "voice gate"), Network(
        folder / "encoder.onnx", "voice encoder"
    )


def make_examples(folder: Path, studio: Studio, seed: int) -> list[Example]:
    gate, encoder = _networks(folder)
    rng = np.random.default_rng(seed)
    scene = studio.scene(seed, ROBOT_SHARE)
    segmenter = Segmenter(PAUSE_S)
    examples = []
    for index, row in enumerate(Gate(gate).push(scene.gate_input())):
        utterance = segmenter.push(index * BLOCK_S, row)
        if not utterance:
            continue
        # A turn's end and the check for barge-in both cut an utterance short.
        early_t = utterance.start + rng.uniform(0.25, 0.7)
        cut_short = early_t < utterance.end and rng.random() < 0.4
        for version in [utterance, utterance.as_of(early_t)] if cut_short else [utterance]:
            rows = version.to_label()
            if rows is not None:
                duration_s = len(rows) * BLOCK_S
                (features,) = encoder(_at_tempo(rows, rng))
                marks = [mark.moved(-utterance.first_t) for mark in scene.marks]
                examples.append(_example(features.astype(np.float16), duration_s, marks))
    return examples


def _at_tempo(rows: Floats, rng: np.random.Generator) -> Floats:
    """Posed sounds are slower than the same sounds in conversation."""
    if rng.random() < 0.5 or not 25 <= len(rows) <= MAX_BLOCKS / 2:
        return rows
    count = round(len(rows) * rng.uniform(0.55, 1.15))
    return rows[np.linspace(0, len(rows) - 1, count).round().astype(int)]


def _example(features: Floats, duration_s: float, marks: list[Mark]) -> Example:
    times_s = np.linspace(0, duration_s, len(features))
    allowed, excused = np.zeros((2, len(features), len(LABELS)), bool)
    targets: list[int] = []
    for mark in sorted(marks, key=lambda mark: mark.start_s):
        heard_s = min(mark.end_s, duration_s) - max(mark.start_s, 0)
        if heard_s <= 0:
            continue
        near = (times_s > mark.start_s - SLACK_S - STEP_S) & (times_s < mark.end_s + SLACK_S)
        scrap = heard_s < min(0.3, 0.7 * (mark.end_s - mark.start_s))
        doubtful = [*mark.might_be, *([mark.label] if scrap else [])]
        for index, label in enumerate(LABELS):
            if label in doubtful:
                excused[near, index] = True
            elif label == mark.label:
                allowed[near, index] = True
                # Two of a kind in a row are one question: is it there at all?
                targets += [index] if targets[-1:] != [index] else []
    return Example(features, targets, allowed, excused & ~allowed)
