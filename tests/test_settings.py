from pathlib import Path

import pytest

from engaged.bundled import CONFIGS
from engaged.config import load_config, without_secrets
from engaged.errors import InputError
from engaged.microphones import channels_needed
from engaged.protocol import control


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gaze:\n  radus_m: 1\n", r":2: gaze.radus_m: unknown key; did you mean 'radius_m'"),
        ("gaz: {}\n", r":1: gaz: unknown key; did you mean 'gaze'"),
        ("\nengagement:\n  threshold: 2\n", r":3: engagement.threshold: expected `float` <= 1"),
        ("microphone: {preset: respeaker}\n", r"did you mean 'respeaker-usb'"),
        ("gaze: {radius_m: .nan}\n", r"gaze.radius_m"),
        ("gaze: {radius_m: 1}\ngaze: {}\n", r":2: gaze: is given twice"),
        ("gaze: [\n", r"not valid YAML"),
        ("a: &a [1]\nb: *a\n", r"aliases"),
        ("a: " + "[" * 500, r"nesting over 16"),
        ("bus: {input: 'tcp://0.0.0.0:7811'}\n", r"needs keys"),
        ("bus: {input: 'tcp://0.0.0.0:1@127.0.0.1:2'}\n", r"must have the form"),
        ("bus: {input: 'ipc://bus'}\n", r"must have the form"),
    ],
)
def test_a_bad_file_is_refused_with_its_place(tmp_path, text, message):
    (tmp_path / "robot.yaml").write_text(text)
    with pytest.raises(InputError, match=f"robot.yaml.*{message}"):
        load_config(tmp_path / "robot.yaml")


def test_a_file_changes_only_what_it_names_and_paths_follow_it(tmp_path, config):
    (tmp_path / "robot.yaml").write_text("gaze: {radius_m: 0.2}\nnod: {model: my.onnx}\nvoice:\n")
    expected = config.changed(gaze={"radius_m": 0.2}, nod={"model": str(tmp_path / "my.onnx")})
    assert load_config(tmp_path / "robot.yaml") == expected


def test_shipped_files_are_found_outside_a_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert load_config(Path("configs/external.yaml")).sensors.microphone.device is None
    assert load_config(Path("kinect")) == load_config(CONFIGS / "kinect.yaml")


def test_the_client_and_the_settings_agree_on_the_default_ports(config):
    ours = (control.OUTPUT_ENDPOINT, control.INPUT_ENDPOINT, control.CONTROL_ENDPOINT)
    assert (config.bus.output, config.bus.input, config.bus.control) == ours


@pytest.mark.parametrize(
    ("microphone", "count"),
    [
        ({}, 1),
        ({"preset": "respeaker-usb"}, 6),
        ({"reference_channel": 0}, 2),
        ({"channels": [2]}, 3),
    ],
)
def test_as_many_channels_are_captured_as_have_a_role(config, microphone, count):
    assert channels_needed(config.changed(microphone=microphone).microphone) == count


def test_a_cameras_address_is_shown_without_its_secrets():
    assert without_secrets("rtsp://me:p@ss@10.0.0.2:554/key123?token=x") == "rtsp://10.0.0.2:554"
    assert without_secrets("me@home.mp4") == "me@home.mp4"
