"""`engaged run`."""

from engaged.cli.options import AsJson, CharacterName, ConfigFile, ModelFile, RecordFile, settings


def run(
    config: ConfigFile = None,
    record: RecordFile = None,
    model: ModelFile = None,
    character: CharacterName = None,
    as_json: AsJson = False,
) -> None:
    """Run the daemon until it is stopped, and print each turn's result."""
    from engaged.cli.display import JsonLines, TurnTable, in_background
    from engaged.runtime.daemon import run_daemon

    with in_background(JsonLines(flush=True) if as_json else TurnTable()) as tap:
        run_daemon(settings(config, model, character), record, taps=[tap])
