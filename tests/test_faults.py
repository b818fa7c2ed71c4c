import os
import signal
import socket
import time

import msgpack
import psutil
import pytest
import zmq

from engaged.protocol.messages import Heads, Tick
from engaged.protocol.wire import encode
from engaged.runtime.streams import Streams
from engaged.runtime.worker import shed
from tests.harness import Daemon, run, settings_file, until

OWN_BEHAVIOR = {"voice": "laughter", "nod": "nod", "gaze": "gaze", "engagement": "gaze"}


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    daemon = Daemon(tmp_path_factory.mktemp("faults"))
    daemon.feed()
    yield daemon
    daemon.close()


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
@pytest.mark.parametrize("name", OWN_BEHAVIOR)
def test_a_turn_is_answered_whichever_process_fails_and_the_next_is_whole(running, name, fault):
    before = running.node(name)
    running.ask("turn.start")
    time.sleep(0.6)
    os.kill(before["pid"], fault)
    result = running.ask("turn.end", wait=True)["engagement"]
    # The engagement node keeps nothing that matters, so a new one may be in time for all of it.
    assert OWN_BEHAVIOR[name] in result["degraded"] or (name == "engagement" and result["score"])
    until(
        lambda: (
            (node := running.node(name))["restarts"] > before["restarts"]
            and node["state"] == "running"
        )
    )
    time.sleep(0.2)
    assert running.turn(0.6)["degraded"] == {}
    assert not psutil.pid_exists(before["pid"])


def test_a_stalled_subscriber_holds_nobody_up(running):
    with running.context.socket(zmq.SUB) as stalled:
        stalled.rcvhwm, stalled.rcvbuf = 1, 1024
        stalled.connect(running.bus["output"])
        stalled.subscribe("")
        assert running.turn(2)["degraded"] == {}


def test_a_turn_whose_dialogue_manager_died_ends_itself(daemon):
    running = daemon(turns={"max_s": 0.5})
    receive = running.subscribe("turn.end", "engagement.turn")
    running.ask("turn.start")
    assert receive()["ended_by"] == "limit"
    assert receive()["score"] is None


def test_a_sensor_that_stops_mid_turn_gives_null(daemon):
    running = daemon()
    feeder = running.feed()
    result = running.turn(2, during=lambda: feeder.topics.discard("sensor.head"))
    assert result["behaviors"]["nod"] is None
    assert result["behaviors"]["laughter"] < 0.5


def test_no_child_outlives_a_killed_daemon_not_even_a_frozen_one(daemon):
    running = daemon()
    children = psutil.Process(running.process.pid).children()
    assert len(children) == 4
    children[0].suspend()
    running.process.kill()
    until(lambda: not any(map(is_alive, children)))


def test_a_stop_answers_the_open_turn_and_systemd_is_kept_informed(daemon, tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0engaged-test-{os.getpid()}")
        systemd.settimeout(60)
        running = daemon(
            wait=False,
            popen={"env": os.environ | {"NOTIFY_SOCKET": f"@engaged-test-{os.getpid()}"}},
        )
        while systemd.recv(100) != b"READY=1":
            pass
        assert systemd.recv(100) == b"WATCHDOG=1"
    receive = running.subscribe("turn.end", "engagement.turn")
    running.ask("turn.start")
    assert running.stop() == 0
    assert (receive()["ended_by"], receive()["topic"]) == ("shutdown", "engagement.turn")


def test_a_bad_model_stops_the_start_with_its_cause(tmp_path):
    (tmp_path / "nod.onnx").write_text("no model")
    path, _ = settings_file(tmp_path, nod={"model": "nod.onnx"})
    assert "nod.onnx: is not an ONNX model" in run("run", "-c", path, status=2).stderr
    assert "correct the settings under `nod`" in run("doctor", "-c", path, status=1).stdout


def test_a_worker_far_behind_skips_to_the_present():
    def second(t):
        return [Tick(t=t, run_id="", turn=None, windows=[]), Heads(t=t, heads=[])]

    assert shed(second(0) + second(0.5), max_lag_s=1) == second(0) + second(0.5)
    assert shed(second(0) + second(1) + second(2), max_lag_s=1) == second(2)


def test_a_flood_is_cut_off_and_other_streams_pass():
    streams, pose = Streams(0), [b"sensor.robot_pose", msgpack.packb({})]
    admitted = sum(streams.admit(pose, 1.0) is not None for _ in range(8000))
    assert (admitted, streams.refused) == (5000, 3000)
    assert streams.admit(encode(Heads(t=1, heads=[])), 1.0)
