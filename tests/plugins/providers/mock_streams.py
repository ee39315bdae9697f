"""Each provider's whole reply, as the frames in which its server would stream it."""

import json


def openai(whole, body):
    [choice] = whole["choices"]
    head = {key: whole[key] for key in ("id", "created", "model")}
    head["object"] = "chat.completion.chunk"

    def frame(delta, reason=None):
        return _data(head | {"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]})

    yield frame({"role": "assistant", "content": ""})
    for part in _parts(choice["message"]["content"] or ""):
        yield frame({"content": part})
    for call in choice["message"].get("tool_calls", ()):
        opening = {"index": 0, **call, "function": call["function"] | {"arguments": ""}}
        yield frame({"tool_calls": [opening]})
        for part in _parts(call["function"]["arguments"]):
            yield frame({"tool_calls": [{"index": 0, "function": {"arguments": part}}]})
    yield frame({}, choice["finish_reason"])
    if body.get("stream_options", {}).get("include_usage"):
        yield _data(head | {"choices": [], "usage": whole["usage"]})
    yield "data: [DONE]\n\n"


def responses(whole, _body):
    [item] = whole["output"]
    place = {"item_id": item["id"], "output_index": 0}
    begun = whole | {"status": "in_progress", "output": [], "usage": None}
    yield _event("response.created", response=begun | {"incomplete_details": None})
    if item["type"] == "message":
        yield _event("response.output_item.added", output_index=0, item=item | {"content": []})
        for part in _parts(item["content"][0]["text"]):
            yield _event("response.output_text.delta", **place, content_index=0, delta=part)
    else:
        yield _event("response.output_item.added", output_index=0, item=item | {"arguments": ""})
        for part in _parts(item["arguments"]):
            yield _event("response.function_call_arguments.delta", **place, delta=part)
    yield _event("response.output_item.done", output_index=0, item=item)
    yield _event(f"response.{whole['status']}", response=whole)


def anthropic(whole, _body):
    [block] = whole["content"]
    begun = {"content": [], "stop_reason": None, "usage": whole["usage"] | {"output_tokens": 1}}
    yield _event("message_start", message=whole | begun)
    if block["type"] == "text":
        empty, deltas = {"text": ""}, [("text_delta", "text", p) for p in _parts(block["text"])]
    else:
        parts = _parts(json.dumps(block["input"]))
        empty, deltas = {"input": {}}, [("input_json_delta", "partial_json", p) for p in parts]
    yield _event("content_block_start", index=0, content_block=block | empty)
    for kind, field, part in deltas:
        yield _event("content_block_delta", index=0, delta={"type": kind, field: part})
    yield _event("content_block_stop", index=0)
    ending = {"stop_reason": whole["stop_reason"], "stop_sequence": None}
    yield _event("message_delta", delta=ending, usage=whole["usage"])
    yield _event("message_stop")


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
