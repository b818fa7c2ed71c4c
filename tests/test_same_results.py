"""However the input is cut, ordered or carried, the results are the same."""

from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from engaged.bundled import DEMO_SESSION
from engaged.config import load_config
from engaged.sessions.recording import read_messages
from tests.harness import replay, settings_file
from tests.scripted import RATE_HZ, Played

TOPICS = ("sensor.audio", "sensor.robot_audio", "sensor.head")
TURNS = [(1.6, 5.0), (5.5, 10.013)]


@cache
def stream(topic):
    return [message for _, message in read_messages(DEMO_SESSION, (topic,)) if message.t < 12]


def recut(chunks, size):
    pcm = b"".join(chunk.pcm for chunk in chunks)
    return [
        replace(chunks[0], t=at / RATE_HZ, seq=at // size, pcm=pcm[2 * at : 2 * (at + size)])
        for at in range(0, len(pcm) // 2, size)
    ]


def outcome(played):
    results = [*played.turns, *played.results("settled")]
    return [value for result in results for value in (result.score, *result.behaviors.values())]


@cache
def expected():
    return outcome(Played(load_config(), TURNS, *map(stream, TOPICS)))


@settings(max_examples=15)
@given(
    st.integers(50, 1600),
    st.integers(50, 1600),
    st.lists(st.floats(0, 0.04), min_size=3, max_size=3),
)
def test_chunk_size_and_arrival_order_do_not_matter(config, size, robot_size, delays_s):
    audio, robot, heads = map(stream, TOPICS)
    played = Played(
        config,
        TURNS,
        recut(audio, size),
        recut(robot, robot_size),
        heads,
        delay=lambda m: delays_s[TOPICS.index(m.topic)],
    )
    assert max(expected()) > 0.9
    assert outcome(played) == pytest.approx(expected(), abs=1e-3)


def test_live_and_flat_out_replay_agree_and_the_demo_listener_drifts_off(tmp_path):
    path, _ = settings_file(tmp_path)
    flat = replay("--demo", "-c", path, topic=("engagement.turn", "engagement.settled"))
    live = replay(
        "--demo",
        "-c",
        path,
        "--live",
        "--speed",
        3,
        topic=("engagement.turn", "engagement.settled"),
    )
    assert len(live) == len(flat) == 10
    assert sum(not result["degraded"] for result in live) >= 6
    for ours, theirs in zip(flat, live, strict=True):
        if not theirs["degraded"]:
            assert theirs["behaviors"] == pytest.approx(ours["behaviors"], abs=1e-3)
            assert theirs["score"] == pytest.approx(ours["score"], abs=1e-3)
    assert flat[0]["score"] - flat[-1]["score"] > 0.3
