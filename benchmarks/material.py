"""Input for the benchmarks: real speech, under a voice agent's echo, and real head motion."""

from functools import cache
from pathlib import Path

import av
import cv2
import numpy as np
import soundfile

from engaged.media import read_mono, read_pictures
from engaged.sessions.pose import read_pose
from engaged.training.voice import acoustics as ac

DATA = Path(__file__).parents[2] / "shared" / "data"
MEETING = DATA / "audio/ami-excerpts/audio/ES2002a_0000_mix.flac"
POSE = DATA / "pose/multi-tpc-mocap/p1.csv.gz"
RATE_HZ = 16_000


@cache
def sound() -> tuple[np.ndarray, np.ndarray]:
    """Two minutes of microphone and reference. The listener is heard for 1.5 s in every 6."""
    count, rng = 120 * RATE_HZ, np.random.default_rng(0)
    near = read_mono(MEETING)[300 * RATE_HZ :][:count] * (
        np.arange(count) % (6 * RATE_HZ) < 1.5 * RATE_HZ
    )
    lines = np.concatenate(
        [read_mono(p) for p in sorted(DATA.glob("audio/human-agent-calls/audio/*_robot.flac"))]
    )
    blocks = lines[: len(lines) // 4000 * 4000].reshape(-1, 4000)
    played = ac.at_level(np.resize(blocks[blocks.std(axis=1) > 0.003], count), 0.05)
    echo = ac.shifted(ac.through(played, ac.room(rng, [], 6)), 800)
    return ac.at_level(near, 0.03) + echo + rng.normal(0, 3e-4, count), played


def six_channels() -> np.ndarray:
    """As a ReSpeaker USB board gives them: processed, four microphones, and playback."""
    heard, played = sound()
    return np.column_stack([heard, *(ac.shifted(heard, n) for n in (0, 1, 0, -1)), played])


@cache
def poses() -> np.ndarray:
    return np.array(
        [(h.yaw_deg, h.pitch_deg, h.roll_deg) for frame in read_pose(POSE) for h in frame.heads]
    )


def write_sound(path: Path, samples: np.ndarray, minutes: float) -> Path:
    with soundfile.SoundFile(path, "w", RATE_HZ, samples.size // len(samples), "PCM_16") as file:
        for at in range(0, round(minutes * 60 * RATE_HZ), len(samples)):
            file.write(samples[: round(minutes * 60 * RATE_HZ) - at])
    return path


def write_pose(path: Path, minutes: float, people: int) -> Path:
    with path.open("w") as file:
        file.write("t_s,person,yaw_deg,pitch_deg,roll_deg,x_m,y_m,z_m\n")
        for frame, person in np.ndindex(round(minutes * 1800), people):
            yaw, pitch, roll = poses()[(frame + 3000 * person) % len(poses())]
            file.write(f"{frame / 30:.3f},{person},{yaw},{pitch},{roll},{0.4 * person},0,1.5\n")
    return path


def write_turns(path: Path, minutes: float) -> Path:
    path.write_text(
        "start_s,end_s\n" + "".join(f"{t},{t + 9}\n" for t in range(1, round(minutes * 60) - 9, 11))
    )
    return path


def write_video(path: Path, seconds: float) -> Path:
    """A real clip of one face, back and forth, at 1280 by 720 and 30 frames a second."""
    clip = [
        cv2.resize(picture, (1280, 720))
        for _, picture in read_pictures(DATA / "video/intel-head-pose/female.mp4")
    ]
    clip += clip[::-1]
    with av.open(str(path), "w") as container:
        stream = container.add_stream("mpeg4", 30, width=1280, height=720, bit_rate=4_000_000)
        for frame in range(round(seconds * 30)):
            container.mux(
                stream.encode(av.VideoFrame.from_ndarray(clip[frame // 2 % len(clip)], "bgr24"))
            )
        container.mux(stream.encode())
    return path
