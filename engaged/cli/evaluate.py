"""`engaged evaluate ...`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from engaged.cli.options import AsJson, ConfigFile, Seed, settings
from engaged.cli.tables import print_tables
from engaged.cli.train import (
    Corpora,
    HeldOutCorpora,
    HeldOutPeople,
    LabelFile,
    NodTimes,
    Pairs,
    SessionFolder,
)
from engaged.errors import InputError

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


@app.command()
def attention(
    labels: Annotated[
        Path | None,
        Argument(help="As for training. With --simulate, optionally AMI's behavior labels."),
    ] = None,
    simulate: Annotated[
        bool, Option("--simulate", help="Simulated people on AMI's gaze timing.")
    ] = False,
    config: ConfigFile = None,
    as_json: AsJson = False,
) -> None:
    """Compare each person's own threshold with a fixed one, and with time looking away."""
    from engaged.training.attention import evaluate_attention, read_episodes, simulated_episodes

    if simulate:
        episodes, title = [*simulated_episodes(labels)], "3-grams of simulated people"
    elif labels:
        episodes, title = read_episodes(labels, config), "3-grams of sessions left out"
    else:
        raise InputError("give a file of labels, or --simulate")
    print_tables(evaluate_attention(episodes, settings(config).attention, title), as_json)


@app.command()
def hesitation(
    labels: Annotated[
        Path, Argument(help="As for training, or the folder of AMI's behavior labels.")
    ],
    fillers: Annotated[
        Path | None, Option(metavar="CORPUS", help="Labelled audio, to check filled pauses on.")
    ] = None,
    config: ConfigFile = None,
    as_json: AsJson = False,
) -> None:
    """Score the classifier of the wait before an answer. Needs the extra `analysis`."""
    from engaged.config import Overrides
    from engaged.runtime.batch import results_of
    from engaged.training.hesitation import evaluate_hesitation, read_waits
    from engaged.training.hesitation_ami import evaluate_answers, evaluate_filled_pauses

    if labels.is_dir():
        tables = evaluate_answers(labels)
    else:
        again = Overrides(config, enable="hesitation")
        tables = evaluate_hesitation(read_waits(labels, lambda path: results_of(path, again)))
    print_tables(tables | (evaluate_filled_pauses(fillers) if fillers else {}), as_json)


@app.command()
def motion(
    folder: Pairs, nods: NodTimes = None, config: ConfigFile = None, as_json: AsJson = False
) -> None:
    """Compare generators of listener motion, leaving one speaker out. Needs the extra `train`."""
    import logging

    from engaged.extensions.motion.node import read_motion_model
    from engaged.training.motion.evaluation import evaluate_motion
    from engaged.training.motion.nod_timing import evaluate_nod_timing, read_listening
    from engaged.training.motion.pairs import read_pairs

    logging.getLogger("engaged.training.loop").setLevel(logging.WARNING)
    chosen = settings(config)
    tables = evaluate_motion(
        read_pairs(folder), read_motion_model(chosen.motion.model)[1].nod_weights, chosen
    )
    if nods:
        tables["nod timing, on meetings left out"] = [evaluate_nod_timing([*read_listening(nods)])]
    print_tables(tables, as_json)
