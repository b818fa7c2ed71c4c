"""Mean scores by condition. A longer turn scores higher by length alone, so that is taken out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engaged.arrays import Floats
from engaged.protocol.messages import Span
from engaged.sessions.results import Results

RESAMPLES = 1000
MIN_SESSIONS_FOR_INTERVAL = 3
MAX_CONDITIONS = 20


@dataclass
class Condition:
    name: str
    sessions: int
    turns: int
    mean_length_s: float
    mean_score: float
    adjusted: float
    interval: Span | None
    # From the first condition.
    difference: float
    difference_interval: Span | None


def compare(sessions: Sequence[Results], key: str) -> list[Condition]:
    """Least squares on the condition and on a curve of the turn's length, read off at the lengths
    of all turns together. The 95% intervals resample sessions, since turns of one are alike."""
    rows = [
        (str(meta[key]), number, turn.end - turn.start, turn.score)
        for number, session in enumerate(sessions)
        for turn in session.turns
        if turn.score is not None and (meta := session.meta_of(turn)).get(key) is not None
    ]
    names = sorted({row[0] for row in rows})
    if not 2 <= len(names) <= MAX_CONDITIONS:
        return []
    labels, session, length_s, score = map(np.array, zip(*rows, strict=True))
    member = labels[:, None] == np.array(names)
    design = np.column_stack([member, _curve(length_s)])
    # Weighting sessions at random, as against drawing them, never leaves a condition empty.
    weights = np.vstack(
        [
            np.ones(len(sessions)),
            np.random.default_rng(0).exponential(size=(RESAMPLES, len(sessions))),
        ]
    )
    parts = [(design[session == n], score[session == n]) for n in range(len(sessions))]
    squares = np.tensordot(weights, [x.T @ x for x, _ in parts], 1)
    products = weights @ [x.T @ y for x, y in parts]
    ridge = np.diag([0] * len(names) + [1e-3] * (design.shape[1] - len(names)))
    adjusted = np.linalg.solve(squares + ridge, products[..., None])[:, : len(names), 0]
    counts = [len(set(session[inside])) for inside in member.T]

    def interval(values: Floats, *involved: int) -> Span | None:
        fewest = min(counts[index] for index in involved)
        if fewest < MIN_SESSIONS_FOR_INTERVAL:
            return None
        # Resampling few sessions understates the spread; this is about Student's correction.
        reach = (
            (1.96 + 2.4 / (fewest - 1) + 4.6 / (fewest - 1) ** 2)
            * np.sqrt((fewest + 1) / (fewest - 1))
            * values[1:].std()
        )
        return float(values[0] - reach), float(values[0] + reach)

    return [
        Condition(
            name,
            counts[at],
            int(inside.sum()),
            float(length_s[inside].mean()),
            float(score[inside].mean()),
            float(adjusted[0, at]),
            interval(adjusted[:, at], at),
            float(adjusted[0, at] - adjusted[0, 0]),
            interval(adjusted[:, at] - adjusted[:, 0], 0, at) if at else None,
        )
        for at, (name, inside) in enumerate(zip(names, member.T, strict=True))
    ]


def _curve(length_s: Floats) -> Floats:
    """A steady rise, and a step where a turn becomes long enough to hold the gaze behavior."""
    columns = np.column_stack([np.log1p(length_s), np.tanh((length_s - 10) / 2)])
    centered: Floats = columns - columns.mean(axis=0)
    return centered
