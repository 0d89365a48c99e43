"""A request and a reply for each protocol, full of keys and parts that the gate has no use for."""

SCHEMA = {"type": "object", "properties": {"id": {"type": "string"}}}
ARGUMENTS, ARGUMENTS_TEXT = {"id": "A"}, '{"id": "A"}'
FIND = {"name": "find", "description": "Finds."}
SAID, THOUGHT = "Looking it up.", "Let me see."

TURNS = {
    "openai-chat": {
        "role": "assistant",
        "content": SAID,
        "reasoning_content": THOUGHT,
        "tool_calls": [
            {
                "id": "c",
                "type": "function",
                "function": {"name": "find", "arguments": ARGUMENTS_TEXT},
                "extra_content": {"signature": "SIG"},
            }
        ],
        "executed_tools": [{"type": "search", "arguments": "{}", "output": "x"}],
    },
    "openai-responses": [
        {
            "type": "reasoning",
            "id": "r",
            "encrypted_content": "SIG",
            "summary": [{"type": "summary_text", "text": THOUGHT}],
        },
        {"type": "web_search_call", "id": "w", "status": "completed", "action": {"query": "a"}},
        {
            "type": "message",
            "id": "m",
            "role": "assistant",
            "content": [{"type": "output_text", "text": SAID}],
        },
        {
            "type": "function_call",
            "call_id": "c",
            "name": "find",
            "namespace": "orders",
            "arguments": ARGUMENTS_TEXT,
        },
    ],
    "anthropic": [
        {"type": "thinking", "thinking": THOUGHT, "signature": "SIG"},
        {"type": "server_tool_use", "id": "w", "name": "web_search", "input": {"query": "a"}},
        {"type": "web_search_tool_result", "tool_use_id": "w", "content": []},
        {"type": "text", "text": SAID},
        {"type": "tool_use", "id": "c", "name": "find", "input": ARGUMENTS, "caller": {"a": 1}},
    ],
    "gemini": [
        {"text": THOUGHT, "thought": True},
        {"executableCode": {"language": "PYTHON", "code": "1"}},
        {"codeExecutionResult": {"outcome": "OUTCOME_OK"}},
        {"text": SAID},
        {"functionCall": {"name": "find", "args": ARGUMENTS}, "thoughtSignature": "SIG"},
    ],
    "bedrock": [
        {"reasoningContent": {"reasoningText": {"text": THOUGHT, "signature": "SIG"}}},
        {"toolUse": {"toolUseId": "w", "name": "web", "input": {}, "type": "server_tool_use"}},
        {"text": SAID},
        {"toolUse": {"toolUseId": "c", "name": "find", "input": ARGUMENTS}},
    ],
}
REPLIES = {
    "openai-chat": {"choices": [{"message": TURNS["openai-chat"], "finish_reason": "tool_calls"}]},
    "openai-responses": {"status": "completed", "output": TURNS["openai-responses"]},
    "anthropic": {"content": TURNS["anthropic"], "stop_reason": "tool_use"},
    "gemini": {"candidates": [{"content": {"parts": TURNS["gemini"]}, "finishReason": "STOP"}]},
    "bedrock": {"output": {"message": {"content": TURNS["bedrock"]}}, "stopReason": "tool_use"},
}
REQUESTS = {
    "openai-chat": {
        "model": "m",
        "messages": [
            {"role": "developer", "content": "Be brief."},
            {
                "role": "user",
                "content": [{"type": "text", "text": "Where is it?"}, {"type": "image_url"}],
            },
            TURNS["openai-chat"],
            {"role": "tool", "tool_call_id": "c", "content": "Here."},
        ],
        "tools": [
            {"type": "function", "function": FIND | {"parameters": SCHEMA, "x": 1}, "y": 2},
            {"type": "custom", "custom": {"name": "sql", "format": {"type": "text"}}},
        ],
        "tool_choice": "required",
        "stream_options": {"include_usage": True},
        "max_completion_tokens": 9,
    },
    "openai-responses": {
        "model": "m",
        "input": [
            {"role": "system", "content": "Be brief."},
            {
                "role": "user",
                "content": [
                    {"type": "input_text", "text": "Where is it?"},
                    {"type": "input_image"},
                ],
            },
            *TURNS["openai-responses"],
            {"type": "function_call_output", "call_id": "c", "output": "Here."},
        ],
        "tools": [
            {
                "type": "namespace",
                "name": "orders",
                "tools": [
                    {"type": "function", **FIND, "parameters": SCHEMA, "defer_loading": True}
                ],
            },
            {"type": "web_search_preview", "search_context_size": "low"},
        ],
        "tool_choice": "required",
    },
    "anthropic": {
        "model": "m",
        "max_tokens": 9,
        "system": [{"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}],
        "messages": [
            {
                "role": "user",
                "content": [{"type": "text", "text": "Where is it?"}, {"type": "image"}],
            },
            {"role": "assistant", "content": TURNS["anthropic"]},
            {
                "role": "user",
                "content": [{"type": "tool_result", "tool_use_id": "c", "content": "Here."}],
            },
        ],
        "tools": [
            FIND | {"input_schema": SCHEMA, "input_examples": [ARGUMENTS]},
            {"type": "web_search_20250305", "name": "web_search", "max_uses": 1},
        ],
        "tool_choice": {"type": "any", "disable_parallel_tool_use": True},
    },
    "gemini": {
        "system_instruction": {"role": "user", "parts": [{"text": "Be brief."}]},
        "contents": [
            {"role": "user", "parts": [{"text": "Where is it?"}, {"inlineData": {"data": ""}}]},
            {"role": "model", "parts": TURNS["gemini"]},
            {
                "role": "user",
                "parts": [{"functionResponse": {"name": "find", "response": {"output": "Here."}}}],
            },
        ],
        "tools": [
            {"functionDeclarations": [FIND | {"parameters": SCHEMA, "behavior": "BLOCKING"}]},
            {"codeExecution": {}},
        ],
        "toolConfig": {"functionCallingConfig": {"mode": "ANY"}},
        "generation_config": {"topK": 3},
    },
    "bedrock": {
        "system": [{"text": "Be brief."}, {"cachePoint": {"type": "default"}}],
        "messages": [
            {"role": "user", "content": [{"text": "Where is it?"}, {"image": {}}]},
            {"role": "assistant", "content": TURNS["bedrock"]},
            {
                "role": "user",
                "content": [{"toolResult": {"toolUseId": "c", "content": [{"text": "Here."}]}}],
            },
        ],
        "toolConfig": {
            "tools": [
                {"toolSpec": FIND | {"inputSchema": {"json": SCHEMA}}},
                {"cachePoint": {"type": "default"}},
                {"systemTool": {"name": "web"}},
            ],
            "toolChoice": {"any": {}},
        },
        "inferenceConfig": {"topP": 0.5},
    },
}
for body in (*REQUESTS.values(), *REPLIES.values()):
    body["x_own"] = 1

JUNK = [None, True, -1, 1.5, "", "x", [], [None], [[]], {}, {"x": []}, 10**30]


def mutated(value, rng, top=True):
    if top and rng.random() < 0.04:
        return rng.choice(JUNK)
    if isinstance(value, dict):
        return {key: mutated(item, rng) for key, item in value.items() if rng.random() > 0.02}
    return [mutated(item, rng) for item in value] if isinstance(value, list) else value
