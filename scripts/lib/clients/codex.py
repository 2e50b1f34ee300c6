"""Codex CLI, with a model that speaks the Responses API."""

from __future__ import annotations

import json
import re
from pathlib import Path

from lib.clients.agent import API_KEY, CALL_ID, PROMPT, SERVER_NAME, Agent, Launch, flatten
from lib.mcp_client import Json


class Codex(Agent):
    """The default models reach MCP tools only from a script ("code mode")."""

    program = "codex"
    model_arguments: tuple[str, ...] = ()

    def configure(self, home: Path, model_url: str, registration: Json) -> Launch:
        provider = {
            "name": "mock",
            "base_url": f"{model_url}/v1",
            "wire_api": "responses",
            "env_key": "MOCK_KEY",
        }
        # Without `required`, the first turn may begin before the server's tools are known.
        server = {**registration, "default_tools_approval_mode": "approve", "required": True}
        features = ("apps", "plugins", "daemon_auto_start", "daemon_updates")
        config = {
            "model_provider": "mock",
            "check_for_update_on_startup": False,
            "analytics": {"enabled": False},
            "feedback": {"enabled": False},
            "otel": {"exporter": "none", "metrics_exporter": "none"},
            "features": dict.fromkeys(features, False),
            "model_providers": {"mock": provider},
            "mcp_servers": {SERVER_NAME: server},
        }
        # As flags, which leave config.toml to what a user would put there.
        flags = [f"--config={key}={_toml(value)}" for key, value in config.items()]
        (home / ".codex").mkdir(exist_ok=True)
        arguments = ["exec", "--skip-git-repo-check", *flags, *self.model_arguments, PROMPT]
        return Launch(arguments, {"MOCK_KEY": API_KEY})

    def answer(self, path: str, body: Json) -> list[Json] | None:
        if not path.endswith("/responses"):
            return None
        return [
            {"type": "response.created", "response": {"id": "r"}},
            {"type": "response.output_item.done", "item": self._next_item(body)},
            {"type": "response.completed", "response": {"id": "r"}},
        ]

    def _next_item(self, body: Json) -> Json:
        outputs = [item for item in body["input"] if item.get("type", "").endswith("_call_output")]
        if not outputs:
            return self._tool_call(body)
        text = flatten(outputs[-1]["output"])
        if running := re.match(r"Script running with cell ID (\S+)", text):
            return {
                "type": "function_call",
                "name": "wait",
                "call_id": f"wait_{len(outputs)}",
                "arguments": json.dumps({"cell_id": running[1], "yield_time_ms": 60000}),
            }
        self.shown_to_model = text
        self.told_model_of_failure = f"tool call failed for `{SERVER_NAME}/" in text
        done = {"type": "output_text", "text": "done"}
        return {"type": "message", "role": "assistant", "content": [done]}

    def _tool_call(self, body: Json) -> Json:
        namespace, arguments = f"mcp__{SERVER_NAME}", json.dumps(self.arguments)
        if '"type": "custom", "name": "exec"' in json.dumps(body):
            script = f"text(await tools.{namespace}__{self.tool}({arguments}))"
            return {"type": "custom_tool_call", "name": "exec", "call_id": CALL_ID, "input": script}
        return {
            "type": "function_call",
            "namespace": namespace,
            "name": self.tool,
            "call_id": CALL_ID,
            "arguments": arguments,
        }


class CodexWithDirectCalls(Codex):
    """This model calls tools without a script, and Codex shows it results differently."""

    model_arguments = ("--model", "gpt-5.5")


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)
