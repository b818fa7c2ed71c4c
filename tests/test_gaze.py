import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from engaged.config import load_config
from engaged.detectors.gaze import GazeNode
from engaged.detectors.roster import MAX_PEOPLE
from engaged.geometry import angles_of, angles_toward, facing, rotation
from tests.harness import refusal, run
from tests.scripted import Played, frames, head, swing, write_pose


def looking(at, target=(0, 0, 0), person="p", nod_deg=0):
    yaw, pitch = angles_toward(at, target)
    return head(person, yaw, pitch + nod_deg, at=at)


def gaze(config, heads_at, **turn):
    return Played(config, [(1, 16)], frames(17, heads_at), **turn).turns[0].behaviors["gaze"]


@given(st.floats(-170, 170), st.floats(-80, 80), st.floats(-170, 170))
def test_angles_and_rotations_agree(yaw, pitch, roll):
    matrix = rotation(yaw, pitch, roll)
    assert angles_of(matrix) == pytest.approx((yaw, pitch, roll), abs=1e-6)
    assert matrix @ [0, 0, -1] == pytest.approx(facing(yaw, pitch))


def test_the_signs_are_the_documented_ones():
    assert facing(90, 0) == pytest.approx((1, 0, 0))
    assert facing(0, 90) == pytest.approx((0, -1, 0))
    assert rotation(0, 0, 90) @ [0, -1, 0] == pytest.approx([1, 0, 0])


@pytest.mark.parametrize(("look_s", "p"), [(5, 0.01), (10, 0.5), (14, 0.98)])
def test_the_longest_look_is_centered_on_ten_seconds(config, look_s, p):
    assert gaze(config, lambda t: [head(yaw=0 if t < 1 + look_s else 40)]) == pytest.approx(
        p, abs=0.02
    )


@pytest.mark.parametrize(("gap_s", "bridged"), [(0.4, True), (0.7, False)])
def test_short_glances_away_are_bridged(config, gap_s, bridged):
    assert (gaze(config, lambda t: [head(yaw=40 * (8 < t < 8 + gap_s))]) > 0.5) is bridged


@pytest.mark.parametrize(
    ("yaw", "at", "hits"),
    [
        (16, (0, 0, 1), True),
        (19, (0, 0, 1), False),
        (16, (0, 0, 2), False),
        (180, (0, 0, 1), False),
        (-23, (0.5, 0, 1.2), True),
        (0, (0.5, 0, 1.2), False),
    ],
)
def test_the_ray_must_pass_within_thirty_centimetres(config, yaw, at, hits):
    assert (gaze(config, lambda t: [head(yaw=yaw, at=at)]) > 0.5) is hits


def test_an_exhibit_counts_only_in_the_turn_that_names_it(config):
    scene = config.changed(scene={"objects_m": {"clock": (1, 0, 0.2)}})

    def at_clock(t):
        return [looking((0, 0, 1.5), (1, 0, 0.2))]

    assert gaze(scene, at_clock) == 0
    assert gaze(scene, at_clock, targets=["clock"]) > 0.9


def test_a_blind_camera_is_unknown(config):
    (turn,) = Played(
        config, [(1, 5)], [replace(f, blind=True) for f in frames(6, lambda t: [])]
    ).turns
    assert (turn.behaviors["gaze"], turn.present, turn.degraded["gaze"]) == (
        None,
        None,
        "the camera is blind",
    )


def test_each_of_a_group_gets_a_score_and_the_primary_listener_stays(config):
    def group(t):
        far = [looking((0.5, 0, 2), person="far", nod_deg=swing(t, 20))] if t < 28 else []
        return far + ([head("near", yaw=60)] if t > 14 else [])

    played = Played(config, [(1, 13), (15, 27), (31, 35)], frames(36, group))
    assert [turn.person for turn in played.turns] == ["far", "far", "near"]
    far, near = played.turns[1].people
    assert (
        min(far.behaviors["nod"], far.behaviors["gaze"])
        > 0.5
        > max(near.behaviors["nod"], near.behaviors["gaze"])
    )
    assert far.score > near.score
    assert [event.person for event in played.events("arrive")] == ["far", "near"]
    assert [event.person for event in played.events("leave")] == ["far"]
    assert Played(config, [(15, 27)], frames(28, group), person="far").turns[0].person == "far"


def test_people_who_left_are_forgotten_and_a_wrong_scene_is_reported(config):
    node = GazeNode(config)
    for frame in frames(600, lambda t: [head(str(int(t)), yaw=50)], rate_hz=5):
        node.handle(frame)
    assert max(len(node.tracks), len(node.roster.people)) <= MAX_PEOPLE + 1
    assert "engaged calibrate" in node.problem


def test_calibration_finds_a_robots_head_above_a_camera_on_its_chest(tmp_path):
    robot_m, places = (0.1, -0.55, -0.05), [(-0.6, -0.4, 1.1), (0.1, -0.4, 1.6), (0.7, -0.4, 1.0)]
    pose = write_pose(
        tmp_path / "looks.csv", frames(12, lambda t: [looking(places[int(t // 4)], robot_m)])
    )
    run("calibrate", "--pose", pose, "-o", tmp_path / "scene.yaml")
    assert load_config(tmp_path / "scene.yaml").scene.robot_head_m == pytest.approx(
        robot_m, abs=0.01
    )
    one_place = write_pose(tmp_path / "one.csv", frames(8))
    assert "two or more places" in refusal(
        "calibrate", "--pose", one_place, "-o", tmp_path / "other.yaml"
    )


def test_calibration_works_from_the_running_daemon(tmp_path, daemon):
    def turning(t):
        seen = looking((0.6 if t // 2.5 % 2 else -0.6, 0, 1.2), (0, -0.5, 0))
        return {"yaw_deg": seen.yaw_deg, "pitch_deg": seen.pitch_deg, "position_m": seen.position_m}

    running = daemon()
    running.feed(head=turning)
    run(
        "calibrate",
        "--places",
        2,
        "--object",
        "lamp",
        "-c",
        running.settings_path,
        "-o",
        tmp_path / "scene.yaml",
    )
    written = load_config(tmp_path / "scene.yaml")
    assert written.scene.objects_m["lamp"] == pytest.approx((0, -0.5, 0), abs=0.01)
    assert written.bus.output == running.bus["output"]
