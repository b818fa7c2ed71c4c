"""One form of log line for the daemon and all its processes."""

import logging


def log_to_stderr() -> None:
    logging.basicConfig(
        format="%(asctime)s %(levelname)-7s %(message)s", datefmt="%Y-%m-%d %H:%M:%S"
    )
    logging.getLogger("engaged").setLevel(logging.INFO)
