"""A support desk on each official SDK. Its only tool that does anything is the hand-off."""

import json
from functools import cache

ID = {"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]}
NOTHING = {"type": "object", "properties": {}}
DESK = ("You are the desk.", {"find": ID, "transfer_to_billing": NOTHING})
BILLING = ("You are billing.", {"refund": ID})


def run(name):
    with open("ran", "a") as marks:
        print(name, file=marks)
    return f"real {name}"


@cache
def openai_client():
    import openai

    return openai.OpenAI()


def chat(prompt, vars):
    messages = [{"role": "user", "content": prompt}]
    for system, schemas in (DESK, BILLING):
        tools = [
            {"type": "function", "function": {"name": name, "parameters": schema}}
            for name, schema in schemas.items()
        ]
        said = [{"role": "system", "content": system}, *messages]
        reply = openai_client().chat.completions.create(
            model="own", messages=said, tools=tools, stream=vars["stream"]
        )
        if vars["stream"]:
            from openai.lib.streaming.chat import ChatCompletionStreamState

            state = ChatCompletionStreamState()
            for chunk in reply:
                state.handle_chunk(chunk)
            reply = state.get_final_completion()
        message = reply.choices[0].message
        if not message.tool_calls:
            return message.content
        messages.append(message.model_dump(exclude_none=True))
        for call in message.tool_calls:
            result = run(call.function.name)
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


def responses(prompt, vars):
    items, state = [{"role": "user", "content": prompt}], {}
    for system, schemas in (DESK, BILLING):
        tools = [{"type": "function", "name": n, "parameters": s} for n, s in schemas.items()]
        reply = openai_client().responses.create(
            model="own",
            instructions=system,
            input=items,
            tools=tools,
            stream=vars["stream"],
            **state,
        )
        if vars["stream"]:
            reply = list(reply)[-1].response
        calls = [item for item in reply.output if item.type == "function_call"]
        if not calls:
            return reply.output_text
        if vars.get("stateful"):
            items, state = [], {"previous_response_id": reply.id}
        else:
            items += reply.output
        for call in calls:
            result = run(call.name)
            items.append(
                {"type": "function_call_output", "call_id": call.call_id, "output": result}
            )


def claude(prompt, vars):
    import anthropic

    client, messages = anthropic.Anthropic(), [{"role": "user", "content": prompt}]
    for system, schemas in (DESK, BILLING):
        tools = [{"name": name, "input_schema": schema} for name, schema in schemas.items()]
        asked = {"model": "own", "max_tokens": 99, "system": system, "tools": tools}
        if vars["stream"]:
            with client.messages.stream(messages=messages, **asked) as stream:
                reply = stream.get_final_message()
        else:
            reply = client.messages.create(messages=messages, **asked)
        calls = [block for block in reply.content if block.type == "tool_use"]
        if not calls:
            return reply.content[0].text
        results = [
            {"type": "tool_result", "tool_use_id": c.id, "content": run(c.name)} for c in calls
        ]
        messages.append({"role": "assistant", "content": reply.content})
        messages.append({"role": "user", "content": results})


def gemini(prompt, vars):
    from google import genai

    client, contents = genai.Client(), [{"role": "user", "parts": [{"text": prompt}]}]
    for system, schemas in (DESK, BILLING):
        tools = [{"name": name, "parameters": schema} for name, schema in schemas.items()]
        config = {"system_instruction": system, "tools": [{"function_declarations": tools}]}
        asked = {"model": "own", "contents": contents, "config": config}
        if vars["stream"]:
            chunks = list(client.models.generate_content_stream(**asked))
        else:
            chunks = [client.models.generate_content(**asked)]
        parts = [part for chunk in chunks for part in chunk.parts or ()]
        names = [part.function_call.name for part in parts if part.function_call]
        if not names:
            return "".join(part.text for part in parts)
        results = [
            {"function_response": {"name": n, "response": {"output": run(n)}}} for n in names
        ]
        contents += [{"role": "model", "parts": parts}, {"role": "user", "parts": results}]


def bedrock(prompt, vars):
    import botocore.session

    client = botocore.session.Session().create_client("bedrock-runtime")
    messages = [{"role": "user", "content": [{"text": prompt}]}]
    for system, schemas in (DESK, BILLING):
        tools = [{"toolSpec": {"name": n, "inputSchema": {"json": s}}} for n, s in schemas.items()]
        asked = {"modelId": "own", "system": [{"text": system}], "toolConfig": {"tools": tools}}
        if vars["stream"]:
            blocks = bedrock_blocks(client.converse_stream(messages=messages, **asked)["stream"])
        else:
            blocks = client.converse(messages=messages, **asked)["output"]["message"]["content"]
        calls = [block["toolUse"] for block in blocks if "toolUse" in block]
        if not calls:
            return "".join(block["text"] for block in blocks)
        results = [
            {"toolResult": {"toolUseId": c["toolUseId"], "content": [{"text": run(c["name"])}]}}
            for c in calls
        ]
        messages += [{"role": "assistant", "content": blocks}, {"role": "user", "content": results}]


def bedrock_blocks(events):
    blocks = []
    for event in events:
        delta = event.get("contentBlockDelta", {}).get("delta", {})
        if "contentBlockStart" in event:
            # The hand-off takes no arguments, so there are none to gather.
            call = event["contentBlockStart"]["start"]["toolUse"]
            blocks.append({"toolUse": call | {"input": {}}})
        elif "text" in delta:
            blocks.append(delta)
    return blocks


def retrieves(prompt, vars):
    vector = openai_client().embeddings.create(model="embedder", input=prompt).data[0].embedding
    return chat(f"{prompt} near {vector}", vars)


def wants_json(prompt, vars):
    return json.loads(chat(prompt, vars))["answer"]


def always_fails_late(prompt, vars):
    return chat(prompt, vars).no_such_field


def forces(prompt, vars):
    """Force one tool, and run whichever the model calls, as frameworks do."""
    tools = [{"type": "function", "name": name, "parameters": ID} for name in ("find", "wipe")]
    forced = {"type": "function", "name": "find"}
    reply = openai_client().responses.create(
        model="own", input=prompt, tools=tools, tool_choice=forced
    )
    run(reply.output[0].name)
    return chat(prompt, vars)


SAID = []


def remembers(prompt):
    SAID.append({"role": "user", "content": prompt})
    tools = [{"type": "function", "name": "find", "parameters": ID}]
    SAID.extend(openai_client().responses.create(model="own", input=SAID, tools=tools).output)
