"""What the AMI Meeting Corpus says about hesitation: it has timing and fillers, but no states."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold
from sklearn.svm import LinearSVC

from engaged.detectors.spectrum import RATE_HZ
from engaged.extensions.hesitation.filled_pauses import filled_pause_s
from engaged.extensions.hesitation.model import read_hesitation_model
from engaged.extensions.prosody import SPAN, prosody_of
from engaged.media import read_mono
from engaged.sessions.tables import Table
from engaged.training.scoring import Tables, best_threshold, figures, share

ANSWERS = "question_answers.tsv.gz"
# The table says only whether an answer starts with a filler. This is the median length of one.
FILLER_S = 0.47
TUNED_ON = "ES2002a"


def evaluate_answers(folder: Path) -> Tables:
    """Uncertain answers against plain ones, from the wait for the first word that is no filler."""
    rows = [
        row
        for row in Table(
            folder / ANSWERS, ("subject", "latency_s", "answer_type", "starts_with_filler")
        )
        if row.text("answer_type") in ("uncertain", "positive", "negative")
    ]
    truth, people = (
        np.array([r.text("answer_type") == "uncertain" for r in rows]),
        [r.name("subject") for r in rows],
    )
    silence_s = np.clip([row.number("latency_s") for row in rows], 0, 5)
    filler_s = FILLER_S * np.array([row.flag("starts_with_filler") for row in rows])
    inputs, prior = (
        np.column_stack([silence_s + filler_s, silence_s, filler_s, 0 * filler_s]),
        read_hesitation_model(None),
    )
    by_prior = np.array([1 - prior.probabilities(row, None)[2] for row in inputs.tolist()])
    scores: dict[str, Any] = defaultdict(lambda: np.zeros((2, len(rows))))
    for known, tested in GroupKFold(10).split(inputs, truth, people):
        svm = LinearSVC(class_weight="balanced").fit(inputs[known], truth[known])
        methods = {
            "linear SVM": svm.decision_function(inputs),
            "the prior": by_prior,
            "a fixed time-out": silence_s,
        }
        for name, values in methods.items():
            scores[name][:, tested] = (
                values[tested],
                values[tested] >= best_threshold(values[known], truth[known]),
            )
    table = [
        {
            "method": name,
            "roc_area": roc_auc_score(truth, values),
            **figures(said, truth.tolist(), people),
        }
        for name, (values, said) in scores.items()
    ]
    for row in table:
        del row["calibration_error"]
    return {
        "uncertain against plain answers, on people left out, each with its best threshold": table
    }


def evaluate_filled_pauses(corpus: Path, tuning: bool = False) -> Tables:
    """Real fillers against speech cut to the same lengths, outside the meeting used to tune."""
    marks: dict[str, list[tuple[str, float, float]]] = defaultdict(list)
    for row in Table(corpus / "labels.tsv", ("file", "start_s", "end_s", "label")):
        if (TUNED_ON in row.text("file")) == tuning and row.text("overlapped") != "1":
            marks[row.text("file")].append(
                (row.text("label"), row.seconds("start_s"), row.seconds("end_s"))
            )
    lengths_s = [
        end - start for own in marks.values() for label, start, end in own if label == "filler"
    ]
    found: dict[str, list[bool]] = {"filler": [], "speech": []}
    for file, own in marks.items():
        samples = np.pad(read_mono(corpus / file), (SPAN, SPAN))
        for label, start_s, end_s in own:
            while label in found and lengths_s:
                length_s = (
                    end_s - start_s
                    if label == "filler"
                    else lengths_s[len(found[label]) % len(lengths_s)]
                )
                if not 0 < length_s <= end_s - start_s:
                    break
                piece = samples[round(start_s * RATE_HZ) :][: SPAN + round(length_s * RATE_HZ)]
                found[label].append(filled_pause_s(prosody_of(piece)) > 0)
                start_s += length_s + 1e-6
    rows = [
        {"stretches_of": k, "count": len(v), **share("with_one", v)} for k, v in found.items() if v
    ]
    return {"filled pauses found": rows}
