"""A camera, a stream or a video file, as heads."""

import sys
import time
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import cv2

from engaged.arrays import Pixels
from engaged.config import CameraSettings, Config, without_secrets
from engaged.errors import InputError
from engaged.media import read_pictures
from engaged.protocol.messages import Heads, SensorMessage
from engaged.sensors.device import Capture, DeviceError, Opened
from engaged.sensors.device_clock import DeviceClock
from engaged.sensors.face.networks import FaceNetworks
from engaged.sensors.face.pose import head_at, position_in
from engaged.sensors.face.tracker import FaceTracker
from engaged.sensors.face.weights import find_weights
from engaged.sensors.pictures import Album, Sight

FRAME_RATE_HZ = 30
AUTO_TRIES = 4
# A tracker that is this far behind a stream skips pictures until it has caught up.
MAX_LAG_S = 0.1

Pictures = Iterable[tuple[float, Pixels]]

cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


def heads_in(pictures: Pictures, config: Config) -> Iterator[SensorMessage]:
    settings, sight, album = config.sensors.camera, Sight(), Album()
    tracker = FaceTracker(FaceNetworks(find_weights(config.sensors.face_models)))
    for seq, (t, raw) in enumerate(pictures):
        picture = raw[:, ::-1].copy() if settings.mirrored else raw
        size_px, blind = (picture.shape[1], picture.shape[0]), sight.is_blind(picture, t)
        heads = [
            head_at(
                face.name,
                face.fit,
                position_in(face.fit, size_px, settings.field_of_view_deg),
                face.confidence,
            )
            for face in ([] if blind else tracker.track(picture, t))
        ]
        yield Heads(t=t, seq=seq, heads=heads, blind=blind)
        if config.recording.video and (image := album.keep(picture, t)):
            yield image


def capture(config: Config) -> Capture:
    settings = config.sensors.camera
    source = str(settings.source)
    if source == "auto" or source.isdigit() or source.startswith("/dev/"):
        name, pictures = _open_device(source, settings)
    else:
        name, pictures = without_secrets(source), _paced(source)
    messages = heads_in(pictures, config)
    first = next(messages)
    yield Opened(name)
    yield from chain([first], messages)


def _open_device(source: str, settings: CameraSettings) -> tuple[str, Pictures]:
    choices: list[int | str] = [int(source) if source.isdigit() else source]
    backend = cv2.CAP_V4L2 if sys.platform == "linux" else cv2.CAP_ANY
    for choice in range(AUTO_TRIES) if source == "auto" else choices:
        if (device := cv2.VideoCapture(choice, backend)).isOpened():
            # Most USB cameras reach this rate at this size only with compression.
            device.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
            device.set(cv2.CAP_PROP_FRAME_WIDTH, settings.size_px[0])
            device.set(cv2.CAP_PROP_FRAME_HEIGHT, settings.size_px[1])
            device.set(cv2.CAP_PROP_FPS, FRAME_RATE_HZ)
            return f"camera {choice}", _read_device(device)
    raise DeviceError(
        "no camera was found" if source == "auto" else f"camera {source} was not found"
    )


def _read_device(device: cv2.VideoCapture) -> Pictures:
    try:
        while device.grab():
            t, (_, picture) = time.perf_counter(), device.retrieve()
            if picture is not None:
                yield t, picture  # type: ignore[misc]
    finally:
        device.release()
    raise DeviceError("the camera has stopped sending; is it unplugged?")


def _paced(source: str) -> Pictures:
    """A stream keeps its own pace. A file is played at its own, and starts again when it ends."""
    clock, started, last_t = DeviceClock(), None, 0.0
    is_file = "://" not in source
    try:
        for video_s, picture in read_pictures(Path(source) if is_file else source):
            started = started or time.perf_counter() - video_s
            if is_file:
                time.sleep(max(0, started + video_s - time.perf_counter()))
            now = time.perf_counter()
            t = started + video_s if is_file else clock.time_of(video_s, now)
            if t > last_t and now - t < MAX_LAG_S:
                yield (last_t := t), picture
    except InputError as error:
        raise DeviceError(str(error)) from None
    raise DeviceError(f"{without_secrets(source)} has ended")
