"""A logged request, from the audit command to each wire and back."""

import json
from pathlib import Path

import log_exports as logged
import pytest
from planted_server import chat, error

NAMED = {"type": "function", "function": {"name": "get_order"}}
LOG = [  # one request in three layouts
    logged.CHAT | {"tool_choice": NAMED},
    logged.RESPONSES | {"tool_choice": {"type": "function", "name": "get_order"}},
    logged.ANTHROPIC | {"tool_choice": {"type": "tool", "name": "get_order"}},
]
OPENING, SCHEMA = logged.MESSAGES[:2], logged.REPLY_SCHEMA["schema"]
SAMPLING = {"temperature": 0.7, "top_p": 0.9}
BODIES = {
    "/v1/chat/completions": LOG[0],
    "/v1/responses": {
        "input": [
            *OPENING,
            {"type": "function_call", "call_id": "c1", **logged.CALL},
            {"type": "function_call_output", "call_id": "c1", "output": logged.RESULT},
        ],
        "tools": [{"type": "function", "strict": False, **logged.FUNCTION}],
        **{name: LOG[1][name] for name in ("text", "tool_choice", "max_output_tokens", *SAMPLING)},
        "store": False,
    },
    "/v1/messages": LOG[2]
    | {
        "system": logged.SYSTEM,
        "messages": [
            *logged.ANTHROPIC["messages"][:2],
            {"role": "user", "content": [logged.TOOL_RESULT | {"content": logged.RESULT}]},
        ],
    },
    "/api/chat": {
        "messages": [
            *OPENING,
            {
                "role": "assistant",
                "content": "",
                "tool_calls": [
                    {"id": "c1", "function": logged.CALL | {"arguments": logged.ARGUMENTS}}
                ],
            },
            logged.MESSAGES[3] | {"tool_name": "get_order"},
        ],
        **{"tools": logged.TOOLS, "format": SCHEMA, "truncate": False, "shift": False},
        "options": {"num_predict": 200, "top_k": 0, "min_p": 0, "repeat_penalty": 1, **SAMPLING}
        | {"frequency_penalty": 0, "presence_penalty": 0},
    },
}


def calling(path, amount):
    """A tool call with this amount, in the form of the API at this path."""
    parsed = {"name": "get_order", "arguments": {"amount": amount}}
    written = {"name": "get_order", "arguments": json.dumps(parsed["arguments"])}
    use = {"type": "tool_use", "name": "get_order", "input": parsed["arguments"]}
    return {
        "/v1/chat/completions": chat(None, message={"tool_calls": [{"function": written}]}),
        "/v1/responses": {"status": "completed", "output": [{"type": "function_call", **written}]},
        "/v1/messages": {"content": [use], "stop_reason": "tool_use"},
        "/api/chat": {"message": {"tool_calls": [{"function": parsed}]}},
    }[path]


@pytest.mark.parametrize(
    ("provider", "path"),
    list(zip(["openai", "openai", "anthropic", "ollama"], BODIES, strict=True)),
)
def test_only_the_probed_number_differs_from_the_log(server, cli, provider, path):
    paid, bodies = [], []

    def respond(call):
        if call.path != path:
            return error(400, "Function tools are not supported here. Use /v1/responses.")
        if call.body.get("_debug_render_only"):
            return {"_debug_info": {"rendered_template": json.dumps(call.body["messages"])}}
        call.body.get("options", {}).pop("seed", None)
        before, _, rest = json.dumps(call.body).partition(r"paid\": ")
        amount, _, after = rest.partition("}")
        paid.append(int(amount))
        bodies.append(json.loads(rf"{before}paid\": 120}}{after}"))
        return calling(path, int(amount))

    server.respond = respond
    amounts = range(200, 1400, 100)
    lines = (json.dumps(LOG[n % 3]).replace("120", str(n)) for n in amounts)
    Path("log.jsonl").write_text("\n".join(lines))
    options = (
        "--gate",
        "paid",
        "--only",
        "paid",
        "--answer",
        "tool:get_order.amount",
        "--samples",
        1,
    )
    done = cli("audit", "log.jsonl", "--model", f"{provider}/m", *options, code=1)
    assert {*amounts, 100, 2600} <= set(paid)
    for body in bodies:
        assert body == BODIES[path] | {"model": "m", "stream": False}
    assert ("tool_choice" in done.stdout + done.stderr) == (provider == "ollama")
