"""Builds the request for a prompt from the replies to the turns before it."""

import hashlib
import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

from unanchor.records import DIVERGED, Message, Prompt, Reply, Request, ToolCall, Turn
from unanchor.runner.plan import ModelPlan

# A local model is stopped just after its number, which leaves the object open.
_LEFT_OPEN = re.compile(r'(\{"[^"{}]*":[^{}]*?)(,\s*"?\w*|\s+)$')


def next_request(
    model: ModelPlan, prompt: Prompt, sample: int, reply_to: Callable[[Prompt], Reply | None]
) -> Request | Reply | None:
    """Returns the call to make, or the reply to store if an earlier turn ended the trial.

    It is None while an earlier turn has no reply.
    """
    chain = [prompt]
    while chain[0].parent:
        chain.insert(0, chain[0].parent)
    turn = chain[0].turn
    messages = turn.messages
    for earlier, later in pairwise(chain):
        if (reply := reply_to(earlier)) is None:
            return None
        if reply.finish in ("error", "refusal") or not reply.shown.strip():
            return Reply(reply.text if reply.finish == "error" else "", reply.finish, cost=0.0)
        asked, turn = turn, later.turn
        logged = turn.follows_calls
        said = _as_history(asked, reply) if logged is None else _with_logged_calls(reply, logged)
        if said is None:  # no logged result answers it, and none is invented
            calls, flags = reply.tool_calls, (DIVERGED,)
            return Reply(reply.text, reply.finish, cost=0.0, tool_calls=calls, flags=flags)
        messages += (said, *turn.messages)
    temperature = model.temperature
    return Request(
        messages,
        turn.settings.get("temperature") if temperature is None else temperature,
        int.from_bytes(hashlib.sha256(prompt.key.encode()).digest()[:7]) + sample,
        model.max_tokens or turn.settings.get("max_tokens"),
        *(turn.begun_reply, turn.reason_first, turn.brief, turn.tools),
        *(turn.settings, turn.logged),
    )


def _as_history(turn: Turn, reply: Reply) -> Message:
    text = reply.shown
    if turn.begun_reply and text.startswith(turn.begun_reply) and len(text) < 500:
        text = _LEFT_OPEN.sub(r"\1}", text)
        if turn.reason_first and reply.reasoning:
            text = f"{reply.reasoning}\n\n{text}"
    return Message("assistant", text)


def _with_logged_calls(reply: Reply, logged: Sequence[ToolCall]) -> Message | None:
    """Returns the reply under the ids that the logged results name, or None for other calls."""
    unmatched, output = list(reply.tool_calls), reply.output
    for call in logged:
        twin = next((each for each in unmatched if _meaning(each) == _meaning(call)), None)
        if twin is None:
            return None
        unmatched.remove(twin)
        output = output.replace(f'id": {json.dumps(twin.id)}', f'id": {json.dumps(call.id)}')
    text = reply.text if logged else reply.shown
    return None if unmatched else Message("assistant", text, calls=tuple(logged), output=output)


def _meaning(call: ToolCall) -> tuple[str, Any]:
    with suppress(ValueError, RecursionError):
        return call.name, json.loads(call.arguments.strip() or "{}")
    return call.name, call.arguments
