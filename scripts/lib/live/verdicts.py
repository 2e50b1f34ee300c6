"""Rows of the table. Their words are all ours, so that the table is safe to paste."""

from __future__ import annotations

import re
from dataclasses import dataclass

from lib.mcp_client import Json

PASS, FAIL, UNCLEAR = "pass", "FAIL", "unclear"
# A job that ends so says nothing about the assumption.
_BESIDE_THE_POINT = (
    "quota_exhausted",
    "unavailable",
    "not_signed_in",
    "not_allowed",
    "invalid_model",
)


@dataclass(frozen=True)
class Row:
    claim: str
    verdict: str
    note: str = ""


def works(claim: str, seen: bool, report: Json) -> Row:
    if seen:
        return Row(claim, PASS)
    verdict = UNCLEAR if report.get("reason") in _BESIDE_THE_POINT else FAIL
    return Row(claim, verdict, f"not seen{_ending(report)}")


def is_stopped(claim: str, *, happened: bool, tried: bool, report: Json) -> Row:
    """A model that never tried proves nothing."""
    if happened:
        return Row(claim, FAIL, "it got through")
    return Row(claim, PASS) if tried else Row(claim, UNCLEAR, f"no attempt seen{_ending(report)}")


def _ending(report: Json) -> str:
    reason = report.get("reason", "")
    return f"; {reason}" if re.fullmatch(r"[a-z_]{1,20}", reason) else ""
