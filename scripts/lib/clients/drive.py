"""Drives a real coding agent through one tool call, with a scripted model."""

from __future__ import annotations

from lib.clients.agent import Agent
from lib.clients.install import Installation
from lib.clients.process import ClientError, run_client
from lib.loopback_http import Post, Reply, serve
from lib.mcp_client import Json
from lib.scratch import Scratch


def drive(agent: Agent, installation: Installation, scratch: Scratch, registration: Json) -> str:
    """Returns the tool's result as the model received it."""

    def model(post: Post) -> Reply:
        body = agent.answer(post.path, post.body)
        return 404 if body is None else 200, body

    with serve(model) as model_url:
        launch = agent.configure(scratch.home, model_url, registration)
        program = installation.node_modules / ".bin" / agent.program
        printed = run_client([program, *launch.arguments], scratch, launch.environment)
    if agent.shown_to_model is None:
        raise ClientError(f"the model was shown no result; the client said:\n{printed[-2000:]}")
    if agent.told_model_of_failure:
        raise ClientError(f"the model was told that the call failed:\n{agent.shown_to_model}")
    return agent.shown_to_model
