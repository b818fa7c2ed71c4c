"""The annotation page's server. Nothing that the detectors found is ever sent to the page."""

import logging
import os
import socket
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Route

from engaged.engagement.model_file import TRAITS
from engaged.monitor.footage import Footage
from engaged.monitor.journal import FORMAT, Entry, Journals, Task
from engaged.monitor.server import serve
from engaged.sessions.results import Results

log = logging.getLogger(__name__)

# After a question, the wait for the answer is what is judged.
MAX_WAIT_S = 15.0


def serve_annotation(
    listener: socket.socket, sessions: Sequence[Results], journals: Journals, task: Task
) -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        desk = AnnotationDesk(sessions, journals, task, Path(scratch))
        routes = [
            Route("/work", desk.work),
            Route("/entry", desk.entry, methods=["POST"]),
            Route("/sessions/{number:int}/sound", desk.sound),
            Route("/sessions/{number:int}/poses", desk.poses),
            Route("/sessions/{number:int}/picture/{t:float}", desk.picture),
        ]
        serve(listener, "annotate.html", routes)


class AnnotationDesk:
    def __init__(
        self, sessions: Sequence[Results], journals: Journals, task: Task, scratch: Path
    ) -> None:
        self._journals, self._task, self._scratch = journals, task, scratch
        # Named by their path from the tables, which is how training finds them again.
        folder = journals.folder.resolve()
        self._sessions = {
            Path(os.path.relpath(s.path.resolve(), folder)).as_posix(): s for s in sessions
        }
        self._footage: dict[int, Footage] = {}
        self._unpacking = threading.Lock()

    async def work(self, request: Request) -> Response:
        annotator = self._journals.spelling(
            " ".join(request.query_params.get("annotator", "").split())
        )
        sessions = []
        for key, session in self._sessions.items():
            work = self._journals.work(self._task, key, annotator)
            marks = [{"turn": m.turn, "t_s": m.t_s, "answer": m.answer} for m in work.marks]
            sessions.append(
                {
                    "key": key,
                    "name": session.name,
                    "turns": self._turns(session),
                    "played": sorted(work.played),
                    "marks": marks,
                }
            )
        return JSONResponse(
            {"annotator": annotator, "task": self._task, "traits": TRAITS, "sessions": sessions}
        )

    async def entry(self, request: Request) -> Response:
        try:
            fields = msgspec.json.decode(await request.body(), type=dict[str, Any])
            entry = msgspec.convert(fields | {"format": FORMAT, "task": self._task}, Entry)
        except (ValueError, RecursionError) as error:
            raise HTTPException(400, str(error)) from None
        if not self._is_valid(entry):
            raise HTTPException(400, "no such session or turn, or not five traits")
        self._journals.add(entry)
        try:
            self._journals.write_tables()
        except OSError as error:  # A spreadsheet may have one open. The journal has the entry.
            log.warning("the tables are behind until the next entry: %s", error)
        return Response(status_code=204)

    def sound(self, request: Request) -> Response:
        return FileResponse(self._footage_of(request).sound_path)

    def poses(self, request: Request) -> Response:
        footage = self._footage_of(request)
        return JSONResponse(
            {
                "pictures": footage.has_pictures,
                "poses": [] if footage.has_pictures else footage.poses,
            }
        )

    def picture(self, request: Request) -> Response:
        if not (footage := self._footage_of(request)).has_pictures:
            raise HTTPException(404)
        return Response(footage.picture_at(request.path_params["t"]), media_type="image/jpeg")

    def _is_valid(self, entry: Entry) -> bool:
        if entry.kind == "traits":
            return len(entry.traits) == len(TRAITS)
        session = self._sessions.get(entry.session)
        numbers = [turn["turn"] for turn in self._turns(session)] if session else []
        return bool(numbers) and (entry.kind == "undo" or entry.turn in numbers)

    def _turns(self, session: Results) -> list[dict[str, Any]]:
        """`until_s` is where the next turn begins, or the wait after a question ends."""
        turns, origin_t = session.turns, session.start_t
        following = [*(turn.start for turn in turns[1:]), origin_t + session.duration_s + 1]
        return [
            {
                "turn": turn.turn,
                "start_s": max(0, turn.start - origin_t),
                "end_s": turn.end - origin_t,
                "until_s": min(next_t, turn.end + MAX_WAIT_S) - origin_t,
            }
            for turn, next_t in zip(turns, following, strict=False)
            if self._task != "hesitation" or turn.turn in session.questions
        ]

    def _footage_of(self, request: Request) -> Footage:
        number, sessions = request.path_params["number"], list(self._sessions.values())
        if number >= len(sessions):
            raise HTTPException(404)
        with self._unpacking:
            if number not in self._footage:
                self._footage[number] = Footage(
                    sessions[number], Path(tempfile.mkdtemp(dir=self._scratch))
                )
            return self._footage[number]
