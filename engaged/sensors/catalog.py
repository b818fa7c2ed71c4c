"""Which sensors the settings ask for, and how each is opened. Their libraries load on demand."""

import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, get_args

from engaged.config import Config
from engaged.microphones import channels_needed
from engaged.protocol.messages import Audio, RobotAudio
from engaged.sensors.device import Capture, DeviceError

SensorName = Literal["microphone", "loopback", "camera", "kinect"]
SENSORS: tuple[SensorName, ...] = get_args(SensorName)

# The extra that a sensor needs, and a module that only that extra brings.
_NEEDS = {
    "microphone": ("microphone", "pyaudio"),
    "loopback": ("microphone", "pyaudio"),
    "camera": ("camera", "ai_edge_litert"),
    "kinect": ("kinect", "pykinect2"),
}


def asked_for(config: Config) -> dict[SensorName, str | int]:
    settings = config.sensors
    choices: dict[SensorName, str | int | None] = {
        "microphone": settings.microphone.device,
        "loopback": settings.loopback.device,
        "camera": None if settings.kinect else settings.camera.source,
        "kinect": "Kinect v2" if settings.kinect else None,
    }
    return {name: choice for name, choice in choices.items() if choice is not None}


def obstacle(name: SensorName) -> str | None:
    """Why this installation cannot run a sensor, if it cannot."""
    extra, module = _NEEDS[name]
    if name == "kinect" and sys.platform != "win32":
        return "the Kinect needs Windows"
    return (
        None
        if find_spec(module)
        else f"the {name} needs the extra `{extra}`: pip install '.[{extra}]'"
    )


def capture(name: SensorName, config: Config) -> Capture:
    if name == "kinect":
        from engaged.sensors import kinect, kinect_binding

        return kinect.capture(config, kinect_binding.KinectV2())
    if name == "camera":
        # Waiting for a camera to be plugged in should not cost the tracker's memory.
        if (
            config.sensors.camera.source == "auto"
            and sys.platform == "linux"
            and not any(Path("/dev").glob("video*"))
        ):
            raise DeviceError("no camera was found")
        from engaged.sensors import camera

        return camera.capture(config)
    from engaged.sensors import microphone

    if name == "loopback":
        return microphone.capture(config.sensors.loopback, RobotAudio, 1)
    return microphone.capture(config.sensors.microphone, Audio, channels_needed(config.microphone))
