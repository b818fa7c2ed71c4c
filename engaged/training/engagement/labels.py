"""Annotators' judgments of turns, as arrays."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from engaged.arrays import Booleans, Floats, Integers
from engaged.config import Config
from engaged.engagement.model_file import behavior_definitions
from engaged.engagement.patterns import PATTERNS
from engaged.errors import InputError
from engaged.protocol.messages import BEHAVIORS
from engaged.sessions.results import recorded_results
from engaged.sessions.tables import Row, Rows, Table
from engaged.training.engagement.recorded import ResultsOf, join_sessions

log = logging.getLogger(__name__)

MAX_LABELS = 2_000_000
MAX_ANNOTATORS = 2000
# What the same annotator said of the turn before.
UNKNOWN, AFTER_DISENGAGED, AFTER_ENGAGED = CONTEXTS = range(3)


@dataclass
class Labels:
    """One entry of each array for each judgment, in order of session, annotator and turn."""

    annotator_names: list[str]
    definitions: dict[str, float]
    session: Integers
    turn: Integers  # numbered across all sessions
    annotator: Integers
    pattern: Integers
    context: Integers
    engaged: Booleans
    duration_s: Floats | None = None
    detected: Floats | None = None  # each detector's probability, NaN where it did not know

    def __len__(self) -> int:
        return len(self.engaged)

    def only(self, chosen: Booleans) -> "Labels":
        picked: dict[str, Any] = {
            name: value[chosen]
            for name, value in vars(self).items()
            if isinstance(value, np.ndarray)
        }
        return replace(self, **picked)

    def counts(self, with_context: bool = False) -> Integers:
        """(annotators, patterns in each context, disengaged and engaged): all that a fit needs."""
        columns = PATTERNS * (len(CONTEXTS) if with_context else 1)
        shape = (len(self.annotator_names), columns, 2)
        column = self.pattern + PATTERNS * self.context * with_context
        cells = np.ravel_multi_index((self.annotator, column, self.engaged), shape)
        return np.bincount(cells, minlength=np.prod(shape)).reshape(shape)

    def pattern_frequencies(self) -> Floats:
        """Each turn counts once, however many judged it. One more is spread over all patterns."""
        patterns = self.pattern[np.unique(self.turn, return_index=True)[1]]
        frequencies: Floats = np.bincount(patterns, minlength=PATTERNS) + 1 / PATTERNS
        return frequencies / frequencies.sum()

    def folds(self, most: int) -> Integers:
        """Whole sessions, dealt in turn; with only one, stretches of its turns."""
        sessions = np.unique(self.session, return_inverse=True)[1]
        if sessions.any():
            return sessions % most
        turns = np.unique(self.turn, return_inverse=True)[1]
        stretches: Integers = turns * min(most, turns.max() + 1) // (turns.max() + 1)
        return stretches


def read_labels(
    path: Path,
    config: Config,
    sessions: Path | None = None,
    results_of: ResultsOf = recorded_results,
) -> Labels:
    """Behavior columns that the table lacks come from the recordings in the folder `sessions`,
    which is the table's own unless given."""
    rows = Rows(Table(path, ("session", "turn", "annotator", "engaged")), MAX_LABELS)
    session_names, session = _names(rows, "session")
    annotator_names, annotator = _names(rows, "annotator")
    if len(annotator_names) > MAX_ANNOTATORS:
        raise InputError(f"{path}: has over {MAX_ANNOTATORS} annotators")
    turn_names, within = _turn_order(rows)
    turns, turn = np.unique(session * len(turn_names) + within, return_inverse=True)
    engaged = rows.column("engaged", Row.flag)
    order = np.lexsort((turn, annotator, session))
    same_run = (np.diff(session[order]) == 0) & (np.diff(annotator[order]) == 0)
    for at in np.flatnonzero(same_run & (np.diff(turn[order]) == 0))[:1]:
        problem = f"this annotator has judged this turn already, on line {rows[order[at]].line}"
        raise rows[order[at + 1]].error(problem)

    given = [name for name in BEHAVIORS if name in rows.table.columns]
    behaviors = np.full((len(rows), len(BEHAVIORS)), np.nan)
    definitions, detected = behavior_definitions(config), None
    person = rows.column("person", Row.text)
    duration_s = (
        rows.column("duration_s", Row.seconds) if "duration_s" in rows.table.columns else None
    )
    if sessions or len(given) < len(BEHAVIORS):
        first_rows = [rows[at] for at in np.unique(turn, return_index=True)[1]]
        lacking = [name for name in BEHAVIORS if name not in given]
        found = join_sessions(first_rows, sessions or path.parent, lacking, results_of)
        detected, duration_s, person = (
            found.behaviors[turn],
            found.duration_s[turn],
            found.person[turn],
        )
        behaviors, definitions = detected.copy(), found.definitions
    for name in given:
        behaviors[:, BEHAVIORS.index(name)] = rows.column(name, Row.flag)

    follows = same_run & (person[order][1:] == person[order][:-1])
    context = np.full(len(rows), UNKNOWN)
    context[1:] = np.where(follows, AFTER_DISENGAGED + engaged[order][:-1], UNKNOWN)
    labels = Labels(
        annotator_names,
        definitions,
        session[order],
        turn[order],
        annotator[order],
        (behaviors[order] >= 0.5) @ 2 ** np.arange(len(BEHAVIORS)),
        context,
        engaged[order],
        None if duration_s is None else duration_s[order],
        None if detected is None else detected[order],
    )
    log.info("%d labels of %d turns in %d sessions", len(labels), len(turns), len(session_names))
    return labels.only(_known(behaviors, path)[order])


def _names(rows: Rows, column: str) -> tuple[list[str], Integers]:
    names, first, indices = np.unique(
        rows.column(column, Row.name), return_index=True, return_inverse=True
    )
    spelt: dict[str, str] = {}
    for name, at in zip(names.tolist(), first, strict=True):
        if (other := spelt.setdefault(name.casefold(), name)) != name:
            raise rows[at].error(f"{column} {name!r} and {other!r} differ only in letter case")
    return names.tolist(), indices


def _turn_order(rows: Rows) -> tuple[Floats, Integers]:
    """Numbered turns go by number, and named ones by their first appearance."""
    try:
        values = rows.column("turn", Row.number)
    except InputError:
        names = rows.column("turn", Row.name)
        _, first, indices = np.unique(names, return_index=True, return_inverse=True)
        values = first[indices]
    return np.unique(values, return_inverse=True)


def _known(behaviors: Floats, path: Path) -> Booleans:
    """Unknown is not "no", so those turns are left out, unless the sensor was never there."""
    unknown = np.isnan(behaviors)
    never = unknown.all(axis=0)
    for index in np.flatnonzero(never):
        log.warning("%s was never sensed, so the model learns nothing of it", BEHAVIORS[index])
    known: Booleans = unknown[:, ~never].sum(axis=1) == 0
    if never.all() or not known.any():
        raise InputError(f"{path}: in every labelled turn, the recording lacks some behavior")
    if not known.all():
        log.warning("%d labels are left out, since a sensor missed their turn", (~known).sum())
    return known
