"""What the detectors said of labelled turns, looked up in the recorded sessions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engaged.arrays import Floats
from engaged.config import load_config
from engaged.engagement.model_file import behavior_definitions
from engaged.protocol.messages import BEHAVIORS, Engagement
from engaged.sessions.recording import read_settings, session_named
from engaged.sessions.results import Results
from engaged.sessions.tables import Row

ResultsOf = Callable[[Path], Results]


@dataclass
class Recorded:
    behaviors: Floats
    duration_s: Floats
    person: NDArray[Any]
    definitions: dict[str, float]


def join_sessions(
    rows: Sequence[Row], folder: Path, lacking: Sequence[str], results_of: ResultsOf
) -> Recorded:
    """`rows` name one turn each, and come session by session."""
    results: list[Engagement] = []
    definitions: dict[str, float] = {}
    for _, group in groupby(rows, lambda row: row.name("session")):
        wanted = list(group)
        path = session_named(
            wanted[0], folder, f"the header lacks {', '.join(lacking)}, and " if lacking else ""
        )
        own = behavior_definitions(load_config().changed(**read_settings(path)))
        if own != (definitions := definitions or own):
            differing = ", ".join(key for key in own if own[key] != definitions[key])
            raise wanted[0].error(f"{path} differs from the sessions before it in {differing}")
        by_turn = {result.turn: result for result in results_of(path).turns}
        for row in wanted:
            if (turn := row.number("turn")) not in by_turn:
                raise row.error(f"{path} holds no result for turn {turn:g}")
            results.append(by_turn[int(turn)])
    return Recorded(
        np.array([[result.behaviors[name] for name in BEHAVIORS] for result in results], float),
        np.array([result.end - result.start for result in results]),
        np.array([result.person or "" for result in results]),
        definitions,
    )
