import numpy as np
import pytest
import soxr

from engaged.detectors.voice.words import labels_in
from engaged.media import read_mono
from engaged.protocol.messages import RobotAudio, Transcript
from engaged.sessions.tables import Table
from engaged.training.splits import split_of
from engaged.training.voice import acoustics as ac
from tests.scripted import RATE_HZ, Played, frames, head, room, sound

TURN_S = 5


@pytest.fixture(scope="module")
def unseen(data):
    """The first clips of a label, by people who are in the test split."""

    def clips(corpus, label, count):
        folder = data / "audio" / corpus
        rows = [
            r
            for r in Table(folder / "labels.tsv", ("file", "label"))
            if r.text("label") == label and split_of(r.text("speaker")) == "test"
        ]
        return [labelled(folder, row) for row in rows[:: len(rows) // count][:count]]

    def labelled(folder, row):
        # A file of Speech Commands holds several words, some of which are backchannels.
        start, end = (round(row.seconds(edge) * RATE_HZ) for edge in ("start_s", "end_s"))
        return read_mono(folder / row.text("file"))[start:end][: 3 * RATE_HZ]

    return {
        "laughter": clips("emogator", "laughter", 10),
        "backchannel": clips("emogator", "backchannel", 10),
        "speech": clips("speech-commands", "speech", 10),
    }


@pytest.fixture(scope="module")
def robot(data):
    """A voice agent that was never trained on, talking with hardly a pause."""
    lines = [
        read_mono(path)
        for path in sorted((data / "audio/human-agent-calls/audio").glob("*_robot.flac"))
    ]
    blocks = np.concatenate([line[: len(line) // 4000 * 4000] for line in lines]).reshape(-1, 4000)
    return ac.at_level(blocks[blocks.std(axis=1) > 0.003].ravel(), 0.05)


def one_to_a_turn(clips):
    turns = [(TURN_S * n, TURN_S * (n + 1)) for n in range(len(clips))]
    return turns, room(
        TURN_S * len(clips) + 1, {TURN_S * n + 1.2: clip for n, clip in enumerate(clips)}
    )


def marked(played, behavior):
    return sum((turn.behaviors[behavior] or 0) >= 0.5 for turn in played.turns)


def echo_of(played, delay_s=0.06, ppm=0, drive=0.01):
    bent = np.resize(ac.stretched(ac.overdriven(played, drive), 1 + ppm / 1e6), len(played))
    return ac.at_level(
        ac.shifted(
            ac.through(bent, ac.room(np.random.default_rng(0), [], 6)), round(delay_s * RATE_HZ)
        ),
        0.1,
    )


@pytest.mark.parametrize("kind", ["laughter", "backchannel", "speech"])
def test_each_kind_of_real_sound_marks_its_own_behavior(config, unseen, kind):
    turns, samples = one_to_a_turn(unseen[kind])
    played = Played(config, turns, sound(samples))
    for behavior in ("laughter", "backchannel"):
        assert marked(played, behavior) >= 7 if behavior == kind else marked(played, behavior) <= 2
    assert len(played.events(kind)) >= 7


@pytest.mark.parametrize(
    "path", [{}, {"delay_s": -0.1}, {"delay_s": 0.5}, {"ppm": 100, "drive": 2}], ids=str
)
def test_laughs_are_heard_under_a_louder_robot_and_the_robot_is_not(config, unseen, robot, path):
    turns, near = one_to_a_turn(unseen["laughter"][:6])
    played = np.resize(robot, len(near))
    both = Played(config, turns, sound(near + echo_of(played, **path)), sound(played, RobotAudio))
    assert marked(both, "laughter") >= 4
    assert marked(both, "backchannel") <= 1
    assert not any(turn.degraded.get("laughter") for turn in both.turns)


def test_the_robot_alone_marks_nothing_with_a_reference_in_any_form(config, robot):
    turns, played = [(0, 10), (10, 20)], robot[: 21 * RATE_HZ]
    heard = room(21) + echo_of(played)
    on_topic = Played(
        config,
        turns,
        sound(heard),
        sound(soxr.resample(played, RATE_HZ, 22_050), RobotAudio, 22_050),
    )
    on_channel = Played(
        config.changed(microphone={"reference_channel": 1}), turns, sound(np.c_[heard, played])
    )
    for result in (on_topic, on_channel):
        assert all(
            turn.behaviors[b] < 0.5 for turn in result.turns for b in ("laughter", "backchannel")
        )
        assert not result.events("barge_in")


def test_without_a_reference_a_turn_of_speech_is_the_robots_own(config, robot):
    played = Played(config, [(0, 10)], sound(room(11) + echo_of(robot[: 11 * RATE_HZ])))
    assert played.turns[0].behaviors["laughter"] is played.turns[0].behaviors["backchannel"] is None
    assert "robot's own" in played.turns[0].degraded["backchannel"]
    assert not played.events("barge_in") + played.events("backchannel")


def test_an_interruption_is_told_while_it_goes_on_and_a_backchannel_is_not_one(
    config, unseen, data
):
    talk = read_mono(data / "audio/human-agent-calls/audio/01-hard-interruption_user.flac")[
        2 * RATE_HZ : 60_000
    ]
    headset = config.changed(microphone={"echo_free": True})
    (event,) = Played(headset, [(0, 6)], sound(room(7, {2: talk}))).events("barge_in")
    assert event.end is None
    assert event.t - 2 <= 0.5
    turns, samples = one_to_a_turn(unseen["backchannel"])
    assert len(Played(headset, turns, sound(samples)).events("barge_in")) <= 1


def test_a_laugh_after_the_punch_line_counts_once_the_turn_settles(config, unseen):
    played = Played(config, [(0, 4)], sound(room(9, {4.1: unseen["laughter"][0]})))
    assert (
        played.turns[0].behaviors["laughter"]
        < 0.5
        < played.results("settled")[0].behaviors["laughter"]
    )


@pytest.mark.parametrize(("x_m", "person"), [(0.8, "right"), (-0.8, "left")])
def test_an_array_gives_a_voice_to_the_person_in_its_direction(config, unseen, x_m, person):
    positions = [(-0.04, 0, 0), (0, 0, 0.04), (0.04, 0, 0), (0, 0, -0.04)]
    spectrum = np.fft.rfft(room(6, {1.5: unseen["laughter"][0]}))
    delays_s = np.linalg.norm(np.array(positions) - (x_m, 0, 1), axis=1) / 343
    channels = np.fft.irfft(
        spectrum[:, None]
        * np.exp(-2j * np.pi * np.outer(np.fft.rfftfreq(96_000, 1 / RATE_HZ), delays_s)),
        axis=0,
    )
    pair = frames(6, lambda t: [head("left", at=(-0.8, 0, 1)), head("right", at=(0.8, 0, 1))])

    played = Played(
        config.changed(microphone={"positions_m": positions}), [(0, 5)], sound(channels), pair
    )
    assert played.events("laughter")[0].direction_deg == pytest.approx(np.sign(x_m) * 39, abs=6)
    assert {it.person for it in played.turns[0].people if it.behaviors["laughter"] > 0.5} == {
        person
    }
    no_geometry = Played(config, [(0, 5)], sound(channels), pair)
    assert no_geometry.events("laughter")[0].person is None


def test_words_sharpen_the_probabilities(config, unseen):
    clip = unseen["backchannel"][0]

    def p(*texts):
        words = [
            Transcript(t=3.5, start=1, end=1 + len(clip) / RATE_HZ, text=text) for text in texts
        ]
        return (
            Played(config, [(0, 5)], sound(room(6, {1: clip})), words)
            .turns[0]
            .behaviors["backchannel"]
        )

    assert p("where is it") < p() < p("Mm-hmm.")


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("Uh-huh, yeah!", {"backchannel"}),
        ("うん、そうですね", {"backchannel"}),
        ("yeah but why", {"speech"}),
        ("[laughs] um", {"laughter", "filler"}),
        ("ちょっと待って", {"speech"}),
        ("home okra", {"speech"}),
        ("...", set()),
    ],
)
def test_words_are_sorted_into_labels(text, labels):
    assert labels_in(text) == labels
