"""Plays a project's rounds as jobs, and judges each."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator

from lib import copies, jobs, stand_in
from lib.mcp_client import Json, Session
from lib.projects.fingerprint import Fingerprint
from lib.projects.rounds import Author, Installer, Place, Round
from lib.projects.site import FIRST_NUMBER, Site

_OUTPUT_WARNING = "Ignored or built files changed in the copy"


class Trial:
    def __init__(self, site: Site, session: Session) -> None:
        self._site, self._project, self._session = site, site.project, session
        self._users_files = Fingerprint(site.users_folders())
        self._whereabouts = site.scratch.root / "whereabouts"
        self._last_folder = ""
        self._played = 0

    def play(self, round_: Round) -> Iterator[str]:
        """Yields the faults."""
        number = self._next_number(round_)
        if round_.author is Author.USER:
            self._site.write_code(number)
            self._users_files.changes()
        if round_.place is Place.NEW:
            copies.remove_all(self._site.scratch)
        report = self._run(round_, number)
        if round_.place is Place.PROJECT:
            yield from _wrong_verdict(report, number)
            return
        if self._project.is_refused:
            if report.get("reason") != "invalid_argument" or self._whereabouts.exists():
                yield f"it was not refused before agy started: {report}"
        elif self._project.is_supported:
            yield from _wrong_verdict(report, number)
            yield from self._wrong_folder(round_.place)
            yield from self._needless_warnings(report)
        elif report["status"] == "succeeded":
            yield from _wrong_verdict(report, number)
        yield from (f"of the user's files, {it}" for it in self._users_files.changes())

    def _next_number(self, round_: Round) -> int:
        if round_.author is Author.NOBODY:
            return FIRST_NUMBER
        self._played += 1
        # Each is longer than the last: Python misses an edit of equal length in the same second.
        return int("1" * self._played + ("0" if round_.is_good else "1"))

    def _run(self, round_: Round, number: int) -> Json:
        site, project = self._site, self._project
        self._whereabouts.unlink(missing_ok=True)
        # With its inode and time of birth, since a new folder may get an earlier one's path.
        where = f'stat --format="%n %i %w" "$(pwd -P)" >{shlex.quote(str(self._whereabouts))}'
        script: list[list[object]] = [["run", "sh", "-c", where]]
        if round_.author is Author.JOB:
            script.append(["write", project.source, project.code(number)])
        check = project.check
        if round_.installer is Installer.AGY:
            script.append(["run", "bash", "-ec", project.install])
        elif round_.installer is Installer.CHECK:
            check = f"{project.install} && {check}"
        task = {
            "prompt": stand_in.prompt([*script, ["say", "Done."]]),
            "cwd": str(site.folder),
            "isolate": round_.place is not Place.PROJECT,
            "verify_command": site.filled(check),
        }
        return jobs.run_to_end(self._session, task)[-1]

    def _wrong_folder(self, place: Place) -> Iterator[str]:
        if not self._whereabouts.exists():
            yield "agy did not start"
            return
        last = self._last_folder
        self._last_folder = folder = self._whereabouts.read_text().strip()
        if not folder.startswith(str(copies.folder(self._site.scratch))):
            yield f"it ran in {folder}"
        elif (folder == last) != (place is Place.REUSED):
            yield f"that was no {place.value}: {folder}, after {last}"

    def _needless_warnings(self, report: Json) -> Iterator[str]:
        """All but one that names the ignored files which the job itself wrote."""
        for warning in report.get("warnings", []):
            names_output = any(path in warning for path in self._project.output)
            if not (warning.startswith(_OUTPUT_WARNING) and names_output):
                yield f"it warned: {warning}"


def _wrong_verdict(report: Json, number: int) -> Iterator[str]:
    output = report.get("verify", {}).get("output", "")
    tested = set(re.findall(r"answer=(\d+)", output))
    ending = report.get("reason", report["status"])
    if number % 2 and ending == "succeeded":
        yield f"FALSE PASS: the check saw {sorted(tested)}, not {number}"
    elif ending != ("verify_failed" if number % 2 else "succeeded"):
        yield f"it ended as {ending}: {output[-600:] or report.get('message')}"
    elif tested != {str(number)}:
        yield f"the check did not test {number}: {output[-600:]}"
