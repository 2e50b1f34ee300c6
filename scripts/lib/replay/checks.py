"""Checks of a tool's report. Each returns its complaint, or None."""

from __future__ import annotations

import json
from collections.abc import Callable
from datetime import datetime, timedelta, timezone
from typing import Any, Optional

from lib.mcp_client import Json

Check = Callable[[Json], Optional[str]]


def _field(report: Json, dotted_name: str) -> Any:  # noqa: ANN401
    value: Any = report
    for name in dotted_name.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    return value


def equals(name: str, expected: object) -> Check:
    def check(report: Json) -> str | None:
        actual = _field(report, name)
        return None if actual == expected else f"{name} is {actual!r}, not {expected!r}"

    return check


def mentions(name: str, text: str) -> Check:
    def check(report: Json) -> str | None:
        shown = json.dumps(_field(report, name), ensure_ascii=False)
        return None if text in shown else f"{name} does not mention {text!r}"

    return check


def omits(name: str, text: str) -> Check:
    def check(report: Json) -> str | None:
        return None if mentions(name, text)(report) else f"{name} mentions {text!r}"

    return check


def answers(text: str) -> Check:
    """agy ends its text with a newline, which the report need not keep."""

    def check(report: Json) -> str | None:
        return (
            None if report.get("answer", "").strip() == text.strip() else f"answer is not {text!r}"
        )

    return check


def retry_in(delay: timedelta) -> Check:
    def check(report: Json) -> str | None:
        if "retry_at" not in report:
            return "retry_at is missing"
        retry_at = datetime.fromisoformat(report["retry_at"].replace("Z", "+00:00"))
        error = abs(retry_at - datetime.now(timezone.utc) - delay)
        return None if error < timedelta(seconds=30) else f"retry_at is not {delay} from now"

    return check


def quota_is(expected: list[tuple[str, float, str]]) -> Check:
    """Takes each bucket's group, remaining fraction and reset time."""

    def check(report: Json) -> str | None:
        actual = [
            (bucket["group"], round(bucket["remaining_fraction"], 2), bucket["reset_time"])
            for bucket in report.get("quota", [])
        ]
        return None if actual == expected else f"quota is not {expected}"

    return check
