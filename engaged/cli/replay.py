"""`engaged replay` and `engaged demo`."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from engaged.bundled import DEMO_SESSION
from engaged.cli.options import AsJson, CharacterName, ConfigFile, ModelFile, RecordFile, settings
from engaged.errors import InputError

if TYPE_CHECKING:
    from engaged.cli.display import Display
    from engaged.config import Config
    from engaged.sessions.inputs import Inputs, Source
    from engaged.sessions.script import Script

log = logging.getLogger(__name__)

LONG_INPUT_S = 120

Speed = Annotated[float, Option(min=0.01, max=100, help="How many times faster than real time.")]
InputFile = Path | None


def demo(config: ConfigFile = None, speed: Speed = 1.0, as_json: AsJson = False) -> None:
    """Run the real daemon on a bundled, synthetic minute: a keen listener who drifts off."""
    replay(use_demo=True, config=config, live=True, speed=speed, as_json=as_json, events=True)


def replay(
    session: Annotated[InputFile, Argument(help="A recorded session (MCAP).")] = None,
    use_demo: Annotated[bool, Option("--demo", help="Take the bundled synthetic session.")] = False,
    audio: Annotated[
        InputFile, Option(metavar="FILE", help="The microphone (WAV or FLAC).")
    ] = None,
    robot_audio: Annotated[
        InputFile, Option(metavar="FILE", help="What the robot played, to cancel its echo.")
    ] = None,
    pose: Annotated[
        InputFile,
        Option(
            metavar="FILE", help="Columns t_s, yaw_deg, pitch_deg, roll_deg; or OpenFace's CSV."
        ),
    ] = None,
    turns: Annotated[
        InputFile, Option(metavar="FILE", help="Columns start_s, end_s. Default: windows of 15 s.")
    ] = None,
    echo_free: Annotated[
        bool, Option("--echo-free", help="The robot's voice is not in the audio.")
    ] = False,
    config: ConfigFile = None,
    model: ModelFile = None,
    character: CharacterName = None,
    record: RecordFile = None,
    as_json: AsJson = False,
    events: Annotated[bool, Option("--events", help="List the events among the turns.")] = False,
    live: Annotated[
        bool, Option("--live", help="Pace the input through the daemon's processes and sockets.")
    ] = False,
    speed: Speed = 1.0,
) -> None:
    """Score a recording: a session, or any of sound, pose and turns."""
    from engaged.cli.display import JsonLines, TurnTable, in_background
    from engaged.sessions.inputs import Inputs

    if use_demo and session:
        raise InputError("give either a session or --demo")
    if speed != 1 and not live:
        raise InputError("--speed needs --live; without it a replay runs flat out")
    files: dict[Source, InputFile] = {
        "session": DEMO_SESSION if use_demo else session,
        "audio": audio,
        "robot_audio": robot_audio,
        "pose": pose,
    }
    inputs = Inputs({name: str(path) for name, path in files.items() if path}, turns and str(turns))
    if not inputs.files and not turns:
        raise InputError("nothing to replay: give a session, --demo, --audio or --pose")
    chosen = settings(config, model, character, inputs.recorded_settings())
    chosen = chosen.changed(microphone={"echo_free": True}) if echo_free else chosen
    script = inputs.survey(chosen)
    if model or character:
        script.drop_characters()
    if use_demo:
        log.info("the demo session is synthetic; its scores come from the real detectors")
    if script.automatic:
        log.info("no turns were given, so these are windows of %g s", chosen.turns.recent_s)

    display = JsonLines(flush=live) if as_json else TurnTable(script.start_t, events)
    if live:
        from engaged.runtime.daemon import Replay, run_daemon

        with in_background(display) as tap:
            run_daemon(chosen, record, Replay(inputs, script, speed), [tap])
    else:
        _replay_flat_out(chosen, inputs, script, display, record)


def _replay_flat_out(
    config: "Config", inputs: "Inputs", script: "Script", display: "Display", record: Path | None
) -> None:
    from contextlib import ExitStack, closing

    from engaged.cli.display import progress_bar
    from engaged.protocol.wire import encode
    from engaged.runtime.runner import Runner
    from engaged.sessions.recording import SessionWriter, is_recorded

    runner = Runner(config, script)
    duration_s = script.end_t - script.start_t
    with ExitStack() as stack:
        writer = stack.enter_context(closing(SessionWriter(record, config))) if record else None
        advance = stack.enter_context(progress_bar(duration_s, shown=duration_s > LONG_INPUT_S))
        for now, message in runner.run(inputs.merged()):
            topic = message.topic
            if writer and is_recorded(topic, config):
                writer.write(encode(message), now)
            if topic.startswith(display.topics):
                display.show(message)
            elif topic == "tick":
                advance(now - script.start_t)
