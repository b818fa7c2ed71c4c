"""The Kinect's COM interfaces through pykinect2, and nothing else. Windows only."""

import ctypes
import importlib.util
import sys
from functools import cache
from pathlib import Path
from typing import Any

import comtypes
import numpy as np

from engaged.sensors.device import DeviceError
from engaged.sensors.kinect_frames import Body, Frame

BODIES = 6
JOINTS = 25
HEAD = 3
BGRA = 3
COLOUR_SHAPE = (1080, 1920, 4)
TICKS_PER_S = 10_000_000
E_PENDING = -2_147_483_638


@cache
def _interfaces() -> Any:
    """pykinect2 does not import as shipped: it asserts a 32-bit size for a structure that is not
    used here, and demands the comtypes of 2015."""
    spec = importlib.util.find_spec("pykinect2.PyKinectV2")
    assert spec
    assert spec.origin
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    source = Path(spec.origin).read_text(encoding="latin-1")
    check, comtypes._check_version = comtypes._check_version, lambda *_: None
    try:
        exec(compile(source, spec.origin, "exec", optimize=1), module.__dict__)
    except OSError:
        raise DeviceError(
            "Kinect20.dll is missing; install Kinect for Windows Runtime 2.0"
        ) from None
    finally:
        comtypes._check_version = check
    return module


class KinectV2:
    def __init__(self) -> None:
        self._api = api = _interfaces()
        self._sensor: Any = ctypes.POINTER(api.IKinectSensor)()
        self._bgra = np.zeros(COLOUR_SHAPE, np.uint8)
        self._bodies: list[Body] = []
        try:
            api.DefaultKinectSensor._GetDefaultKinectSensorProto(ctypes.byref(self._sensor))
            self._sensor.Open()
            self._mapper = self._sensor.CoordinateMapper
            self._body_reader = self._sensor.BodyFrameSource.OpenReader()
            self._colour_reader = self._sensor.ColorFrameSource.OpenReader()
        except (OSError, comtypes.COMError) as error:
            raise DeviceError(f"the Kinect cannot be opened: {error}") from None

    def read(self) -> Frame | None:
        """Each colour frame, with the newest bodies: dim light halves only the colour's rate."""
        try:
            if frame := _latest(self._body_reader):
                self._bodies = self._heads_in(frame)
            if not (frame := _latest(self._colour_reader)):
                return None
            buffer = self._bgra.ctypes.data_as(ctypes.POINTER(ctypes.c_ubyte))
            frame.CopyConvertedFrameDataToArray(self._bgra.size, buffer, BGRA)
            return Frame(frame.RelativeTime / TICKS_PER_S, self._bodies, self._bgra)
        except comtypes.COMError as error:
            raise DeviceError(f"the Kinect has failed: {error}") from None

    def close(self) -> None:
        self._body_reader = self._colour_reader = self._mapper = None
        self._sensor.Close()
        self._sensor = None

    def _heads_in(self, frame: Any) -> list[Body]:
        # A new array each time, indexed once: every indexing makes a wrapper that calls Release.
        slots = (ctypes.POINTER(self._api.IBody) * BODIES)()
        frame.GetAndRefreshBodyData(BODIES, slots)
        heads = []
        for body in [body for body in list(slots) if body and body.IsTracked]:
            joints = (self._api._Joint * JOINTS)()
            body.GetJoints(JOINTS, joints)
            if joints[HEAD].TrackingState:
                at = joints[HEAD].Position
                pixel = self._mapper.MapCameraPointToColorSpace(at)
                heads.append(Body(body.TrackingId, (at.x, at.y, at.z), (pixel.x, pixel.y)))
        return heads


def _latest(reader: Any) -> Any:
    try:
        return reader.AcquireLatestFrame()
    except comtypes.COMError as error:
        if error.hresult != E_PENDING:
            raise
        return None
