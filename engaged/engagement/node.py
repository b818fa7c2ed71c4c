"""The engagement node: gathers the four behaviors of each window and scores them."""

from engaged.config import Config
from engaged.engagement.model import load_model
from engaged.engagement.results import build_result
from engaged.protocol.messages import (
    BEHAVIORS,
    Behavior,
    BehaviorName,
    Engagement,
    Listener,
    Message,
    Notes,
    Tick,
    Window,
)


class EngagementNode:
    topics = ("behavior.",)
    problem = None

    def __init__(self, config: Config) -> None:
        self._model = load_model(config)
        self._default = self._character = config.engagement.character
        self._observer = self._model.observer(self._character)
        self._run_id = ""
        self._newest_window = -1
        self._windows: dict[int, Window] = {}
        self._answers: dict[int, dict[BehaviorName, Behavior]] = {}
        # The primary listener of each of the last turns.
        self._listeners: dict[int, Listener] = {}

    @property
    def notes(self) -> Notes:
        return {"model": self._model.name, "character": str(self._character)}

    def handle(self, message: Message) -> list[Message]:
        due = []
        if isinstance(message, Behavior):
            if message.window in self._windows or message.window > self._newest_window:
                answers = self._answers.setdefault(message.window, {})
                answers.setdefault(message.behavior, message)
                if message.window in self._windows and len(answers) == len(BEHAVIORS):
                    due = [self._windows[message.window]]
        elif isinstance(message, Tick):
            self._take_windows(message)
            due = [
                window
                for window in self._windows.values()
                if message.t >= window.score_by
                or len(self._answers.get(window.id, ())) == len(BEHAVIORS)
            ]
        return [self._score(window) for window in due]

    def _take_windows(self, tick: Tick) -> None:
        self._run_id = tick.run_id
        self._windows |= {w.id: w for w in tick.windows if w.id > self._newest_window}
        self._newest_window = max([self._newest_window, *self._windows])
        for orphan in [id_ for id_ in self._answers if id_ < self._newest_window]:
            if orphan not in self._windows:  # It was over before this process started.
                del self._answers[orphan]

    def _score(self, window: Window) -> Engagement:
        del self._windows[window.id]
        character, turn = window.turn.character or self._default, window.turn.turn
        if character != self._character:
            self._character, self._observer = character, self._model.observer(character)
        answers, previous = self._answers.pop(window.id, {}), self._listeners.get(turn - 1)
        result = build_result(window, answers, self._observer, self._run_id, previous)
        if window.kind == "turn":
            fields = {name: getattr(result, name) for name in Listener.__struct_fields__}
            self._listeners = {n: it for n, it in self._listeners.items() if n >= turn - 2}
            self._listeners[turn] = Listener(**fields)
        return result
