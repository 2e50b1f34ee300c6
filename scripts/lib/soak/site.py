"""The folders of one soak, and the environment of its servers."""

from __future__ import annotations

from pathlib import Path

from lib import git
from lib.scratch import Scratch

CAP = 4
JOB_MARKER = "ANTIGRAVITY_MCP_JOB_ID"
LITTER = ".litter"  # The suffix of what git ignores.
_PROJECTS = 4


class Site:
    def __init__(self, scratch: Scratch, stand_in: Path) -> None:
        self.scratch = scratch
        self.stamps = scratch.root / "stamps"
        self.records = scratch.root / "records"
        self.cues = scratch.root / "cues"
        self.projects = [scratch.project / f"p{number}" for number in range(_PROJECTS)]
        # A project conflicts with its subfolders, which do not conflict with each other.
        self.dirs = [project / inner for project in self.projects for inner in ("", "a", "b")]
        for folder in (self.stamps, self.records, self.cues, *self.dirs):
            folder.mkdir()
        for folder in self.dirs:
            (folder / "README").write_text("Untouched.\n")
        self.repositories = self.projects[::2]
        for project in self.repositories:
            (project / ".gitignore").write_text(f"*{LITTER}\n")
            git.commit_everything(project)
        self.environment = {
            **scratch.environment(stand_in),
            "ANTIGRAVITY_MCP_MAX_JOBS": str(CAP),
            "ANTIGRAVITY_MCP_WAIT_SECONDS": "1",
            "STAND_IN_RECORD": str(self.records),
        }
