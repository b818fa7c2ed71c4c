"""`engaged evaluate ...`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option, Typer

from engaged.cli.options import AsJson, ConfigFile, Seed, settings
from engaged.cli.train import Corpora, HeldOutCorpora, HeldOutPeople, LabelFile, SessionFolder

app = Typer(help="Measure a model on people it was not trained on.", no_args_is_help=True)

Baselines = Annotated[bool, Option(help="Also fit and score the published methods.")]


@app.command()
def engagement(
    labels: LabelFile,
    characters: Annotated[
        int, Option("-k", min=1, max=6, help="The model that the others are tested against.")
    ] = 4,
    folds: Annotated[
        int, Option(min=2, max=200, help="Up to this many sessions are left out one at a time.")
    ] = 20,
    seed: Seed = 0,
    sessions: SessionFolder = None,
    config: ConfigFile = None,
    as_json: AsJson = False,
) -> None:
    """Compare the latent character model with its rivals. Needs the extra `analysis`."""
    from engaged.runtime.batch import results_of
    from engaged.training.engagement.evaluation import evaluate_engagement
    from engaged.training.engagement.labels import read_labels

    judged = read_labels(labels, settings(config), sessions, results_of)
    print_tables(evaluate_engagement(judged, characters, folds, seed), as_json)


@app.command()
def voice(
    folders: Corpora,
    held_out: HeldOutCorpora = None,
    everybody: Annotated[
        bool, Option("--everybody", help="Test on all speakers: the model has heard none of them.")
    ] = False,
    robot_voices: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="Sound files of your robot's voice, for the echo."),
    ] = None,
    config: ConfigFile = None,
    models: Annotated[
        list[Path] | None,
        Option("--model", metavar="FOLDER", help="Compare these in place of the settings' one."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Score the voice detector that the settings name. Needs the extra `train`."""
    from engaged.training.voice.evaluation import evaluate_voice

    names = [""] if everybody else held_out or []
    print_tables(evaluate_voice(folders, names, robot_voices, settings(config), models), as_json)


@app.command()
def nod(
    folders: Corpora,
    held_out: HeldOutPeople = None,
    config: ConfigFile = None,
    baselines: Baselines = True,
    as_json: AsJson = False,
) -> None:
    """Score the nod detector that the settings name. Needs the extra `train`."""
    from engaged.training.nod.evaluation import evaluate_nod

    print_tables(evaluate_nod(folders, held_out or (), settings(config), baselines), as_json)


def print_tables(tables: dict[str, list[dict[str, Any]]], as_json: bool) -> None:
    import msgspec
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    if as_json:
        print(msgspec.json.encode(tables, enc_hook=lambda number: number.item()).decode())
        return
    console = Console(width=200)
    for title, rows in tables.items():
        if rows:
            table = Table(title=title, title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False)
            for name, value in rows[0].items():
                table.add_column(
                    name.replace("_", "\n", 1).replace("_", " "),
                    justify="left" if isinstance(value, str) else "right",
                )
            for row in rows:
                table.add_row(*(Text(_cell(value)) for value in row.values()))
            console.print(table)


def _cell(value: Any) -> str:
    if isinstance(value, tuple):
        return " to ".join(f"{part:.3f}" for part in value)
    return "" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)
