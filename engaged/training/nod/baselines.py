"""What the LSTM is compared with: the classifiers of Lala et al. 2017, and a band-pass rule."""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import uniform_filter1d
from scipy.signal import butter, sosfiltfilt
from scipy.special import expit
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from engaged.arrays import Floats
from engaged.detectors.nod.features import LAG_FRAMES, PITCH, RATE_HZ, YAW
from engaged.training.nod.corpus import Recording
from engaged.training.nod.sequences import Stage, features_of

# From angles at the detector's rate to a probability for each frame.
FrameDetector = Callable[[Floats], Floats]

LALA_FEATURES = 7
LALA_FRAMES = 30
SEQUENCES = 500
SVM_FRAMES = 4000


def fit_baselines(recordings: Sequence[Recording]) -> dict[str, FrameDetector]:
    """Fitted to the same kind of sequences as the LSTM, and given the same look ahead."""
    stage = Stage(recordings)
    sequences = [stage.sequence(seed) for seed in range(SEQUENCES)]
    truth = np.concatenate([truth[:, 0] for _, truth in sequences])
    chosen = np.random.default_rng(0).permutation(np.flatnonzero(~np.isnan(truth)))[::4]
    inputs = np.concatenate([_stacked(angles_deg) for angles_deg, _ in sequences])[chosen]
    svm = SVC(class_weight={1: 2}).fit(inputs[:SVM_FRAMES], truth[chosen][:SVM_FRAMES])
    one, two = (
        MLPClassifier(layers, early_stopping=True, n_iter_no_change=3, random_state=0).fit(
            inputs, truth[chosen]
        )
        for layers in ((128,), (128, 128))
    )
    return {
        "SVM": lambda angles_deg: expit(svm.decision_function(_stacked(angles_deg))),
        "network, 1 layer": lambda angles_deg: one.predict_proba(_stacked(angles_deg))[:, 1],
        "network, 2 layers": lambda angles_deg: two.predict_proba(_stacked(angles_deg))[:, 1],
        "band-pass rule": _tuned_rule([angles_deg for angles_deg, _ in sequences], truth),
    }


def _stacked(angles_deg: Floats) -> Floats:
    edges = [(LALA_FRAMES - 1 - LAG_FRAMES, LAG_FRAMES), (0, 0)]
    padded = np.pad(features_of(angles_deg)[:, :LALA_FEATURES], edges, "edge")
    return sliding_window_view(padded, LALA_FRAMES, axis=0).reshape(len(angles_deg), -1)


def _band_rms_deg(angles_deg: Floats, low_hz: float) -> Floats:
    band = butter(2, [low_hz, 6.5], "bandpass", fs=RATE_HZ, output="sos")
    power = uniform_filter1d(sosfiltfilt(band, angles_deg, axis=0) ** 2, RATE_HZ * 2 // 3, axis=0)
    rms_deg: Floats = np.sqrt(np.abs(power))
    return rms_deg


def _tuned_rule(series: list[Floats], truth: Floats) -> FrameDetector:
    """A nod is enough pitch in a band, and more of it than of yaw. All three limits are tuned."""

    def rule(rms_deg: Floats, least_deg: float, ratio: float) -> Floats:
        return (rms_deg[:, PITCH] > np.maximum(least_deg, ratio * rms_deg[:, YAW])).astype(float)

    scored = []
    for low_hz in (1.0, 1.5, 2.0):
        rms_deg = np.concatenate([_band_rms_deg(angles_deg, low_hz) for angles_deg in series])
        for limits in product((0.3, 0.45, 0.6, 0.8, 1.1, 1.5), (0.5, 1, 1.5, 2, 3)):
            said = rule(rms_deg, *limits)[~np.isnan(truth)]
            f1 = 2 * said @ truth[~np.isnan(truth)] / (said.sum() + np.nansum(truth))
            scored.append((f1, low_hz, limits))
    _, low_hz, limits = max(scored)
    return lambda angles_deg: rule(_band_rms_deg(angles_deg, low_hz), *limits)
