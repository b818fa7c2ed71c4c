import functools
import http.server
import os
import shutil
import threading
import time

import av
import cv2
import numpy as np
import pytest

from engaged.errors import InputError
from engaged.geometry import miss_distance_m
from engaged.media import read_pictures
from engaged.protocol.messages import Heads
from engaged.sensors import kinect
from engaged.sensors.camera import heads_in
from engaged.sensors.device import DeviceError
from engaged.sensors.face.networks import FaceNetworks
from engaged.sensors.face.weights import DETECTOR, find_weights
from engaged.sensors.kinect_frames import Body, Frame
from engaged.sessions.recording import read_messages, read_metadata
from engaged.training.mean_face import measure
from tests.harness import replay, run, until
from tests.scripted import swing


@pytest.fixture(scope="module")
def still(data, face_weights):
    """A picture of somebody who had no part in the mean face, by our pitch and yaw."""

    def picture(pitch=0, yaw=0):
        (path,) = (data / "video/pointing04-stills/images").glob(
            f"person101??{pitch:+}{-yaw:+}.jpg"
        )
        return cv2.imread(str(path))

    return picture


def placed(picture, x=640, y=360, scale=1.0, size=(1280, 720)):
    move = np.array([[scale, 0, x - 192 * scale], [0, scale, y - 130 * scale]])
    return cv2.warpAffine(picture, move, size, borderValue=(150, 150, 150))


def only_head(config, picture):
    (head,) = next(heads_in([(0, picture)], config)).heads
    return head


def write_video(path, pictures, with_sound=False):
    with av.open(str(path), "w") as container:
        video = container.add_stream("mpeg4", 30, width=384, height=288, bit_rate=3_000_000)
        audio = container.add_stream("aac", 44_100, layout="mono") if with_sound else None
        for number, picture in enumerate(pictures):
            container.mux(video.encode(av.VideoFrame.from_ndarray(picture, "bgr24")))
            if audio:
                hiss = np.random.default_rng(number).normal(0, 0.001, (1, 1470)).astype(np.float32)
                frame = av.AudioFrame.from_ndarray(hiss, "fltp", "mono")
                frame.sample_rate = 44_100
                container.mux(audio.encode(frame))
        container.mux([*video.encode(), *(audio.encode() if audio else ())])
    return path


def tipped(picture, degrees):
    """The face as a rounded surface, turned about the ears."""
    y, x = np.indices(picture.shape[:2], np.float32)
    depth_px = 85 * np.exp(-(((x - 192) / 75) ** 2) - ((y - 140) / 105) ** 2)
    return cv2.remap(
        picture,
        x,
        y + depth_px * np.float32(np.sin(np.radians(degrees))),
        cv2.INTER_LINEAR,
        borderMode=cv2.BORDER_REPLICATE,
    )


def noisy(pictures):
    rng = np.random.default_rng(0)
    return (cv2.add(picture, rng.integers(0, 6, picture.shape, np.uint8)) for picture in pictures)


def test_angles_on_people_who_did_not_shape_the_mean_face(data, face_weights):
    found = measure(data / "video/pointing04-stills", FaceNetworks(face_weights))
    assert found["missed"] == 0
    assert max(found["yaw_and_pitch_wrong_signs"]) < 0.1 * found["pictures"]
    assert np.mean(found["yaw_and_pitch_error_deg"]) < 8


def test_signs_and_mirroring(config, still):
    assert only_head(config, still(yaw=30)).yaw_deg > 10
    assert (
        only_head(config.changed(sensors={"camera": {"mirrored": True}}), still(yaw=30)).yaw_deg
        < -10
    )
    clockwise = cv2.warpAffine(still(), cv2.getRotationMatrix2D((192, 144), -20, 1), (384, 288))
    assert only_head(config, clockwise).roll_deg - only_head(
        config, still()
    ).roll_deg == pytest.approx(20, abs=3)


@pytest.mark.parametrize(("x", "y"), [(150, 360), (1130, 200), (640, 580)])
def test_a_face_off_the_axis_keeps_its_gaze_target(config, still, x, y):
    frontal, turned = (only_head(config, placed(still(yaw=yaw), x, y)) for yaw in (0, 30))
    assert miss_distance_m(frontal, (0, 0, 0)) < 0.3 < miss_distance_m(turned, (0, 0, 0))
    assert np.sign(frontal.position_m[0]) == np.sign(x - 640) or x == 640


def test_faces_are_found_from_half_a_metre_to_three(config, still):
    near, far = (
        only_head(config, placed(still(), scale=scale)).position_m[2] for scale in (2.5, 0.38)
    )
    assert near < 0.6
    assert far > 2.9


