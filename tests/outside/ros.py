"""Run by scripts/test-ros, with a real rclpy."""

import json
import subprocess
import time
from collections import defaultdict

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Transform
from hri_msgs.msg import EngagementLevel
from sensor_msgs.msg import MultiDOFJointState
from std_msgs.msg import Bool, Float32, String

from tests.harness import COMMAND, PATIENCE_S


def test_turns_and_heads_go_in_and_levels_scores_events_and_diagnostics_come_out(daemon):
    running = daemon(turns={"recent_s": 12})
    arguments = [
        "ros",
        "-c",
        running.settings_path,
        "--ros-args",
        "-p",
        "level_topic:=listening_status",
    ]
    rclpy.init()
    node, heard = rclpy.create_node("robot"), defaultdict(list)
    for kind, topic in (
        (EngagementLevel, "/humans/persons/ann/listening_status"),
        (Float32, "/humans/persons/ann/engagement_score"),
        (String, "/engaged/events"),
        (String, "/engaged/turns"),
        (DiagnosticArray, "/diagnostics"),
    ):
        node.create_subscription(kind, topic, heard[topic.rpartition("/")[2]].append, 100)
    heads, speaking = (
        node.create_publisher(MultiDOFJointState, "/engaged/heads", 10),
        node.create_publisher(Bool, "/engaged/speaking", 10),
    )
    face = Transform()
    turn = face.rotation
    face.translation.z, (turn.x, turn.y, turn.z, turn.w) = (
        1.0,
        (0.5, 0.5, -0.5, 0.5),
    )  # Facing the camera.
    node.create_timer(
        1 / 30, lambda: heads.publish(MultiDOFJointState(joint_names=["ann"], transforms=[face]))
    )

    def spin_until(condition):
        give_up = time.monotonic() + PATIENCE_S
        while not condition():
            assert time.monotonic() < give_up
            rclpy.spin_once(node, timeout_sec=0.02)

    def levels():
        return list(dict.fromkeys(message.level for message in heard["listening_status"]))

    with subprocess.Popen([*COMMAND, *arguments]) as bridge:
        try:
            spin_until(lambda: heard["events"] and speaking.get_subscription_count())
            running.ask("character", character=[1, 0, 0, 0])
            speaking.publish(Bool(data=True))
            spin_until(lambda: EngagementLevel.ENGAGED in levels())
            speaking.publish(Bool(data=False))
            spin_until(lambda: heard["turns"] and heard["diagnostics"])
            healthy = {status.name: status.message for status in heard["diagnostics"][-1].status}
            running.process.kill()
            spin_until(lambda: heard["listening_status"][-1].level == EngagementLevel.UNKNOWN)
        finally:
            bridge.kill()
    result = json.loads(heard["turns"][0].data)
    assert (result["person"], result["evidence"]["gaze"]["fraction"]) == ("ann", 1)
    assert levels().index(EngagementLevel.ENGAGING) < levels().index(EngagementLevel.ENGAGED)
    assert any(0.5 < score.data < 1 for score in heard["engagement_score"])
    assert healthy["engaged: voice"] == healthy["engaged: sensor.head"] == "ok"
