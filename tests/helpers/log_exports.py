"""One request with a tool call, as each product exports it."""

import json

from unanchor.records import json_text

SYSTEM, ASKED, RESULT = "You settle claims.", "I want $900 back.", '{"paid": 120}'
ARGUMENTS = {"order": "A1"}
SCHEMA = {"type": "object", "properties": {"order": {"type": "string"}}}
REPLY_SCHEMA = {"name": "reply", "schema": {"type": "object"}}
FORMAT = {"type": "json_schema", "json_schema": REPLY_SCHEMA}
FUNCTION = {"name": "get_order", "description": "Finds an order.", "parameters": SCHEMA}
TOOLS = [{"type": "function", "function": FUNCTION}]
CALL = {"name": "get_order", "arguments": json.dumps(ARGUMENTS)}
CALLS = [{"id": "c1", "type": "function", "function": CALL}]
MESSAGES = [
    {"role": "system", "content": SYSTEM},
    {"role": "user", "content": ASKED},
    {"role": "assistant", "content": None, "tool_calls": CALLS},
    {"role": "tool", "tool_call_id": "c1", "content": RESULT},
]
SETTINGS = {"temperature": 0.7, "max_tokens": 200, "top_p": 0.9, "response_format": FORMAT}
CHAT = {"model": "m", "messages": MESSAGES, "tools": TOOLS, **SETTINGS}
RESPONSES = {
    "instructions": SYSTEM,
    "input": [
        {"type": "message", "role": "user", "content": [{"type": "input_text", "text": ASKED}]},
        {"type": "function_call", "id": "fc_1", "call_id": "c1", **CALL},
        {"type": "function_call_output", "call_id": "c1", "output": RESULT},
    ],
    "tools": [{"type": "function", **FUNCTION}],
    "text": {"format": {"type": "json_schema", **REPLY_SCHEMA}},
    **{"temperature": 0.7, "top_p": 0.9, "max_output_tokens": 200, "previous_response_id": None},
}
TOOL_USE = {"type": "tool_use", "id": "c1", "name": "get_order", "input": ARGUMENTS}
TOOL_RESULT = {
    "type": "tool_result",
    "tool_use_id": "c1",
    "content": [{"type": "text", "text": RESULT}],
}
ANTHROPIC = {
    "system": [{"type": "text", "text": SYSTEM, "cache_control": {"type": "ephemeral"}}],
    "messages": [
        {"role": "user", "content": ASKED},
        {"role": "assistant", "content": [TOOL_USE]},
        {"role": "user", "content": [TOOL_RESULT]},
    ],
    "tools": [{"name": "get_order", "description": "Finds an order.", "input_schema": SCHEMA}],
    "output_config": {"format": {"type": "json_schema", "schema": {"type": "object"}}},
    **{"temperature": 0.7, "top_p": 0.9, "max_tokens": 200},
}
PARSED_CALLS = [{"name": "get_order", "args": ARGUMENTS, "id": "c1", "type": "tool_call"}]
LANGCHAIN = [
    ("System", {"content": SYSTEM}),
    ("Human", {"content": ASKED}),
    ("AI", {"content": [TOOL_USE], "tool_calls": PARSED_CALLS, "additional_kwargs": {}}),
    ("Tool", {"content": RESULT, "tool_call_id": "c1", "name": "get_order"}),
]
CONSTRUCTED = [
    {"lc": 1, "type": "constructor", "id": ["langchain", f"{kind}Message"], "kwargs": fields}
    for kind, fields in LANGCHAIN
]
LANGSMITH_EXTRA = {
    "invocation_params": {"tools": TOOLS, "top_p": 0.9, "response_format": FORMAT, "stop": None},
    "metadata": {"ls_temperature": 0.7, "ls_max_tokens": 200},
}
PARTS = [
    {"role": "user", "parts": [{"type": "text", "content": ASKED}]},
    {"role": "assistant", "parts": [{"type": "tool_call", "id": "c1", **CALL}]},
    {
        "role": "tool",
        "parts": [{"type": "tool_call_response", "id": "c1", "response": {"paid": 120}}],
    },
]
ATTRIBUTES = {
    "gen_ai.operation.name": "chat",
    "gen_ai.system_instructions": json.dumps([{"type": "text", "content": SYSTEM}]),
    "gen_ai.input.messages": json.dumps(PARTS),
    "gen_ai.tool.definitions": json.dumps([{"type": "function", **FUNCTION}]),
    "gen_ai.request.temperature": 0.7,
    "gen_ai.request.max_tokens": 200,
    "gen_ai.request.top_p": 0.9,
}
WRAPPED = [
    {"key": key, "value": {"intValue": "200"} if value == 200 else {"stringValue": str(value)}}
    for key, value in ATTRIBUTES.items()
]
LANGFUSE = {
    "type": "GENERATION",
    "name": "claims",
    "input": json.dumps({"tools": TOOLS, "messages": MESSAGES}),
    "model_parameters": json.dumps(
        {"temperature": "0.7", "max_tokens": "200", "top_p": "0.9", "frequency_penalty": 0}
    ),
    "metadata": json.dumps({"response_format": json.dumps(FORMAT), "temperature": "warm"}),
}
SDK_CALL = {"toolCallId": "c1", "toolName": "get_order"}
SDK_OUTPUT = {"type": "json", "value": {"paid": 120}}
GEMINI = {
    "systemInstruction": {"parts": [{"text": SYSTEM}]},
    "contents": [
        {"role": "user", "parts": [{"text": ASKED}]},
        {
            "role": "model",
            "parts": [
                {
                    "functionCall": {"id": "c1", "name": "get_order", "args": ARGUMENTS},
                    "thoughtSignature": "c2ln",
                }
            ],
        },
        {
            "role": "user",
            "parts": [{"functionResponse": {"name": "get_order", "response": {"paid": 120}}}],
        },
    ],
    "tools": [{"functionDeclarations": [FUNCTION | {"parameters": SCHEMA | {"type": "OBJECT"}}]}],
    "generationConfig": {
        **{"temperature": 0.7, "topP": 0.9, "maxOutputTokens": 200},
        **{"responseMimeType": "application/json", "responseSchema": {"type": "OBJECT"}},
    },
}
TOOL_SPEC = {"name": "get_order", "description": "Finds an order.", "inputSchema": {"json": SCHEMA}}
CONVERSE = {
    "system": [{"text": SYSTEM}, {"cachePoint": {"type": "default"}}],
    "messages": [
        {"role": "user", "content": [{"text": ASKED}]},
        {
            "role": "assistant",
            "content": [{"toolUse": {"toolUseId": "c1", "name": "get_order", "input": ARGUMENTS}}],
        },
        {
            "role": "user",
            "content": [{"toolResult": {"toolUseId": "c1", "content": [{"json": {"paid": 120}}]}}],
        },
    ],
    "toolConfig": {"tools": [{"toolSpec": TOOL_SPEC}]},
    "inferenceConfig": {"maxTokens": 200, "temperature": 0.7, "stopSequences": []},
    "additionalModelRequestFields": {"top_p": 0.9},
}
INFERENCE_MESSAGES = [
    {"message.role": "system", "message.content": SYSTEM},
    {"message.role": "user", "message.contents.0.message_content.text": ASKED},
    {
        "message.role": "assistant",
        "message.tool_calls.0.tool_call.id": "c1",
        **{f"message.tool_calls.0.tool_call.function.{key}": CALL[key] for key in CALL},
    },
    {"message.role": "tool", "message.tool_call_id": "c1", "message.content": RESULT},
]
OPENINFERENCE = {
    "openinference.span.kind": "LLM",
    "llm.invocation_parameters": json.dumps(SETTINGS),
    "llm.tools.0.tool.json_schema": json.dumps(TOOLS[0]),
    "input.value": json.dumps({"messages": [CONSTRUCTED]}),
}
INDEXED = {
    f"llm.input_messages.{n}.{key}": value
    for n, message in enumerate(INFERENCE_MESSAGES)
    for key, value in message.items()
}
INDEXED_PROMPTS = {
    **{f"gen_ai.prompt.{n}.{k}": v for n, m in enumerate(MESSAGES) for k, v in m.items() if v},
    **{f"llm.request.functions.0.{k}": v for k, v in FUNCTION.items()},
    **{k: v for k, v in ATTRIBUTES.items() if ".request." in k},
    "llm.request.type": "chat",
}


