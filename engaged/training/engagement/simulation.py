"""Simulated annotators, whose true probabilities are known, for checking the estimators."""

import csv
from pathlib import Path

import numpy as np

from engaged.arrays import Floats
from engaged.engagement.model import PRIOR
from engaged.engagement.model_file import read_model
from engaged.engagement.patterns import BITS, PATTERNS
from engaged.protocol.messages import BEHAVIORS

ANNOTATORS = 12
ANNOTATORS_PER_SESSION = 5
TURNS_PER_SESSION = 22


def simulate_labels(path: Path, seed: int, sessions: int = 20, orderly: bool = True) -> Floats:
    """Twenty sessions are the scale of Inoue et al. 2018. Returns each annotator's true score for
    each pattern. Four characters are either `orderly`, each behavior adding to the log odds
    with some exceptions, or have a phi of pure chance."""
    rng = np.random.default_rng(seed)
    log_odds = rng.normal(-1.5, 1.2, (4, 1)) + rng.uniform(0, 3, (4, 4)) @ BITS.T
    phi = 1 / (1 + np.exp(-rng.normal(log_odds, 0.5))) if orderly else rng.random((4, PATTERNS))
    scores: Floats = rng.dirichlet(np.full(4, 0.5), ANNOTATORS) @ phi
    frequencies = np.sqrt(read_model(PRIOR).pattern_frequencies or 1)
    with path.open("x", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(["session", "turn", "annotator", *BEHAVIORS, "engaged", "duration_s"])
        for session in range(sessions):
            patterns = rng.choice(PATTERNS, TURNS_PER_SESSION, p=frequencies / frequencies.sum())
            durations_s = (rng.uniform(3, 15, len(patterns)) + 8 * BITS[patterns, 3]).round(1)
            for annotator in rng.choice(ANNOTATORS, ANNOTATORS_PER_SESSION, replace=False):
                for turn, pattern in enumerate(patterns):
                    flags = [*BITS[pattern], rng.random() < scores[annotator, pattern]]
                    who = [f"s{session}", turn + 1, f"a{annotator:02}"]
                    table.writerow([*who, *map(int, flags), durations_s[turn]])
    return scores
