"""`engaged watch`."""

from engaged.cli.options import AsJson, ConfigFile, settings


def watch(config: ConfigFile = None, as_json: AsJson = False) -> None:
    """Print the events and results of a running daemon."""
    import contextlib
    import logging

    import zmq

    from engaged.cli.display import JsonLines, TurnTable
    from engaged.keys import connect
    from engaged.protocol.wire import decode

    ports = settings(config).bus
    display = JsonLines(flush=True) if as_json else TurnTable(events=True)
    with zmq.Context() as context, context.socket(zmq.SUB) as bus:
        bus.linger = 0
        connect(bus, ports.output, ports.keys)
        for topic in display.topics:
            bus.subscribe(topic)
        logging.getLogger(__name__).info("watching %s; Ctrl-C stops", ports.output)
        with contextlib.suppress(KeyboardInterrupt):
            while True:
                if bus.poll(200):  # On Windows, Ctrl-C is not noticed during a blocking call.
                    display.show(decode(*bus.recv_multipart()))
