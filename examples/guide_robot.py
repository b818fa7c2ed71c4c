"""A museum guide that talks through "mm-hm", stops when interrupted, and drops a dull subject.

Start `engaged run`, and then this. It needs espeak-ng, and unless --silent the extra `microphone`.
"""

import argparse
import io
import subprocess
import threading
import wave
from collections.abc import Callable

from engaged.client import Client

SUBJECTS = {
    "the clock": [
        "This clock has been running for three hundred years, and it has stopped only twice.",
        "The first time was an earthquake, and the second time was the keeper's cat.",
        "Its wheels are cut from brass, and the largest has ninety six teeth.",
    ],
    "the telescope": [
        "Over here is the telescope through which this town first saw the rings of Saturn.",
        "Its lens took four winters to grind.",
    ],
    "the garden": ["The garden behind you is at its best this month."],
}
CHUNK_S = 0.05

interrupted = threading.Event()


def synthesize(text: str) -> tuple[bytes, int]:
    made = subprocess.run(
        ["espeak-ng", "--stdout"], input=text.encode(), capture_output=True, check=True
    )
    with wave.open(io.BytesIO(made.stdout)) as sound:
        return sound.readframes(sound.getnframes()), sound.getframerate()


def loudspeaker(rate_hz: int, silent: bool) -> Callable[[bytes], object]:
    """A function that plays a chunk, and returns when it is ready for the next."""
    if silent:
        return lambda _: interrupted.wait(CHUNK_S)
    import pyaudio

    return pyaudio.PyAudio().open(rate_hz, 1, pyaudio.paInt16, output=True).write


def give_tour(client: Client, silent: bool) -> None:
    # A backchannel is no barge-in, so it needs no handling: the guide just talks on.
    client.on("barge_in", lambda _: interrupted.set())
    client.on("backchannel", lambda _: print("(heard a backchannel)", flush=True))
    play = loudspeaker(synthesize("a")[1], silent)
    for subject, lines in SUBJECTS.items():
        for line in lines:
            pcm, rate_hz = synthesize(line)
            size = 2 * round(CHUNK_S * rate_hz)
            print("guide:", line, flush=True)
            interrupted.clear()
            with client.turn(meta={"subject": subject}) as turn, client.playing(pcm, rate_hz):
                for at in range(0, len(pcm), size):
                    if not interrupted.is_set():
                        play(pcm[at : at + size])
            if interrupted.is_set():
                print("(interrupted; your speech recognizer takes over here)", flush=True)
                threading.Event().wait(2)
            elif turn.engaged is False:  # None means unknown, which is no reason to move on.
                print(f"(engagement is {turn.score:.2f}; leaving {subject})", flush=True)
                break


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--silent", action="store_true", help="take the time, but play nothing")
    parser.add_argument(
        "endpoints", nargs="*", help="control, output and input, if not the defaults"
    )
    options = parser.parse_args()
    with Client(*options.endpoints) as engaged:
        give_tour(engaged, options.silent)
