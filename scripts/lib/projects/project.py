"""What describes a project.

Each has one source file that holds a number. Its check prints `answer=NUMBER`, and passes if that
is even. So the output shows whose code ran: the job's, an earlier job's or the user's.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

NAME = "app"
# In any text of a project: the folder that holds it, its siblings and its outside environments.
TOP = "<top>"
NUMBER = "<number>"


@dataclass(frozen=True)
class Project:
    name: str
    files: Mapping[str, str]  # From the project's folder. One of them holds NUMBER.
    check: str
    setup: str = "true"  # What the user ran once, before the check.
    install: str | None = None
    variables: Mapping[str, str] = field(default_factory=dict)
    first_on_path: str | None = None
    output: tuple[str, ...] = ()  # The ignored paths that the check writes, for a warning to name.
    environment_in_home: str | None = None  # A pattern.
    is_refused: bool = False  # No copy can be made safe for its check.
    is_supported: bool = True  # Else good code may fail in a copy, so long as no harm is done.

    @property
    def source(self) -> str:
        [name] = (name for name, text in self.files.items() if NUMBER in text)
        return name

    def code(self, number: int) -> str:
        return self.files[self.source].replace(NUMBER, str(number))
