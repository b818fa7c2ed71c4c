"""How far annotators agree, and which of them are alike."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.cluster import hierarchy

from engaged.arrays import Floats, Integers
from engaged.training.engagement.labels import Labels

MIN_SHARED_TURNS = 10


def kappas(labels: Labels) -> Floats:
    """Cohen's kappa of each pair, on the turns that both judged; NaN if those are too few."""
    shape = (len(labels.annotator_names), labels.turn.max() + 1)
    yes, no = (
        sparse.csr_array((said.astype(float), (labels.annotator, labels.turn)), shape)
        for said in (labels.engaged, ~labels.engaged)
    )
    both, first_only, neither = ((a @ b.T).toarray() for a, b in ((yes, yes), (yes, no), (no, no)))
    second_only = first_only.T
    by_chance = (both + first_only) * (first_only + neither)
    with np.errstate(invalid="ignore"):
        kappa: Floats = 2 * (both * neither - first_only * second_only) / (by_chance + by_chance.T)
    kappa[both + first_only + second_only + neither < MIN_SHARED_TURNS] = np.nan
    np.fill_diagonal(kappa, np.nan)
    return kappa


@dataclass
class Clusters:
    of_annotator: Integers  # from 0, in the tree's order
    order: list[int]
    # Each fork as four corners: (place among the leaves, share of the greatest distance).
    forks: list[list[tuple[float, float]]]

    def mean_kappas(self, kappa: Floats) -> Floats:
        """Within each cluster on the diagonal, and between clusters off it."""
        members = np.eye(self.of_annotator.max() + 1)[self.of_annotator]
        total, pairs = (
            members.T @ part @ members for part in (np.nan_to_num(kappa), ~np.isnan(kappa))
        )
        means: Floats = total / np.where(pairs, pairs, np.nan)
        return means


def cluster(theta: Floats, most: int) -> Clusters:
    """By UPGMA on the distance between thetas."""
    if len(theta) == 1:
        return Clusters(np.zeros(1, int), [0], [])
    tree = hierarchy.linkage(theta, "average")
    drawn = hierarchy.dendrogram(tree, no_plot=True)
    forks = [
        [
            (place / 10, distance / (tree[-1, 2] or 1))
            for place, distance in zip(places, distances, strict=True)
        ]
        for places, distances in zip(drawn["icoord"], drawn["dcoord"], strict=True)
    ]
    return Clusters(hierarchy.fcluster(tree, most, "maxclust") - 1, drawn["leaves"], forks)
