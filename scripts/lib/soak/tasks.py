"""Each kind of job: the call that asks for it, and how it ends if nothing disturbs it."""

from __future__ import annotations

import shlex
from dataclasses import dataclass
from pathlib import Path
from random import Random

from lib import stand_in
from lib.mcp_client import Json
from lib.soak.site import LITTER, Site


@dataclass(frozen=True)
class Kind:
    name: str
    weight: int = 1
    ending: str = "succeeded"  # the status, or the reason of a failure
    last_step: tuple[object, ...] = ()  # in place of the answer
    failed_checks: int | None = None  # how often verify_command fails before it would pass


FIX_ROUNDS = 2
KINDS = (
    Kind("read", 4),
    Kind("edit", 4),
    Kind("full", 2),
    Kind("execute", 2),
    Kind("isolated", 4),
    Kind("follow-up", 7),
    Kind("grandchild", 2),
    Kind("held", 2, "cancelled"),
    Kind("verified", failed_checks=0),
    Kind("fixed", 2, failed_checks=FIX_ROUNDS),
    Kind("never fixed", 1, "verify_failed", failed_checks=FIX_ROUNDS + 1),
    Kind("error", 1, "agy_error", ("fail", "something broke")),
    Kind("crash", 1, "agy_error", ("exit", 7)),
    Kind("denied", 1, "permission_denied", ("denied", "npm install")),
    Kind("timeout", 1, "timed_out", ("timeout",)),
    Kind("silent", 1, "no_output", ("finish",)),
)


@dataclass(eq=False)
class Task:
    name: str  # starts the prompt, and names the job's stamps, file and answer
    kind: Kind
    cwd: Path
    read_only: bool
    isolate: bool
    earlier: Task | None = None  # the one that it continues

    @property
    def thread(self) -> Task:
        """The task that began its conversation."""
        return self.earlier.thread if self.earlier else self

    @property
    def file(self) -> Path:
        return self.cwd / f"{self.name}.txt"

    @property
    def rounds(self) -> int:
        return min(self.kind.failed_checks or 0, FIX_ROUNDS)

    def answer(self, turn: int) -> str:
        return f"The answer to {self.name}, turn {turn}."

    @property
    def whole_answer(self) -> str:
        rounds = (f"\n\nFix round {n}:\n{self.answer(n)}" for n in range(1, self.rounds + 1))
        return self.answer(0) + "".join(rounds)

    def gate(self, site: Site) -> Path:
        """The job cannot end by itself until this exists, so jobs meet at any machine's speed."""
        return site.cues / f"{self.name}.gate"

    def listing(self, site: Site) -> Path:
        """Every file and ref that its copy held when it began."""
        return site.cues / f"{self.name}.listing"


def name_in(prompt: str) -> str:
    return prompt.partition(" ")[0]


def opening(name: str, kind: Kind, site: Site, random: Random) -> Task:
    read_only = kind.name == "read"
    isolate = kind.name == "isolated" or (
        kind.name not in ("read", "edit") and random.random() < 0.2
    )
    return Task(name, kind, random.choice(site.dirs), read_only, isolate)


def follow_up(name: str, kind: Kind, earlier: Task) -> Task:
    return Task(name, kind, earlier.cwd, earlier.read_only, earlier.isolate, earlier)


def call_for(task: Task, site: Site, random: Random) -> tuple[str, Json]:
    """The tool and its arguments; those of a follow-up lack what it continues."""
    prompt = f"{task.name} {_turn(task, 0, site, random)}"
    wait = {"timeout_seconds": int(task.kind.name != "held" and random.random() < 0.1)}
    if task.earlier:
        # An inherited check would overwrite the stamp of the job that it belongs to.
        return "antigravity_continue", {"prompt": prompt, "verify_command": "true", **wait}
    if task.kind.name == "execute":
        # Without a command to run, it would be incomplete where there is no sandbox.
        options = {"isolate": task.isolate, "allow_commands": ["true"]}
        return "antigravity_execute", {"task": prompt, "project_path": str(task.cwd), **options}
    arguments: Json = {
        "prompt": prompt,
        "cwd": str(task.cwd),
        "read_only": task.read_only,
        "isolate": task.isolate,
        "yolo": task.kind.name == "full",
    }
    if task.kind.failed_checks is not None:
        arguments.update(verify_command=_check(task, site, random), fix_rounds=FIX_ROUNDS)
    if random.random() < 0.5:
        return "antigravity_start", arguments
    return "run_antigravity", {**arguments, **wait}


def _turn(task: Task, turn: int, site: Site, random: Random) -> str:
    work: list[list[object]] = [
        ["read", "README"] if task.read_only else ["write", task.file.name, task.name],
        ["wait", task.gate(site)],
        ["sleep", random.randrange(100)],
    ]
    if task.isolate and not turn:
        work.insert(0, ["run", "sh", "-ec", _list_and_litter(task, site)])
    if task.kind.name == "grandchild":
        work.insert(0, ["grandchild"])
    if turn:
        work.append(["quietly", ["delete", site.cues / f"{task.name}.fix{turn}"]])
    # Between all steps, so that a turn that is killed still shows how long it ran.
    stamps = [["stamp", site.stamps / f"{task.name}.{turn}-{at}"] for at in range(len(work) + 1)]
    script = [step for pair in zip(stamps, work) for step in pair]
    return stand_in.prompt([*script, stamps[-1], task.kind.last_step or ["say", task.answer(turn)]])


def _list_and_litter(task: Task, site: Site) -> str:
    """In a repository it leaves an ignored file, a branch and a file in `.git` for the next job."""
    listing, litter = shlex.quote(str(task.listing(site))), task.name + LITTER
    # By rename, since the job may be killed at any point.
    publish = f">{listing}.part; mv {listing}.part {listing}"
    if not any(map(task.cwd.is_relative_to, site.repositories)):
        return f"find . {publish}"
    return (
        'cd "$(git rev-parse --show-toplevel)"; '
        f"{{ find .; git for-each-ref --format='%(refname)'; }} {publish}; "
        f"touch {litter} .git/{litter}; git branch {litter}"
    )


def _check(task: Task, site: Site, random: Random) -> str:
    """Fails while a fix is left, printing its script, which the fix round's prompt then quotes."""
    for turn in range(1, (task.kind.failed_checks or 0) + 1):
        (site.cues / f"{task.name}.fix{turn}").write_text(_turn(task, turn, site, random))
    stamp, fixes = (shlex.quote(str(folder / task.name)) for folder in (site.stamps, site.cues))
    return f'date +%s%N >{stamp}.check; set -- {fixes}.fix*; [ ! -e "$1" ] || ! cat "$1"'
