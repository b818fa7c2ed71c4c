import contextlib
import math

import msgpack
import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from engaged import media
from engaged.bundled import CONFIGS
from engaged.config import load_config
from engaged.engagement.model import PRIOR
from engaged.engagement.model_file import read_model
from engaged.errors import InputError
from engaged.protocol.control import parse_request
from engaged.protocol.wire import SENSOR_TOPICS, ProtocolError, admit, decode
from engaged.sessions.pose import read_pose
from engaged.sessions.recording import read_messages
from engaged.sessions.results import recorded_results
from engaged.sessions.turn_files import read_turns
from engaged.training.engagement.labels import read_labels
from tests.test_released_formats import FORMAT_1

CLEAN = [(1.5, 4), (62.5, 70.25)]


def turns_of(path, tier=None):
    return [turn[:2] for turn in read_turns(path, tier, 600)]


@pytest.mark.parametrize(
    "text",
    [
        "start_s,end_s\n1.5,4\n62.5,70.25\n",
        "\ufeffStart_S;END_S\r\n1,5;4\r\n62,5;70,25\r\n",
        "Robot turns, day 2\n\nStart (s)\tEnd (s)\n\n1.5\t4\n\t\n62.5\t70.25",
        '"start_s","end_s","note"\n"1,5",4,"a, b"\n"62,5","70,25",\n',
        "end_s, start_s\n00:01:10.25, 00:01:02.5\n0:04, 0:01.5\n",
        '1.500000\t4.000000\tHello "there\n\\\t10\t20\n62.5\t70.25\tgoodbye\n',
        "speaker,start_s,end_s\nRobot,1.5,4\nann,3,9\nRobot,62.5,70.25\n",
    ],
    ids=range(7),
)
def test_turns_as_people_save_them_give_the_clean_result(tmp_path, text):
    (tmp_path / "turns.csv").write_text(text, newline="")
    assert turns_of(tmp_path / "turns.csv") == CLEAN


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "start_s,end_s\n1,5\n4,8\n",
            r":3: the turn from 4 s overlaps the one until 5 s \(turns.csv:2\)",
        ),
        ("start_s,end_s\n5,1\n", ":2: the turn ends at 1 s, not after its start"),
        ("start_s,end_s\n1,5,4,25\n", ":2: has 4 cells"),
        ("start_s;end_s\n1.5;1,234\n", ":2: .*mixes decimal points and commas"),
        ("start_s,end_s\n1,soon\n", ":2: end_s is 'soon', not a number"),
        ("start_s,end_s\n1,\n", ":2: end_s is empty"),
        ("start_s,finish\n1,2\n", ":1: the header lacks end_s"),
        ("start_s,end_s\n", ": holds no turns"),
        ("speaker,start_s,end_s\na,1,2\nb,3,4\n", ": has the tiers 'a', 'b'"),
    ],
    ids=range(9),
)
def test_bad_turns_get_the_file_the_row_and_the_cause(tmp_path, text, message):
    (tmp_path / "turns.csv").write_text(text)
    with pytest.raises(InputError, match=f"turns.csv{message}"):
        turns_of(tmp_path / "turns.csv")


def test_real_files_of_other_tools_are_read(data, tmp_path):
    grids = data / "formats/textgrid-praatio"
    words = turns_of(grids / "mary.TextGrid", "word")
    assert (len(words), round(words[0][0], 3)) == (4, 0.315)
    (tmp_path / "wide.textgrid").write_text((grids / "mary.TextGrid").read_text(), "utf-16")
    for path in (
        grids / "mary_longfile.TextGrid",
        grids / "mary_with_negative_zero.TextGrid",
        tmp_path / "wide.textgrid",
    ):
        assert np.allclose(turns_of(path, "Word"), words)
    assert len(turns_of(grids / "bobby_words_with_newlines.TextGrid", '"word"')) == 4
    with pytest.raises(InputError, match="name the robot's with --tier"):
        turns_of(data / "formats/elan-ifadv/DVA13U.eaf")
    assert len(turns_of(data / "formats/elan-ifadv/DVA13U.eaf", "spreker1 [v] (TIE0)")) > 100
    (labels,) = (data / "formats/audacity-labels").glob("*.txt")
    turns = turns_of(labels)
    assert len(turns) == len(labels.read_text().splitlines())
    assert turns[10][1] == turns[11][0]  # In the file they overlap by 11 ms.


def test_both_layouts_of_openface_are_read(data):
    for path in (data / "formats/openface-csv").glob("*.csv"):
        heads = [head for frame in read_pose(path, with_face=True) for head in frame.heads]
        assert len(heads) > 50
        assert all(0.2 < head.position_m[2] < 3 and abs(head.yaw_deg) < 60 for head in heads)
        assert "au12_r" in heads[0].face


