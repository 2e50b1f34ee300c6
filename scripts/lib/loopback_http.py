"""Serves JSON or an event stream on a loopback port."""

from __future__ import annotations

import http.server
import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from email.message import Message

from lib.mcp_client import Json


@dataclass(frozen=True)
class Post:
    path: str
    headers: Message
    body: Json


# A status and a body: a list is an event stream, and None is no body.
Reply = tuple[int, "Json | list[Json] | None"]


def _encode(body: Json | list[Json] | None) -> tuple[str, str]:
    if not isinstance(body, list):
        return "application/json", "" if body is None else json.dumps(body)
    return "text/event-stream", "".join(
        (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
        for event in body
    )


@contextmanager
def serve(answer: Callable[[Post], Reply]) -> Iterator[str]:
    """Yields the base URL."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status, body = answer(Post(self.path.split("?")[0], self.headers, request))
            content_type, text = _encode(body)
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(text)))
            self.end_headers()
            self.wfile.write(text.encode())

        def do_GET(self) -> None:
            self.send_error(405)

        def log_message(self, *_: object) -> None:
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
