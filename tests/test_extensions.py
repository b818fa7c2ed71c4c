import json
import subprocess

import numpy as np
import pytest

from engaged.extensions.attention.grams import Fixation, GramFormer, constituents, own_threshold
from engaged.extensions.attention.table import read_table
from engaged.extensions.hesitation.filled_pauses import filled_pause_s
from engaged.extensions.prosody import prosody_of
from engaged.media import read_mono
from engaged.protocol.messages import Gaze
from tests.harness import replay, run, settings_file
from tests.scripted import Played, frames, head, room, sound
from tests.test_study import record, rows_of

CLOCK_YAW, ELSEWHERE_YAW = 45, -50


@pytest.fixture(scope="module")
def attending(config):
    return config.changed(attention={"enabled": True}, scene={"objects_m": {"clock": (1, 0, 0)}})


@pytest.fixture(scope="module")
def asking(config):
    return config.changed(hesitation={"enabled": True})


@pytest.fixture(scope="module")
def spoken(program, tmp_path_factory):
    path = tmp_path_factory.mktemp("spoken") / "answer.wav"
    subprocess.run(
        [program("espeak-ng"), "-w", path, "I think it was the second door on the left"], check=True
    )
    return read_mono(path)


def glances(t, lapsed):
    """Each second's yaw: between the clock and the robot, or between the robot and the door."""
    return [ELSEWHERE_YAW if lapsed else CLOCK_YAW, 0][int(t) % 2]


def patterns(config, *steps):
    """Each step is a thing looked at for half a second, or a gap in seconds."""
    former, t, found = GramFormer(config.attention), 0, []
    for step in steps:
        if isinstance(step, str):
            found.append(former.push(Fixation(t, t + 0.5, step)))
        t += 0.5 if isinstance(step, str) else step
    return [gram.pattern for gram in found if gram]


def test_the_papers_worked_examples(config):
    assert patterns(config, "T", 0.1, "AH", 0.05, "AH", 0.15, "lamp") == ["T-AH-F1"]
    assert patterns(config, "AH", 0.2, "AH", "lamp", "door", "lamp") == [
        "AH-AH-F1",
        "AH-F1-F2",
        "F1-F2-F1",
    ]
    assert patterns(config, "T", "AH", 1.1, "lamp", "T") == []
    assert len({constituents(it) for it in ("F1-AH-F1", "AH-F1-F1", "F1-F1-AH")}) == 1
    assert constituents("F1-F2-F2") == constituents("F1-F1-F2")
    assert [read_table(None).score(it) for it in ("F1-AH-F1", "AH-AH-F1")] == [82.1, 75]
    assert own_threshold([2, 3, 30, 31, 60.8, 62.8, 75.4, 77.4]) == pytest.approx(69.1)


def test_the_extensions_are_off_by_default(config):
    played = Played(config, [(1, 9)], frames(12, lambda t: [head(yaw=glances(t, True))]))
    assert not [
        m for m in played.messages if m.topic.startswith(("state.", "robot.", "event.attention"))
    ]


@pytest.mark.parametrize("tracker", ["head", "eyes"])
def test_a_lapse_is_told_once_in_each_hold_off(attending, tracker):
    heads = frames(50, lambda t: [head(yaw=glances(t, t > 20) if tracker == "head" else 0)])
    eyes = [
        Gaze(t=f.t, person="p", yaw_deg=glances(f.t, f.t > 20), pitch_deg=0)
        for f in heads
        if tracker == "eyes"
    ]
    lapses = Played(attending, [(0, 49)], eyes, heads, targets=["clock"]).events("attention_lapse")
    assert [lapse.t for lapse in lapses] == pytest.approx([22, 37.5], abs=1.5)


def test_a_stare_elsewhere_is_a_lapse_and_a_lost_camera_is_not(attending):
    assert (
        len(
            Played(attending, [(0, 10)], frames(11, lambda t: [head(yaw=ELSEWHERE_YAW)])).events(
                "attention_lapse"
            )
        )
        == 1
    )
    assert not Played(attending, [(0, 20)], frames(2, lambda t: [head(yaw=ELSEWHERE_YAW)])).events(
        "attention_lapse"
    )


def test_attention_is_learnt_from_presses_and_shows_in_exports(attending, tmp_path):
    """This annotator minds the looks at the clock, which the prior does not."""
    played = Played(
        attending,
        [(0, 59)],
        frames(60, lambda t: [head(yaw=glances(t, t > 30))]),
        targets=["clock"],
    )
    for name in "ab":
        record(tmp_path / f"{name}.mcap", attending, played)
    (tmp_path / "presses.csv").write_text(
        "session,t_s\n" + "".join(f"{n},{t}\n" for n in "ab" for t in range(3, 28, 2))
    )
    run("train", "attention", tmp_path / "presses.csv", "-o", tmp_path / "table.yaml")
    table = read_table(tmp_path / "table.yaml")
    assert table.score("T-AH-T") > 70 > 30 > table.score("F1-AH-F1")
    ((own, prior, *_),) = json.loads(
        run("evaluate", "attention", tmp_path / "presses.csv", "--json").stdout
    ).values()
    assert own["f1"] > prior["f1"]
    run("export", tmp_path / "a.mcap", "-o", tmp_path / "a.csv")
    assert rows_of(tmp_path / "a.csv")[0]["attention_lapses"] == "2"


def test_a_held_vowel_is_a_filled_pause_and_talk_is_not(spoken):
    held = np.tile(np.exp(-np.arange(130) / 25) * np.sin(np.arange(130) / 4), 80)
    assert filled_pause_s(prosody_of(room(0.65, {0: held}))) > 0.4
    assert filled_pause_s(prosody_of(room(3, {0: spoken}))) < 0.3


