"""Runs those scenarios of the protocol's conformance suite that apply to any tools server."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

from lib.clients.http_relay import Relay
from lib.clients.install import Installation
from lib.clients.process import ClientError, run_client
from lib.loopback_http import serve
from lib.mcp_client import FIRST_STATELESS_REVISION, Session
from lib.scratch import Scratch

OLDEST_NODE = 22


@dataclass(frozen=True)
class Scenario:
    era: str
    name: str
    inapplicable_checks: tuple[str, ...] = ()


NEED_FIXTURE_TOOLS = (
    "sep-2575-server-rejects-undeclared-capability",
    "sep-2575-missing-capability-http-400",
    "sep-2575-http-server-no-independent-requests-on-stream",
    "sep-2575-server-no-log-without-loglevel",
)
TEST_HTTP_HEADERS = ("sep-2575-http-server-header-mismatch-400",)
NEED_PROMPTS_OR_RESOURCES = (
    "sep-2549-prompts-list-caching-hints",
    "sep-2549-resources-list-caching-hints",
    "sep-2549-resources-templates-list-caching-hints",
)
SCENARIOS = (
    Scenario("handshake", "server-initialize"),
    Scenario("handshake", "ping"),
    Scenario("handshake", "tools-list"),
    Scenario("stateless", "tools-list"),
    Scenario("stateless", "server-stateless", NEED_FIXTURE_TOOLS + TEST_HTTP_HEADERS),
    Scenario("stateless", "caching", NEED_PROMPTS_OR_RESOURCES),
)


def can_run() -> bool:
    version = subprocess.check_output(["node", "--version"], text=True)
    return int(version.lstrip("v").split(".")[0]) >= OLDEST_NODE


def run(
    scenario: Scenario,
    installation: Installation,
    scratch: Scratch,
    start_server: Callable[[], Session],
) -> list[str]:
    """Returns the checks that failed."""
    suite = installation.node_modules / f"conformance-{scenario.era}/dist/index.js"
    results = scratch.root / "results"
    command = ["node", str(suite), "server", "--scenario", scenario.name, "-o", str(results)]
    if scenario.era == "stateless":
        command += ["--spec-version", FIRST_STATELESS_REVISION]
    with closing(Relay(start_server)) as relay, serve(relay.answer) as url:
        try:
            printed = run_client([*command, "--url", f"{url}/mcp"], scratch, {})
        except ClientError as error:
            printed = str(error)  # The suite fails for inapplicable checks too.
    checks = [
        check for path in results.rglob("checks.json") for check in json.loads(path.read_bytes())
    ]
    if not any(check["status"] == "SUCCESS" for check in checks):
        return [f"no check passed:\n{printed[-2000:]}"]
    return [
        f"{check['id']}: {check.get('errorMessage') or check['description']}"
        for check in checks
        if check["status"] == "FAILURE" and check["id"] not in scenario.inapplicable_checks
    ]
