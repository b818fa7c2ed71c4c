"""A ROS 2 node in the ROS4HRI conventions. It is an outside client of the daemon like any other."""

import math
import re
import time
from dataclasses import dataclass, field
from typing import Any

import msgspec
import numpy as np
import rclpy
import zmq
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from hri_msgs.msg import EngagementLevel
from rclpy.executors import ExternalShutdownException
from sensor_msgs.msg import MultiDOFJointState
from std_msgs.msg import Bool, Float32, Header, String

from engaged.bridges.levels import Level, Leveller
from engaged.client import Client, Turn
from engaged.config import BusSettings
from engaged.geometry import angles_of, quaternion_rotation
from engaged.protocol.messages import Engagement, Head, Heads, Health, Listener, Message
from engaged.protocol.wire import decode, encode, to_json
from engaged.sockets import connected, subscriber

POLL_S = 0.02
QUEUE = 10
DAEMON_LOST_S = 3.0
# The levels are of listening, and none has been seen for this long.
FORGET_AFTER_S = 30.0
NAMELESS = "listener"
# A ROS4HRI face frame has x out of the face and z up. These are our axes in it.
FACE_AXES = np.array([[0, 0, -1], [1, 0, 0], [0, -1, 0]])


@dataclass
class Person:
    level: Any
    score: Any
    leveller: Leveller = field(default_factory=Leveller)
    seen: float = 0.0


class Bridge:
    def __init__(self, node: Any, bus: BusSettings) -> None:
        self._node = node
        # hri_engagement publishes mutual gaze under the same name, so it can be changed.
        self._level_name = node.declare_parameter("level_topic", "engagement_status").value
        self._client = Client(bus.control, bus.output, bus.input, bus.keys)
        self._bus = subscriber(
            bus.output, ["engagement.turn", "engagement.recent", "event.", "health"], bus.keys
        )
        self._sensors = connected(zmq.PUB, bus.input, bus.keys)
        self._people: dict[str, Person] = {}
        self._turn: Turn | None = None
        self._health: Health | None = None
        self._heard = -math.inf
        self._events = node.create_publisher(String, "~/events", 10 * QUEUE)
        self._turns = node.create_publisher(String, "~/turns", QUEUE)
        self._diagnostics = node.create_publisher(DiagnosticArray, "/diagnostics", QUEUE)
        node.create_subscription(Bool, "~/speaking", self._on_speaking, QUEUE)
        node.create_subscription(MultiDOFJointState, "~/heads", self._on_heads, QUEUE)
        node.create_timer(POLL_S, self._drain)
        node.create_timer(1.0, self._each_second)

    def _on_speaking(self, speaking: Any) -> None:
        if speaking.data and self._turn is None:
            self._turn = self._client.start_turn()
        elif not speaking.data and self._turn is not None:
            self._client.end_turn(self._turn, wait=False)
            self._turn = None

    def _on_heads(self, frame: Any) -> None:
        """One message a picture, in the camera's optical frame, with a transform for each face."""
        heads, stamp = [], frame.header.stamp
        for name, face in zip(frame.joint_names, frame.transforms, strict=False):
            at, turn = face.translation, face.rotation
            yaw, pitch, roll = angles_of(
                quaternion_rotation(turn.x, turn.y, turn.z, turn.w) @ FACE_AXES
            )
            heads.append(
                Head(
                    person=name,
                    yaw_deg=yaw,
                    pitch_deg=pitch,
                    roll_deg=roll,
                    position_m=(at.x, at.y, at.z),
                )
            )
        now_ns = self._node.get_clock().now().nanoseconds
        age_s = (now_ns - stamp.nanosec) / 1e9 - stamp.sec if stamp.sec else 0
        if (t := self._client.clock.time_of(time.perf_counter() - max(0, age_s))) is not None:
            self._sensors.send_multipart(encode(Heads(t=t, heads=heads)))

    def _drain(self) -> None:
        while self._bus.poll(0):
            self._pass_on(decode(*self._bus.recv_multipart()))

    def _pass_on(self, message: Message) -> None:
        if isinstance(message, Health):
            self._health, self._heard = message, time.monotonic()
        elif isinstance(message, Engagement) and message.kind == "recent":
            listeners: list[Listener | Engagement] = [*message.people] or [message]
            for listener in listeners:
                person = self._person(listener.person or NAMELESS)
                level = person.leveller.push(message.t, listener.score, message.model.threshold)
                self._tell(person, level, listener.score)
        else:
            publisher = self._turns if isinstance(message, Engagement) else self._events
            publisher.publish(String(data=to_json(message).decode()))

    def _person(self, name: str) -> Person:
        if name not in self._people:
            # A topic's part is letters, digits and single underscores, and starts with a letter.
            token = "_".join(re.findall("[A-Za-z0-9]+", name))
            prefix = f"/humans/persons/{token if token[:1].isalpha() else f'person{token}'}"
            self._people[name] = Person(
                self._node.create_publisher(EngagementLevel, f"{prefix}/{self._level_name}", QUEUE),
                self._node.create_publisher(Float32, f"{prefix}/engagement_score", QUEUE),
            )
        self._people[name].seen = time.monotonic()
        return self._people[name]

    def _tell(self, person: Person, level: Level, score: float | None) -> None:
        person.level.publish(EngagementLevel(header=self._header(), level=int(level)))
        person.score.publish(Float32(data=math.nan if score is None else score))

    def _each_second(self) -> None:
        now = time.monotonic()
        lost = now - self._heard > DAEMON_LOST_S
        for name, person in list(self._people.items()):
            if lost or now - person.seen > FORGET_AFTER_S:
                self._tell(person, Level.UNKNOWN, None)
            if now - person.seen > FORGET_AFTER_S + 2:
                self._node.destroy_publisher(person.level)
                self._node.destroy_publisher(person.score)
                del self._people[name]
        statuses = [
            _status("daemon", "does not answer" if lost else None, {}, DiagnosticStatus.ERROR)
        ]
        if self._health and not lost:
            for name, node in self._health.nodes.items():
                problem = node.problem or (None if node.state == "running" else node.state)
                statuses.append(_status(name, problem, node, DiagnosticStatus.WARN))
            for topic, stream in self._health.streams.items():
                if stream.state != "absent":
                    statuses.append(
                        _status(
                            topic,
                            "stale" if stream.state == "stale" else None,
                            stream,
                            DiagnosticStatus.WARN,
                        )
                    )
        self._diagnostics.publish(DiagnosticArray(header=self._header(), status=statuses))

    def _header(self) -> Any:
        return Header(stamp=self._node.get_clock().now().to_msg())


def _status(name: str, problem: str | None, facts: object, bad_level: bytes) -> Any:
    return DiagnosticStatus(
        name=f"engaged: {name}",
        level=bad_level if problem else DiagnosticStatus.OK,
        message=problem or "ok",
        values=[
            KeyValue(key=key, value=str(value)) for key, value in msgspec.to_builtins(facts).items()
        ],
    )


def run_bridge(bus: BusSettings, ros_arguments: list[str]) -> None:
    rclpy.init(args=["engaged", *ros_arguments])
    node = rclpy.create_node("engaged")
    Bridge(node, bus)
    try:
        rclpy.spin(node)
    except (KeyboardInterrupt, ExternalShutdownException):
        rclpy.try_shutdown()
