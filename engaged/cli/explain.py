"""`engaged explain`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from engaged.cli.options import ConfigFile, Output, finished_or_absent, settings
from engaged.cli.train import LabelFile, SessionFolder


def explain(
    labels: LabelFile,
    model: Annotated[Path, Argument(help="The model that was fitted to them.")],
    output: Output,
    sessions: SessionFolder = None,
    config: ConfigFile = None,
) -> None:
    """Write an HTML page on a model and its annotators. Needs the extra `analysis`."""
    from engaged.engagement.model_file import read_model
    from engaged.runtime.batch import results_of
    from engaged.training.engagement import explanation
    from engaged.training.engagement.labels import read_labels

    with finished_or_absent(output) as draft:
        judged = read_labels(labels, settings(config), sessions, results_of)
        draft.write_text(explanation.explain(judged, read_model(model)), encoding="utf-8")
