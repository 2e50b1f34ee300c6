"""Runs a released program in a scratch space. Each trial returns the faults that it found."""

from __future__ import annotations

import os
import shutil
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

from lib import git, jobs, stand_in
from lib.mcp_client import Json, Session, report_of, result_of
from lib.scratch import scratch_space
from lib.shipping import cargo

_FILE, _BEFORE, _AFTER = "greeting.txt", "helo\n", "hello\n"
_PROMPT = stand_in.prompt([["write", _FILE, _AFTER], ["say", "Fixed."]])


def _greet(session: Session) -> list[str]:
    info = result_of(session.open())["serverInfo"]
    expected = (cargo.PROGRAM, cargo.version())
    return [] if (info["name"], info["version"]) == expected else [f"it calls itself {info}"]


def handshake(command: Sequence[str | Path]) -> list[str]:
    with scratch_space() as scratch:
        environment = scratch.environment(scratch.root / "no-agy")
        with Session(command, environment, scratch.project) as session:
            return _greet(session)


def in_empty_chroot(program: Path) -> list[str]:
    """No libraries, /proc, /dev or /tmp: only the program and two empty folders."""
    with scratch_space() as scratch:
        shutil.copy(program, scratch.root)
        command = ["unshare", "--map-root-user", f"--root={scratch.root}", f"/{program.name}"]
        environment = {"PATH": os.defpath, "HOME": f"/{scratch.home.name}"}
        with Session(command, environment, scratch.root) as session:
            faults = _greet(session)
            task = {"prompt": _PROMPT, "cwd": f"/{scratch.project.name}"}
            report = report_of(session.call("run_antigravity", task))
    return faults if report.get("reason") == "agy_not_found" else [*faults, f"it said {report}"]


def main_job(program: Path, agy: Path) -> list[str]:
    with scratch_space() as scratch:
        (scratch.project / _FILE).write_text(_BEFORE)
        git.commit_everything(scratch.project)
        with Session([program], scratch.environment(agy), scratch.project) as session:
            return _edit(session, scratch.project, str(scratch.project), f"-{_BEFORE}+{_AFTER}")


def main_job_under_wine(wine: str, program: Path, agy: Path) -> list[str]:
    with scratch_space() as scratch:
        (scratch.project / _FILE).write_text(_BEFORE)
        environment = {
            **scratch.environment(agy),
            **{name: _in_wine(path) for name, path in scratch.settings().items()},
            "ANTIGRAVITY_MCP_AGY_PATH": _in_wine(agy),
            # Wine chooses the home itself, and it outlasts this trial.
            "STAND_IN_INSTANT": "1",
        }
        with Session([wine, program], environment, scratch.project) as session:
            # Wine has no git, without which a diff only names a modified file.
            return _edit(session, scratch.project, _in_wine(scratch.project), f"{_FILE} changed")


def _in_wine(path: str | Path) -> str:
    return str(PureWindowsPath("Z:", path))


def _edit(session: Session, project: Path, cwd: str, in_diff: str) -> list[str]:
    faults = _greet(session)
    report = jobs.run_to_end(session, {"prompt": _PROMPT, "cwd": cwd})[-1]
    if report["status"] != "succeeded":
        return [*faults, f"the job ended as {report}"]
    if _changed(report) != [(_FILE, "modified")]:
        faults.append(f"the changes are wrong in {report}")
    if (project / _FILE).read_text() != _AFTER:
        faults.append(f"{_FILE} was not edited")
    diff = report_of(session.call("antigravity_job_diff", {"job_id": report["job_id"]}))
    if in_diff not in diff.get("diff", ""):
        faults.append(f"the diff is {diff}")
    return faults


def _changed(report: Json) -> list[tuple[str, str]]:
    return [(file["path"], file["status"]) for file in report.get("changes", {}).get("files", [])]
