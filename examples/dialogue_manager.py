"""A dialogue manager that needs only pyzmq and msgpack. Start `engaged run`, and then this.

usage: python dialogue_manager.py [CONTROL_ENDPOINT]
"""

import sys
import time

import msgpack
import zmq

TOPICS = [
    ["This clock is three hundred years old.", "It has stopped only twice.", "Once, for a cat."],
    ["Perhaps you would rather see the telescope.", "It was the first to show Saturn's rings."],
    ["Or there is the garden.", "The roses are out."],
]

control: zmq.Socket[bytes] = zmq.Context().socket(zmq.REQ)
# A request that gets no answer is given up, so the robot talks on without the daemon.
control.req_relaxed = control.req_correlate = control.immediate = 1
control.sndtimeo = control.rcvtimeo = 1500
control.linger = 0
control.connect(sys.argv[1] if len(sys.argv) > 1 else "tcp://127.0.0.1:7812")


def ask(**request: object) -> dict:
    try:
        control.send(msgpack.packb(request))
        return msgpack.unpackb(control.recv())
    except zmq.Again:
        return {"ok": False}


def say(line: str) -> None:
    """Your robot's own speech goes here. It returns when the robot has finished."""
    print("robot:", line, flush=True)
    time.sleep(0.03 * len(line))


topic = TOPICS.pop(0)
for _ in range(3):
    line = topic.pop(0)
    ask(op="turn.start", meta={"line": line})
    say(line)
    result = ask(op="turn.end", wait=True).get("engagement", {})
    print("score", result.get("score"))
    # None means that the listener could not be sensed, which is no reason to change the topic.
    if (result.get("engaged") is False or not topic) and TOPICS:
        topic = TOPICS.pop(0)
