"""A small MCP client over stdio, for both protocol eras.

It has no threads, so that it adds next to nothing to what the benchmark times.
"""

from __future__ import annotations

import json
import os
import select
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

Json = dict[str, Any]

NEWEST_HANDSHAKE_REVISION = "2025-11-25"
FIRST_STATELESS_REVISION = "2026-07-28"
CLIENT_INFO = {"name": "agy-mcp-scripts", "version": "1"}


class ServerError(Exception):
    """The server went silent, exited, or refused a request that had to work."""


def is_stateless(revision: str) -> bool:
    return revision >= FIRST_STATELESS_REVISION


def stateless_meta(revision: str) -> Json:
    return {
        "io.modelcontextprotocol/protocolVersion": revision,
        "io.modelcontextprotocol/clientCapabilities": {},
        "io.modelcontextprotocol/clientInfo": CLIENT_INFO,
    }


def result_of(response: Json) -> Json:
    if "result" not in response:
        raise ServerError(f"the server refused a request: {response}")
    result: Json = response["result"]
    return result


def text_of(tool_result: Json) -> str:
    return "".join(block["text"] for block in tool_result["content"])


def report_of(tool_result: Json) -> Json:
    """The JSON object that each of our tools returns as its text."""
    report: Json = json.loads(text_of(tool_result))
    return report


class Session:
    """One server process, and one request at a time."""

    def __init__(
        self,
        command: Sequence[str | Path],
        environment: Mapping[str, str],
        cwd: Path,
        *,
        revision: str = NEWEST_HANDSHAKE_REVISION,
        patience_seconds: float = 60,
        stderr: int | None = None,
    ) -> None:
        self.revision = revision
        self.last_line = b""
        self._patience_seconds = patience_seconds
        self._last_id = 0
        self._unread = b""
        self.process = subprocess.Popen(
            command,
            env=environment,
            cwd=cwd,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
        )
        assert self.process.stdin and self.process.stdout
        self._input, self._output = self.process.stdin, self.process.stdout

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        try:
            self.process.communicate(timeout=5)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
            raise ServerError("the server outlived its stdin") from None

    def open(self) -> Json:
        """Greets the server as this revision prescribes; returns its response."""
        if is_stateless(self.revision):
            return self.request("server/discover")
        greeting = {"protocolVersion": self.revision, "capabilities": {}, "clientInfo": CLIENT_INFO}
        response = self.request("initialize", greeting)
        self.send({"jsonrpc": "2.0", "method": "notifications/initialized"})
        return response

    def call(
        self, tool: str, arguments: Json, on_notification: Callable[[Json], None] | None = None
    ) -> Json:
        """Returns the tool's result. With a listener, asks for progress."""
        params: Json = {"name": tool, "arguments": arguments}
        if on_notification:
            params["_meta"] = {"progressToken": "progress"}
        return result_of(self.request("tools/call", params, on_notification))

    def request(
        self,
        method: str,
        params: Json | None = None,
        on_notification: Callable[[Json], None] | None = None,
    ) -> Json:
        return self.response_to(self.begin(method, params), on_notification)

    def begin(self, method: str, params: Json | None = None) -> int:
        """Sends a request without waiting; returns its id."""
        params = dict(params or {})
        if is_stateless(self.revision):
            params["_meta"] = {**stateless_meta(self.revision), **params.get("_meta", {})}
        self._last_id += 1
        self.send({"jsonrpc": "2.0", "id": self._last_id, "method": method, "params": params})
        return self._last_id

    def response_to(
        self, request_id: object, on_notification: Callable[[Json], None] | None = None
    ) -> Json:
        while "method" in (message := self.receive()):
            if on_notification:
                on_notification(message)
        if message.get("id") != request_id:
            raise ServerError(f"expected the response to {request_id}, got {message}")
        return message

    def send(self, message: Json) -> None:
        self.send_line(json.dumps(message).encode())

    def send_line(self, line: bytes) -> None:
        self._input.write(line + b"\n")
        self._input.flush()

    def receive(self) -> Json:
        deadline = time.monotonic() + self._patience_seconds
        while b"\n" not in self._unread:
            left = max(0, deadline - time.monotonic())
            if not select.select([self._output], [], [], left)[0]:
                raise ServerError(f"the server said nothing for {self._patience_seconds} s")
            chunk = os.read(self._output.fileno(), 1 << 16)
            if not chunk:
                raise ServerError("the server closed its output")
            self._unread += chunk
        self.last_line, self._unread = self._unread.split(b"\n", 1)
        message: Json = json.loads(self.last_line)
        return message
