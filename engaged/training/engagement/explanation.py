"""`engaged explain`: a model and its annotators on one self-contained page."""

from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path
from string import Template

import numpy as np

from engaged.arrays import Floats
from engaged.engagement.model_file import TRAITS, ModelFile
from engaged.engagement.patterns import BITS, NAMES
from engaged.errors import InputError
from engaged.training.engagement.agreement import MIN_SHARED_TURNS, Clusters, cluster, kappas
from engaged.training.engagement.labels import Labels

# Okabe and Ito's colours, which most colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00")
MAX_IN_MATRIX = 30
ROW_PX = 26


def explain(labels: Labels, model: ModelFile) -> str:
    names = labels.annotator_names
    if strangers := [name for name in names if name not in model.theta]:
        raise InputError(f"the model {model.name} was not fitted to annotator {strangers[0]!r}")
    theta, kappa = np.array([model.theta[name] for name in names]), kappas(labels)
    clusters = cluster(theta, most=len(model.phi))
    letters = [chr(ord("A") + index) for index in range(clusters.of_annotator.max() + 1)]
    busiest = set(np.argsort(-np.bincount(labels.annotator, minlength=len(names)))[:MAX_IN_MATRIX])
    shown = [index for index in clusters.order if index in busiest]
    characters = [f"character {index + 1}" for index in range(len(model.phi))]
    personality = ""
    if model.personality:
        weights = np.array(model.personality.weights).T
        personality = f"<h2>Big Five weights</h2>{_heat_table(TRAITS, characters, weights)}"
    page = Template(Path(__file__).with_suffix(".html").read_text(encoding="utf-8"))
    return page.substitute(
        name=escape(model.name or ""),
        labels=f"{len(labels):,}",
        annotators=len(names),
        sessions=len(np.unique(labels.session)),
        legend=" ".join(f"<span>{_bar(i, 14)} {name}</span>" for i, name in enumerate(characters)),
        phi=_phi_table(model, labels),
        tree=_tree(clusters),
        theta=_table(
            ["annotator", "cluster", "theta"],
            (
                f"<th>{escape(names[at])}</th><td>{letters[clusters.of_annotator[at]]}</td><td class=bars>"
                + "".join(_bar(k, 320 * share, f"{share:.2f}") for k, share in enumerate(theta[at]))
                + "</td>"
                for at in clusters.order
            ),
        ),
        mean_kappa="unknown" if np.isnan(kappa).all() else f"{np.nanmean(kappa):.2f}",
        min_shared=MIN_SHARED_TURNS,
        most_shown=MAX_IN_MATRIX,
        cluster_kappa=_heat_table(letters, letters, clusters.mean_kappas(kappa)),
        kappa=_heat_table(*[[names[at] for at in shown]] * 2, kappa[np.ix_(shown, shown)]),
        personality=personality,
    )


def _phi_table(model: ModelFile, labels: Labels) -> str:
    seen = labels.counts().sum(axis=(0, 2))
    return _table(
        ["pattern", "labels", *(f"character {k + 1}" for k in range(len(model.phi)))],
        (
            f"<th>{NAMES[at]}</th><td>{seen[at]}</td>"
            + "".join(
                f"<td class=bars>{_bar(k, 100 * phi[at])} {phi[at]:.2f}</td>"
                for k, phi in enumerate(model.phi)
            )
            for at in np.argsort(BITS.sum(axis=1), kind="stable")
        ),
    )


def _tree(clusters: Clusters) -> str:
    deepest = max((distance for fork in clusters.forks for _, distance in fork), default=0) or 1
    lines = (
        " ".join(
            f"{120 - 118 * far / deepest:.1f},{ROW_PX * (1 + place):.1f}" for place, far in fork
        )
        for fork in clusters.forks
    )
    forks = "".join(f'<polyline points="{points}"/>' for points in lines)
    return f'<svg width="120" height="{ROW_PX * (1 + len(clusters.order))}">{forks}</svg>'


def _heat_table(rows: Sequence[str], columns: Sequence[str], values: Floats) -> str:
    def cell(value: float) -> str:
        if np.isnan(value):
            return "<td></td>"
        return (
            f'<td style="background:rgb(0 114 178/{np.clip(value, 0, 1) / 2:.2f})">{value:.2f}</td>'
        )

    return _table(
        ["", *columns],
        (
            f"<th>{escape(name)}</th>{''.join(map(cell, row))}"
            for name, row in zip(rows, values, strict=True)
        ),
    )


def _table(header: Sequence[str], rows: Iterable[str]) -> str:
    head = "".join(f"<th>{escape(name)}</th>" for name in header)
    return f"<table><tr>{head}</tr>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"


def _bar(character: int, width_px: float, title: str = "") -> str:
    colour = COLOURS[character % len(COLOURS)]
    return f'<i title="{title}" style="width:{width_px:.1f}px;background:{colour}"></i>'