def test_openfaces_signs_failed_frames_and_several_faces(tmp_path):
    (tmp_path / "faces.csv").write_text(
        "frame, face_id, timestamp, confidence, success, pose_Rx, pose_Ry, pose_Rz\n"
        "1, 0, 0, 0.9, 1, 0.1, 0, 0\n1, 1, 0, 0.9, 1, 0, 0.1, 0\n2, 0, 0.1, 0, 0, 0, 0, 0\n"
    )
    both, failed = read_pose(tmp_path / "faces.csv")
    assert (both.heads[0].pitch_deg, both.heads[1].yaw_deg) == pytest.approx(
        [-math.degrees(0.1)] * 2
    )
    assert failed.heads == []


@pytest.mark.parametrize(
    ("name", "rate_hz", "subtype"),
    [
        ("a.wav", 44_100, "PCM_24"),
        ("a.wav", 8000, "FLOAT"),
        ("a.flac", 96_000, None),
        ("a.ogg", 48_000, None),
        ("a.mp3", 22_050, None),
    ],
)
def test_sound_of_any_form_keeps_its_time_and_level(tmp_path, name, rate_hz, subtype):
    times_s = np.arange(2 * rate_hz) / rate_hz
    tone = 0.5 * np.sin(2 * np.pi * 440 * times_s) * (times_s > 1)
    soundfile.write(tmp_path / name, np.c_[tone, tone], rate_hz, subtype)
    samples = media.read_mono(tmp_path / name)
    assert np.flatnonzero(np.abs(samples) > 0.2)[0] / 16_000 == pytest.approx(1, abs=0.005)
    assert samples[20_000:30_000].std() == pytest.approx(0.354, abs=0.01)


def test_a_playlist_in_disguise_opens_nothing_else(tmp_path):
    soundfile.write(tmp_path / "private.wav", np.zeros(16_000), 16_000)
    (tmp_path / "gift.wav").write_text("ffconcat version 1.0\nfile private.wav\n")
    with pytest.raises(InputError, match="cannot be read"):
        media.read_mono(tmp_path / "gift.wav")


def test_a_session_cut_anywhere_gives_a_beginning_and_one_damaged_inside_is_refused(tmp_path):
    whole = (FORMAT_1 / "session.mcap").read_bytes()
    messages = list(read_messages(FORMAT_1 / "session.mcap", tuple(SENSOR_TOPICS)))
    lengths = set()
    for size in range(9, len(whole), len(whole) // 20):
        (tmp_path / "cut.mcap").write_bytes(whole[:size] + bytes(size % 2 * 300))
        found = list(read_messages(tmp_path / "cut.mcap", tuple(SENSOR_TOPICS)))
        assert found == messages[: len(found)]
        lengths.add(len(found))
    assert len(lengths) > 3
    (tmp_path / "bad.mcap").write_bytes(
        whole[: len(whole) // 2] + bytes(50) + whole[len(whole) // 2 + 50 :]
    )
    with pytest.raises(InputError, match="damaged"):
        recorded_results(tmp_path / "bad.mcap")


READERS = {
    "session": (FORMAT_1 / "session.mcap", recorded_results),
    "labels": (FORMAT_1 / "labels.csv", lambda path: read_labels(path, load_config())),
    "model": (PRIOR, read_model),
    "settings": (CONFIGS / "default.yaml", load_config),
    "pose": (FORMAT_1 / "pose.csv", lambda path: list(read_pose(path))),
}


@pytest.mark.parametrize("name", READERS)
@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(
            st.floats(0, 1),
            st.integers(0, 9),
            st.binary(max_size=9) | st.text(',;:\n\t"-[{&!e9 ', max_size=4).map(str.encode),
        ),
        min_size=1,
        max_size=4,
    )
)
def test_a_mangled_file_is_read_or_refused_and_never_crashes(tmp_path, name, edits):
    sample, read = READERS[name]
    content = bytearray(sample.read_bytes())
    for share, removed, added in edits:
        content[int(share**2 * len(content)) : int(share**2 * len(content)) + removed] = added
    (tmp_path / sample.name).write_bytes(content)
    with contextlib.suppress(InputError):
        assert read(tmp_path / sample.name) is not None


KEYS = st.sampled_from(
    [
        "v",
        "t",
        "seq",
        "rate",
        "channels",
        "pcm",
        "heads",
        "person",
        "yaw_deg",
        "pitch_deg",
        "roll_deg",
        "meta",
        "id",
        "wait",
        "turn",
        "op",
    ]
)
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**64 - 1)
    | st.floats()
    | st.binary()
    | st.sampled_from([1, 16_000, "turn.start", "turn.end"]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(KEYS | st.binary(), inner, max_size=4)
    ),
)


@settings(max_examples=300)
@given(
    st.sampled_from(list(SENSOR_TOPICS)),
    st.binary() | st.dictionaries(KEYS, VALUES).map(msgpack.packb),
)
def test_whatever_the_hub_admits_its_workers_can_read(topic, payload):
    with contextlib.suppress(ProtocolError):
        message, frames = admit([topic.encode(), payload], now=100.0)
        assert decode(*frames) == message
    with contextlib.suppress(ProtocolError):
        assert parse_request(payload) is not None
