"""The loop that runs one node on the bus."""

from typing import NoReturn

from engaged.node import Node
from engaged.protocol.messages import Message, SensorMessage, Tick
from engaged.protocol.wire import decode
from engaged.runtime.jobs import Job, Uplink
from engaged.runtime.ports import QUEUE_MESSAGES
from engaged.sockets import drain, receive, subscriber

MAX_LAG_S = 1.0


def serve(node: Node, job: Job, uplink: Uplink) -> NoReturn:
    # Subscriptions take effect in order, so the first tick proves them all.
    bus = subscriber(job.config.bus.output, [*node.topics, Tick.TOPIC])
    max_lag_s = max(MAX_LAG_S, job.config.turns.deadline_s) * job.speed
    heard_tick = False
    while True:
        waiting = [receive(bus), *drain(bus, 2 * QUEUE_MESSAGES)]
        messages = [decode(*frames) for frames in waiting]
        kept = shed(messages, max_lag_s)
        uplink.report.drops += len(messages) - len(kept)
        for message in kept:
            for output in node.handle(message):
                uplink.send(output)
            heard_tick = heard_tick or isinstance(message, Tick)
            if heard_tick and uplink.due:
                uplink.tell(node.problem)
                uplink.report.notes = node.notes
                uplink.beat()


def shed(messages: list[Message], max_lag_s: float) -> list[Message]:
    """A worker that has fallen too far behind skips to the newest tick. Its coverage shows the
    gap, and that tick repeats every window that can still be answered."""
    ticks = [index for index, message in enumerate(messages) if isinstance(message, Tick)]
    if not ticks or messages[ticks[-1]].t - messages[ticks[0]].t <= max_lag_s:
        return messages
    old, new = messages[: ticks[-1]], messages[ticks[-1] :]
    return [message for message in old if not isinstance(message, SensorMessage | Tick)] + new
