"""Gemini CLI, with a model that speaks the generateContent API."""

from __future__ import annotations

import json
from pathlib import Path

from lib.clients.agent import (
    API_KEY,
    CALL_ID,
    PROMPT,
    SERVER_NAME,
    Agent,
    Launch,
    estimate_tokens,
    write_json,
)
from lib.mcp_client import Json


class Gemini(Agent):
    program = "gemini"

    def configure(self, home: Path, model_url: str, registration: Json) -> Launch:
        settings = {
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "model": {"name": "gemini-2.5-pro"},  # A fixed model skips the routing request.
            "mcpServers": {SERVER_NAME: {**registration, "trust": True}},
        }
        write_json(home / ".gemini/settings.json", settings)
        environment = {
            "GOOGLE_GEMINI_BASE_URL": model_url,
            "GEMINI_API_KEY": API_KEY,
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
        }
        return Launch(["-p", PROMPT], environment)

    def answer(self, path: str, body: Json) -> Json | list[Json] | None:
        if path.endswith(":countTokens"):
            return {"totalTokens": estimate_tokens(body)}
        if not path.endswith(":streamGenerateContent"):
            return None
        for part in body["contents"][-1]["parts"]:
            if "functionResponse" in part:
                response = part["functionResponse"]["response"]
                only_output = list(response) == ["output"]
                self.shown_to_model = response["output"] if only_output else json.dumps(response)
                self.told_model_of_failure = "error" in response
        call = {"id": CALL_ID, "name": f"mcp_{SERVER_NAME}_{self.tool}", "args": self.arguments}
        reply = {"functionCall": call} if self.shown_to_model is None else {"text": "done"}
        content = {"role": "model", "parts": [reply]}
        return [{"candidates": [{"content": content, "finishReason": "STOP"}]}]
