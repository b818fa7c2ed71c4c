"""Results in the terminal."""

import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from rich.console import Console
from rich.text import Text

from engaged.protocol.messages import BEHAVIORS, Engagement, Event, Message
from engaged.protocol.wire import decode, to_json

HEADER = "turn   start s  length s  backchannel  laughter   nod  gaze  score"
BAR_WIDTH = 10
JSON_TOPICS = ("turn.", "event.", "behavior.", "engagement.", "state.", "robot.")


class JsonLines:
    topics = JSON_TOPICS

    def __init__(self, flush: bool) -> None:
        self._flush = flush
        self._output = sys.stdout.buffer

    def show(self, message: Message) -> None:
        self._output.write(to_json(message) + b"\n")
        if self._flush:
            self._output.flush()


class TurnTable:
    """A row for each turn as it ends. With `events`, what happened in it goes above the row."""

    def __init__(self, origin_t: float | None = None, events: bool = False) -> None:
        self.topics = ("engagement.turn", "event.") if events else ("engagement.turn",)
        self._console = Console(highlight=False, soft_wrap=True)
        self._origin_t = origin_t
        self._started = False
        self._notes: list[str] = []

    def show(self, message: Message) -> None:
        if not isinstance(message, Event | Engagement):
            return
        if not self._started:
            self._console.print(Text(HEADER, "bold"))
            self._started = True
        if self._origin_t is None:
            self._origin_t = message.start
        start_s = message.start - self._origin_t
        if isinstance(message, Event):
            who = f", person {message.person!r}" if message.person else ""
            self._console.print(
                Text(f"{start_s:14.1f}  {message.kind} ({message.p:.2f}{who})", "dim")
            )
        else:
            self._console.print(self._row(message, start_s))

    def _row(self, result: Engagement, start_s: float) -> Text:
        cells = zip((result.behaviors[name] for name in BEHAVIORS), (13, 10, 6, 6), strict=True)
        row = Text(f"{result.turn:4}{start_s:10.1f}{result.end - result.start:10.1f}")
        for p, width in [*cells, (result.score, 7)]:
            row.append("?".rjust(width) if p is None else f"{p:{width}.2f}")
        if result.score is not None:
            bar = "#" * round(result.score * BAR_WIDTH)
            row.append(f"  {bar:.<{BAR_WIDTH}}", "green" if result.engaged else "yellow")
        # A reason is given when it first appears, not at every turn.
        by_reason: dict[str, list[str]] = {}
        for name, reason in result.degraded.items():
            by_reason.setdefault(reason, []).append(name)
        notes = [f"{', '.join(names)}: {reason}" for reason, names in by_reason.items()]
        for note in notes:
            if note not in self._notes:
                row.append(f"\n      {note}", "dim")
        self._notes = notes
        return row


Display = JsonLines | TurnTable


@contextmanager
def progress_bar(total: float, shown: bool) -> Iterator[Callable[[float], None]]:
    """On standard error, if that is a terminal. Gives a function that sets how much is done."""
    from rich.progress import Progress

    console = Console(stderr=True)
    # Rows for the same terminal must go through the bar, to appear above it.
    share_screen = sys.stdout.isatty()
    hidden = not (shown and console.is_terminal)
    with Progress(
        console=console, transient=True, disable=hidden, redirect_stdout=share_screen
    ) as bar:
        task = bar.add_task("replaying", total=total)
        yield lambda done: bar.update(task, completed=done)


@contextmanager
def in_background(display: Display) -> Iterator[Callable[[list[bytes]], None]]:
    """A tap for the daemon that prints from another thread, since a terminal can block."""
    topics = tuple(topic.encode() for topic in display.topics)
    with ThreadPoolExecutor(1) as printer:

        def tap(frames: list[bytes]) -> None:
            if frames[0].startswith(topics):
                printer.submit(lambda: display.show(decode(*frames)))

        yield tap
