"""The commands that run until they are stopped: `engaged run`, `sensor` and `ros`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Context, Option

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


def sensor(
    name: Annotated[Literal["microphone", "loopback", "camera", "kinect"], Argument()],
    connect: Annotated[
        str,
        Option(metavar="ADDRESS", help="The daemon's IPv4 address. Its ports are those of `bus`."),
    ] = "127.0.0.1",
    keys: Annotated[
        Path | None, Option(metavar="FOLDER", help="This machine's, from `engaged keys`.")
    ] = None,
    config: ConfigFile = None,
) -> None:
    """Run one sensor for a daemon on another machine, on that daemon's clock."""
    from engaged.runtime.remote import run_remote_sensor

    chosen = settings(config)
    bus = {
        port: f"tcp://{connect}:{getattr(chosen.bus, port).rpartition(':')[2]}"
        for port in ("input", "control")
    }
    run_remote_sensor(name, chosen.changed(bus=bus | ({"keys": str(keys)} if keys else {})))


def ros(context: Context, config: ConfigFile = None) -> None:
    """Bridge a running daemon to ROS 2. Takes --ros-args; needs rclpy and hri_msgs."""
    try:
        from engaged.bridges.ros import run_bridge
    except ModuleNotFoundError as error:
        raise OSError(f"{error.name} is missing; source ROS 2, with hri_msgs installed") from None

    run_bridge(settings(config).bus, context.args)
