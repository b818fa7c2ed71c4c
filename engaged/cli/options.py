"""Options that several commands take."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from engaged.errors import InputError, blaming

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
Output = Annotated[Path, Option("-o", "--output", help="Where to write it; must not exist yet.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON in place of a table.")]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same result.")]


def settings(
    file: Path | None,
    model: Path | None = None,
    character: str | None = None,
    recorded: dict[str, Any] | None = None,
) -> "Config":
    from engaged.config import Overrides

    return Overrides(file, model, character).settings(recorded)


@contextmanager
def finished_or_absent(output: Path) -> Iterator[Path]:
    """A bad destination is refused before the work, and a failed run leaves nothing behind."""
    if output.exists():
        raise InputError(f"{output}: exists already, and is never overwritten")
    with blaming(output.parent):
        scratch = tempfile.TemporaryDirectory(dir=output.parent)
    with scratch:
        draft = Path(scratch.name, output.name)
        yield draft
        shutil.move(draft, output)
