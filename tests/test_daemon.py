import json
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import msgpack
import psutil
import pytest
import zmq

from tests.harness import COMMAND, Daemon, free_ports, refusal, run, until
from tests.scripted import swing


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    daemon = Daemon(
        tmp_path_factory.mktemp("daemon"),
        monitor={"port": free_ports(1)[0]},
        turns={"reaction_s": 0.3},
    )
    daemon.feed(head=lambda t: {"pitch_deg": swing(t % 1.6, 0)})
    yield daemon
    daemon.close()


def test_a_turn_is_answered_on_the_socket_and_on_the_bus(running):
    receive = running.subscribe("engagement.")
    result = running.turn(2.5, meta={"line": 7})
    assert (result["meta"], result["person"], result["degraded"], result["short"]) == (
        {"line": 7},
        "p",
        {},
        True,
    )
    assert result["behaviors"]["nod"] > 0.5 > result["behaviors"]["laughter"]
    heard = [receive()]
    while (heard[-1]["topic"], heard[-1]["turn"]) != ("engagement.settled", result["turn"]):
        heard.append(receive())
    assert [m for m in heard if m["topic"] == "engagement.turn"] == [
        result | {"topic": "engagement.turn"}
    ]
    assert {"engagement.live", "engagement.recent"} <= {m["topic"] for m in heard}
    assert running.ask("result", turn=result["turn"])["engagement"] == result


def test_a_retried_edge_is_harmless(running):
    assert running.ask("turn.start", id="a") == running.ask("turn.start", id="a")
    assert running.ask("turn.end", id="a", wait=True) == running.ask("turn.end", id="a", wait=True)


def test_an_edge_may_carry_an_earlier_time_and_a_start_closes_the_open_turn(running):
    time.sleep(0.6)
    first = running.ask("turn.start", t=running.ask("status")["t"] - 0.5)
    second = running.ask("turn.start")
    result = running.ask("result", turn=first["turn"])["engagement"]
    assert (result["start"], result["end"]) == (first["t"], second["t"])
    assert running.ask("turn.end", wait="settled")["engagement"]["kind"] == "settled"


@pytest.mark.parametrize(
    "payload",
    [
        b"",
        b"\xc1",
        b"\x91" * 5000,
        *map(
            msgpack.packb,
            [
                [1],
                {"op": "dance"},
                {"op": "turn.end"},
                {"op": "turn.start", "t": 9e9},
                {"op": "turn.start", "t": float("nan")},
                {"op": "turn.start", "meta": b"x"},
                {"op": "turn.start", "targets": ["moon"]},
                {"op": "result", "turn": 10**6},
                {"op": "character", "character": "nobody"},
            ],
        ),
    ],
    ids=range(12),
)
def test_a_bad_request_gets_a_reason(running, payload):
    with running.socket(zmq.REQ, "control") as control:
        control.send(payload)
        reply = msgpack.unpackb(control.recv())
    assert reply["ok"] is False
    assert reply["error"]


def test_the_character_changes_between_turns(running):
    running.ask("turn.start")
    assert running.ask("character", character="guide")["ok"]
    assert running.ask("turn.end", wait=True)["engagement"]["model"]["character"] == "default"
    assert running.turn(0.2)["model"]["character"] == "guide"


def test_a_faulty_publisher_is_counted_and_harms_nobody(running):
    before = running.ask("status")
    bad = [
        [b"sensor.head"],
        [b"sensor.audio", b"garbage"],
        [b"engagement.turn", msgpack.packb({"score": 1})],
        [b"sensor.robot_pose", msgpack.packb({"yaw_deg": float("nan")})],
        [b"sensor.head", msgpack.packb({"t": before["t"] + 3600, "heads": []})],
        [b"sensor.head", msgpack.packb({"t": before["t"] - 60, "heads": []})],
        [b"sensor.audio", msgpack.packb({"rate": 16_000, "channels": 999, "pcm": b"00"})],
    ]
    with running.socket(zmq.XPUB, "input") as publisher:
        publisher.recv()  # The hub's subscription.

        def misbehave():
            for frames in (
                bad
                + [[b"sensor.transcript", msgpack.packb({"start": 0, "end": 1, "text": "x"})]] * 900
            ):
                publisher.send_multipart(frames)
            publisher.send_multipart([b"sensor.audio", bytes(5 * 2**20)])

        result = running.turn(1.5, during=misbehave)
    after = running.ask("status")
    assert (result["degraded"], result["present"]) == ({}, True)
    assert after["refused"] - before["refused"] >= len(bad)
    assert not any(node["restarts"] for node in after["nodes"].values())


def test_a_second_daemon_says_what_is_in_its_way(running):
    assert "is another daemon running?" in refusal("run", "-c", running.settings_path)


def test_the_daemon_listens_on_loopback_only(running):
    parent = psutil.Process(running.process.pid)
    listening = [
        c for p in (parent, *parent.children()) for c in p.net_connections() if c.status == "LISTEN"
    ]
    assert {connection.laddr.ip for connection in listening} == {"127.0.0.1"}


def test_watch_prints_what_happens(running):
    with subprocess.Popen(
        [*COMMAND, "watch", "--json", "-c", running.settings_path], stdout=subprocess.PIPE
    ) as watcher:
        topics = (json.loads(line)["topic"] for line in watcher.stdout)
        running.ask("turn.start")
        assert "engagement.live" in topics
        running.ask("turn.end")
        assert "engagement.turn" in topics
        watcher.terminate()


def test_the_example_dialogue_manager_runs_against_it(running):
    example = Path(__file__).parents[1] / "examples" / "dialogue_manager.py"
    said = subprocess.run(
        [sys.executable, example, running.bus["control"]],
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    assert said.count("score 0.") == 3


def test_the_doctor_names_what_is_missing_and_its_remedy(running):
    lines = run("doctor", "-c", running.settings_path, "--seconds", 1, "--json", status=1).stdout
    findings = {finding["subject"]: finding for finding in map(json.loads, lines.splitlines())}
    assert "echo_free" in findings["echo"]["remedy"]
    assert findings["sight"] == {"subject": "sight", "text": "heads in view: 1", "remedy": None}
    assert findings["sound"]["remedy"] is None


def test_metrics_follow_the_turns(running):
    def metrics():
        with urllib.request.urlopen(
            f"http://127.0.0.1:{running.settings['monitor']['port']}/metrics"
        ) as reply:
            return dict(
                line.split() for line in reply.read().decode().splitlines() if line[0] != "#"
            )

    until(lambda: running.node("monitor")["state"] == "running")
    time.sleep(0.3)
    score = running.turn(0.5)["score"]
    until(lambda: metrics().get("engaged_score") == str(score))
    assert until(lambda: metrics().get('engaged_node_up{node="voice"}')) == "1.0"
