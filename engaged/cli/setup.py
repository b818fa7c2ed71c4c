"""Setting a robot up: `engaged doctor`, `calibrate`, `keys` and `models`."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, Typer

from engaged.cli.options import AsJson, ConfigFile, Output, finished_or_absent, settings
from engaged.errors import InputError

if TYPE_CHECKING:
    from engaged.config import Config
    from engaged.protocol.messages import Heads

NO_FRAMES_S = 10

models = Typer(help="Third-party model files.", no_args_is_help=True)


def doctor(
    config: ConfigFile = None,
    seconds: Annotated[float, Option(min=1, max=60, help="How long to listen.")] = 4,
    as_json: AsJson = False,
) -> None:
    """Check models, devices, ports, levels, clocks and the echo. Exits with 1 on any problem.

    Stand in view, and have the robot talk meanwhile.
    """
    import json
    import logging

    from engaged.runtime.doctor import examine

    logging.getLogger("engaged.client").setLevel(logging.ERROR)
    problems = 0
    for finding in examine(settings(config), config, seconds):
        problems += bool(finding.remedy)
        if as_json:
            print(json.dumps(finding._asdict()))
        elif finding.remedy:
            print(f"PROBLEM  {finding.subject}: {finding.text}\n         remedy: {finding.remedy}")
        else:
            print(f"ok       {finding.subject}: {finding.text}")
    raise Exit(bool(problems))


def calibrate(
    output: Output = Path("scene.yaml"),
    thing: Annotated[
        str | None,
        Option("--object", metavar="NAME", help="Locate this in place of the robot's head."),
    ] = None,
    places: Annotated[int, Option(min=2, max=10, help="How many to look from.")] = 3,
    pose: Annotated[
        Path | None,
        Option(metavar="FILE", help="Take the looks from this table, not from the daemon."),
    ] = None,
    config: ConfigFile = None,
) -> None:
    """Find where the robot's head is, from a person who looks at it from several places.

    The daemon must be running. Writes your settings again, with the scene added.
    """
    from engaged.config import write_config
    from engaged.sessions.pose import read_pose
    from engaged.training.calibration import meeting_point, steady_looks

    chosen, target = settings(config), thing or "the robot's face"
    with finished_or_absent(output) as draft:
        if pose:
            looks = list(steady_looks(read_pose(pose)))
        else:
            print(f"Stand to one side, turn your head to {target}, and hold still.", flush=True)
            looks = []
            for look in islice(steady_looks(_live_frames(chosen)), places):
                looks.append(look)
                more = " Take a long step sideways, and look again." if len(looks) < places else ""
                print(f"\aThat is {len(looks)} of {places}.{more}", flush=True)
        position_m, miss_m = meeting_point(looks)
        scene = {"objects_m": {thing: position_m}} if thing else {"robot_head_m": position_m}
        write_config(chosen.changed(scene=scene), draft)
    print(f"Found {target} at {list(position_m)} m; {len(looks)} looks pass within {miss_m:.2f} m.")
    print(f"Use it with: engaged run -c {output}")


def keys(folder: Annotated[Path, Argument(help="Where this machine's keys are to be.")]) -> None:
    """Make a key pair, for a bus that other machines may reach.

    Run it on each machine, and name the folder in bus.keys. Copy each other machine's own.key into
    allowed/ of the daemon's folder, as NAME.key. Copy the daemon's own.key to them, as daemon.key.
    """
    from engaged.keys import create_keys

    print(f"The public key is {create_keys(folder)}. The secret one never leaves this machine.")


@models.command()
def fetch(
    to: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="To name in sensors.face_models. Default: the cache."),
    ] = None,
) -> None:
    """Fetch the face tracker's networks and check their hashes. Needs the extra `camera`."""
    from engaged.sensors.face.weights import fetch_weights

    print(fetch_weights(to))


def _live_frames(config: "Config") -> Iterator["Heads"]:

    from engaged.protocol.messages import Heads
    from engaged.protocol.wire import decode
    from engaged.sockets import subscriber

    with subscriber(config.bus.output, [Heads.TOPIC], config.bus.keys) as bus:
        while bus.poll(1000 * NO_FRAMES_S):
            if isinstance(frame := decode(*bus.recv_multipart()), Heads):
                yield frame
    raise InputError(
        f"no head pose comes from {config.bus.output}; start `engaged run` with a camera"
    )
