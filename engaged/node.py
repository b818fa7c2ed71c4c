"""What every detector and the engagement node have in common."""

from typing import Protocol

from engaged.protocol.messages import Message, Notes


class Node(Protocol):
    """Takes a message and returns messages. It owns no socket, thread or clock, so the same
    object serves in a worker process and in a replay."""

    @property
    def topics(self) -> tuple[str, ...]:
        """The prefixes of the topics it takes, besides ticks, which every node gets."""

    @property
    def problem(self) -> str | None:
        """What the person who set the robot up should know, for `health`."""

    @property
    def notes(self) -> Notes:
        """Measurements of its own working, also for `health`."""

    def handle(self, message: Message) -> list[Message]: ...
