"""A Kinect v2 as heads: who and where from the skeleton, the angles from the colour picture."""

import time
from contextlib import closing
from itertools import count

import cv2
import numpy as np

from engaged.arrays import Pixels
from engaged.config import Config
from engaged.protocol.messages import Head, Heads
from engaged.sensors.device import Capture, DeviceError, Opened
from engaged.sensors.device_clock import DeviceClock
from engaged.sensors.face.networks import MARGIN, FaceNetworks, Region
from engaged.sensors.face.pose import fit_shape, head_at, mean_face
from engaged.sensors.face.tracker import PRESENT_P, follow
from engaged.sensors.face.weights import find_weights
from engaged.sensors.kinect_frames import Body, Kinect
from engaged.sensors.pictures import Album, Sight

COLOUR_FOCAL_PX = 1064
FACE_HEIGHT_M = 0.19
# It has no event to wait on that ctypes can share, so it is asked.
ASK_EVERY_S = 0.004
STALL_S = 2.0
FIRST_FRAME_S = 10.0


def capture(config: Config, kinect: Kinect) -> Capture:
    with closing(kinect):
        networks = FaceNetworks(find_weights(config.sensors.face_models))
        clock, sight, album = DeviceClock(), Sight(), Album()
        regions: dict[int, Region] = {}
        yield Opened("Kinect v2")
        for seq in count():
            give_up = time.perf_counter() + (STALL_S if seq else FIRST_FRAME_S)
            while (frame := kinect.read()) is None:
                if time.perf_counter() > give_up:
                    raise DeviceError("the Kinect sends no frames; is it plugged in and powered?")
                time.sleep(ASK_EVERY_S)
                yield None
            t = clock.time_of(frame.sensor_s, time.perf_counter())
            picture = np.asarray(
                cv2.flip(cv2.cvtColor(frame.bgra, cv2.COLOR_BGRA2BGR), 1), np.uint8
            )
            blind = sight.is_blind(picture, t)
            found = {
                body.tracking_id: seen
                for body in ([] if blind else frame.bodies)
                if (seen := _find_head(networks, picture, body, regions.get(body.tracking_id)))
            }
            regions = {number: region for number, (_, region) in found.items()}
            yield Heads(t=t, seq=seq, heads=[head for head, _ in found.values()], blind=blind)
            if config.recording.video and (image := album.keep(picture, t)):
                yield image


def _find_head(
    networks: FaceNetworks, picture: Pixels, body: Body, last: Region | None
) -> tuple[Head, Region] | None:
    x, y, z = body.position_m
    if z <= 0 or not np.isfinite(body.pixel).all():
        return None
    center_px = np.array([picture.shape[1] - 1 - body.pixel[0], body.pixel[1]])
    at_joint = Region(center_px, MARGIN * FACE_HEIGHT_M * COLOUR_FOCAL_PX / z, 0)
    # The last region is steadier than the joint, for as long as it stays on this body.
    region = last if last and last.apart(at_joint) < 0.6 else at_joint
    landmarks, confidence = follow(networks, picture, region)
    if confidence < PRESENT_P:
        return None
    fit = fit_shape(*mean_face(), landmarks)
    return head_at(str(body.tracking_id), fit, (-x, -y, z), confidence), Region.around(landmarks)
