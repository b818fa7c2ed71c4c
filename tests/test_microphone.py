import os
import signal
from contextlib import closing

import numpy as np
import pytest
import soundfile

from engaged.sensors.device_clock import DeviceClock
from tests.harness import run, settings_file, until
from tests.pulse import Pulse


@pytest.fixture
def pulse(program):
    pytest.importorskip("pyaudio")
    program("pulseaudio")
    with closing(Pulse(6)) as rig:
        yield rig


def test_six_channels_arrive_bit_exact_and_survive_unplugging_and_freezing(daemon, pulse, tmp_path):
    running = daemon(
        popen={"env": pulse.env},
        sensors={"microphone": {"device": "TESTMIC"}},
        microphone={"preset": "respeaker-usb"},
    )
    receive = running.subscribe("sensor.audio")
    played = np.random.default_rng(0).integers(1, 3000, (16_000, 6), np.int16)
    soundfile.write(tmp_path / "six.wav", played, 16_000)
    pulse.play(tmp_path / "six.wav").wait()
    chunks = []
    while (
        np.count_nonzero(heard := np.frombuffer(b"".join(c["pcm"] for c in chunks), "<i2"))
        < played.size
    ):
        chunks.append(receive())
    assert np.array_equal(heard[heard > 0].reshape(-1, 6), played)
    assert np.median(np.diff([chunk["t"] for chunk in chunks])) == pytest.approx(0.02, abs=1e-6)

    pulse.unplug()
    until(lambda: running.node("microphone")["problem"])
    assert running.turn()["behaviors"]["laughter"] is None
    pulse.plug_in()
    until(lambda: not running.node("microphone")["problem"])
    os.kill(running.node("microphone")["pid"], signal.SIGSTOP)
    until(lambda: (node := running.node("microphone"))["restarts"] and node["notes"])
    until(lambda: running.ask("status")["streams"]["sensor.audio"]["state"] == "live")


def test_with_no_settings_it_says_what_it_chose_and_what_is_missing(daemon, pulse):
    running = daemon(
        popen={"env": pulse.env},
        sensors={
            "microphone": {"device": "auto"},
            "loopback": {"device": "testmic"},
            "camera": {"source": 63},
        },
    )
    until(lambda: running.ask("status")["streams"]["sensor.robot_audio"]["state"] == "live")
    assert "microphone: using " in running.log
    assert "camera 63 was not found" in running.log


def test_the_doctor_starts_its_own_daemon_and_finds_a_muted_microphone(pulse, tmp_path):
    path, _ = settings_file(tmp_path, sensors={"microphone": {"device": "testmic"}})
    said = run("doctor", "-c", path, "--seconds", 1, status=1, env=pulse.env).stdout
    assert "input device: 'testmic'" in said
    assert "channel 0 gives only zeros\n         remedy: unmute" in said


@pytest.mark.parametrize("ppm", [-100, 100])
def test_the_clock_follows_a_drifting_card_through_jitter_and_stalls(ppm):
    clock, rng = DeviceClock(), np.random.default_rng(0)
    device_s = np.arange(1, 90_000) * 0.02
    true_t = 5 + device_s * (1 + ppm / 1e6)
    arrived = np.maximum.accumulate(
        true_t + rng.exponential(0.005, len(true_t)) + 2 * (rng.random(len(true_t)) < 1e-4)
    )
    stamped = np.array([clock.time_of(*pair) for pair in zip(device_s, arrived, strict=True)])
    assert np.abs(stamped - true_t)[50:].max() < 0.003
    assert clock.losses == 0
    for step in range(1, 150):
        clock.time_of(device_s[-1] + step * 0.02, true_t[-1] + 0.5 + step * 0.02)
    assert clock.losses == 1
