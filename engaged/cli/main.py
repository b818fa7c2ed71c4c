"""The `engaged` command."""

import os
import sys

import typer

from engaged import __version__
from engaged.cli import evaluate, explain, replay, run, setup, study, train, watch
from engaged.errors import BAD_INPUT_STATUS, InputError
from engaged.logs import log_to_stderr

app = typer.Typer(
    help=f"engaged {__version__}: tells a robot, as it speaks, whether its listener is engaged.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    replay.demo,
    run.run,
    replay.replay,
    watch.watch,
    setup.doctor,
    setup.calibrate,
    study.annotate,
    study.report,
    study.export,
    explain.explain,
    run.sensor,
    setup.keys,
):
    app.command()(command)
app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(run.ros)
app.add_typer(setup.models, name="models")
app.add_typer(train.app, name="train")
app.add_typer(evaluate.app, name="evaluate")


def main() -> None:
    # The arrays here are small, and a pool of spinning threads would only take the robot's cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    log_to_stderr()
    try:
        app(prog_name="engaged")
    except InputError as error:
        _fail(str(error), BAD_INPUT_STATUS)
    except ModuleNotFoundError as error:
        _fail(f"{error.name} is missing; it comes with one of the extras that the README lists", 1)
    except OSError as error:
        _fail(str(error), 1)


def _fail(message: str, status: int) -> None:
    print("error:", " ".join(message.splitlines()), file=sys.stderr)
    sys.exit(status)