def test_the_wait_is_judged_five_times_a_second_until_the_answer_and_a_filler_does_not_end_it(
    asking, spoken
):
    filler = np.tile(np.exp(-np.arange(130) / 25) * np.sin(np.arange(130) / 4), 90)

    def steps(clips, yaw):
        heads = frames(12, lambda t: [head(yaw=yaw * (t > 2.5))])
        return Played(asking, [(0, 2, "", True)], sound(room(12, clips | {7: spoken})), heads).on(
            "state.answering"
        )

    silent, musing = steps({}, 0), steps({3.5: filler}, 25)
    for found in (silent, musing):
        assert np.diff([step.t for step in found]) == pytest.approx(0.2)
        assert 7 < found[-1].t < 8
        assert found[0].neutral > 0.5
    assert silent[-1].perplexed > 0.5
    assert musing[-1].thinking > 0.5


def test_hesitation_needs_a_question_and_is_unknown_without_a_microphone(asking):
    assert not Played(asking, [(0, 2)], sound(room(5))).on("state.answering")
    (unknown,) = Played(asking, [(0, 2, "", True)], frames(6)).on("state.answering")
    assert (unknown.thinking, unknown.reason) == (None, "no data from the microphone")


def test_hesitation_is_learnt_from_several_raters_and_tested_on_people_left_out(config, tmp_path):
    """Here, against the prior, it is the perplexed who look away."""
    states, rows = ["neutral", "perplexed", "thinking"] * 2, []
    for person in range(3):
        starts = np.cumsum([0, *(2 if state == "neutral" else 5 + person / 2 for state in states)])
        heads = frames(
            starts[-1],
            lambda t, s=starts: [
                head(
                    yaw=30
                    * (
                        states[n := np.searchsorted(s, t, "right") - 1] == "perplexed"
                        and t > s[n] + 1.3
                    )
                )
            ],
        )
        played = Played(
            config,
            [(start, start + 1, "", True) for start in starts[:-1].tolist()],
            sound(room(starts[-1])),
            heads,
        )
        record(tmp_path / f"p{person}.mcap", config, played)
        rows += [
            f"p{person},{n},{rater},{'neutral' if rater == 'z' else state}\n"
            for n, state in enumerate(states, 1)
            for rater in "xyz"
        ]
    (tmp_path / "states.csv").write_text("session,turn,annotator,state\n" + "".join(rows))
    run("train", "hesitation", tmp_path / "states.csv", "-o", tmp_path / "own.yaml")
    (table,) = json.loads(
        run("evaluate", "hesitation", tmp_path / "states.csv", "--json").stdout
    ).values()
    right = {row["method"]: row["right"] for row in table if row["decided_by"] == "the answer"}
    assert right["fitted"] >= 16 > right["the prior"]
    path, _ = settings_file(tmp_path, hesitation={"enabled": True, "model": "own.yaml"})
    assert all(
        step["fitted"] for step in replay(tmp_path / "p0.mcap", "-c", path, topic="state.answering")
    )


def test_motion_is_alive_within_its_limits_whatever_it_sees_and_comes_to_rest(config, spoken):
    settings, rng = (
        config.changed(
            motion={"enabled": True, "max_deg": [4, 7, 2], "max_deg_per_s": 40, "nod_scale": 30}
        ),
        np.random.default_rng(0),
    )
    wild = frames(40, lambda t: [head("p", *rng.uniform(-180, 180, 3))])
    found = Played(
        settings,
        [(10, 14), (49, 50)],
        wild,
        sound(room(40, dict.fromkeys(range(0, 36, 4), spoken))),
    ).on("robot.motion")
    times, angles = (
        np.array([m.t for m in found]),
        np.array([(m.yaw_deg, m.pitch_deg, m.roll_deg) for m in found]),
    )
    assert np.sum((times > 15) & (times <= 35)) == 600
    assert not np.any((times > 10.01) & (times < 13.99))
    assert (np.abs(angles).max(axis=0) <= [4, 7, 2]).all()
    assert (np.linalg.norm(np.diff(angles, axis=0), axis=1) / np.diff(times)).max() < 40.1
    assert angles[(times > 15) & (times < 35)].std(axis=0).min() > 0.2


def test_motion_eases_to_rest_when_the_input_stops(daemon):
    running = daemon(motion={"enabled": True})
    receive, feeder = running.subscribe("robot.motion"), running.feed()
    moving = [receive() for _ in range(60)]
    feeder.stop()
    while any(map(moving[-1].get, ("yaw_deg", "pitch_deg", "roll_deg"))):
        moving.append(receive())
    assert np.diff([motion["t"] for motion in moving]) == pytest.approx(1 / 30, abs=1e-4)
    assert max(abs(motion["yaw_deg"]) for motion in moving) > 0.1 > abs(moving[-2]["yaw_deg"])


def test_live_and_flat_out_replay_agree_with_every_extension_on(tmp_path):
    path, _ = settings_file(
        tmp_path, **{name: {"enabled": True} for name in ("attention", "hesitation", "motion")}
    )
    (tmp_path / "turns.csv").write_text("start_s,end_s,question\n24,26,1\n30,32,1\n36,58,0\n")
    topics = ("state.attention", "state.answering", "robot.motion")
    options = ("--demo", "--turns", tmp_path / "turns.csv", "-c", path)
    flat, live = (
        replay(*options, topic=topics),
        replay(*options, "--live", "--speed", 2, topic=topics),
    )
    for topic in topics:
        ours, theirs = (
            [m for m in found if m["topic"] == topic and m["t"] < 50] for found in (flat, live)
        )
        assert ours
        assert sum(message in theirs for message in ours) >= 0.9 * len(ours)
