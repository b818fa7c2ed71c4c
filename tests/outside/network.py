"""Run by scripts/test-network: the daemon here, and sensors in another network namespace."""

import os
import shutil
import subprocess
from contextlib import closing

from tests.harness import COMMAND, free_ports, run, settings_file, until
from tests.pulse import Pulse

ADDRESS, ELSEWHERE = (
    os.environ["DAEMON_ADDRESS"],
    ["ip", "netns", "exec", os.environ["SENSOR_NAMESPACE"]],
)
# The other machine's counter is a day ahead.
OTHER_CLOCK = ["unshare", "--time", "--fork", "--kill-child", "--monotonic", "86400"]


def test_an_allowed_microphone_is_heard_on_the_daemons_clock_and_a_stranger_is_not(
    daemon, tmp_path
):
    for name in ("daemon", "friend", "stranger"):
        run("keys", tmp_path / name)
    shutil.copy(tmp_path / "friend/own.key", tmp_path / "daemon/allowed/friend.key")
    for name in ("friend", "stranger"):
        shutil.copy(tmp_path / "daemon/own.key", tmp_path / name / "daemon.key")
    ports = dict(zip(("input", "control"), free_ports(2), strict=True))
    running = daemon(
        wait=False,
        bus={name: f"tcp://{ADDRESS}:{port}" for name, port in ports.items()} | {"keys": "daemon"},
    )
    receive = running.subscribe("health", "sensor.audio")
    local = {name: f"tcp://127.0.0.1:{port}" for name, port in ports.items()}
    settings, _ = settings_file(tmp_path, bus=local, sensors={"microphone": {"device": "testmic"}})

    def messages_while(name, seconds):
        command = [*ELSEWHERE, *OTHER_CLOCK, *COMMAND, "sensor", "microphone", "--connect", ADDRESS]
        options = ["--keys", tmp_path / name, "-c", settings]
        with subprocess.Popen(
            [*command, *options], env=pulse.env, stderr=subprocess.PIPE, text=True
        ) as sensor:
            until(lambda: "using testmic" in sensor.stderr.readline())
            heard = [receive()]
            while sum(message["topic"] == "health" for message in heard) < seconds:
                heard.append(receive())
            sensor.kill()
        return heard

    with closing(Pulse(1)) as pulse:
        assert {message["topic"] for message in messages_while("stranger", 6)} == {"health"}
        *_, chunk, health = messages_while("friend", 6)
    assert (chunk["topic"], health["refused"]) == ("sensor.audio", 0)
    assert 0 < health["t"] - chunk["t"] < 0.15
