"""All the nodes in one process, as fast as they go."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Mapping

from engaged.config import Config
from engaged.detectors.base import Detector
from engaged.node import Node
from engaged.protocol.messages import Engagement, Message, Tick
from engaged.runtime.nodes import build_node, node_names
from engaged.runtime.playback import Timed
from engaged.runtime.questions import Questions
from engaged.runtime.turns import Turns
from engaged.sessions.script import Script

RUN_ID = "replay"


class Runner:
    """Does the hub's part with the times of the input in place of a clock."""

    def __init__(
        self, config: Config, script: Script, nodes: Mapping[str, Node] | None = None
    ) -> None:
        self.nodes = nodes or {name: build_node(name, config) for name in node_names(config)}
        for node in self.nodes.values():
            if isinstance(node, Detector):
                node.prompt = False
        self._questions = Questions(config, RUN_ID)
        self._turns = Turns(config, self._questions, script, script.start_t)
        self._now = script.start_t
        self._takers: dict[str, list[Node]] = {Tick.TOPIC: list(self.nodes.values())}

    def run(self, inputs: Iterable[Timed]) -> Iterator[Timed]:
        """Every message that the bus would carry, with the time at which it would."""
        due_t = self._turns.next_due
        for now, message in inputs:
            if due_t < now:
                yield from self._advance(now)
                due_t = self._turns.next_due  # Answers can only put it off.
            if self._turns.hear(message):
                due_t = self._turns.next_due
            self._now = now
            yield from self._deliver(message, now)
        yield from self._advance(math.inf)

    def _advance(self, until: float) -> Iterator[Timed]:
        while (due_t := self._turns.next_due) < until:
            now = self._now = max(self._now, due_t)
            for message in self._turns.advance(now):
                yield from self._deliver(message, now)

    def _deliver(self, first: Message, now: float) -> Iterator[Timed]:
        queue = deque([first])
        while queue:
            message = queue.popleft()
            yield now, message
            for node in self._takers_of(message.topic):
                for output in node.handle(message):
                    if not isinstance(output, Engagement) or self._questions.accept(output):
                        queue.append(output)

    def _takers_of(self, topic: str) -> list[Node]:
        if topic not in self._takers:
            self._takers[topic] = [n for n in self.nodes.values() if topic.startswith(n.topics)]
        return self._takers[topic]
