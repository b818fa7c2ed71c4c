"""Run by scripts/test-windows, in Windows' own Python under Wine."""

import ctypes
import gc
import os
import time

import pytest

from engaged.sensors.device import DeviceError
from engaged.sensors.kinect_binding import KinectV2
from tests.harness import replay, settings_file, until


def variable(name):
    return ctypes.c_int32.in_dll(ctypes.WinDLL("Kinect20"), name)


def test_the_binding_gives_heads_pictures_and_times_and_leaks_no_reference():
    kinect = KinectV2()
    frames = [until(kinect.read) for _ in range(30)]
    (body,) = frames[-1].bodies
    assert (body.tracking_id, body.position_m, body.pixel) == (
        2**56 + 2,
        (0.25, 0.5, 2),
        (1093, 274),
    )
    assert frames[-1].bgra[-1, -1].tolist() == [7, 7, 200, 7]
    assert 0.9 < frames[-1].sensor_s - frames[0].sensor_s < 10
    kinect.close()
    gc.collect()
    assert [variable(name).value for name in ("references", "fewest_references", "is_open")] == [
        0,
        0,
        0,
    ]


def test_a_failing_sensor_is_a_device_error_and_opens_again():
    kinect, variable("failure").value = KinectV2(), -2_147_467_259
    with pytest.raises(DeviceError, match="has failed"):
        kinect.read()
    kinect.close()
    kinect, variable("failure").value = KinectV2(), 0
    assert until(kinect.read)
    kinect.close()


def test_the_daemon_scores_restarts_a_worker_and_takes_its_children_with_it(daemon):
    running = daemon()
    running.feed()
    assert running.turn(2)["score"] is not None
    os.kill(running.node("gaze")["pid"], 9)
    until(lambda: (node := running.node("gaze"))["restarts"] and node["state"] == "running")
    assert running.turn(2)["behaviors"]["gaze"] is not None
    kernel = ctypes.WinDLL("kernel32")
    child = kernel.OpenProcess(0x100000, False, running.node("voice")["pid"])
    running.process.kill()
    time.sleep(0.1)
    assert child
    assert kernel.WaitForSingleObject(child, 30_000) == 0


def test_the_demo_replays(tmp_path):
    turns = replay("--demo", "-c", settings_file(tmp_path)[0])
    assert turns[0]["score"] - turns[-1]["score"] > 0.3
