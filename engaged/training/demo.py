"""Makes the bundled session: a synthetic listener who is keen, and then drifts off.

Only sensor data and turn edges are stored. The scores always come from the real detectors.
"""

import heapq
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from engaged.arrays import Floats
from engaged.config import load_config
from engaged.detectors.spectrum import RATE_HZ
from engaged.geometry import angles_toward
from engaged.protocol.messages import Audio, Head, Heads, Message, RobotAudio
from engaged.protocol.wire import arrival_t, encode
from engaged.sessions.audio import as_messages
from engaged.sessions.recording import SessionWriter
from engaged.sessions.script import WrittenTurn, edges_of
from engaged.training.voice import acoustics as ac
from engaged.training.voice.synthesis import Kokoro, hum

ROBOT_VOICE, LISTENER_VOICE = "bf_emma", "am_michael"
PAUSE_S = 1.6
FRAME_RATE_HZ = 30
LISTENER_M = (0.25, 0.05, 1.2)
# Coarser samples, at about the level of the room's noise, halve the size of the file.
QUANTUM = 32 / 32_768


class Beat(NamedTuple):
    """One turn. Times are seconds into it."""

    line: str
    sounds: dict[float, str]
    nods_s: tuple[float, ...]
    glances: dict[float, tuple[float, float]]  # yaw and pitch, away from the robot


BEATS = (
    Beat(
        "Welcome to the clock room. The tall one behind me has been running for "
        "three hundred years, "
        "and in all that time it has stopped only twice. Let me tell you how that came about.",
        {3.2: "mm-hm", 8.0: "wow"},
        (3.0, 7.6),
        {},
    ),
    Beat(
        "The first time was an earthquake. The second time, the keeper's cat fell asleep on the "
        "weights, and the whole town was late for church. The cat was never sorry for it.",
        {2.6: "oh really", 9.0: "laugh"},
        (5.0,),
        {},
    ),
    Beat(
        "Its wheels are cut from brass, and the largest of them has ninety six teeth. "
        "The next one has "
        "eighty four, and the one after that has seventy eight.",
        {},
        (2.5,),
        {6.0: (35, 0), 8.0: (0, 0)},
    ),
    Beat(
        "The oil is changed every second spring, following a schedule "
        "that the committee revised in "
        "nineteen fifty four, and again in nineteen sixty one.",
        {},
        (),
        {2.0: (-40, 5), 5.0: (0, 0), 6.5: (10, -35)},
    ),
    Beat(
        "The minutes of those meetings fill eleven volumes, which are kept in the basement, "
        "in order of date.",
        {},
        (),
        {3.0: (40, -30)},
    ),
)


def write_demo(voices: Path, path: Path) -> None:
    kokoro, rng = Kokoro(voices), np.random.default_rng(0)
    lines = [ac.at_level(kokoro.say(beat.line, ROBOT_VOICE, 0.78, "."), 0.03) for beat in BEATS]
    played = np.concatenate([np.pad(line, (round(PAUSE_S * RATE_HZ), 0)) for line in lines])
    ends_s = np.cumsum([PAUSE_S + len(line) / RATE_HZ for line in lines]).round(2).tolist()
    turns = [
        WrittenTurn(round(end - len(line) / RATE_HZ, 2), end)
        for line, end in zip(lines, ends_s, strict=True)
    ]
    played = np.pad(played, (0, 2 * RATE_HZ))

    said = np.zeros_like(played)
    for beat, turn in zip(BEATS, turns, strict=True):
        for at_s, text in beat.sounds.items():
            sound = _utter(kokoro, rng, text)
            said[round((turn.start_s + at_s) * RATE_HZ) :][: len(sound)] = ac.at_level(sound, 0.03)
    echo = ac.shifted(ac.through(played, ac.room(rng, [], 10)), RATE_HZ * 40 // 1000)
    heard = ac.through(said, ac.room(rng, [], 14)) + echo + rng.normal(0, QUANTUM / 3, len(said))

    streams: list[Iterator[Message]] = [
        (edge.message for edge in edges_of(turns)),
        as_messages([_coarse(heard)], RATE_HZ, Audio),
        as_messages([_coarse(played)], RATE_HZ, RobotAudio),
        _frames(turns, len(played) / RATE_HZ, rng),
    ]
    with closing(SessionWriter(path, load_config(), {"synthetic": True})) as writer:
        for message in heapq.merge(*streams, key=arrival_t):
            writer.write(encode(message), arrival_t(message))


def _utter(kokoro: Kokoro, rng: np.random.Generator, text: str) -> Floats:
    if text == "mm-hm":
        return hum(rng, 115, 2)
    if text != "laugh":
        return kokoro.say(text, LISTENER_VOICE, 1.1, "!")
    # Kokoro reads "ha ha" as words. A laugh is short, breathy bursts that fall in pitch.
    vowel = kokoro.say("huh", LISTENER_VOICE, 1.0, "!")
    middle = ac.at_level(vowel[len(vowel) // 3 :][: RATE_HZ // 7], 1)
    breath = ac.at_level(ac.through(rng.normal(size=RATE_HZ // 5), middle[:60]), 0.25)
    bursts = []
    for number in range(7):
        voiced = ac.stretched(middle, 0.55 + 0.04 * number)
        voiced = np.pad(voiced * np.hanning(len(voiced)), (0, len(breath) - len(voiced)))
        bursts.append(
            0.87**number
            * (np.roll(voiced, 700) + np.roll(breath, 99 * number) * np.hanning(len(breath)))
        )
    return np.concatenate(bursts)


def _coarse(sound: Floats) -> Floats:
    return np.round(sound[:, None] / QUANTUM) * QUANTUM


def _frames(
    turns: list[WrittenTurn], duration_s: float, rng: np.random.Generator
) -> Iterator[Heads]:
    times_s = np.arange(0, duration_s, 1 / FRAME_RATE_HZ)
    aim_deg, nodding_deg = np.zeros((len(times_s), 3)), np.zeros((len(times_s), 3))
    for beat, turn in zip(BEATS, turns, strict=True):
        for at_s, away_deg in beat.glances.items():
            aim_deg[times_s > turn.start_s + at_s, :2] = away_deg
        for at_s in beat.nods_s:  # Three dips of five degrees at 2.3 Hz, as listeners nod.
            cycles = np.clip((times_s - turn.start_s - at_s) * 2.3, 0, 3)
            nodding_deg[:, 1] -= 5 * np.sin(np.pi * cycles) ** 2
    sway_deg = 12 * gaussian_filter1d(rng.normal(size=aim_deg.shape), 25, axis=0)
    angles_deg = gaussian_filter1d(aim_deg, 5, axis=0) + nodding_deg + rng.normal(sway_deg, 0.2)
    angles_deg[:, :2] += angles_toward(LISTENER_M, (0, 0, 0))
    for seq, (t, (yaw, pitch, roll)) in enumerate(
        zip(times_s.tolist(), angles_deg.round(2).tolist(), strict=True)
    ):
        head = Head(
            person="visitor", yaw_deg=yaw, pitch_deg=pitch, roll_deg=roll, position_m=LISTENER_M
        )
        yield Heads(t=t, seq=seq, heads=[head])
