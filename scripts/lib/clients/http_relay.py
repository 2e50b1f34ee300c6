"""Puts a stdio server behind HTTP, which is all that the conformance suite speaks.

Messages pass through unchanged, one request at a time. The suite's checks of headers,
sessions and streams would test this relay and not the server.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextlib import suppress

from lib.loopback_http import Post, Reply
from lib.mcp_client import Json, ServerError, Session, is_stateless

# As the stateless revision maps them.
HTTP_STATUS_OF_ERROR = {-32601: 404, -32602: 400, -32021: 400, -32022: 400}


class Relay:
    def __init__(self, start_server: Callable[[], Session]) -> None:
        self._start_server = start_server
        self._session: Session | None = None
        self._stateless = False
        self._turn = threading.Lock()

    def close(self) -> None:
        if self._session:
            self._session.close()
            self._session = None

    def answer(self, post: Post) -> Reply:
        stateless = is_stateless(post.headers.get("MCP-Protocol-Version", ""))
        with self._turn:
            if stateless != self._stateless or post.body.get("method") == "initialize":
                self.close()
            self._stateless = stateless
            self._session = self._session or self._start_server()
            messages = _exchange(self._session, post.body)
        if not messages:
            return 202, None
        if len(messages) > 1:
            return 200, messages
        code = messages[0].get("error", {}).get("code")
        return HTTP_STATUS_OF_ERROR.get(code, 200) if stateless else 200, messages[0]


def _exchange(session: Session, message: Json) -> list[Json]:
    """What the server writes, up to its response."""
    session.send(message)
    messages: list[Json] = []
    if "id" in message and "method" in message:
        # A subscription has no response, and the suite judges any other silence itself.
        with suppress(ServerError):
            messages.append(session.response_to(message["id"], messages.append))
    return messages
