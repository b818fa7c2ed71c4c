"""`engaged replay` and `engaged demo`."""

import logging
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from engaged.bundled import DEMO_SESSION
from engaged.cli.options import AsJson, CharacterName, ConfigFile, ModelFile, RecordFile, settings
from engaged.cli.replay_inputs import gather_inputs
from engaged.errors import InputError

if TYPE_CHECKING:
    from engaged.cli.display import Display
    from engaged.config import Config
    from engaged.sessions.inputs import Inputs
    from engaged.sessions.results import Results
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
        InputFile, Option(metavar="FILE", help="The microphone: any sound or video.")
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
    video: Annotated[
        InputFile,
        Option(
            metavar="FILE", help="Faces, and sound too without --audio. Needs the extra `camera`."
        ),
    ] = None,
    turns: Annotated[
        InputFile,
        Option(
            metavar="FILE",
            help="Columns start_s, end_s; or ELAN, TextGrid, Audacity. "
            "Default: from the robot's audio, or else windows of 15 s.",
        ),
    ] = None,
    tier: Annotated[str | None, Option(metavar="NAME", help="The robot's tier in --turns.")] = None,
    listener_channel: Annotated[
        list[int] | None,
        Option(metavar="N", min=0, help="The listener's, from 0. May be repeated."),
    ] = None,
    robot_channel: Annotated[
        int | None,
        Option(metavar="N", min=0, help="The robot's, in --robot-audio or else in --audio."),
    ] = None,
    offset: Annotated[
        list[str] | None,
        Option(
            metavar="INPUT=SECONDS",
            help="That file begins so much later, as in pose=1.5. May be repeated.",
        ),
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
    check: Annotated[
        bool, Option("--check", help="Exit with 1 if the results differ from those in the session.")
    ] = False,
    tolerance: Annotated[
        float, Option(min=0, max=1, help="The difference that --check allows.")
    ] = 0.02,
) -> None:
    """Score a recording: a session, or any of sound, pose, video and turns."""
    from engaged.cli.display import JsonLines, TurnTable, in_background
    from engaged.runtime.playback import survey
    from engaged.sessions.recording import read_settings

    if use_demo and session:
        raise InputError("give either a session or --demo")
    if speed != 1 and not live:
        raise InputError("--speed needs --live; without it a replay runs flat out")
    session = DEMO_SESSION if use_demo else session
    if check and (live or not session):
        raise InputError("--check needs a session, and runs without --live")
    paths = {
        "session": session,
        "audio": audio,
        "robot_audio": robot_audio,
        "pose": pose,
        "video": video,
        "turns": turns,
    }
    inputs = gather_inputs(paths, tier, listener_channel, robot_channel, offset or [])
    chosen = settings(config, model, character, read_settings(session) if session else None)
    chosen = chosen.changed(microphone={"echo_free": True}) if echo_free else chosen
    script = survey(inputs, chosen)
    if model or character:
        script.drop_characters()
    if use_demo:
        log.info("the demo session is synthetic; its scores come from the real detectors")

    display = JsonLines(flush=live) if as_json else TurnTable(script.start_t, events)
    if live:
        from engaged.runtime.daemon import Replay, run_daemon

        with in_background(display) as tap:
            run_daemon(chosen, record, Replay(inputs, script, speed), [tap])
    elif check and session:
        from engaged.sessions.results import differences, no_results, recorded_results

        if not (recorded := recorded_results(session)).turns:
            raise InputError(f"{session}: holds no results to compare with; see --record")
        _replay_flat_out(chosen, inputs, script, display, record, replayed := no_results(session))
        found = list(differences(recorded, replayed, tolerance))
        print(
            "\n".join(found) or f"all {len(recorded.turns)} turns are as recorded", file=sys.stderr
        )
        raise Exit(bool(found))
    else:
        _replay_flat_out(chosen, inputs, script, display, record)


def _replay_flat_out(
    config: "Config",
    inputs: "Inputs",
    script: "Script",
    display: "Display",
    record: Path | None,
    results: "Results | None" = None,
) -> None:
    from contextlib import ExitStack, closing

    from engaged.cli.display import progress_bar
    from engaged.protocol.wire import encode
    from engaged.runtime.playback import merged
    from engaged.runtime.runner import Runner
    from engaged.sessions.recording import SessionWriter, is_recorded, read_metadata

    runner = Runner(config, script)
    duration_s, session = script.end_t - script.start_t, inputs.files.get("session")
    meta = read_metadata(Path(session.path))["meta"] if session else None
    with ExitStack() as stack:
        writer = (
            stack.enter_context(closing(SessionWriter(record, config, meta))) if record else None
        )
        shown = duration_s > LONG_INPUT_S or "video" in inputs.files
        advance = stack.enter_context(progress_bar(duration_s, shown))
        for now, message in runner.run(merged(inputs, config)):
            topic = message.topic
            if writer and is_recorded(topic, config):
                writer.write(encode(message), now)
            if results:
                results.add([message])
            if topic.startswith(display.topics):
                display.show(message)
            elif topic == "tick":
                advance(now - script.start_t)
