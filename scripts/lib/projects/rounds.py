"""The jobs that each project goes through, in order."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum

from lib.projects.project import Project


class Place(Enum):
    NEW = "new copy"
    REUSED = "reused copy"
    PROJECT = "in place"


class Author(Enum):
    """Who writes the code that is checked."""

    JOB = "the job's"
    USER = "the user's unbuilt"
    NOBODY = "the project's"


class Installer(Enum):
    AGY = "agy"
    CHECK = "the check"


@dataclass(frozen=True)
class Round:
    place: Place
    author: Author
    is_good: bool
    installer: Installer | None = None

    def __str__(self) -> str:
        code = f"{self.author.value} {'good' if self.is_good else 'broken'} code"
        install = f", installed by {self.installer.value}" if self.installer else ""
        return f"{self.place.value}, {code}{install}"


def of(project: Project) -> list[Round]:
    """Good and broken code take turns, so that a stale build gives the wrong verdict."""
    by_agy, by_check = (Installer.AGY, Installer.CHECK) if project.install else (None, None)
    isolated = [
        Round(Place.NEW, Author.JOB, False),
        Round(Place.REUSED, Author.NOBODY, True),
        Round(Place.REUSED, Author.JOB, False, by_check),
        Round(Place.REUSED, Author.JOB, True),
        Round(Place.NEW, Author.JOB, True, by_agy),
        Round(Place.REUSED, Author.USER, False),
        Round(Place.NEW, Author.USER, False),
    ]
    in_place = [Round(Place.PROJECT, Author.JOB, is_good) for is_good in (True, False, True)]
    return [*(isolated[:1] if project.is_refused else isolated), *in_place]
