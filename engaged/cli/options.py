"""Options that several commands take."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

if TYPE_CHECKING:
    from engaged.config import Config

ConfigFile = Annotated[
    Path | None,
    Option("-c", "--config", metavar="FILE", help="Settings that differ from the defaults (YAML)."),
]
ModelFile = Annotated[
    Path | None,
    Option("--model", metavar="FILE", help="An engagement model in place of the prior."),
]
CharacterName = Annotated[
    str | None, Option("--character", metavar="NAME", help="A role or annotator of the model.")
]
RecordFile = Annotated[
    Path | None, Option("--record", metavar="FILE", help="Record the session to a new MCAP file.")
]
AsJson = Annotated[bool, Option("--json", help="Print JSON in place of a table.")]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same result.")]


def settings(
    file: Path | None,
    model: Path | None = None,
    character: str | None = None,
    recorded: dict[str, Any] | None = None,
) -> "Config":
    """Options win over the file, the file over what was recorded, and that over the defaults."""
    from engaged.config import load_config

    config = load_config(file, load_config().changed(**recorded) if recorded else None)
    if model:
        config = config.changed(engagement={"model": str(model.resolve())})
    return config.changed(engagement={"character": character}) if character else config
