"""The results of many sessions, several at a time."""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from engaged.config import Overrides
from engaged.errors import InputError
from engaged.sessions.inputs import File, Inputs
from engaged.sessions.recording import read_settings
from engaged.sessions.results import Results, no_results, recorded_results

log = logging.getLogger(__name__)


def find_sessions(paths: Sequence[Path]) -> list[Path]:
    """A folder stands for the sessions directly in it."""
    found: dict[Path, Path] = {}
    for path in paths:
        inside = (
            sorted(p for p in path.iterdir() if p.suffix.lower() == ".mcap")
            if path.is_dir()
            else [path]
        )
        if not inside:
            raise InputError(f"{path}: holds no .mcap file")
        found |= {file.resolve(): file for file in inside}
    by_name: dict[str, Path] = {}
    for file in found.values():
        if (other := by_name.setdefault(file.stem.casefold(), file)) != file:
            raise InputError(f"{other} and {file} have the same name, by which sessions are known")
    return list(found.values())


def results_of(path: Path, again: Overrides | None = None) -> Results:
    """As recorded, unless there are none or they are to be found `again` under these settings."""
    if again is None and (recorded := recorded_results(path)).turns:
        return recorded
    from engaged.runtime.playback import merged, survey
    from engaged.runtime.runner import Runner

    inputs, overrides = Inputs({"session": File(str(path))}), again or Overrides()
    config = overrides.settings(read_settings(path))
    script = survey(inputs, config)
    if overrides.model or overrides.character:
        script.drop_characters()
    return no_results(path).add(m for _, m in Runner(config, script).run(merged(inputs, config)))


def results_of_all(
    paths: Sequence[Path], again: Overrides | None, jobs: int | None
) -> tuple[list[Results], list[str]]:
    """Those of the good files, and what is wrong with each of the others."""
    attempt = partial(_attempt, partial(results_of, again=again))
    if jobs == 1 or len(paths) == 1:
        outcomes = list(map(attempt, paths))
    else:
        with ProcessPoolExecutor(jobs, get_context("spawn")) as pool:
            outcomes = list(pool.map(attempt, paths))
    return [it for it in outcomes if isinstance(it, Results)], [
        it for it in outcomes if isinstance(it, str)
    ]


def _attempt(read: Callable[[Path], Results], path: Path) -> Results | str:
    try:
        return read(path)
    except InputError as error:
        return str(error) if str(path) in str(error) else f"{path}: {error}"
