import numpy as np
import pytest

from engaged.protocol.messages import Heads, RobotPose
from engaged.sessions.pose import read_pose
from tests.scripted import Played, frames, head, swing


def moving(yaw=lambda t: 0, pitch=lambda t: 0, rate_hz=30, duration_s=8):
    """With a tracker's noise, uneven times and lost frames."""
    rng = np.random.default_rng(1)
    times = np.cumsum(rng.uniform(0.7, 1.3, int(duration_s * rate_hz)) / rate_hz)
    return [
        Heads(t=t, heads=[head("p", *rng.normal([yaw(t), pitch(t), 0], 0.25))])
        for t in times[rng.random(len(times)) > 0.03].tolist()
    ]


def ramp(t, start_s, size_deg):
    return size_deg * (1 - np.cos(np.pi * np.clip((t - start_s) / 0.4, 0, 1))) / 2


@pytest.mark.parametrize("rate_hz", [15, 30, 60])
@pytest.mark.parametrize(("size_deg", "hz"), [(3, 2.3), (4.6, 2.3), (5, 4), (8, 1.2), (20, 2)])
def test_nods_of_every_size_are_found_at_any_frame_rate(config, rate_hz, size_deg, hz):
    played = Played(
        config, [(1, 7)], moving(pitch=lambda t: swing(t, 3, size_deg, hz), rate_hz=rate_hz)
    )
    assert played.turns[0].behaviors["nod"] > 0.5
    (nod,) = played.events("nod")
    assert 2.5 < nod.start < 3 + 3 / hz


@pytest.mark.parametrize(
    "pitch",
    [
        lambda t: ramp(t, 3, -25),
        lambda t: ramp(t, 2, -20) + ramp(t, 4, 20),
        lambda t: ramp(t, 3, 15) + ramp(t, 3.8, -15),
        lambda t: 6 * np.sin(t),
    ],
    ids=["looks down", "looks down and back", "lifts once", "drifts"],
)
def test_other_movements_are_not_nods(config, pitch):
    assert Played(config, [(1, 7)], moving(pitch=pitch)).turns[0].behaviors["nod"] < 0.5


def test_a_shake_is_its_own_event(config):
    played = Played(config, [(1, 7)], moving(yaw=lambda t: swing(t, 3, 15)))
    assert (len(played.events("shake")), played.events("nod")) == (1, [])


@pytest.mark.parametrize("told", ["pitch_deg", "moving"])
def test_the_robots_own_nod_is_not_the_listeners(config, told):
    def pose(t):
        return RobotPose(t=t, **{told: -swing(t, 3) if told == "pitch_deg" else 3 <= t <= 4.4})

    own = [pose(frame.t) for frame in frames(8)]
    played = Played(config, [(1, 7)], moving(pitch=lambda t: swing(t, 3)), own)
    assert not played.events("nod")
    assert played.turns[0].behaviors["nod"] < 0.5


def test_a_nod_after_the_last_word_counts_once_the_turn_settles(config):
    played = Played(config, [(1, 4)], moving(pitch=lambda t: swing(t, 4.1)))
    assert played.turns[0].behaviors["nod"] < 0.5 < played.results("settled")[0].behaviors["nod"]


def test_real_nodding_by_a_person_unseen_in_training_is_told_from_turning(config, data):
    def share_marked(name):
        (path,) = (data / "pose/nodding-pigeon-webcam").glob(f"*{name}*")
        turns = Played(config, [(t, t + 3) for t in range(1, 22, 3)], read_pose(path)).turns
        return np.mean([turn.behaviors["nod"] > 0.5 for turn in turns])

    assert share_marked("nodding") > 0.8
    assert share_marked("turning") < 0.3


def test_a_dip_that_comes_with_leaning_in_is_no_nod(config):
    def nod(reach_m):
        def heads_at(t):
            pitch = swing(t, 3, 8, hz=1.6, cycles=1)
            return [head(pitch=pitch, at=(0, 0, 1 + reach_m * pitch / 8))]

        return Played(config, [(1, 7)], frames(8, heads_at)).turns[0].behaviors["nod"]

    assert nod(reach_m=0.015) > 0.5 > nod(reach_m=0.12)
