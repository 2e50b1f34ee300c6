"""A server that is started again whenever the soak has killed it."""

from __future__ import annotations

import signal
import threading
from contextlib import suppress
from pathlib import Path

from lib.mcp_client import Json, ServerError, Session, report_of
from lib.soak import processes
from lib.soak.site import Site


class Server:
    def __init__(self, binary: Path, site: Site) -> None:
        self._binary, self._site = binary, site
        self._no_kill = threading.Lock()
        self._start()

    def _start(self) -> None:
        with self._no_kill:
            self._killed = False
            self._session = Session([self._binary], self._site.environment, self._site.scratch.root)
            self._session.open()
            process = processes.describe(self._session.process.pid)
            assert process
            self.process = process

    def kill(self, number: signal.Signals) -> bool:
        with self._no_kill:
            if self._killed:
                return False
            self._killed = True
            return self.process.send(number)

    def try_call(self, tool: str, arguments: Json) -> Json | None:
        """None if the server was killed before it answered."""
        if self._killed:
            self.close()
            self._start()
        try:
            return report_of(self._session.call(tool, arguments))
        except (ServerError, BrokenPipeError) as error:
            if self._killed:
                return None
            raise ServerError(f"{tool} {arguments}: {error}") from None

    def call(self, tool: str, arguments: Json) -> Json:
        """For a call that is safe to repeat."""
        while (reply := self.try_call(tool, arguments)) is None:
            pass
        return reply

    def close(self) -> None:
        with suppress(BrokenPipeError):
            self._session.close()
