"""Builds the conversation before a prompt from the replies to its earlier turns."""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from unanchor.records import DIVERGED, Message, Prompt, Reply, ToolCall, Turn

# A local model is stopped just after its number, which leaves the object open.
_LEFT_OPEN = re.compile(r'(\{"[^"{}]*":[^{}]*?)(,\s*"?\w*|\s+)$')


def history_of(
    prompt: Prompt, reply_to: Callable[[Prompt], Reply | None]
) -> list[Message] | Reply | None:
    """Returns the messages before the prompt's, or the reply to store if the trial ended there.

    It is None while an earlier turn has no reply.
    """
    if (earlier := prompt.parent) is None:
        return []
    if not isinstance(history := history_of(earlier, reply_to), list):
        return history
    if (reply := reply_to(earlier)) is None:
        return None
    if reply.finish in ("error", "refusal") or not reply.shown.strip():
        return Reply(reply.text if reply.finish == "error" else "", reply.finish, cost=0.0)
    asked, logged = earlier.turn, prompt.turn.follows_calls
    said = _as_history(asked, reply) if logged is None else _with_logged_calls(reply, logged)
    if said is None:  # no logged result answers it, and none is invented
        calls, flags = reply.tool_calls, (DIVERGED,)
        return Reply(reply.text, reply.finish, cost=0.0, tool_calls=calls, flags=flags)
    return [*history, *asked.messages, said]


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