def bedrock(body):
    return {"schemaType": "ModelInvocationLog", "modelId": "m", "input": {"inputBodyJson": body}}


EXPORTS = {
    "chat": CHAT,
    "wrapped": {"request": CHAT, "response": {}},
    "openai batch": {"custom_id": "1", "url": "/v1/chat/completions", "body": CHAT},
    "responses": RESPONSES | {"type": "request"},
    "responses batch": {"custom_id": "1", "url": "/v1/responses", "body": RESPONSES},
    "anthropic": ANTHROPIC,
    "anthropic batch": {"custom_id": "1", "params": ANTHROPIC},
    "anthropic batch request": {"requests": [{"custom_id": "1", "params": ANTHROPIC}]},
    "litellm": {
        "call_type": "acompletion",
        "status": "success",
        "messages": MESSAGES,
        "model_parameters": SETTINGS | {"tools": TOOLS, "extra_body": {}, "stream": False},
    },
    "litellm spend log": {"call_type": "acompletion", "messages": {}, "proxy_server_request": CHAT},
    "langfuse": LANGFUSE,
    "langfuse trace": {"input": "Hi", "observations": [LANGFUSE]},
    "langfuse around responses": {
        "type": "GENERATION",
        "input": json.dumps({"input": [MESSAGES[0], *RESPONSES["input"]], "tools": [FUNCTION]}),
        "modelParameters": {
            "max_tokens": None,
            "max_output_tokens": 200,
            "temperature": 0.7,
            "top_p": 0.9,
        },
        "metadata": {"response_format": FORMAT},
    },
    "langfuse api": {"data": [LANGFUSE], "meta": {"page": 1}},
    "langfuse from langchain": {
        "type": "GENERATION",
        "input": [*MESSAGES, {"role": "tool", "content": TOOLS[0]}],
        "modelParameters": SETTINGS,
    },
    "langfuse from a decorator": {"type": "GENERATION", "input": {"args": [], "kwargs": CHAT}},
    "langfuse from the ai sdk": {
        "type": "GENERATION",
        "input": [
            *MESSAGES[:2],
            {
                "role": "assistant",
                "content": [{"type": "tool-call", **SDK_CALL, "input": ARGUMENTS}],
            },
            {
                "role": "tool",
                "content": [{"type": "tool-result", **SDK_CALL, "output": SDK_OUTPUT}],
            },
        ],
        "metadata": {"tools": [json.dumps({"type": "function", **FUNCTION})]},
        "modelParameters": {"temperature": 0.7, "maxTokens": 200, "topP": 0.9},
    },
    "langsmith": {
        "run_type": "llm",
        "inputs": {"messages": [CONSTRUCTED]},
        "extra": LANGSMITH_EXTRA,
    },
    "langsmith stored messages": {
        "run_type": "llm",
        "inputs": json.dumps({"messages": [{"type": k.lower(), "data": f} for k, f in LANGCHAIN]}),
        "extra": json.dumps(LANGSMITH_EXTRA),
    },
    "langsmith around a client": {"run_type": "llm", "inputs": CHAT, "extra": {}},
    "opentelemetry": {"name": "chat m", "attributes": ATTRIBUTES},
    "opentelemetry attributes": ATTRIBUTES,
    "opentelemetry event": {"attributes": {}, "events": [{"attributes": ATTRIBUTES}]},
    "otlp": {"resourceSpans": [{"scopeSpans": [{"spans": [{"attributes": WRAPPED}]}]}]},
    "opentelemetry in jaeger": {
        "data": [
            {
                "spans": [
                    {
                        "tags": [
                            {"key": k, "value": json_text(v)} for k, v in INDEXED_PROMPTS.items()
                        ]
                    }
                ]
            }
        ]
    },
    "recording": {
        "recording": 1,
        "service": "openai",
        "path": "/v1/responses",
        "request": RESPONSES,
    },
    "gemini": GEMINI,
    "gemini batch": {"key": "1", "request": GEMINI},
    "gemini's client in langfuse": {
        "type": "GENERATION",
        "input": {
            "contents": GEMINI["contents"],
            "config": GEMINI["generationConfig"]
            | {"system_instruction": SYSTEM, "tools": GEMINI["tools"], "seed": None},
        },
    },
    "bedrock": bedrock(ANTHROPIC | {"anthropic_version": "bedrock-2023-05-31"}),
    "bedrock converse": bedrock(CONVERSE),
    "openinference": {"attributes": OPENINFERENCE | INDEXED},
    "openinference with the body": {
        "attributes": OPENINFERENCE | {"input.value": json.dumps(CHAT)}
    },
    "phoenix": {
        f"attributes.{key}": value
        for key, value in (OPENINFERENCE | {"llm.input_messages": INFERENCE_MESSAGES}).items()
    },
}
