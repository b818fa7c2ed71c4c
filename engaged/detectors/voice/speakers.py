"""Where to point the beam, and whose voice an utterance is."""

import numpy as np

from engaged.arrays import Complexes
from engaged.detectors.roster import SKEW_S, Roster
from engaged.detectors.voice.array import MicrophoneArray, bearing_deg

# A small array cannot tell apart people who stand closer together than this.
MIN_SEPARATION_DEG = 20.0
# A voice further than this from every face is from somebody out of view.
MAX_ERROR_DEG = 35.0
# Enough of an utterance to tell its direction by.
DIRECTION_BLOCKS = 50


class Speakers:
    def __init__(self, roster: Roster, array: MicrophoneArray | None) -> None:
        self._roster = roster
        self._array = array
        self._coherences: list[Complexes] = []

    def beam(self, t: float) -> Complexes | None:
        """A beam on one person would mute the others, so a group is heard without."""
        if not self._array:
            return None
        positions_m = self._roster.positions_at(t - SKEW_S)
        return self._array.beam(*positions_m.values()) if len(positions_m) == 1 else None

    def begin(self) -> None:
        self._coherences.clear()

    def listen(self, spectra: Complexes) -> bool:
        """Take in a voiced block. Returns whether the verdict is due for an update."""
        if not self._array or len(self._coherences) >= DIRECTION_BLOCKS:
            return False
        self._coherences.append(self._array.coherence(spectra))
        return len(self._coherences) in (4, 8, 16, 32, DIRECTION_BLOCKS)

    def identify(self, start: float) -> tuple[str | None, float | None]:
        """The person who began to speak at `start`, if that can be told, and the direction."""
        positions_m = self._roster.positions_at(start - SKEW_S)
        alone = next(iter(positions_m)) if len(positions_m) == 1 else None
        if not self._array or not self._coherences:
            return alone, None
        direction_deg = self._array.direction_deg(np.sum(self._coherences, axis=0))
        if len(positions_m) < 2:
            return alone, direction_deg
        bearings = {name: bearing_deg(position) for name, position in positions_m.items()}
        first, second = sorted(bearings, key=lambda name: abs(bearings[name] - direction_deg))[:2]
        clear = abs(bearings[first] - bearings[second]) >= MIN_SEPARATION_DEG
        near = abs(bearings[first] - direction_deg) <= MAX_ERROR_DEG
        return first if clear and near else None, direction_deg
