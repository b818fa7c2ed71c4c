"""A scripted person, played through the real nodes with no sockets and no sleeping."""

import numpy as np

from engaged.protocol.messages import Audio, Engagement, Event, Head, Heads
from engaged.protocol.wire import arrival_t
from engaged.runtime.runner import Runner
from engaged.sessions.audio import as_messages
from engaged.sessions.script import Script, WrittenTurn, edges_of

RATE_HZ = 16_000


def head(person="p", yaw=0.0, pitch=0.0, roll=0.0, at=(0, 0, 1)):
    return Head(
        person=person,
        yaw_deg=float(yaw),
        pitch_deg=float(pitch),
        roll_deg=float(roll),
        position_m=at,
    )


def frames(duration_s, heads_at=lambda t: [head()], rate_hz=30, start_s=0):
    return [
        Heads(t=t, heads=heads_at(t)) for t in np.arange(start_s, duration_s, 1 / rate_hz).tolist()
    ]


def swing(t, start_s, size_deg=5, hz=2.3, cycles=3):
    return -size_deg * np.sin(np.pi * np.clip((t - start_s) * hz, 0, cycles)) ** 2


def room(duration_s, clips=None, level=0.05):
    """Faint noise, with each clip at its time and at one level."""
    samples = np.random.default_rng(0).normal(0, 0.0005, round(duration_s * RATE_HZ))
    for at_s, clip in (clips or {}).items():
        samples[round(at_s * RATE_HZ) :][: len(clip)] += clip * level / clip.std()
    return samples


def sound(samples, kind=Audio, rate_hz=RATE_HZ):
    return list(as_messages([samples.reshape(len(samples), -1)], rate_hz, kind))


class Played:
    def __init__(self, config, turns, *streams, delay=lambda message: 0, **turn_fields):
        timed = [(arrival_t(m) + delay(m), m) for stream in streams for m in stream]
        timed.sort(key=lambda pair: pair[0])
        edges = edges_of([WrittenTurn(*turn) for turn in turns])
        for name, value in turn_fields.items():
            for edge in edges[::2]:
                setattr(edge.message, name, value)
        end_t = max([arrival_t(timed[-1][1]) if timed else 0, *(turn[1] for turn in turns)])
        script = Script(
            0, end_t, edges, has_robot_audio=any(m.topic == "sensor.robot_audio" for _, m in timed)
        )
        self.messages = [message for _, message in Runner(config, script).run(timed)]
        self.turns = self.results("turn")

    def results(self, kind):
        return [m for m in self.messages if isinstance(m, Engagement) and m.kind == kind]

    def events(self, kind):
        return [m for m in self.messages if isinstance(m, Event) and m.kind == kind]

    def on(self, topic):
        return [message for message in self.messages if message.topic == topic]


def write_pose(path, heads):
    rows = (
        f"{f.t},{h.yaw_deg},{h.pitch_deg},{h.roll_deg},"
        f"{','.join(map(str, h.position_m))},{h.person}\n"
        for f in heads
        for h in f.heads
    )
    path.write_text("t_s,yaw_deg,pitch_deg,roll_deg,x_m,y_m,z_m,person\n" + "".join(rows))
    return path
