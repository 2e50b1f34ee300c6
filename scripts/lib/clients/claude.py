"""Claude Code, with a model that speaks the Messages API."""

from __future__ import annotations

import json
import uuid
from pathlib import Path

from lib.clients.agent import (
    API_KEY,
    CALL_ID,
    PROMPT,
    SERVER_NAME,
    Agent,
    Launch,
    estimate_tokens,
    flatten,
    write_json,
)
from lib.mcp_client import Json


class Claude(Agent):
    program = "claude"

    def configure(self, home: Path, model_url: str, registration: Json) -> Launch:
        arguments = ["-p", PROMPT, "--permission-mode", "default"]
        if registration:
            config = home / "mcp.json"
            write_json(config, {"mcpServers": {SERVER_NAME: registration}})
            arguments += ["--strict-mcp-config", "--mcp-config", str(config)]
        arguments += ["--allowedTools", f"mcp__{SERVER_NAME}"]
        environment = {
            "ANTHROPIC_BASE_URL": model_url,
            "ANTHROPIC_API_KEY": API_KEY,
            "DISABLE_TELEMETRY": "1",
            "DISABLE_ERROR_REPORTING": "1",
            "DISABLE_AUTOUPDATER": "1",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        return Launch(arguments, environment)

    def answer(self, path: str, body: Json) -> Json | list[Json] | None:
        if path.endswith("/count_tokens"):
            return {"input_tokens": estimate_tokens(body)}
        if not path.endswith("/messages"):
            return None
        for message in body["messages"]:
            for block in message["content"]:
                if isinstance(block, dict) and block.get("type") == "tool_result":
                    self.shown_to_model = flatten(block.get("content", ""))
                    self.told_model_of_failure = bool(block.get("is_error"))
        if body.get("tools") and self.shown_to_model is None:
            name = f"mcp__{SERVER_NAME}__{self.tool}"
            call = {"type": "tool_use", "id": CALL_ID, "name": name, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(self.arguments)}
            return _message(body["model"], call, delta, "tool_use")
        done = {"type": "text_delta", "text": "done"}
        return _message(body["model"], {"type": "text", "text": ""}, done, "end_turn")


def _message(model: str, block: Json, delta: Json, stop_reason: str) -> list[Json]:
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {
        "id": f"msg_{uuid.uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [],
        "usage": usage,
    }
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "usage": usage, "delta": {"stop_reason": stop_reason}},
        {"type": "message_stop"},
    ]
