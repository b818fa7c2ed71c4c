"""`engaged evaluate voice`: the daemon's own detector, turn by turn, on unseen people."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import chain
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np

from engaged.config import Config
from engaged.detectors.voice.readings import VOICE_BEHAVIORS
from engaged.errors import InputError
from engaged.media import read_mono
from engaged.training.scoring import Tables, figures, share
from engaged.training.voice.acoustics import active_span_s
from engaged.training.voice.corpus import Clip, Mark, load_clips
from engaged.training.voice.trials import LEAD_S, Rig, Take, Trial, run

log = logging.getLogger(__name__)

QUIET, LOUD = "robot inaudible", "robot 6 dB above"
ROBOT_ALONE_TURNS = 360
IN_TIME_S = 0.5

Results = list[tuple[Clip, Trial]]


def evaluate_voice(
    folders: Sequence[Path],
    held_out: Sequence[str],
    robot_voices: Path | None,
    config: Config,
    models: Sequence[Path] | None = None,
) -> Tables:
    clips = load_clips(folders, held_out)["test"]
    voices = _read_voices(robot_voices) if robot_voices else []
    rig = Rig(
        [clip.samples for clip in clips if clip.kind == "impulse_response"],
        voices + [clip for clip in clips if clip.kind == "robot_tts"],
    )
    # Synthetic speech may play the robot, but is never scored as a listener.
    people = [
        c for c in clips if not c.synthetic and c.kind not in ("impulse_response", "robot_tts")
    ]
    if not people:
        raise InputError(f"{folders[0]}: nobody falls in the test; see --everybody and --hold-out")
    people = [people[index] for index in np.random.default_rng(0).permutation(len(people))]
    tables: Tables = defaultdict(list)
    choices: Sequence[Path | None] = models or [None]
    for model in choices:
        chosen = config.changed(voice={"model": str(model)}) if model else config
        for title, row in measure(people, rig, chosen):
            tables[title].append(({"model": model.name} if model else {}) | row)
    return dict(tables)


def measure(clips: list[Clip], rig: Rig, config: Config) -> Iterator[tuple[str, dict[str, Any]]]:
    for condition in (QUIET, LOUD) if rig.voices else (QUIET,):
        log.info("%d turns, %s", len(clips), condition)
        settings = config.changed(microphone={"echo_free": condition == QUIET})
        results = list(
            zip(clips, _trials(rig.listening(clips, condition == LOUD), settings), strict=True)
        )
        for title, rows in (
            ("by turn", _by_corpus(results)),
            ("share of turns marked, by what they hold", _by_kind(results)),
            ("delay from the end of a sound to its event", _delays(results)),
        ):
            yield from ((title, {"condition": condition} | row) for row in rows)
    for with_reference in (True, False) if rig.voices else ():
        settings = config.changed(microphone={"echo_free": False})
        trials = _trials(rig.robot_alone(ROBOT_ALONE_TURNS, with_reference), settings)
        marked = [any(map(trial.marked, VOICE_BEHAVIORS)) for trial in trials]
        yield (
            "the robot alone",
            {
                "reference": "yes" if with_reference else "no",
                "voices": len(rig.voices),
                "turns": len(trials),
                **share("marked", marked),
                "unknown": sum(trial.readings["laughter"].p is None for trial in trials),
                "barge_ins": sum(e.kind == "barge_in" for trial in trials for e in trial.events),
            },
        )


def _trials(takes: Iterable[Take], config: Config) -> list[Trial]:
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        return [*chain(*pool.map(partial(run, config=config), takes))]


def _read_voices(folder: Path) -> list[Clip]:
    """A file's voice is its name up to the first underscore."""
    paths = sorted(path for path in folder.glob("*") if path.suffix.lower() in (".wav", ".flac"))
    if not paths:
        raise InputError(f"{folder}: holds no WAV or FLAC file")
    marks = [Mark(0, np.inf, "robot_tts")]
    return [Clip("robot", path.stem.split("_")[0], read_mono(path), marks) for path in paths]


def _truth(clip: Clip, behavior: str) -> bool | None:
    """None where the labels leave it open, such as under somebody else's speech."""
    if any(mark.label == behavior and not mark.overlapped for mark in clip.marks):
        return True
    return None if any(behavior in mark.might_be for mark in clip.marks) else False


def _minutes(results: Results) -> float:
    return sum(trial.turn[1] - trial.turn[0] for _, trial in results) / 60


def _by_corpus(results: Results) -> Iterator[dict[str, Any]]:
    for behavior in VOICE_BEHAVIORS:
        judged = [(clip, trial) for clip, trial in results if _truth(clip, behavior) is not None]
        for corpus in ("all", *sorted({clip.corpus for clip, _ in judged})):
            some = [(clip, trial) for clip, trial in judged if corpus in ("all", clip.corpus)]
            if not some:
                continue
            row = figures(
                [trial.readings[behavior].p or 0 for _, trial in some],
                [bool(_truth(clip, behavior)) for clip, _ in some],
                [clip.speaker for clip, _ in some],
            )
            rate = row["false_alarms"] / _minutes(some)
            yield {"behavior": behavior, "corpus": corpus, **row, "false_per_minute": rate}


def _by_kind(results: Results) -> Iterator[dict[str, Any]]:
    for kind in sorted({clip.kind for clip, _ in results}):
        some = [(clip, trial) for clip, trial in results if clip.kind == kind]
        delays_s = np.array([_barge_in_delay_s(clip, trial) for clip, trial in some])
        events = sum(e.kind in VOICE_BEHAVIORS for _, trial in some for e in trial.events)
        yield {
            "holds": kind,
            "turns": len(some),
            "voice_found": np.mean(
                [t.readings["laughter"].evidence["voiced_fraction"] > 0 for _, t in some]
            ),
            **{
                name: np.mean([trial.marked(name) for _, trial in some]) for name in VOICE_BEHAVIORS
            },
            "barge_in": np.mean(np.isfinite(delays_s)),
            "within_500_ms": np.mean(delays_s <= IN_TIME_S),
            "events_per_minute": events / _minutes(some),
        }


def _barge_in_delay_s(clip: Clip, trial: Trial) -> float:
    onset = trial.turn[0] + LEAD_S + active_span_s(clip.samples)[0]
    return min((e.t - onset for e in trial.events if e.kind == "barge_in"), default=np.inf)


def _delays(results: Results) -> Iterator[dict[str, Any]]:
    for behavior in VOICE_BEHAVIORS:
        delays_s = [
            min(times) - (trial.turn[0] + LEAD_S + active_span_s(clip.samples)[1])
            for clip, trial in results
            if clip.kind == behavior
            and (times := [e.t for e in trial.events if e.kind == behavior])
        ]
        if delays_s:
            median_s, p95_s = np.percentile(delays_s, [50, 95])
            yield {
                "behavior": behavior,
                "events": len(delays_s),
                "median_s": median_s,
                "p95_s": p95_s,
            }
