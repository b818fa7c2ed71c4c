import asyncio
import time
from contextlib import suppress

import numpy as np
import pytest

from engaged.client import Client
from engaged.client.aio import AsyncClient
from engaged.client.fake import FakeClient
from tests.harness import free_ports, until
from tests.scripted import swing


def test_an_absent_daemon_never_stops_the_robot():
    nowhere = [f"tcp://127.0.0.1:{port}" for port in free_ports(3)]
    with (
        Client(*nowhere) as client,
        client.turn(meta={"n": np.int64(1)}) as turn,
        client.playing(np.zeros(800), 16_000),
    ):
        client.played(bytes(320), 16_000)
    assert (turn.number, turn.score, turn.engaged) == (None, None, None)


def test_a_client_carries_on_across_a_restart(daemon):
    running = daemon(turns={"deadline_s": 0.3})
    running.feed()
    ended = []
    with Client(**running.bus, timeout_s=1) as client:
        client.on("turn.end", ended.append)
        with client.turn(meta={"a": 1}) as first:
            time.sleep(0.5)
        with client.turn() as cut:
            running.process.kill()
            running.process.wait()
        running.start()
        until(client.status)
        with suppress(KeyError), client.turn() as failed:
            time.sleep(0.5)
            raise KeyError
        until(lambda: len(ended) == 2)
    assert (first.result.meta, first.engaged, cut.result) == ({"a": 1}, False, None)
    assert failed.result.run_id != first.result.run_id


def test_what_is_played_becomes_the_reference_until_it_is_stopped(daemon):
    running = daemon(turns={"source": "robot_audio", "pause_s": 0.3})
    receive, results = running.subscribe("sensor.robot_audio"), running.subscribe("engagement.turn")
    tone = np.sin(np.arange(220_500) / 9) / 2
    with Client(**running.bus, timeout_s=1) as client:
        until(
            lambda: (
                client.played(bytes(2), 22_050)
                or running.ask("status")["streams"]["sensor.robot_audio"]["state"] == "live"
            )
        )
        with client.playing(tone, 22_050):
            time.sleep(1)
        turn = results()
    chunks = [chunk for chunk in (receive() for _ in range(20)) if len(chunk["pcm"]) > 2]
    heard = np.frombuffer(b"".join(chunk["pcm"] for chunk in chunks), "<i2") / 32_767
    assert heard == pytest.approx(tone[: len(heard)], abs=1e-4)
    assert 0.9 < turn["end"] - turn["start"] < 5


def test_the_asyncio_form_gives_turns_and_events(daemon):
    running = daemon(turns={"deadline_s": 0.3})
    running.feed(head=lambda t: {"pitch_deg": swing(t % 3, 0)})

    async def talk():
        async with (
            AsyncClient(Client(**running.bus, timeout_s=1)) as client,
            client.turn(meta=[1]) as turn,
        ):
            nod = await asyncio.wait_for(anext(client.messages("nod")), 60)
        return nod, turn

    nod, turn = asyncio.run(talk())
    assert (nod.kind, nod.person, turn.result.meta) == ("nod", "p", [1])


def test_the_fake_plays_scores_and_events_from_a_script():
    client, heard, verdicts = FakeClient([0.9, 0.2, None]), [], []
    client.on("barge_in", heard.append)
    for _ in range(4):
        with client.turn() as turn:
            client.emit("nod")
        verdicts.append(turn.engaged)
    client.emit("barge_in")
    assert verdicts == [True, False, None, None]
    assert [event.kind for event in heard] == ["barge_in"]
    with pytest.raises(ValueError, match=r"did you mean 'event\.laughter'"):
        client.on("laugh", print)
