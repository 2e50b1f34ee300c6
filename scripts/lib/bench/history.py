"""Measures of long histories: many jobs, many conversations and one huge transcript."""

from __future__ import annotations

import itertools
import json
import os
import shutil
import time
import uuid

from lib import jobs
from lib.agy_store import AgyStore
from lib.bench import processes
from lib.bench.contenders import Ours
from lib.bench.measures import Pairs, Rig, Samples, opened, since
from lib.mcp_client import Json, ServerError, report_of

JOBS = 10_000
CONVERSATIONS = 5_000
TRANSCRIPT_BYTES = 50_000_000
# The sizes that a transcript's steps take in turn.
TEXT_BYTES = {"short": (60,), "long": (100_000, 1_000_000, 4_000_000, 10_000_000)}
LISTED = 20
ID_DIGITS = "0123456789abcdefghjkmnpqrstvwxyz"


def newest_jobs(server: Ours, rig: Rig) -> Samples:
    real = _one_job(server, rig)["job_id"]
    endings = itertools.product(ID_DIGITS, repeat=3)
    others = (job for ending in endings if (job := real[:-3] + "".join(ending)) != real)
    ids = [real, *itertools.islice(others, JOBS - 1)]
    files = [path for path in (rig.scratch.jobs / real).iterdir() if path.is_file()]
    for job in ids[1:]:
        (rig.scratch.jobs / job).mkdir()
        for path in files:
            # Links, since making so many files can take minutes.
            os.link(path, rig.scratch.jobs / job / path.name)
    newest = [{"job_id": job, "status": "succeeded"} for job in sorted(ids, reverse=True)]
    yield from _listing(server, rig, "antigravity_job_status", "jobs", newest[:LISTED])


def newest_conversations(indexed: bool, server: Ours, rig: Rig) -> Samples:
    store = AgyStore(rig.scratch.home)
    real = _one_job(server, rig)["conversation_id"]
    ids = [real, *(str(uuid.uuid4()) for _ in range(CONVERSATIONS - 1))]
    rows, now = [], int(time.time())
    for minutes, conversation in enumerate(ids[1:], 1):
        then = now - 60 * minutes
        os.utime(shutil.copyfile(store.database(real), store.database(conversation)), (then, then))
        rows.append(
            {
                "conversation_id": conversation,
                "preview": f"Task {minutes}: " + "mend the parser. " * 5,
                "step_count": 2,
                "workspace_uris": json.dumps([rig.scratch.project.as_uri()]),
                "last_modified_time": time.strftime("%F %T.5+00:00", time.gmtime(then)),
            }
        )
    if indexed:
        store.add_to_index(rows)
    else:
        store.index.unlink()
    newest = [{"conversation_id": conversation} for conversation in ids[:LISTED]]
    yield from _listing(server, rig, "antigravity_sessions", "sessions", newest)


def _one_job(server: Ours, rig: Rig) -> Json:
    """What the server and the stand-in really write is the pattern for the rest."""
    with opened(server, rig, rig.environment()) as session:
        return jobs.run_to_end(session, server.read_only_call(rig.scratch)[1])[-1]


def _listing(server: Ours, rig: Rig, tool: str, field: str, expected: list[Json]) -> Samples:
    with opened(server, rig, rig.environment()) as session:
        while True:
            started = time.perf_counter()
            result = session.call(tool, {"limit": LISTED})
            elapsed = since(started)
            listed = report_of(result).get(field, [])
            if [{key: entry.get(key) for key in expected[0]} for entry in listed] != expected:
                raise ServerError(f"these are not the newest: {result}")
            yield elapsed


def pages(lines: str, server: Ours, rig: Rig) -> Pairs:
    """The slowest of pages from the start, the middle and the end, and the server's peak memory."""
    conversation = str(uuid.uuid4())
    total = write_transcript(AgyStore(rig.scratch.home), conversation, TEXT_BYTES[lines])
    offsets = [*range(len(TEXT_BYTES[lines])), total // 2, total - 1]
    while True:
        with opened(server, rig, rig.environment()) as session:
            times = []
            for offset in offsets:
                arguments = {"conversation_id": conversation, "offset": offset, "full": True}
                started = time.perf_counter()
                result = session.call("antigravity_transcript", arguments)
                times.append(since(started))
                page = report_of(result)
                if page.get("total_steps") != total or page["steps"][0]["index"] != offset:
                    raise ServerError(f"this is not step {offset} of {total}: {str(page)[:300]}")
            peak = processes.peak_resident_bytes(session.process.pid)
        yield max(times), peak


def write_transcript(
    store: AgyStore, conversation: str, sizes: tuple[int, ...], total_bytes: int = TRANSCRIPT_BYTES
) -> int:
    """Returns the number of steps."""
    store.database(conversation).touch()
    # With escapes, as real output has.
    sentence = 'The test "parses a line" passed in 0.01 s, and so did the next.\n'
    texts = [(sentence * (size // len(sentence) + 1))[:size] for size in sizes]
    index = 0
    with store.log(conversation).open("wb") as log:
        while log.tell() < total_bytes:
            step = {
                "step_index": index,
                "source": "MODEL",
                "type": "GENERIC" if index % 2 else "PLANNER_RESPONSE",
                "status": "DONE",
                "created_at": "2026-09-10T15:14:15Z",
                "content": texts[index % len(texts)][: total_bytes - log.tell()],
            }
            log.write(json.dumps(step, separators=(",", ":")).encode() + b"\n")
            index += 1
    return index
