"""Counts what a run really did, since a soak that did nothing would pass every other check."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping

from lib.soak import reuse
from lib.soak.caller import APPLY, UNDO
from lib.soak.killer import VICTIMS
from lib.soak.ledger import Ledger
from lib.soak.tasks import KINDS, Task
from lib.soak.witness import Span


def counts(ledger: Ledger, spans: Mapping[Task, Span]) -> dict[str, dict[str, int]]:
    """Each of these must be above zero."""
    jobs = ledger.jobs.values()
    kinds = Counter(job.task.kind for job in jobs if job.endings == {job.task.kind.ending})
    kills = Counter(kill.victim for kill in ledger.kills)
    restores = Counter(it.tool for it in ledger.restores if it.reply.get("total_files"))
    endings = Counter(ending for job in jobs for ending in job.endings)
    return {
        "ended as scripted": {kind.name: kinds[kind] for kind in KINDS},
        "cut short": {ending: endings[ending] for ending in ("cancelled", "interrupted")},
        "killed": {victim: kills[victim] for victim in VICTIMS},
        "restored": {"undo": restores[UNDO], "apply": restores[APPLY]},
        "isolated": {"reuse of a copy": reuse.count(spans)},
    }
