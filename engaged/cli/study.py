"""`engaged annotate`, `report` and `export`."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from engaged.cli.options import CharacterName, ConfigFile, ModelFile, Output, finished_or_absent
from engaged.errors import InputError

if TYPE_CHECKING:
    from engaged.sessions.results import Results

log = logging.getLogger(__name__)

Sessions = Annotated[
    list[Path], Argument(metavar="SESSION...", help="MCAP files, or folders of them.")
]
Jobs = Annotated[int | None, Option(min=1, max=60, help="Sessions at a time. Default: one a core.")]
Again = Annotated[
    bool,
    Option("--replay", help="Score them again, as -c, --model and --character also do."),
]


def annotate(
    sessions: Sessions,
    output: Annotated[
        Path, Option("-o", "--output", metavar="FOLDER", help="Annotators may share it.")
    ] = Path("annotations"),
    task: Annotated[
        Literal["engagement", "attention", "hesitation"], Option(help="What to judge.")
    ] = "engagement",
    port: Annotated[int, Option(min=0, max=65_535, help="Default: any that is free.")] = 0,
    browser: Annotated[bool, Option(help="Open the page.")] = True,
) -> None:
    """Label sessions in the browser, for `engaged train`. Ctrl-C stops; every press is saved."""
    import threading
    import webbrowser

    from engaged.monitor.annotate import serve_annotation
    from engaged.monitor.journal import Journals
    from engaged.monitor.server import listen

    found, failures = _load(sessions)
    _refuse(failures)
    if task == "hesitation" and not any(session.questions for session in found):
        raise InputError("no turn of these sessions is marked as a question")
    journals = Journals(output)
    try:
        listener = listen(port)
    except OSError as error:
        raise InputError(f"cannot serve on port {port}: {error.strerror}") from None
    address = f"http://127.0.0.1:{listener.getsockname()[1]}"
    print(f"annotate at {address} ; the labels go to {output}", flush=True)
    if browser:
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
    serve_annotation(listener, found, journals, task)


def report(
    sessions: Sessions,
    output: Output = Path("report.html"),
    by: Annotated[
        str, Option(metavar="KEY", help="The key of `meta` to compare by.")
    ] = "condition",
    again: Again = False,
    config: ConfigFile = None,
    model: ModelFile = None,
    character: CharacterName = None,
    jobs: Jobs = None,
) -> None:
    """Write one HTML page: timelines, turns, coverage, and conditions compared."""
    from engaged.monitor.report import report

    with finished_or_absent(output) as draft:
        found, failures = _load(sessions, again, config, model, character, jobs)
        draft.write_text(report(found, by, failures), encoding="utf-8")
    _refuse(failures, f"{output} has the other {len(found)}")


def export(
    sessions: Sessions,
    output: Annotated[
        Path, Option("-o", "--output", help="A new file for csv; for the others, a new folder.")
    ],
    form: Annotated[
        Literal["csv", "elan", "textgrid", "audacity"],
        Option("--format", help="Only csv joins sessions."),
    ] = "csv",
    again: Again = False,
    config: ConfigFile = None,
    model: ModelFile = None,
    character: CharacterName = None,
    jobs: Jobs = None,
) -> None:
    """Write results as a table of turns and people, or as tiers of events and scores."""
    from engaged.sessions.exports import PER_SESSION, write_csv

    form_of = {suffix.lower(): name for name, (suffix, _) in PER_SESSION.items()}
    chosen = form_of.get(output.suffix.lower(), form) if form == "csv" else form
    with finished_or_absent(output) as draft:
        found, failures = _load(sessions, again, config, model, character, jobs)
        if chosen == "csv":
            write_csv(found, draft)
        elif output.suffix.lower() in form_of:
            if len(found) > 1:
                raise InputError(
                    f"{output}: can hold one session; name a folder, with --format {chosen}"
                )
            PER_SESSION[chosen][1](found[0], draft)
        else:
            draft.mkdir()
            suffix, write = PER_SESSION[chosen]
            for session in found:
                write(session, draft / f"{session.name}{suffix}")
    _refuse(failures, f"{output} has the other {len(found)}")


def _load(
    paths: list[Path],
    again: bool = False,
    config: Path | None = None,
    model: Path | None = None,
    character: str | None = None,
    jobs: int | None = None,
) -> tuple[list["Results"], list[str]]:
    from engaged.config import Overrides
    from engaged.runtime.batch import find_sessions, results_of_all

    overrides = (
        Overrides(config, model, character) if again or config or model or character else None
    )
    if overrides:
        overrides.settings()  # A fault in them is not each session's.
    found, failures = results_of_all(find_sessions(paths), overrides, jobs)
    if not found:
        _refuse(failures)
    return found, failures


def _refuse(failures: list[str], remark: str = "") -> None:
    for failure in failures[:-1]:
        log.error("%s", failure)
    if failures:
        raise InputError(f"{failures[-1]} ({remark})" if remark else failures[-1])
