"""`engaged evaluate nod`: by turn, by event and by frame, on people unseen in training."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d, minimum_filter1d

from engaged.config import Config
from engaged.detectors.nod.features import RATE_HZ
from engaged.detectors.nod.node import NodNode
from engaged.errors import InputError
from engaged.protocol.messages import Head, Heads, Span
from engaged.training.nod.baselines import FrameDetector, fit_baselines
from engaged.training.nod.corpus import DOUBTFUL, NEITHER, NOD, Recording, load_recordings
from engaged.training.probe import probe
from engaged.training.scoring import figures

MAX_TURN_S = 3.0
LEAD_S = 0.2
REACTION_S = 0.6
NATURAL_SCALE = 0.25
TRACKER_NOISE_DEG = 0.25
STILL_MINUTES = 20


@dataclass
class Found:
    turn_p: list[float]
    events: list[Span]


Method = Callable[[Recording, list[Span]], Found]


def evaluate_nod(
    folders: Sequence[Path], held_out: Sequence[str], config: Config, baselines: bool
) -> dict[str, list[dict[str, Any]]]:
    recordings = load_recordings(folders, held_out)
    nodders = {r.person for r in recordings["test"] if r.fully_labelled}
    posed = [recording for recording in recordings["test"] if recording.person in nodders]
    if not posed:
        raise InputError(
            f"{folders[0]}: nobody in the test has a label 'nod'; name one with --hold-out"
        )
    methods: dict[str, Method] = {"LSTM": partial(_by_node, config)}
    if baselines and recordings["train"]:
        for name, detector in fit_baselines(recordings["train"]).items():
            methods[name] = partial(_by_frames, detector, config.nod.min_s)
    rng = np.random.default_rng(0)
    conditions = {
        "as recorded": posed,
        "a quarter, with noise": [
            replace(r, angles_deg=rng.normal(r.angles_deg * NATURAL_SCALE, TRACKER_NOISE_DEG))
            for r in posed
        ],
    }
    tables: dict[str, list[dict[str, Any]]] = {"by turn": [], "by event and by frame": []}
    for condition, tested in conditions.items():
        for name, method in methods.items():
            by_turn, by_time = _score(method, tested)
            tables["by turn"].append({"nods": condition, "method": name, **by_turn})
            tables["by event and by frame"].append({"nods": condition, "method": name, **by_time})
    tables["a simulated head that only drifts"] = [
        {
            "method": name,
            "noise_deg": noise_deg,
            "minutes": STILL_MINUTES,
            "false_per_minute": len(method(_drifting(noise_deg), []).events) / STILL_MINUTES,
        }
        for name, method in methods.items()
        for noise_deg in (TRACKER_NOISE_DEG, 2 * TRACKER_NOISE_DEG)
    ]
    return tables


def _turns(recording: Recording) -> Iterator[tuple[Span, bool]]:
    """Each labelled span is a turn, with a moment to react. A long one makes several."""
    for start_s, end_s, name in recording.labels:
        if name not in DOUBTFUL:
            edges = np.linspace(start_s, end_s, 1 + max(1, round((end_s - start_s) / MAX_TURN_S)))
            for start, end in pairwise(edges):
                yield (
                    (max(0, start - LEAD_S), min(end + REACTION_S, recording.times_s[-1])),
                    name == NOD,
                )


def _score(method: Method, recordings: list[Recording]) -> tuple[dict[str, Any], dict[str, Any]]:
    turn_p, turn_truth, people, frame_p, frame_truth = [], [], [], [], []
    right = said = found_nods = nods = 0
    for recording in recordings:
        turns = sorted(_turns(recording))
        if not turns:
            continue
        found = method(recording, [span for span, _ in turns])
        turn_p += found.turn_p
        turn_truth += [is_nod for _, is_nod in turns]
        people += [recording.person] * len(turns)

        # Where nods are not labelled, only the spans known to be something else can be judged.
        times_s = recording.even()[0]
        truth = recording.during(times_s, NOD)
        judged = recording.during(times_s) | recording.fully_labelled
        runs = [(times_s >= start) & (times_s <= end) for start, end in found.events]
        detected = np.any([np.zeros_like(truth), *runs], axis=0)
        frame_p += detected[judged].tolist()
        frame_truth += truth[judged].tolist()
        right += sum(bool(truth[run].any()) for run in runs)
        said += sum(bool(judged[run].any()) for run in runs)
        for start_s, end_s, name in recording.labels:
            nods += name == NOD
            found_nods += name == NOD and detected[(times_s >= start_s) & (times_s <= end_s)].any()
    precision, recall = float(right / max(1, said)), float(found_nods / max(1, nods))
    hits = np.dot(frame_p, np.array(frame_truth, float))
    by_time = {
        "events": nods,
        "event_precision": precision,
        "event_recall": recall,
        "event_f1": 2 * precision * recall / max(precision + recall, 1e-9),
        "frame_precision": float(hits / max(1, sum(frame_p))),
        "frame_recall": float(hits / max(1, sum(frame_truth))),
        "frame_f1": float(2 * hits / max(1, sum(frame_p) + sum(frame_truth))),
    }
    return figures(turn_p, turn_truth, people), by_time


def _by_node(config: Config, recording: Recording, turns: list[Span]) -> Found:
    frames = (
        Heads(t=t, heads=[Head(person="1", yaw_deg=yaw, pitch_deg=pitch, roll_deg=roll)])
        for t, (yaw, pitch, roll) in zip(
            recording.times_s.tolist(), recording.angles_deg.tolist(), strict=True
        )
    )
    readings, events = probe(NodNode(config), frames, turns)
    nods = [(event.start, event.end or event.start) for event in events if event.kind == NOD]
    return Found([reading["nod"].p or 0 for reading in readings], nods)


def _by_frames(
    detector: FrameDetector, min_s: float, recording: Recording, turns: list[Span]
) -> Found:
    times_s, angles_deg = recording.even()
    frames = round(min_s * RATE_HZ)
    p = maximum_filter1d(
        minimum_filter1d(gaussian_filter1d(detector(angles_deg), 1.5), frames), frames
    )
    edges = np.flatnonzero(np.diff(p >= 0.5, prepend=False, append=False)).reshape(-1, 2)
    return Found(
        [
            p[(times_s >= start + LEAD_S) & (times_s <= end - REACTION_S)].max(initial=0)
            for start, end in turns
        ],
        [(times_s[start], times_s[end - 1]) for start, end in edges],
    )


def _drifting(noise_deg: float) -> Recording:
    rng = np.random.default_rng(1)
    times_s = np.arange(STILL_MINUTES * 60 * RATE_HZ) / RATE_HZ
    drift = gaussian_filter1d(rng.normal(size=(len(times_s), 3)), RATE_HZ, axis=0)
    return Recording(NEITHER, times_s, rng.normal(5 * drift / drift.std(), noise_deg), [])
