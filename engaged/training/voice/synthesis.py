"""A corpus of synthetic speech, for the words and voices that the recordings lack."""

import csv
import io
import json
import subprocess
from collections.abc import Iterator
from functools import cache
from itertools import chain, product
from pathlib import Path

import numpy as np
import onnxruntime
import soundfile
import soxr
from huggingface_hub import hf_hub_download

from engaged.arrays import Floats
from engaged.detectors.spectrum import RATE_HZ
from engaged.training.voice import phrases

KOKORO = "onnx-community/Kokoro-82M-v1.0-ONNX"
KOKORO_RATE_HZ = 24_000
STYLE_SIZE = 256
# Robots speak in other synthesizers' voices too. These only ever play the robot.
PIPER = "rhasspy/piper-voices"
PIPER_VOICES = ("en_US-john-medium", "en_US-ljspeech-medium", "en_GB-cori-high")
ESPEAK_VOICES = (
    "en-us",
    "en-gb",
    "en-us+f2",
    "en-gb+f3",
    "en-us+m3",
    "en-gb+f4",
    "en-us+klatt",
    "en-gb+m7",
)


class Kokoro:
    """The Kokoro synthesizer. `voices` is the folder of that name in the kokoro-js package."""

    def __init__(self, voices: Path) -> None:
        self._session = onnxruntime.InferenceSession(hf_hub_download(KOKORO, "onnx/model.onnx"))
        tokenizer = Path(hf_hub_download(KOKORO, "tokenizer.json")).read_text(encoding="utf-8")
        self._token_of = json.loads(tokenizer)["model"]["vocab"]
        self.styles = {
            path.stem: np.fromfile(path, np.float32).reshape(-1, STYLE_SIZE)
            for path in sorted(voices.glob("*.bin"))
        }

    def say(self, text: str, voice: str, speed: float = 1.0, ending: str = "") -> Floats:
        """Samples at 16 kHz, without the silence around them."""
        tokens = [self._token_of[c] for c in _phonemes(text) + ending if c in self._token_of]
        inputs = {
            "input_ids": np.array([[0, *tokens, 0]]),
            "style": self.styles[voice][len(tokens)][None],
            "speed": np.array([speed], np.float32),
        }
        sound: Floats = soxr.resample(
            self._session.run(None, inputs)[0][0], KOKORO_RATE_HZ, RATE_HZ
        )
        return _trimmed(sound)


def _trimmed(sound: Floats) -> Floats:
    loud = np.flatnonzero(np.abs(sound) > 0.02 * np.abs(sound).max())
    return sound[loud[0] : loud[-1]]


def _robot_lines() -> Iterator[tuple[str, str, str, Floats]]:
    texts = [*phrases.ROBOT_LINES, "Yeah.", "Okay.", "Ha ha!", "Oh, right."]
    for voice in PIPER_VOICES:
        path = "/".join(["en", *voice.split("-"), f"{voice}.onnx"])
        session = onnxruntime.InferenceSession(hf_hub_download(PIPER, path))
        settings = json.loads(Path(hf_hub_download(PIPER, f"{path}.json")).read_bytes())
        for text in texts:
            letters = "_".join(f"^{_phonemes(text)}{text[-1]}$")
            ids = [
                number
                for letter in letters
                for number in settings["phoneme_id_map"].get(letter, [])
            ]
            inputs = {
                "input": [ids],
                "input_lengths": [len(ids)],
                "scales": np.array([0.667, 1, 0.8], np.float32),
            }
            sound = session.run(None, inputs)[0].ravel()
            yield (
                f"piper_{voice}",
                "robot_tts",
                text,
                _trimmed(soxr.resample(sound, settings["audio"]["sample_rate"], RATE_HZ)),
            )
    for voice, text in product(ESPEAK_VOICES, texts):
        wav = subprocess.run(
            ["espeak-ng", "--stdout", "-v", voice, text], capture_output=True, check=True
        ).stdout
        yield (
            f"espeak_{voice}",
            "robot_tts",
            text,
            _trimmed(soxr.resample(*soundfile.read(io.BytesIO(wav)), RATE_HZ)),
        )


@cache
def _phonemes(text: str) -> str:
    if text.startswith("/"):
        return text.strip("/")
    command = ["espeak-ng", "-q", "--ipa", "-v", "en-us", text]
    clauses = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout
    return ", ".join(clauses.strip().splitlines())


