"""`engaged train ...`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

from engaged.bundled import MODELS
from engaged.cli.options import ConfigFile, Output, Seed, finished_or_absent, settings
from engaged.errors import InputError

app = Typer(help="Fit a model to your own data.", no_args_is_help=True)

SHIPPED = Path("shipped")

Corpora = Annotated[
    list[Path], Argument(metavar="FOLDER...", help="Each holds a labels.csv, or folders that do.")
]
Hours = Annotated[float, Option(min=0.001, max=200, help="How much training material to simulate.")]
HeldOutCorpora = Annotated[
    list[str] | None,
    Option("--hold-out", metavar="NAME", help="Only test on corpora whose name starts so."),
]
HeldOutPeople = Annotated[
    list[str] | None,
    Option("--hold-out", metavar="PERSON", help="Only test on this person. Default: one in five."),
]
LabelFile = Annotated[
    Path,
    Argument(
        metavar="LABELS",
        help="Columns session, turn, annotator, backchannel, laughter, nod, gaze, engaged.",
    ),
]
SessionFolder = Annotated[
    Path | None,
    Option(
        metavar="FOLDER",
        help="Holds SESSION.mcap, for behaviors that the labels lack. Default: beside the labels.",
    ),
]
Lapses = Annotated[Path, Argument(help="Columns session, and t_s or start_s and end_s.")]
States = Annotated[Path, Argument(help="Columns session, turn, annotator, state.")]
Pairs = Annotated[Path, Argument(help="Holds a pairs.csv, or the pose tables of one conversation.")]
NodTimes = Annotated[
    Path | None, Option(metavar="FOLDER", help="AMI's behavior labels, for when listeners nod.")
]


@app.command()
def engagement(
    labels: LabelFile,
    output: Output,
    characters: Annotated[
        int | None,
        Option("-k", min=1, max=6, help="Characters. Default: the best on held-out labels."),
    ] = None,
    seed: Seed = 0,
    method: Annotated[
        Literal["posterior-mean", "paper"], Option(help="paper: the best sample, as Inoue 2018.")
    ] = "posterior-mean",
    prior: Annotated[
        Path | None, Option(metavar="MODEL", help="Start from this model, or 'shipped'.")
    ] = None,
    context: Annotated[bool, Option("--context", help="Let the turn before count too.")] = False,
    personality: Annotated[
        Path | None, Option(metavar="FILE", help="Columns annotator and the Big Five traits.")
    ] = None,
    sessions: SessionFolder = None,
    config: ConfigFile = None,
) -> None:
    """Fit theta and phi to annotators' judgments of turns."""
    from engaged.documents import write_document
    from engaged.engagement.model import PRIOR, Model
    from engaged.engagement.model_file import read_model
    from engaged.runtime.batch import results_of
    from engaged.training.engagement.fit import fit_model
    from engaged.training.engagement.labels import read_labels
    from engaged.training.engagement.personality import add_personality, read_traits

    with finished_or_absent(output) as draft:
        start = Model(read_model(PRIOR if prior == SHIPPED else prior)) if prior else None
        judged = read_labels(labels, settings(config), sessions, results_of)
        traits = read_traits(personality, judged.annotator_names) if personality else None
        model = fit_model(judged, characters, seed, method == "paper", start, context)
        if traits:
            add_personality(model, traits)
        write_document(model, draft)


@app.command()
def voice(
    folders: Corpora,
    output: Output,
    start: Annotated[
        Path | None, Option("--from", metavar="MODEL", help="Tune this model, or 'shipped'.")
    ] = None,
    hours: Annotated[
        float | None,
        Option(min=0.001, max=200, help="Of simulated scenes. Default: 22, or 2 with --from."),
    ] = None,
    held_out: HeldOutCorpora = None,
    method: Annotated[
        Literal["whisper", "log-mel", "prosody-forest", "prosody-network"],
        Option(help="log-mel is the detector of Inoue 2018, and the last two are Lala 2017's."),
    ] = "whisper",
) -> None:
    """Train the backchannel and laughter detector. Needs the extra `train`."""
    from engaged.training.voice.recipe import train_voice

    start = MODELS / "voice" if start == SHIPPED else start
    with finished_or_absent(output) as draft:
        draft.mkdir()
        train_voice(folders, draft, start, hours or (2 if start else 22), held_out or (), method)


@app.command()
def nod(
    folders: Corpora, output: Output, hours: Hours = 50, held_out: HeldOutPeople = None
) -> None:
    """Train the nod detector. Needs the extra `train`."""
    from engaged.training.nod.recipe import train_nod

    with finished_or_absent(output) as draft:
        train_nod(folders, draft, hours, held_out or ())


@app.command()
def attention(labels: Lapses, output: Output, config: ConfigFile = None) -> None:
    """Learn how often each 3-gram of fixations comes with disengagement."""
    from engaged.documents import write_document
    from engaged.training.attention import fit_table, read_episodes

    with finished_or_absent(output) as draft:
        write_document(fit_table(read_episodes(labels, config), settings(config).attention), draft)


@app.command()
def hesitation(labels: States, output: Output, config: ConfigFile = None) -> None:
    """Fit the classifier of the wait before an answer. Needs the extra `analysis`."""
    from engaged.cli.tables import print_tables
    from engaged.config import Overrides
    from engaged.documents import write_document
    from engaged.runtime.batch import results_of
    from engaged.training.hesitation import evaluate_hesitation, fit_hesitation, read_waits

    with finished_or_absent(output) as draft:
        waits = read_waits(
            labels, lambda path: results_of(path, Overrides(config, enable="hesitation"))
        )
        write_document(fit_hesitation(waits), draft)
    try:
        print_tables(evaluate_hesitation(waits), as_json=False)
    except InputError as error:
        print(f"The model is written, but with a person left out it cannot be tested: {error}")


@app.command()
def motion(
    folder: Pairs,
    output: Output,
    cell: Annotated[Literal["gru", "lstm", "mlp"], Option(help="mlp is the perceptron.")] = "gru",
    window_s: Annotated[
        int, Option("--window", min=1, max=2, help="Seconds that it looks back.")
    ] = 1,
    inputs: Annotated[Literal["both", "video", "audio"], Option(help="The speaker's.")] = "both",
    epochs: Annotated[int, Option(min=1, help="The best of them is kept.")] = 6,
    nods: NodTimes = None,
) -> None:
    """Train the generator of listener motion. Needs the extra `train`."""
    from engaged.extensions.motion.node import read_motion_model
    from engaged.training.motion.nod_timing import fit_nod_weights, read_listening
    from engaged.training.motion.pairs import read_pairs
    from engaged.training.motion.recipe import Design, fit_motion, save_motion

    with finished_or_absent(output) as draft:
        weights = (
            fit_nod_weights([*read_listening(nods)])
            if nods
            else read_motion_model(None)[1].nod_weights
        )
        save_motion(
            *fit_motion(read_pairs(folder), Design(cell, window_s, inputs, epochs), weights), draft
        )
