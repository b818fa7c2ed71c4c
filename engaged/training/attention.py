"""`engaged train attention` and `engaged evaluate attention`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from engaged.arrays import Booleans, Floats
from engaged.config import AttentionSettings, Config, Overrides
from engaged.detectors.timeline import Spans
from engaged.errors import InputError
from engaged.extensions.attention.fixations import Fixations
from engaged.extensions.attention.grams import (
    BODY,
    HEAD,
    TARGET,
    Fixation,
    constituents,
    own_threshold,
)
from engaged.extensions.attention.node import Judge
from engaged.extensions.attention.table import POOLS, ScoreTable, read_table
from engaged.protocol.messages import Span
from engaged.protocol.wire import TOPICS
from engaged.sessions.recording import first_time, read_messages, read_settings, session_named
from engaged.sessions.tables import Table
from engaged.training.scoring import Tables, best_threshold, figures

# A press is a reaction to what was seen just before it.
BEFORE_PRESS_S, AFTER_PRESS_S = 2.0, 0.5
PRIOR_WEIGHT = 5
AWAY_WINDOW_S = 5.0
FOLDS = 5

SIMULATED_PEOPLE = 40
SIMULATED_S = 600
# The 5th, 15th, ... 95th percentile of 31,271 gaze spans in the AMI Meeting Corpus.
AMI_FIXATIONS_S = (0.28, 0.48, 0.60, 0.84, 1.08, 1.40, 1.92, 2.72, 4.32, 10.00)


@dataclass
class Episode:
    """One person, as one annotator saw them."""

    name: str
    fixations: list[Fixation]
    lapses: list[Span]


class Judged(NamedTuple):
    """One entry for each 3-gram."""

    patterns: list[str]
    scores: Floats
    thresholds: Floats
    away_shares: Floats
    lapsed: Booleans


def read_episodes(path: Path, settings_file: Path | None) -> list[Episode]:
    """A row has a press at `t_s`, or a span, or neither. If there is a column `turn`, only the
    turns that it names were watched."""
    table = Table(path, ("session", "start_s", "end_s"), ("session", "t_s"))
    lapses: dict[Path, dict[str, list[Span]]] = defaultdict(lambda: defaultdict(list))
    watched: dict[tuple[Path, str], set[float]] = defaultdict(set)
    for row in table:
        session, annotator = session_named(row, path.parent), row.text("annotator")
        own = lapses[session][annotator]
        if row.has("turn"):
            watched[session, annotator].add(row.number("turn"))
        if row.has("start_s"):
            own.append((row.seconds("start_s"), row.seconds("end_s")))
        elif row.has("t_s"):
            own.append((row.seconds("t_s") - BEFORE_PRESS_S, row.seconds("t_s") + AFTER_PRESS_S))
    episodes = []
    for session, by_annotator in lapses.items():
        pieces, origin_t = (
            _main_listener(session, Overrides(settings_file).settings(read_settings(session))),
            first_time(session),
        )
        for annotator, spans in by_annotator.items():
            turns = watched.get((session, annotator))
            fixations = [piece for turn, piece in pieces if turns is None or turn in turns]
            episodes.append(
                Episode(str(session), fixations, [(origin_t + a, origin_t + b) for a, b in spans])
            )
    return episodes


def _main_listener(session: Path, config: Config) -> list[tuple[int, Fixation]]:
    finder, found = Fixations(config), defaultdict(list)
    for _, message in read_messages(
        session, tuple(t for t in TOPICS if t.startswith(finder.topics))
    ):
        for person, turn, piece in finder.push(message):
            found[person].append((turn, piece))
    return max(found.values(), key=len, default=[])


def simulated_episodes(ami: Path | None) -> Iterator[Episode]:
    """People who drift in and out of attention, each with their own habits of looking."""
    rng, lengths_s = np.random.default_rng(0), list(AMI_FIXATIONS_S)
    if ami:
        rows = Table(ami / "events.tsv.gz", ("tier", "start_s", "end_s"))
        lengths_s = [
            r.seconds("end_s") - r.seconds("start_s") for r in rows if r.text("tier") == "gaze"
        ]
    for person in range(SIMULATED_PEOPLE):
        on_target, elsewhere = rng.uniform(0.35, 0.85), rng.dirichlet([4, 1, 2, 2, 1])
        changes = np.cumsum(rng.exponential([40, 15], (SIMULATED_S, 2)))
        fixations, t = [], 0.0
        while t < SIMULATED_S:
            share = on_target * (0.3 if np.searchsorted(changes, t) % 2 else 1)
            on = rng.choice(
                [TARGET, HEAD, BODY, "a", "b", "c"], p=[share, *(1 - share) * elsewhere]
            )
            fixations.append(Fixation(t, t + lengths_s[int(rng.integers(len(lengths_s)))], str(on)))
            t = fixations[-1].end + rng.lognormal(np.log(0.15), 0.8)
        yield Episode(
            f"simulated {person}",
            fixations,
            [(a, b) for a, b in changes.reshape(-1, 2).tolist()],
        )


def _judged(episodes: Sequence[Episode], settings: AttentionSettings, table: ScoreTable) -> Judged:
    rows = []
    for episode in episodes:
        judge, away, (starts, ends) = (
            Judge(settings, table),
            Spans(),
            np.reshape(episode.lapses, (-1, 2)).T,
        )
        for fixation in episode.fixations:
            if fixation.on != TARGET:
                away.add(fixation.start, fixation.end)
            if scored := judge.push(fixation):
                (start, end, pattern), score = scored
                away_share = away.seconds([(end - AWAY_WINDOW_S, end)]) / AWAY_WINDOW_S
                rows.append(
                    (
                        pattern,
                        score,
                        judge.threshold,
                        away_share,
                        np.any((starts < end) & (ends > start)),
                    )
                )
    patterns, *columns = zip(*rows, strict=True) if rows else [()] * len(Judged._fields)
    return Judged(list(patterns), *map(np.array, columns))


def fit_table(episodes: Sequence[Episode], settings: AttentionSettings) -> ScoreTable:
    """A pool with few 3-grams stays near the prior, scaled to how often these annotators press."""
    prior = read_table(None)
    seen = _judged(episodes, settings, prior)
    if not seen.lapsed.any():
        raise InputError(
            "no 3-gram of fixations coincides with a label; are there heads, and turns?"
        )
    pools, rate = (
        np.array([constituents(pattern) for pattern in seen.patterns]),
        100 * seen.lapsed.mean(),
    )
    scores = {}
    for pool in POOLS:
        expected = min(100, prior.constituents[pool] * rate / seen.scores.mean())
        own = seen.lapsed[pools == pool]
        scores[pool] = round(
            float(100 * own.sum() + PRIOR_WEIGHT * expected) / (len(own) + PRIOR_WEIGHT), 1
        )
    return ScoreTable(
        format=1,
        fitted=True,
        provenance={"grams": len(pools), "sessions": len({episode.name for episode in episodes})},
        threshold=round(own_threshold(scores[pool] for pool in pools) or float(rate), 1),
        least_threshold=round(float(rate), 1),
        constituents=scores,
    )


def evaluate_attention(
    episodes: Sequence[Episode], settings: AttentionSettings, title: str
) -> Tables:
    """Each 3-gram is judged with a table and thresholds from other people's."""
    names = sorted({episode.name for episode in episodes})
    if len(names) < 2:
        raise InputError("the labels cover fewer than two sessions, too few to leave one out")
    said: dict[str, list[bool]] = defaultdict(list)
    truth, people, prior = [], [], read_table(None)
    for fold in (names[at::FOLDS] for at in range(min(FOLDS, len(names)))):
        others = [episode for episode in episodes if episode.name not in fold]
        table = fit_table(others, settings)
        known = _judged(others, settings, table)
        fixed, away = (
            best_threshold(values, known.lapsed) for values in (known.scores, known.away_shares)
        )
        for episode in (episode for episode in episodes if episode.name in fold):
            ours, by_prior = (_judged([episode], settings, it) for it in (table, prior))
            said["each person's own threshold"] += list(ours.scores > ours.thresholds)
            said["the same, with the prior table"] += list(by_prior.scores > by_prior.thresholds)
            said["one fixed threshold, tuned"] += list(ours.scores >= fixed)
            said["time looking away, tuned"] += list(ours.away_shares >= away)
            truth += list(ours.lapsed)
            people += [episode.name] * len(ours.lapsed)
    rows = [{"method": method, **figures(marks, truth, people)} for method, marks in said.items()]
    return {title: [{k: v for k, v in row.items() if k != "calibration_error"} for row in rows]}
