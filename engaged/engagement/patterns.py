"""The 16 combinations of the four behaviors, and how likely each is given the detectors."""

from collections.abc import Sequence

import numpy as np

from engaged.arrays import Floats
from engaged.protocol.messages import BEHAVIORS

PATTERNS = 2 ** len(BEHAVIORS)
INDICES = np.arange(PATTERNS)
# BITS[pattern, behavior] says whether the pattern holds the behavior.
BITS = (INDICES[:, None] >> np.arange(len(BEHAVIORS)) & 1).astype(bool)
NAMES = ["".join("BLNG"[i] for i in np.flatnonzero(bits)) or "none" for bits in BITS]


def pattern_probabilities(behaviors: Sequence[float | None], frequencies: Floats) -> Floats:
    """Known behaviors are independent. Unknown ones are as frequent as they generally are beside
    the known ones."""
    probabilities = [1.0]
    known_bits = 0
    for bit, p in enumerate(behaviors):
        absent, present = (1.0, 1.0) if p is None else (1 - p, p)
        probabilities = [q * absent for q in probabilities] + [q * present for q in probabilities]
        known_bits |= (p is not None) << bit
    if known_bits == PATTERNS - 1:
        return np.array(probabilities)
    alike = INDICES & known_bits
    # A combination that was never seen must not divide by zero.
    frequencies = frequencies + 1e-12
    result: Floats = probabilities * frequencies / np.bincount(alike, frequencies)[alike]
    return result
