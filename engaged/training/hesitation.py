"""`engaged train hesitation` and `engaged evaluate hesitation`, on a lab's own labels."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from engaged.arrays import Floats
from engaged.errors import InputError, suggestion
from engaged.extensions.hesitation.model import (
    POINTS,
    STATES,
    TIMES,
    HesitationModel,
    Line,
    read_hesitation_model,
)
from engaged.protocol.messages import Answering
from engaged.sessions.recording import session_named
from engaged.sessions.results import Results
from engaged.sessions.tables import Table
from engaged.training.scoring import Tables, share

log = logging.getLogger(__name__)

PENALTY = 10.0
CHECKED_AT_S = (1.0, 2.0, np.inf)


class Wait(NamedTuple):
    person: str
    state: int
    steps: list[Answering]


def read_waits(path: Path, replay: Callable[[Path], Results]) -> list[Wait]:
    """Each takes the state that most raters gave. `replay` runs a session with the node on."""
    votes: dict[Path, dict[int, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
    people = {}
    for row in Table(path, ("session", "turn", "state")):
        session, turn, state = (
            session_named(row, path.parent),
            int(row.number("turn")),
            row.name("state").lower(),
        )
        if state not in STATES:
            raise row.error(f"unknown state {state!r}; {suggestion(state, STATES)}")
        if row.text("annotator") in votes[session][turn]:
            raise row.error("this annotator has judged this turn already")
        votes[session][turn][row.text("annotator")], people[session, turn] = (
            state,
            row.text("person"),
        )
    waits = []
    for session, turns in votes.items():
        results = replay(session)
        participant = results.meta.get("participant") if isinstance(results.meta, dict) else None
        for turn, given in turns.items():
            (state, most), *others = Counter(given.values()).most_common()
            steps = [step for step in results.answering if step.turn == turn and step.evidence]
            if steps and not (others and others[0][1] == most):
                waits.append(
                    Wait(
                        people[session, turn] or str(participant or session),
                        STATES.index(state),
                        steps,
                    )
                )
    log.info(
        "%d of %d questions have a majority and a wait that was heard", len(waits), len(people)
    )
    return waits


def fit_hesitation(waits: Sequence[Wait]) -> HesitationModel:
    """A linear SVM on every step of every wait, each wait counting alike. Its margins are then
    scaled into probabilities, which keeps the whole linear."""
    if missing := [
        name for at, name in enumerate(STATES) if all(wait.state != at for wait in waits)
    ]:
        raise InputError(
            f"no wait that was heard is labelled {missing[0]}; all three states are needed"
        )
    steps = [step for wait in waits for step in wait.steps]
    states = [wait.state for wait in waits for _ in wait.steps]
    weights = [1 / len(wait.steps) for wait in waits for _ in wait.steps]
    typical_deg = np.mean(
        [step.head_deg for step in steps if step.head_deg] or np.zeros((1, 3, POINTS)), axis=(0, 2)
    )
    inputs = np.array(
        [[*_times(s), *np.ravel(s.head_deg or typical_deg.repeat(POINTS))] for s in steps]
    )
    mean, scale = inputs.mean(axis=0), inputs.std(axis=0) + 0.1
    scale[len(TIMES) :] *= np.sqrt(
        POINTS
    )  # An angle's many points together weigh as one time does.
    svm = LinearSVC(C=1 / PENALTY, random_state=0).fit((inputs - mean) / scale, states, weights)
    softmax = LogisticRegression().fit(
        svm.decision_function((inputs - mean) / scale), states, weights
    )
    slopes = softmax.coef_ @ svm.coef_ / scale
    biases = softmax.coef_ @ svm.intercept_ + softmax.intercept_ - slopes @ mean
    lines = [
        Line(
            round(float(bias), 5),
            row[: len(TIMES)].tolist(),
            row[len(TIMES) :].reshape(3, POINTS).tolist(),
        )
        for bias, row in zip(biases, slopes.round(5), strict=True)
    ]
    return HesitationModel(
        format=1,
        fitted=True,
        provenance={"waits": len(waits), "people": len({wait.person for wait in waits})},
        unseen_head_deg=tuple(typical_deg.round(2).tolist()),
        **dict(zip(STATES, lines, strict=True)),
    )


def evaluate_hesitation(waits: Sequence[Wait]) -> Tables:
    people = sorted({wait.person for wait in waits})
    if len(people) < 2:
        raise InputError("the labels cover fewer than two people, too few to leave one out")
    fitted = {
        name: fit_hesitation([wait for wait in waits if wait.person != name]) for name in people
    }
    commonest, prior = (
        Counter(wait.state for wait in waits).most_common(1)[0][0],
        read_hesitation_model(None),
    )
    rows = []
    for limit_s in CHECKED_AT_S:
        steps = [[s for s in wait.steps if s.evidence["wait_s"] <= limit_s][-1] for wait in waits]
        guesses: dict[str, list[Any]] = {
            "fitted": [
                _guess(fitted[wait.person], step).argmax()
                for wait, step in zip(waits, steps, strict=True)
            ],
            "the prior": [_guess(prior, step).argmax() for step in steps],
            "the commonest state": [commonest] * len(waits),
        }
        for method, guessed in guesses.items():
            right = [bool(guess == wait.state) for guess, wait in zip(guessed, waits, strict=True)]
            when = "the answer" if limit_s == np.inf else f"{limit_s:g} s"
            rows.append(
                {
                    "decided_by": when,
                    "method": method,
                    "waits": len(waits),
                    "people": len(people),
                    **share("right", right),
                }
            )
    return {"one person left out": rows}


def _times(step: Answering) -> list[float]:
    return [step.evidence[name] for name in TIMES]


def _guess(model: HesitationModel, step: Answering) -> Floats:
    return model.probabilities(_times(step), step.head_deg)
