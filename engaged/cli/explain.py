"""`engaged explain`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from engaged.cli.options import ConfigFile, settings
from engaged.cli.train import LabelFile, Output, SessionFolder
from engaged.errors import blaming


def explain(
    labels: LabelFile,
    model: Annotated[Path, Argument(help="The model that was fitted to them.")],
    output: Output,
    sessions: SessionFolder = None,
    config: ConfigFile = None,
) -> None:
    """Write an HTML page on a model and its annotators. Needs the extra `analysis`."""
    from engaged.engagement.model_file import read_model
    from engaged.training.engagement import explanation
    from engaged.training.engagement.labels import read_labels

    page = explanation.explain(read_labels(labels, settings(config), sessions), read_model(model))
    with blaming(output), output.open("x", encoding="utf-8") as file:
        file.write(page)
