"""What a ReSpeaker USB array gains over one of its microphones, in simulated rooms.

Real laughs and backchannels of unseen people come from 1.2 m. Somebody else talks without a pause,
as loudly, from 2.5 m and 60 to 180 degrees away. Prints one JSON object for each way of listening.
"""

import argparse
import heapq
import json
from collections import defaultdict

import numpy as np
import pyroomacoustics

from benchmarks.material import DATA, RATE_HZ
from engaged.config import load_config
from engaged.detectors.spectrum import BLOCK, Framer
from engaged.detectors.voice.array import MicrophoneArray
from engaged.detectors.voice.node import VoiceNode
from engaged.microphones import PRESETS
from engaged.protocol.messages import Audio, Head, Heads
from engaged.protocol.wire import arrival_t
from engaged.sessions.audio import as_messages
from engaged.training.probe import probe
from engaged.training.scoring import figures
from engaged.training.voice import acoustics as ac
from engaged.training.voice.corpus import load_clips

BEHAVIORS = ("backchannel", "laughter")
POSITIONS_M = PRESETS["respeaker-usb"].positions_m
TURN_S, TURNS = 4, 9


def at_bearing(degrees: float, distance_m: float) -> tuple[float, float, float]:
    return distance_m * np.sin(np.radians(degrees)), -0.3, distance_m * np.cos(np.radians(degrees))


def heard_apart(rng: np.random.Generator, sources: list, sounds: list) -> np.ndarray:
    """(sources, microphones, samples). The room's axes are the sensor's."""
    size_m = rng.uniform([6, 2.6, 6], [9, 3.5, 9])
    absorption, order = pyroomacoustics.inverse_sabine(rng.uniform(0.25, 0.55), size_m)
    room = pyroomacoustics.ShoeBox(
        size_m, RATE_HZ, materials=pyroomacoustics.Material(absorption), max_order=min(order, 30)
    )
    center_m = size_m / 2 + rng.uniform(-0.3, 0.3, 3)
    # No board is built quite as drawn.
    room.add_microphone_array((center_m + rng.normal(POSITIONS_M, 0.001)).T)
    for position_m, sound in zip(sources, sounds, strict=True):
        room.add_source(center_m + position_m, signal=sound)
    gains = 10 ** (rng.normal(0, 0.5, (len(POSITIONS_M), 1)) / 20)
    return (
        gains * room.simulate(return_premix=True)[:, :, : TURNS * TURN_S * RATE_HZ // BLOCK * BLOCK]
    )


def main(rooms: int) -> None:
    unseen, rng, config = (
        load_clips([DATA / "audio"])["test"],
        np.random.default_rng(0),
        load_config(),
    )
    by_kind = {
        kind: [clip for clip in unseen if clip.kind == kind] for kind in (*BEHAVIORS, "speech")
    }
    ways = {
        "one microphone": {"channels": [0]},
        "their mean, with no geometry": {},
        "the beam": {"positions_m": POSITIONS_M},
    }
    ratios_db, found, clips = defaultdict(list), defaultdict(list), []
    for _ in range(rooms):
        own = [rng.choice(by_kind[kind]) for kind in list(by_kind) * (TURNS // 3)]
        near = np.concatenate(
            [
                np.resize(
                    np.pad(ac.at_level(c.samples, 1), (RATE_HZ, TURN_S * RATE_HZ)), TURN_S * RATE_HZ
                )
                for c in own
            ]
        )
        rival = np.resize(
            np.concatenate([ac.at_level(c.samples, 1) for c in rng.choice(by_kind["speech"], 60)]),
            len(near),
        )
        bearing = rng.uniform(-30, 30)
        sources = [at_bearing(bearing, 1.2), at_bearing(bearing + rng.uniform(60, 300), 2.5)]
        apart, clips = heard_apart(rng, sources, [near, rival]), clips + own
        spectra = np.stack([Framer(len(POSITIONS_M)).push(source) for source in apart])
        weights = [
            np.eye(4)[0, :, None, None],
            0.25,
            MicrophoneArray(POSITIONS_M, 0).beam(sources[0]),
        ]
        mixed = 0.03 * apart.sum(axis=0).T + rng.normal(0, 2e-4, apart.shape[:0:-1])
        head = Head(person="1", yaw_deg=0, pitch_deg=0, roll_deg=0, position_m=sources[0])
        for (way, settings), weight in zip(ways.items(), weights, strict=True):
            wanted, unwanted = np.square(np.abs((spectra * weight).sum(axis=1))).sum(axis=(1, 2))
            ratios_db[way].append(10 * np.log10(wanted / unwanted))
            frames = (Heads(t=n / 10, heads=[head]) for n in range(10 * TURNS * TURN_S))
            messages = heapq.merge(as_messages([mixed], RATE_HZ, Audio), frames, key=arrival_t)
            node = VoiceNode(config.changed(microphone=settings | {"echo_free": True}))
            found[way] += probe(
                node, messages, [(n * TURN_S, (n + 1) * TURN_S) for n in range(TURNS)]
            )[0]
    for way in ways:
        gains_db = np.subtract(ratios_db[way], ratios_db["one microphone"])
        row = {
            "way": way,
            "rooms": rooms,
            "turns": len(clips),
            "gain_db": round(gains_db.mean(), 1),
        }
        row["gain_interval_db"] = round(2 * gains_db.std(ddof=1) / np.sqrt(rooms), 1)
        for name in BEHAVIORS:
            scored = figures(
                [it[name].p or 0 for it in found[way]],
                [c.kind == name for c in clips],
                [c.speaker for c in clips],
            )
            row[f"{name}_f1"] = np.round([scored["f1"], *scored["f1_interval"]], 2).tolist()
        print(json.dumps(row))


if __name__ == "__main__":
    parser = argparse.ArgumentParser("scripts/measure-array", description=__doc__)
    parser.add_argument("--rooms", type=int, default=24)
    main(parser.parse_args().rooms)
