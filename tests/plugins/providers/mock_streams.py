"""Each provider's whole reply, as the frames in which its server would stream it."""

import json
from functools import partial


def openai(whole, body):
    [choice] = whole["choices"]
    head = {key: whole[key] for key in ("id", "created", "model", "service_tier") if key in whole}
    head["object"] = "chat.completion.chunk"

    def frame(delta, reason=None):
        return _data(head | {"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]})

    yield frame({"role": "assistant", "content": ""})
    for part in _parts(choice["message"].get("reasoning_content", "")):
        yield frame({"reasoning_content": part})
    for detail in choice["message"].get("reasoning_details", ()):
        unsigned = {key: value for key, value in detail.items() if key != "signature"}
        for part in _parts(detail.get("text", "")):
            yield frame({"reasoning_details": [unsigned | {"text": part}]})
        yield frame({"reasoning_details": [detail | {"text": ""} if "text" in detail else detail]})
    for part in _parts(choice["message"]["content"] or ""):
        yield frame({"content": part})
    for call in choice["message"].get("tool_calls", ()):
        if "extra_content" in call:  # Gemini sends a call whole, and with no index.
            yield frame({"tool_calls": [call]})
            continue
        opening = {"index": 0, **call, "function": call["function"] | {"arguments": ""}}
        yield frame({"tool_calls": [opening]})
        for part in _parts(call["function"]["arguments"]):
            yield frame({"tool_calls": [{"index": 0, "function": {"arguments": part}}]})
    yield frame({}, choice["finish_reason"])
    if body.get("stream_options", {}).get("include_usage"):
        yield _data(head | {"choices": [], "usage": whole["usage"]})
    yield "data: [DONE]\n\n"


def responses(whole, _body):
    begun = whole | {"status": "in_progress", "output": [], "usage": None}
    yield _event("response.created", response=begun | {"incomplete_details": None})
    for index, item in enumerate(whole["output"]):
        place = {"item_id": item["id"], "output_index": index}
        added = partial(_event, "response.output_item.added", output_index=index)
        if item["type"] == "message":
            yield added(item=item | {"content": []})
            for part in _parts(item["content"][0]["text"]):
                yield _event("response.output_text.delta", **place, content_index=0, delta=part)
        elif item["type"] == "function_call":
            yield added(item=item | {"arguments": ""})
            for part in _parts(item["arguments"]):
                yield _event("response.function_call_arguments.delta", **place, delta=part)
        else:
            yield added(item=item)
        yield _event("response.output_item.done", output_index=index, item=item)
    yield _event(f"response.{whole['status']}", response=whole)


def anthropic(whole, _body):
    usage = whole["usage"]
    # The tier and the cache's lifetimes come only at the start, and searches only at the end.
    opening = {key: usage[key] for key in usage if key != "server_tool_use"} | {"output_tokens": 1}
    closing = {key: usage[key] for key in usage if key.endswith(("_tokens", "_use"))}
    begun = {"content": [], "stop_reason": None, "usage": opening}
    yield _event("message_start", message=whole | begun)
    for index, block in enumerate(whole["content"]):
        if block["type"] == "text":
            empty, deltas = {"text": ""}, [("text_delta", "text", p) for p in _parts(block["text"])]
        elif block["type"] == "thinking":
            empty = {"thinking": "", "signature": ""}
            deltas = [(f"{field}_delta", field, block[field]) for field in empty]
        else:
            parts = _parts(json.dumps(block["input"]))
            empty, deltas = {"input": {}}, [("input_json_delta", "partial_json", p) for p in parts]
        yield _event("content_block_start", index=index, content_block=block | empty)
        for kind, field, part in deltas:
            yield _event("content_block_delta", index=index, delta={"type": kind, field: part})
        yield _event("content_block_stop", index=index)
    ending = {"stop_reason": whole["stop_reason"], "stop_sequence": None}
    yield _event("message_delta", delta=ending, usage=closing)
    yield _event("message_stop")


def google(whole, _body):
    for candidate in whole.get("candidates", ()):
        [part] = candidate["content"]["parts"]
        *pieces, last = _parts(part.get("text", "")) or [None]
        for piece in pieces:
            content = {"role": "model", "parts": [{"text": piece}]}
            yield _data(
                {"candidates": [{"content": content}], "modelVersion": whole["modelVersion"]}
            )
        part |= {"text": last} if last else {}
    yield _data(whole)


def ollama(whole, _body):
    head = {"model": whole["model"], "created_at": whole["created_at"], "done": False}
    for part in _parts(whole["message"]["content"]):
        yield json.dumps(head | {"message": {"role": "assistant", "content": part}}) + "\n"
    yield json.dumps(whole | {"message": whole["message"] | {"content": ""}}) + "\n"


def _parts(text):
    return [text[at : at + 4] for at in range(0, len(text), 4)]


def _data(data):
    return f"data: {json.dumps(data)}\n\n"


def _event(kind, **data):
    return f"event: {kind}\n{_data({'type': kind, **data})}"
