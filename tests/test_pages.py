import http.client
import os
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from engaged.training.engagement.simulation import simulate_labels
from tests.harness import COMMAND, PATIENCE_S, free_ports, replay, run, until
from tests.scripted import Played, frames, head, swing
from tests.test_study import record, rows_of

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
HOSTILE = "<script>window.hacked=1</script>"

expect.set_options(timeout=1000 * PATIENCE_S)


@pytest.fixture(scope="module")
def browser(program):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program("chromium"),
            args=[*QUIET, "--autoplay-policy=no-user-gesture-required"],
        )


@pytest.fixture
def page(browser, request):
    """Fails on any error in the page. With SCREENSHOTS set to a folder, leaves a picture there."""
    opened, errors = browser.new_page(viewport={"width": 1200, "height": 760}), []
    opened.on("pageerror", errors.append)
    yield opened
    if folder := os.environ.get("SCREENSHOTS"):
        opened.screenshot(path=Path(folder, f"{request.node.name[5:25]}.png"), full_page=True)
    assert not errors
    assert not opened.evaluate("window.hacked")
    opened.close()


@contextmanager
def annotating(*arguments):
    with subprocess.Popen(
        [*COMMAND, "annotate", *map(str, arguments), "--no-browser"],
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        try:
            yield re.search(r"http://\S+", server.stdout.readline())[0]
        finally:
            server.kill()


def sign_in(page, address, name):
    page.goto(address)
    page.get_by_label("Your name").fill(name)
    page.keyboard.press("Enter")
    expect(page.locator("#floor")).to_contain_text("paused")
    page.evaluate("document.getElementById('sound').playbackRate = 2")


def test_the_monitor_shows_the_demo(daemon, page):
    (port,) = free_ports(1)
    running = daemon("demo", "--speed", 3, monitor={"port": port})
    until(lambda: running.node("monitor")["state"] == "running")
    page.goto(f"http://127.0.0.1:{port}")
    expect(page.locator("#room")).to_contain_text("visitor: looks at the robot")
    expect(page.locator("#score")).to_have_class("big high")
    expect(page.locator("#health")).to_contain_text("cancelled")
    expect(page.locator("#heading")).to_contain_text("Turn 5 so far")
    expect(page.locator("#score")).to_have_class("big low")
    expect(page.locator("#timeline .lane.nod")).not_to_have_count(0)


def test_unknown_is_not_zero_names_stay_text_and_the_page_reconnects(daemon, page):
    (port,) = free_ports(1)
    running = daemon(monitor={"port": port}, motion={"enabled": True})
    running.feed(head=lambda t: {"person": HOSTILE}).topics.discard("sensor.audio")
    until(lambda: running.node("monitor")["state"] == "running")
    page.goto(f"http://127.0.0.1:{port}")
    running.turn(2)
    expect(page.locator("#heading")).to_contain_text(HOSTILE)
    expect(page.locator("#behaviors tr")).to_have_text(
        ["backchannelunknown", "laughterunknown", "nod0.00", "gaze0.00"]
    )
    expect(page.locator("#motion ellipse")).to_be_visible()
    for headers, status in (
        ({}, 200),
        ({"Host": "evil.test"}, 403),
        ({"Origin": "http://evil.test"}, 403),
    ):
        connection = http.client.HTTPConnection("127.0.0.1", port)
        connection.request("GET", "/metrics", headers=headers)
        assert connection.getresponse().status == status
    running.stop()
    expect(page.locator("#connection")).to_contain_text("away")
    running.start()
    expect(page.locator("#connection")).to_have_text("live")


def test_two_annotators_label_a_recording_and_their_model_scores(daemon, page, tmp_path):
    session, folder = tmp_path / "visit.mcap", tmp_path / "annotations"
    running = daemon("run", "--record", session)
    running.feed(head=lambda t: {"pitch_deg": swing(t, 0.8)})
    for _ in range(3):
        running.turn(2.5)
    running.stop()
    floor, progress = page.locator("#floor"), page.locator("#progress")

    with annotating(session, "-o", folder) as address:
        sign_in(page, address, "=1+1")
        page.keyboard.press("Space")
        for turn, keys in ((1, "e"), (2, "eu")):
            expect(floor).to_contain_text(f"has the turn ({turn})")
            for key in keys:
                page.keyboard.press(key)
        expect(progress).to_contain_text("2 of 3")
        page.keyboard.press("Space")
        until(lambda: (folder / "labels.csv").exists() and len(rows_of(folder / "labels.csv")) == 2)
        assert not re.search("score|nod|behaviors", page.request.get(f"{address}/work").text())

    with annotating(session, "-o", folder) as address:
        sign_in(page, address, "=1+1")
        expect(progress).to_have_text("2 of 3 turns done; marks: 1")
        sign_in(page, address, HOSTILE)
        expect(progress).to_have_text("0 of 3 turns done; marks: 0")
        for key in ("ArrowRight", "ArrowRight", "Space"):
            page.keyboard.press(key)
        expect(progress).to_contain_text("1 of 3")
        until(lambda: len(rows_of(folder / "labels.csv")) == 3)
    judged = [
        (row["annotator"], row["turn"], row["engaged"]) for row in rows_of(folder / "labels.csv")
    ]
    assert judged == [(HOSTILE, "3", "0"), ("'=1+1", "1", "1"), ("'=1+1", "2", "0")]

    run(
        "train",
        "engagement",
        folder / "labels.csv",
        "--prior",
        "shipped",
        "-o",
        tmp_path / "lab.yaml",
    )
    turns = replay(session, "--model", tmp_path / "lab.yaml", "--character", "=1+1")
    assert turns[0]["model"]["fitted"]
    assert turns[0]["score"] > turns[2]["score"]


def test_questions_are_annotated_with_their_own_keys(page, config, tmp_path):
    session = record(
        tmp_path / "ask.mcap", config, Played(config, [(0.2, 1, "", True), (4, 5)], frames(6))
    )
    with annotating(session, "-o", tmp_path / "out", "--task", "hesitation") as address:
        sign_in(page, address, "ann")
        page.keyboard.press("Space")
        expect(page.locator("#floor")).to_contain_text("0:01")
        page.keyboard.press("2")
        expect(page.locator("#saved")).to_have_text("saved")
        expect(page.locator("#progress")).to_contain_text("1 of 1")
        until((tmp_path / "out/hesitation.csv").exists)
    assert rows_of(tmp_path / "out/hesitation.csv") == [
        {"session": "../ask.mcap", "turn": "1", "annotator": "ann", "state": "thinking"}
    ]


def test_a_report_compares_conditions_and_needs_no_other_file(page, config, tmp_path):
    for number in range(6):
        keen = number % 2
        heads = frames(
            60,
            lambda t, keen=keen, n=number: [
                head(HOSTILE, 40 * (not keen and t > 9 + n), keen * swing(t % (17 + n), 3))
            ],
        )
        played = Played(
            config,
            [(1, 13), (15, 20 + number), (27, 42), (44, 58)],
            [f for f in heads if number or f.t < 40],
        )
        record(
            tmp_path / f"p{number}.mcap", config, played, {"condition": HOSTILE if keen else "dull"}
        )
    run("report", tmp_path, "-o", tmp_path / "report.html")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("#comparison tr").nth(1)).to_contain_text(HOSTILE)
    expect(page.locator("#comparison tr").nth(2)).to_contain_text(
        re.compile(r"dull.*-0\.\d\d-0\.\d\d to -0\.\d\d", re.S)
    )
    expect(page.locator("#s1 rect.unknown")).to_have_count(2)
    assert len(requests) == 1


def test_an_explanation_shows_every_annotator_and_pattern(page, tmp_path):
    simulate_labels(labels := tmp_path / "labels.csv", seed=1)
    labels.write_text(labels.read_text().replace("a00", HOSTILE))
    run("train", "engagement", labels, "-k", 4, "-o", tmp_path / "lab.yaml")
    run("explain", labels, tmp_path / "lab.yaml", "-o", tmp_path / "lab.html")
    page.goto((tmp_path / "lab.html").as_uri())
    expect(page.locator(".beside tr")).to_have_count(13)
    expect(page.locator("polyline")).to_have_count(11)
    expect(page.locator(".beside")).to_contain_text(HOSTILE)
    expect(page.locator("section").first).to_contain_text("BLNG")
