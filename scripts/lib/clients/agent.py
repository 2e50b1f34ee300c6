"""What the three coding agents have in common: one tool call, asked for by a scripted model."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from lib.mcp_client import Json

SERVER_NAME = "agy"  # As `config` names it.
API_KEY = "made-up-key"
PROMPT = "Call the tool."
CALL_ID = "call_0"


@dataclass(frozen=True)
class Launch:
    arguments: list[str]
    environment: dict[str, str]


class Agent(ABC):
    """How to start one client, and the model that it talks to."""

    program: str

    def __init__(self, tool: str, arguments: Json) -> None:
        self.tool = tool
        self.arguments = arguments
        self.shown_to_model: str | None = None
        self.told_model_of_failure = False

    @abstractmethod
    def configure(self, home: Path, model_url: str, registration: Json) -> Launch:
        """Registers the server, pre-approved, and turns off updates and telemetry.

        Given an empty registration, Codex and Claude Code use the one already in the home.
        """

    @abstractmethod
    def answer(self, path: str, body: Json) -> Json | list[Json] | None:
        """The model's reply: a list is an event stream, and None an unknown path."""


def write_json(path: Path, value: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))


def flatten(content: str | list[Json]) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(block["text"] if "text" in block else json.dumps(block) for block in content)


def estimate_tokens(body: Json) -> int:
    return len(json.dumps(body)) // 4