def hum(rng: np.random.Generator, pitch_hz: float, syllables: int) -> Floats:
    """A closed-mouth "mm" or "mm-hm", which Kokoro cannot say without adding vowels."""
    poles_hz = np.array([270, 1100, 2200, 3200]) * rng.uniform(0.85, 1.2, 4)
    pole_gains = np.array([1, 0.03, 0.03, 0.008]) * 10 ** rng.uniform([0, -0.5, -0.5, -0.5], 0.3)

    def nose(hz: Floats) -> Floats:
        gains: Floats = (pole_gains / np.hypot(1, (hz[..., None] - poles_hz) / 90) ** 2).sum(-1)
        return gains

    parts = []
    for syllable in range(syllables):
        if syllable:  # The "h" is breath through the nose.
            hiss = np.fft.rfft(rng.normal(size=2 * int(rng.uniform(0.02, 0.05) * RATE_HZ)))
            breath = np.fft.irfft(hiss * nose(np.linspace(0, RATE_HZ / 2, len(hiss))) ** 0.4)
            parts.append(breath / breath.std() * rng.uniform(0.01, 0.06))
        x = np.linspace(0, 1, int(rng.uniform(0.13, 0.5 / syllables) * RATE_HZ))
        glide = rng.uniform(0, 0.45) if syllable else rng.uniform(-0.35, 0.08)
        jitter = np.interp(x, np.linspace(0, 1, 25), rng.normal(0, 0.008, 25))
        f0_hz = pitch_hz * (1 + glide * x + jitter)
        orders = np.arange(1, int(4500 / f0_hz.max()))[:, None]
        partials = np.sin(orders * 2 * np.pi * np.cumsum(f0_hz) / RATE_HZ) * nose(orders * f0_hz)
        tone = partials.sum(0) * np.abs(np.sin(np.pi * x)) ** rng.uniform(0.3, 0.8)
        parts.append(tone / tone.std() * rng.uniform(0.6, 1))
    return np.concatenate(parts).astype(np.float32)


def _script(voice: str, rng: np.random.Generator) -> Iterator[tuple[str, str]]:
    """Labels and texts for one voice. The first letter of its name is its language."""
    japanese = voice.startswith("j")
    for label, texts, count in (
        ("backchannel", phrases.CONTINUERS, 16),
        ("backchannel", phrases.AIZUCHI * 2, 30 if japanese else 5),
        ("filler", phrases.FILLERS, 2),
        ("speech", phrases.SHORT_SPEECH, 14),
        ("speech", phrases.JAPANESE_SPEECH, 23 if japanese else 4),
        ("speech", phrases.GREETINGS, 4),
        ("speech", phrases.INTERRUPTIONS, 2),
        ("robot_tts", phrases.ROBOT_LINES, 2),
    ):
        for text in rng.choice(texts, count, replace=False):
            yield label, str(text)
    for _ in range(20 if japanese else 6):
        yield "speech", made_up_word(rng)


def made_up_word(rng: np.random.Generator) -> str:
    return f"/{''.join(rng.choice(phrases.SYLLABLES, rng.choice([2, 2, 3])))}/"


def _clips(
    kokoro: Kokoro, voice: str, rng: np.random.Generator
) -> Iterator[tuple[str, str, Floats]]:
    for label, text in _script(voice, rng):
        ending = str(rng.choice([".", ".", ",", "!", "?", "…"]))
        yield label, text, kokoro.say(text, voice, rng.uniform(0.85, 1.35), ending)
    female = voice[1] == "f"
    for text, syllables in [("mm", 1)] * 2 + [("mm-hm", 2)] * 4:
        pitch_hz = rng.uniform(160, 250) if female else rng.uniform(85, 140)
        yield "backchannel", text, hum(rng, pitch_hz, syllables)


def write_corpus(voices: Path, folder: Path, seed: int = 0) -> None:
    """Write clips and a labels.tsv that `engaged train voice` reads like any other corpus."""
    kokoro = Kokoro(voices)
    rng = np.random.default_rng(seed)
    (folder / "audio").mkdir(parents=True)
    with (folder / "labels.tsv").open("x", encoding="utf-8", newline="") as table:
        rows = csv.writer(table, delimiter="\t")
        rows.writerow(["file", "start_s", "end_s", "label", "speaker", "text", "origin"])
        listeners = (
            (f"kokoro_{v}", *clip) for v in kokoro.styles for clip in _clips(kokoro, v, rng)
        )
        for index, (speaker, label, text, sound) in enumerate(chain(listeners, _robot_lines())):
            name = f"audio/{index:05}.flac"
            soundfile.write(folder / name, 0.7 * sound / np.abs(sound).max(), RATE_HZ)
            rows.writerow(
                [name, 0, f"{len(sound) / RATE_HZ:.3f}", label, speaker, text, "synthetic"]
            )
