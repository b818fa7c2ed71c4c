"""A sensor on another machine than the daemon."""

from typing import NoReturn

import zmq

from engaged.client import Client
from engaged.config import Config
from engaged.errors import InputError
from engaged.runtime.jobs import Uplink
from engaged.runtime.publishers import run_device
from engaged.sensors.catalog import SensorName, obstacle
from engaged.sockets import connected

# About two seconds. Anything older would reach the daemon too late to count.
QUEUED_MESSAGES = 100


def run_remote_sensor(name: SensorName, config: Config) -> NoReturn:
    if problem := obstacle(name):
        raise InputError(problem)
    bus = config.bus
    socket = connected(zmq.PUB, bus.input, bus.keys)
    socket.sndhwm = QUEUED_MESSAGES
    with Client(bus.control, keys=bus.keys) as client:
        run_device(name, config, Uplink(name, socket, supervised=False), client.clock.time_of)
