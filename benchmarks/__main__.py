"""Prints one JSON object for each measurement. Needs the extra `dev`, PulseAudio and ../shared."""

import argparse
import json
import tempfile
from pathlib import Path

PARTS = ("live", "replay", "study", "voice")

parser = argparse.ArgumentParser("scripts/benchmark", description=__doc__)
parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; default: all")
parser.add_argument("--seconds", type=float, default=70, help="for each live case")
parser.add_argument("--long-minutes", type=float, default=180, help="of the long replay")
parser.add_argument(
    "--log-mel-model", type=Path, help="from `engaged train voice --method log-mel`"
)
options = parser.parse_args()
if unknown := set(options.parts) - set(PARTS):
    parser.error(f"there is no part {unknown.pop()}")

with tempfile.TemporaryDirectory() as scratch:
    for part in options.parts or PARTS:
        if part == "live":
            from benchmarks.live import live

            rows = live(Path(scratch), options.seconds)
        elif part == "voice":
            from benchmarks.voice_models import voice_models

            rows = voice_models(options.log_mel_model)
        else:
            from benchmarks.commands import replays, study

            rows = (
                study(Path(scratch))
                if part == "study"
                else replays(Path(scratch), options.long_minutes)
            )
        for row in rows:
            print(json.dumps(row), flush=True)
