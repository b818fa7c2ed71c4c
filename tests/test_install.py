import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def call(*command, **options):
    return subprocess.run(
        list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True, **options
    ).stdout


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    call(sys.executable, "-m", "venv", folder)
    return folder / "bin"


@pytest.mark.parametrize("form", ["wheel", "git"])
def test_an_installed_copy_replays_the_demo_without_torch(environment, program, tmp_path, form):
    source = tmp_path / "source"
    shutil.copytree(
        ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "__pycache__", "recordings")
    )
    if form == "wheel":
        call(sys.executable, "-m", "build", "--outdir", tmp_path, source)
        (package,) = tmp_path.glob("*.whl")
    else:
        for step in (["init"], ["add", "."], ["commit", "-m", "All of it"]):
            call(
                program("git"),
                "-c",
                "user.name=test",
                "-c",
                "user.email=test@example.invalid",
                *step,
                cwd=source,
            )
        package = f"git+{source.as_uri()}"
    call(environment / "pip", "uninstall", "--yes", "engaged")
    call(environment / "pip", "install", "--no-compile", package)
    shutil.rmtree(source)

    assert "torch" not in call(environment / "pip", "list")
    lines = call(
        environment / "engaged",
        "replay",
        "--demo",
        "--json",
        "-c",
        "configs/external.yaml",
        cwd=tmp_path,
    ).splitlines()
    scores = [
        message["score"]
        for message in map(json.loads, lines)
        if message["topic"] == "engagement.turn"
    ]
    assert scores[0] - scores[-1] > 0.3
    call(
        environment / "engaged",
        "train",
        "engagement",
        ROOT / "tests/fixtures/format-1/labels.csv",
        "-o",
        tmp_path / "own.yaml",
    )
    assert (tmp_path / "own.yaml").exists()
