"""The dialogue manager's side of the control socket: turn edges, and the results of turns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from engaged.config import MAX_BACKDATING_S, Config
from engaged.engagement.model import Model
from engaged.errors import suggestion
from engaged.protocol.control import EndTurn, GetResult, SetCharacter, StartTurn
from engaged.protocol.messages import Character, Engagement, TurnStart, WindowKind
from engaged.protocol.wire import MAX_AHEAD_S, ProtocolError
from engaged.runtime.turns import Turns

Reply = dict[str, Any]
Respond = Callable[[Reply], None]
Key = TypeVar("Key")

REMEMBERED = 1000


@dataclass
class Waiter:
    respond: Respond
    reply: Reply
    kind: WindowKind


class Desk:
    def __init__(self, config: Config, turns: Turns, model: Model) -> None:
        self._objects = config.scene.objects_m
        self._turns = turns
        self._model = model
        self._character: Character | None = None
        self._replies: dict[tuple[str, str | int], Reply] = {}
        self._results: dict[tuple[int, WindowKind], Engagement] = {}
        self._waiters: list[Waiter] = []

    def start_turn(self, request: StartTurn, now: float) -> Reply:
        if request.id is not None and ("start", request.id) in self._replies:
            return self._replies["start", request.id]
        for target in request.targets:
            if target not in self._objects:
                hint = suggestion(target, self._objects)
                raise ProtocolError(f"{target!r} is not in scene.objects_m; {hint}")
        t, last = self._time_of(request.t, now), self._turns.last
        edge = TurnStart(
            t=t,
            turn=last.turn + 1 if last else 1,
            meta=request.meta,
            person=request.person,
            targets=request.targets,
            question=request.question,
            character=self._character,
        )
        self._turns.yield_to_client()
        self._turns.start(edge, now)
        return self._remember("start", request.id, {"turn": edge.turn, "t": t})

    def end_turn(self, request: EndTurn, now: float, respond: Respond) -> None:
        turn = self._turns.open
        if request.id is not None and ("end", request.id) in self._replies:
            reply = self._replies["end", request.id]
        elif turn and request.turn in (None, turn.turn):
            t = self._time_of(request.t, now)
            self._turns.end(t, "request", now)
            reply = self._remember("end", request.id, {"turn": turn.turn, "t": t})
        elif result := self._results.get((request.turn or 0, "turn")):
            reply = {"turn": result.turn, "t": result.end}  # It had been ended some other way.
        else:
            raise ProtocolError(
                "no turn is open" if turn is None else f"turn {turn.turn} is the open one"
            )
        if request.wait:
            self._await(Waiter(respond, reply, "settled" if request.wait == "settled" else "turn"))
        else:
            respond(reply)

    def get_result(self, request: GetResult, respond: Respond) -> None:
        last_ended = self._turns.last.turn - bool(self._turns.open) if self._turns.last else 0
        turn = last_ended if request.turn is None else request.turn
        if not 0 < turn <= last_ended:
            raise ProtocolError(f"turn {turn} has not ended" if turn else "no turn has ended")
        reply = {"turn": turn, "settled": self._results.get((turn, "settled"))}
        self._await(Waiter(respond, reply, "turn"))

    def set_character(self, request: SetCharacter) -> Reply:
        theta = self._model.theta(request.character)
        self._character = request.character
        return {"theta": theta.tolist()}

    def deliver(self, result: Engagement) -> None:
        if result.kind not in ("turn", "settled"):
            return
        _keep(self._results, (result.turn, result.kind), result)
        waiters, self._waiters = self._waiters, []
        for waiter in waiters:
            if (waiter.reply["turn"], waiter.kind) == (result.turn, result.kind):
                waiter.respond(waiter.reply | {"engagement": result})
            else:
                self._waiters.append(waiter)

    def _await(self, waiter: Waiter) -> None:
        turn = waiter.reply["turn"]
        if result := self._results.get((turn, waiter.kind)):
            waiter.respond(waiter.reply | {"engagement": result})
        elif self._results and turn < next(iter(self._results))[0]:
            raise ProtocolError(f"turn {turn} is too long ago")
        elif len(self._waiters) >= REMEMBERED:
            raise ProtocolError("too many requests are waiting")
        else:
            self._waiters.append(waiter)

    def _time_of(self, t: float | None, now: float) -> float:
        if t is None:
            return now
        if t > now + MAX_AHEAD_S:
            raise ProtocolError(f"t is {t - now:.1f} s in the future")
        if t < now - MAX_BACKDATING_S:
            raise ProtocolError(
                f"t is over {MAX_BACKDATING_S:g} s ago; `status` has the daemon's clock"
            )
        if self._turns.last and t < self._turns.last.t:
            raise ProtocolError(f"t is before the start of turn {self._turns.last.turn}")
        return min(t, now)

    def _remember(self, edge: str, id_: str | int | None, reply: Reply) -> Reply:
        if id_ is not None:
            _keep(self._replies, (edge, id_), reply)
        return reply


def _keep(recent: dict[Key, Any], key: Key, value: Any) -> None:
    recent[key] = value
    if len(recent) > REMEMBERED:
        del recent[next(iter(recent))]
