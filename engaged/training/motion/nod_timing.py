"""When listeners nod, relative to the others' speech and pauses, from AMI's annotations."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import binary_dilation
from sklearn.linear_model import LogisticRegression

from engaged.arrays import Booleans, Floats
from engaged.extensions.motion.features import CUE_RATE_HZ, CUE_STEPS, speech_cues
from engaged.sessions.tables import Table

NEAR_STEPS = CUE_RATE_HZ // 2
FOLDS = 4


class Listening(NamedTuple):
    """One person in one meeting, at the steps in which they are silent and others have spoken."""

    meeting: str
    cues: Floats
    begins: Booleans
    near_one: Booleans


def read_listening(folder: Path) -> Iterator[Listening]:
    speech: dict[str, dict[str, list[slice]]] = defaultdict(lambda: defaultdict(list))
    nods: dict[tuple[str, str], list[int]] = defaultdict(list)
    for row in Table(
        folder / "events.tsv.gz", ("meeting", "agent", "tier", "start_s", "end_s", "label")
    ):
        meeting, agent, label = row.text("meeting"), row.text("agent"), row.text("label")
        start, end = (round(row.seconds(name) * CUE_RATE_HZ) for name in ("start_s", "end_s"))
        if row.text("tier") == "dialogue_act" and label != "bck":
            speech[meeting][agent].append(slice(start, end))
        elif label == "nod:concord_signal":
            nods[meeting, agent].append(start)
    for (meeting, listener), starts in nods.items():
        steps = 1 + max(
            starts + [span.stop for spans in speech[meeting].values() for span in spans]
        )
        own, others, begins = np.zeros((3, steps), bool)
        begins[starts] = True
        for agent, spans in speech[meeting].items():
            for span in spans:
                (own if agent == listener else others)[span] = True
        windows = sliding_window_view(np.pad(others, (CUE_STEPS - 1, 0)), CUE_STEPS)
        kept = windows.any(axis=1) & ~own
        near_one = binary_dilation(begins, iterations=NEAR_STEPS)
        if kept.any():
            yield Listening(
                meeting, speech_cues(windows[kept]).astype(np.float32), begins[kept], near_one[kept]
            )


def fit_nod_weights(listening: Sequence[Listening]) -> list[float]:
    """On every nod, and a tenth of the other steps, weighted to stand for all."""
    cues, begins = (
        np.concatenate(part)
        for part in zip(*((it.cues, it.begins) for it in listening), strict=True)
    )
    kept = begins | (np.arange(len(begins)) % 10 == 0)
    fitted = LogisticRegression(max_iter=500, tol=1e-7).fit(
        cues[kept], begins[kept], np.where(begins[kept], 1, 10)
    )
    return [float(weight) for weight in (*fitted.intercept_, *fitted.coef_[0])]


def evaluate_nod_timing(listening: Sequence[Listening]) -> dict[str, Any]:
    """The expected share of generated nods that begin within half a second of a real one, against
    as many nods at random times. Meetings of one series share people, and are left out together."""
    series = sorted({it.meeting[:-1] for it in listening})
    totals: dict[str, Floats] = defaultdict(lambda: np.zeros(3))
    for fold in (series[at::FOLDS] for at in range(FOLDS)):
        constant, *weights = fit_nod_weights(
            [it for it in listening if it.meeting[:-1] not in fold]
        )
        for it in (it for it in listening if it.meeting[:-1] in fold):
            chance = np.exp(constant + it.cues @ weights)
            totals[it.meeting[:-1]] += [
                chance @ it.near_one,
                chance.sum() * it.near_one.mean(),
                chance.sum(),
            ]
    rows = np.array(list(totals.values()))
    ours, by_chance, made = rows.sum(axis=0).tolist()
    drawn = np.random.default_rng(0).choice(rows, (2000, len(rows))).sum(axis=1)
    return {
        "meetings": len({it.meeting for it in listening}),
        "real_nods": sum(int(it.begins.sum()) for it in listening),
        "nods_per_minute": made / sum(len(it.cues) for it in listening) * CUE_RATE_HZ * 60,
        "near_a_real_one": ours / made,
        "by_chance": by_chance / made,
        "ratio": ours / by_chance,
        "ratio_interval": tuple(np.percentile(drawn[:, 0] / drawn[:, 1], [2.5, 97.5]).tolist()),
    }
