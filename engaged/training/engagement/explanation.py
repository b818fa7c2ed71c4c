"""`engaged explain`: a model and its annotators on one self-contained page."""

from string import ascii_uppercase

import numpy as np

from engaged.engagement.model_file import TRAITS, ModelFile
from engaged.engagement.patterns import BITS, NAMES
from engaged.errors import InputError
from engaged.monitor.pages import render
from engaged.training.engagement.agreement import MIN_SHARED_TURNS, cluster, kappas
from engaged.training.engagement.labels import Labels

MAX_IN_MATRIX = 30


def explain(labels: Labels, model: ModelFile) -> str:
    names, counts = labels.annotator_names, labels.counts()
    if strangers := [name for name in names if name not in model.theta]:
        raise InputError(f"the model {model.name} was not fitted to annotator {strangers[0]!r}")
    kappa = kappas(labels)
    clusters = cluster(np.array([model.theta[name] for name in names]), most=len(model.phi))
    busiest = set(np.argsort(-counts.sum(axis=(1, 2)))[:MAX_IN_MATRIX])
    shown = [index for index in clusters.order if index in busiest]
    return render(
        "explanation.html",
        model=model,
        labels=len(labels),
        sessions=len(np.unique(labels.session)),
        characters=[f"character {index + 1}" for index in range(len(model.phi))],
        patterns=[
            (at, NAMES[at], counts[:, at].sum())
            for at in np.argsort(BITS.sum(axis=1), kind="stable")
        ],
        annotators=[
            (names[at], ascii_uppercase[clusters.of_annotator[at]]) for at in clusters.order
        ],
        forks=clusters.forks,
        clusters=ascii_uppercase[: clusters.of_annotator.max() + 1],
        cluster_kappas=clusters.mean_kappas(kappa),
        mean_kappa=None if np.isnan(kappa).all() else np.nanmean(kappa),
        min_shared=MIN_SHARED_TURNS,
        busiest=[names[at] for at in shown],
        kappas=kappa[np.ix_(shown, shown)],
        traits=TRAITS,
    )