def test_four_faces_keep_their_names_while_they_move_and_through_a_short_loss(config, still):
    def group(t):
        tiles = [
            placed(still(), 160 + 30 * np.sin(3 * t + n), scale=0.8, size=(320, 720))
            for n in range(4)
        ]
        tiles[1][:] = 150 if 0.5 < t < 0.9 else tiles[1]
        return np.hstack(tiles)

    found = list(heads_in(((n / 15, group(n / 15)) for n in range(25)), config))
    names = [
        [head.person for head in sorted(frame.heads, key=lambda h: h.position_m[0])]
        for frame in found
    ]
    assert len(set(names[0])) == 4
    assert names[10] == [names[0][0], *names[0][2:]]
    assert names[-1] == names[0]


def test_two_real_people_on_video_are_two_people(config, data, face_weights):
    found = list(
        heads_in(read_pictures(data / "video/intel-head-pose/female-and-male.mp4"), config)
    )
    assert {head.person for frame in found for head in frame.heads} == {"1", "2"}


def test_dark_and_frozen_pictures_are_unknown_and_an_empty_room_is_not(config, still):
    def last(pictures):
        return list(heads_in(((n / 10, picture) for n, picture in enumerate(pictures)), config))[-1]

    assert last(noisy([still() // 30] * 3)).blind
    assert last([still()] * 15).blind
    empty = last(noisy([np.ascontiguousarray(still()[:, :70])] * 15))
    assert (empty.blind, empty.heads) == (False, [])


def test_a_video_with_known_nods_gives_those_nods_and_its_sound_is_taken(still, tmp_path):
    pictures = (tipped(still(), swing(n / 30, 2, 8) + swing(n / 30, 7, 8)) for n in range(330))
    path = write_video(tmp_path / "nods.mp4", noisy(pictures), with_sound=True)
    *nods, turn = replay("--video", path, topic=("event.nod", "engagement.turn"))
    assert [nod["start"] for nod in nods] == pytest.approx([2, 7], abs=0.6)
    assert (turn["present"], turn["degraded"]) == (True, {})


def test_the_daemon_follows_a_stream_and_records_its_pictures_but_not_its_password(
    daemon, still, tmp_path
):
    write_video(tmp_path / "live.ts", noisy([still()] * 600))

    class Paced(http.server.SimpleHTTPRequestHandler):
        def copyfile(self, source, output):
            while piece := source.read((tmp_path / "live.ts").stat().st_size // 600):
                output.write(piece)
                time.sleep(1 / 30)

    with http.server.ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(Paced, directory=tmp_path)
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        source = f"http://me:secret@127.0.0.1:{server.server_port}/live.ts"
        running = daemon(
            "run",
            "--record",
            tmp_path / "out.mcap",
            sensors={"camera": {"source": source}},
            recording={"video": True},
        )
        until(lambda: running.turn()["present"])
        running.stop()
        server.shutdown()
    image = next(read_messages(tmp_path / "out.mcap", ("sensor.image",)))[1]
    assert cv2.imdecode(np.frombuffer(image.jpeg, np.uint8), cv2.IMREAD_COLOR).shape == (
        288,
        384,
        3,
    )
    assert "secret" not in running.log + str(read_metadata(tmp_path / "out.mcap"))


def test_altered_weights_are_refused(face_weights, tmp_path):
    shutil.copytree(face_weights, tmp_path / "own")
    assert find_weights(str(tmp_path / "own")) == tmp_path / "own"
    (tmp_path / "own" / DETECTOR).write_bytes(b"something else")
    with pytest.raises(InputError, match="absent or altered"):
        find_weights(str(tmp_path / "own"))


def test_the_kinect_takes_place_from_the_joint_and_angles_from_the_unmirrored_picture(
    config, still
):
    class Scripted:
        """Somebody 1.5 m away, on the image's right, who turns further to that side."""

        def __init__(self):
            self.closed = False
            pictures = (
                placed(still(yaw=yaw), 960 + 355, 540 - 142, size=(1920, 1080)) for yaw in (0, 30)
            )
            body = Body(2**56, (-0.5, 0.2, 1.5), (1919 - 960 - 355, 540 - 142))
            self._frames = [
                Frame(n / 30, [body], cv2.cvtColor(picture[:, ::-1], cv2.COLOR_BGR2BGRA))
                for n, picture in enumerate(pictures)
            ]

        def read(self):
            return self._frames.pop(0) if self._frames else None

        def close(self):
            self.closed = True

    device, items = Scripted(), []
    with pytest.raises(DeviceError, match="sends no frames"):
        items.extend(kinect.capture(config, device))
    (frontal,), (turned,) = (item.heads for item in items if isinstance(item, Heads))
    assert (frontal.person, frontal.position_m) == (str(2**56), (0.5, -0.2, 1.5))
    assert miss_distance_m(frontal, (0, 0, 0)) < 0.3
    assert turned.yaw_deg - frontal.yaw_deg > 10
    assert device.closed


def test_fetching_offline_says_what_to_do(tmp_path):
    offline = os.environ | {"PIP_NO_INDEX": "1"}
    assert "is offline" in run("models", "fetch", "--to", tmp_path, status=1, env=offline).stderr
    assert not list(tmp_path.iterdir())
