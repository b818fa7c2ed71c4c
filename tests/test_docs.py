"""The commands, settings, snippets and links in the docs are real."""

import asyncio
import re
import shlex
from pathlib import Path
from unittest.mock import AsyncMock, Mock

import pytest
import typer

from engaged.cli.main import app
from engaged.client import Client
from engaged.config import load_config
from engaged.engagement.model import load_model
from engaged.protocol.wire import TOPICS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("models/**/*.md")]


def blocks(language):
    return [
        block
        for page in PAGES
        for block in re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S)
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            assert anchor in [title.lower().replace(" ", "-") for title in titles]


def test_commands_parse():
    lines = [
        line
        for block in blocks("sh")
        for line in block.replace("\\\n", " ").splitlines()
        if line.startswith("engaged ")
    ]
    assert len(lines) > 25
    for line in lines:
        command, (_, *words) = typer.main.get_command(app), shlex.split(line, comments=True)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        command.make_context(line, words)


def test_settings_load(tmp_path, config):
    for block in blocks("yaml"):
        (tmp_path / "robot.yaml").write_text(block)
        assert load_config(tmp_path / "robot.yaml") != config


def test_python_snippets_run_against_a_daemon(daemon, monkeypatch, capsys):
    running = daemon(turns={"deadline_s": 0.3}, recording={"folder": "recordings"})
    running.feed()
    monkeypatch.setattr(
        Client.__init__,
        "__defaults__",
        (*map(running.bus.get, ("control", "output", "input")), None, 1),
    )
    for block in blocks("python"):
        with Client() as client:
            names = {"robot": Mock(speak=AsyncMock()), "pcm": bytes(3200), "client": client}
            exec(block, names)
            if "explain" in names:
                asyncio.run(names["explain"]())
    assert running.ask("result")["turn"] >= 3
    assert list(running.settings_path.parent.glob("recordings/p01.mcap"))


def test_every_topic_is_in_the_protocol():
    text = (ROOT / "docs/protocol.md").read_text()
    for topic in TOPICS:
        family, _, name = topic.partition(".")
        assert (
            any(f"`{spelling}`" in text for spelling in (topic, f".{name}")) or family == "behavior"
        )


def test_the_priors_table_is_what_it_gives(config):
    behaviors = {
        "gone": [0, 0, 0, 0],
        "silent but watching": [0, 0, 0, 1],
        "nodding and watching": [0, 0, 1, 1],
        "laughing and watching": [0, 1, 0, 1],
    }
    for name, ps in behaviors.items():
        scores = [
            load_model(config).observer(role).score(ps)[0]
            for role in ("default", "guide", "counselor")
        ]
        assert (
            f"| {name} | {' | '.join(f'{score:.2f}' for score in scores)} |"
            in (ROOT / "docs/engagement.md").read_text()
        )
