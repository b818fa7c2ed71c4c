"""`engaged watch`."""

from engaged.cli.options import AsJson, ConfigFile, settings


def watch(config: ConfigFile = None, as_json: AsJson = False) -> None:
    """Print the events and results of a running daemon."""
    import contextlib
    import logging

    from engaged.cli.display import JsonLines, TurnTable
    from engaged.protocol.wire import decode
    from engaged.sockets import subscriber

    ports = settings(config).bus
    display = JsonLines(flush=True) if as_json else TurnTable(events=True)
    with subscriber(ports.output, display.topics, ports.keys) as bus:
        logging.getLogger(__name__).info("watching %s; Ctrl-C stops", ports.output)
        with contextlib.suppress(KeyboardInterrupt):
            while True:
                if bus.poll(200):  # On Windows, Ctrl-C is not noticed during a blocking call.
                    display.show(decode(*bus.recv_multipart()))
